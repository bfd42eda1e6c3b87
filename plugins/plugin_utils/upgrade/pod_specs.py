"""What the upgrade checks keep of a Pod or a template. Values of flags and variables can be secret, so only names are kept. Pure."""

import posixpath
import re
from collections.abc import Collection

from ...module_utils.units import flag, flag_values
from ..model.nested import Json, dig
from .upstream import KUBERNETES

_JVM_IMAGE = re.compile(r"(^|[/_-])(openjdk|jdk|jre|java|temurin|amazoncorretto|sapmachine|tomcat|jetty|wildfly)\d*($|[/:@_-])")
_JVM_VARIABLE = re.compile(r"(^|_)(JAVA|JVM)_(TOOL_)?(OPTS|OPTIONS|ARGS)$")
_TELLTALE_VOLUMES = {"gitRepo", *KUBERNETES["removed_volumes"], *KUBERNETES["migrated_volumes"]}


def containers(spec: Json) -> list[Json]:
    return [*(spec.get("initContainers") or []), *spec["containers"]]


def telltale_volumes(volumes: list[Json]) -> set[str]:
    return {key for volume in volumes for key in volume} & _TELLTALE_VOLUMES


def component(container: Json) -> Json | None:
    """A container that runs one of Kubernetes' own programs."""
    words = _words(container)
    repository, _colon, tag = posixpath.basename(container.get("image", "").partition("@")[0]).partition(":")
    # An init container of the same image, or a wrapper's log file, is not the program.
    programs = [posixpath.basename(word) for word in words if not word.startswith("-")] if container.get("command") else [repository]
    if not (program := next((program for program in programs if program in KUBERNETES["allowed_lag"]), None)):
        return None
    pairs = re.findall(r"(\w+)\s*=\s*(\w*)", ",".join(flag_values(words, "--feature-gates")))
    gates = {name: value.lower() not in ("false", "f", "0") for name, value in pairs}
    flags = {word[2:].partition("=")[0].replace("_", "-") for word in words if word.startswith("--")}
    return {"program": program, "version": tag or None, "gates": sorted(gates), "gate_values": gates, "flags": sorted(flags)}


def proxy_mode(container: Json) -> str | None:
    """The mode that its flags give a kube-proxy. With --config it discards them."""
    words = _words(container)
    if dig(component(container), "program") != "kube-proxy" or flag(words, "--config"):
        return None
    return flag(words, "--proxy-mode") or None


def is_ingress_nginx(container: Json) -> bool:
    """F5's controller, which is still maintained, is nginx/nginx-ingress."""
    return "ingress-nginx/controller" in container.get("image", "") or "/nginx-ingress-controller" in _words(container)


def is_health_monitor(container: Json) -> bool:
    return "csi-external-health-monitor-controller" in container.get("image", "")


def containers_with_ids(pod: Json, ids: Collection[str]) -> set[str]:
    statuses = [status for key in ("containerStatuses", "initContainerStatuses") for status in dig(pod, "status", key, default=[])]
    return {status["name"] for status in statuses if status.get("containerID", "").rpartition("/")[2] in ids}


def jvm_sign(container: Json) -> str | None:
    if any(posixpath.basename(word) == "java" for word in _words(container)):
        return "its command is java"
    if variable := next((entry["name"] for entry in container.get("env") or [] if _JVM_VARIABLE.search(entry["name"])), None):
        return f"it sets {variable}"
    return "its image is named for one" if _JVM_IMAGE.search(container.get("image", "")) else None


def restarts_on_memory_resize(container: Json) -> bool:
    return {"resourceName": "memory", "restartPolicy": "RestartContainer"} in (container.get("resizePolicy") or [])


def mount_labels(spec: Json, volume_name: str) -> list[Json | None]:
    """The SELinux labels that SELinuxMount would mount a volume with. None stands for no label."""
    context = spec.get("securityContext") or {}
    users = [item for item in containers(spec) if any(mount["name"] == volume_name for mount in item.get("volumeMounts") or [])]
    labels = [dig(item, "securityContext", "seLinuxOptions", default=context.get("seLinuxOptions")) for item in users]
    opts_out = context.get("seLinuxChangePolicy") == "Recursive" or any(dig(item, "securityContext", "privileged") for item in users)
    return [None] if users and (opts_out or not all(dig(label, "level") for label in labels)) else labels


def _words(container: Json) -> list[str]:
    """Also those inside a `sh -c` script."""
    text = " ".join([*(container.get("command") or []), *(container.get("args") or [])])
    return re.sub(r",\s+", ",", re.sub(r"[\"']", "", text)).split()
