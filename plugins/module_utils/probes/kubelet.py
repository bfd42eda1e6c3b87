"""How the kubelet is started, and which files it reads."""

import re
import shlex
from typing import Any, Dict, List

from .. import cri, versions
from ..host import Host
from ..units import Service, flag, flag_values, read_environment_file

_USUAL_ROOT = "/var/lib/kubelet"
_USUAL_CONFIG = _USUAL_ROOT + "/config.yaml"
_USUAL_FLAG_FILES = ("/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet")
# Only these leave the node, since others can hold credentials.
_FLAGS = (
    "cgroup-driver container-runtime-endpoint pod-manifest-path manifest-url fail-swap-on fail-cgroupv1 "
    "cpu-manager-policy memory-manager-policy kube-reserved-cgroup system-reserved-cgroup"
).split()


def probe(host: Host) -> Dict[str, Any]:
    """Reads the unit, not the process: what counts is how the kubelet starts next."""
    service = Service(host, "kubelet")
    command = service.command()
    has_unit = bool(command)
    command = command or _usual_command(host)
    main, folder = flag(command, "--config"), flag(command, "--config-dir")
    flags = {name: flag(command, "--" + name) for name in _FLAGS}
    return {
        "has_unit": has_unit,
        "config_files": ([main] if main else []) + (host.listing(folder, ".conf") if folder else []),
        "flag_files": service.files() if has_unit else [path for path in _USUAL_FLAG_FILES if host.exists(path)],
        "flag_names": sorted({word[2:].partition("=")[0].replace("_", "-") for word in command if word.startswith("--")}),
        "gate_flags": flag_values(command, "--feature-gates"),
        "flags": {name: value for name, value in flags.items() if value is not None},
    }


def version(host: Host) -> str:
    programs = Service(host, "kubelet").command()[:1]
    return versions.plain("".join(host.output(program, "--version") for program in programs if program.endswith("kubelet")))


def likely_manifest_paths(host: Host, kubelet: Dict[str, Any]) -> List[str]:
    """A guess that saves a second visit. The controller parses the YAML, and asks again if the guess was wrong."""
    return [path for path in _likely_values(host, kubelet, "staticPodPath", "pod-manifest-path") if path.startswith("/")]


def runtime_socket(host: Host, kubelet: Dict[str, Any]) -> str:
    endpoints = _likely_values(host, kubelet, "containerRuntimeEndpoint", "container-runtime-endpoint")
    return re.sub("^unix://", "", endpoints[-1]) if endpoints else cri.SOCKET


def credential_files(host: Host) -> List[str]:
    """Where the kubelet looks for registry credentials, in order. It reads only the first that exists."""
    service = Service(host, "kubelet")
    root = (flag(service.command() or _usual_command(host), "--root-dir") or _USUAL_ROOT).rstrip("/")
    home = service.environment().get("HOME", "/root").rstrip("/")
    current = [f"{folder}/config.json" for folder in (root, "", f"{home}/.docker", "/.docker")]
    return current + [f"{folder}/.dockercfg" for folder in (root, home, "")]


def _likely_values(host: Host, kubelet: Dict[str, Any], key: str, flag_name: str) -> List[str]:
    texts = "\n".join(host.text(path) for path in kubelet["config_files"])
    values = re.findall(r"(?m)^[^#\n]*?" + key + r"[\"']?[ \t]*:[ \t]*[\"']?([^\s\"',}]+)", texts)
    return values + [value for value in [kubelet["flags"].get(flag_name)] if value]


def _usual_command(host: Host) -> List[str]:
    command = ["--config", _USUAL_CONFIG] if host.exists(_USUAL_CONFIG) else []
    for path in _USUAL_FLAG_FILES:
        for value in read_environment_file(host, path).values():
            command += shlex.split(value)
    return command
