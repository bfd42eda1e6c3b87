"""How the kubelet is started, and which files it reads."""

import re
import shlex
from typing import Any, Dict, List

from .. import cri, launch
from ..distributions import distributions
from ..distributions.distribution import Distribution
from ..errors import RefitError
from ..host import Host
from ..units import flag, flag_values, read_environment_file

_USUAL_ROOT = "/var/lib/kubelet"
_USUAL_CONFIG = _USUAL_ROOT + "/config.yaml"
_KUBEADM_FLAGS = _USUAL_ROOT + "/kubeadm-flags.env"
_USUAL_FLAG_FILES = (_KUBEADM_FLAGS, "/etc/default/kubelet", "/etc/sysconfig/kubelet")


def probe(host: Host) -> Dict[str, Any]:
    """Describes how the kubelet starts next. With `flags_unknown` set, the rest tells nothing."""
    distribution = distributions.detect(host)
    start = distribution.kubelet()
    given = _given(host, start)
    command = distribution.kubelet_defaults() + given
    has_unit = bool(start.words or start.wrapper)
    # Only these leave the node, since others can hold credentials.
    flags = {name[2:]: flag(command, name) for name in launch.CHOSEN_FLAGS["kubelet"]}
    if start.wrapper:
        # What a script makes of a file cannot be told, so none is edited.
        flag_files = []
    elif has_unit:
        flag_files = distribution.service().files()
    else:
        flag_files = [path for path in _USUAL_FLAG_FILES if host.exists(path)]
    return {
        "has_unit": has_unit,
        "wrapper": start.wrapper,
        "flags_unknown": start.obstacle,
        "config_files": distribution.kubelet_configs(command),
        "argument_files": distribution.kubelet_argument_files(),
        "flag_files": flag_files,
        "flag_names": launch.flag_names(given),
        "kubeadms_flag_names": _only_kubeadms(host, flag_files, command),
        "gate_flags": flag_values(command, "--feature-gates"),
        "flags": {name: value for name, value in flags.items() if value is not None},
    }


def settings_files(kubelet: Dict[str, Any]) -> List[str]:
    return [*kubelet["config_files"], *kubelet["flag_files"], *kubelet["argument_files"]]


def version(host: Host) -> str:
    """Empty where the program is not known."""
    words = distributions.detect(host).kubelet().words
    return "".join(re.findall(r"\d+\.\d+\.\d+", host.output(words[0], "--version"))[:1]) if words else ""


def root_folder(host: Host) -> str:
    return (flag(_command(distributions.detect(host)), "--root-dir") or _USUAL_ROOT).rstrip("/")


def likely_manifest_paths(host: Host, kubelet: Dict[str, Any]) -> List[str]:
    """A guess that saves a second visit. The controller parses the YAML, and asks again if the guess was wrong."""
    return [path for path in _likely_values(host, kubelet, "staticPodPath", "pod-manifest-path") if path.startswith("/")]


def runtime_socket(host: Host, kubelet: Dict[str, Any]) -> str:
    endpoints = _likely_values(host, kubelet, "containerRuntimeEndpoint", "container-runtime-endpoint")
    return re.sub("^unix://", "", endpoints[-1]) if endpoints else cri.SOCKET


def image_socket(host: Host) -> str:
    """Empty where the runtime serves the images too."""
    return re.sub("^unix://", "", "".join(_likely_values(host, probe(host), "imageServiceEndpoint", "image-service-endpoint")[-1:]))


def may_protect_kernel_defaults(host: Host) -> bool:
    """The flag counts with any value, since a process does not give that."""
    kubelet = probe(host)
    values = [value.lower() for value in _likely_values(host, kubelet, "protectKernelDefaults", "protect-kernel-defaults")]
    return "protect-kernel-defaults" in launch.flag_names(_command(distributions.detect(host))) or bool({"true", "yes", "on"} & set(values))


def fails_on_swap(host: Host) -> bool:
    values = _likely_values(host, probe(host), "failSwapOn", "fail-swap-on")
    return "".join(values[-1:]).lower() not in ("false", "f", "0", "no", "off")


def kubeconfig(host: Host) -> str:
    """The usual one where a process does not give the flag's value."""
    path = flag(_command(distributions.detect(host)), "--kubeconfig") or ""
    return path if path.startswith("/") else "/etc/kubernetes/kubelet.conf"


def resolver_file(host: Host) -> str:
    """Empty where the kubelet is told to use none, and where a process has the flag but does not give its value."""
    by_flag = flag(_command(distributions.detect(host)), "--resolv-conf")
    if by_flag is not None:
        return by_flag if by_flag.startswith("/") else ""
    texts = "\n".join(host.text(path) for path in probe(host)["config_files"])
    values = re.findall(r"""(?m)^[^#\n]*?resolvConf["']?[ \t]*:[ \t]*(?=\S)["']?([^\s"',}]*)""", texts)
    return str(values[-1]) if values else "/etc/resolv.conf"


def credential_files(host: Host) -> List[str]:
    """Where the kubelet looks for registry credentials, in order. It reads only the first that exists."""
    root = root_folder(host)
    home = distributions.detect(host).service().environment().get("HOME", "/root").rstrip("/")
    current = [f"{folder}/config.json" for folder in (root, "", f"{home}/.docker", "/.docker")]
    return current + [f"{folder}/.dockercfg" for folder in (root, home, "")]


def _only_kubeadms(host: Host, flag_files: List[str], command: List[str]) -> List[str]:
    """Returns the names of the flags that the command has from kubeadm's file, and from nowhere else."""
    if _KUBEADM_FLAGS not in flag_files:
        return []
    own = read_environment_file(host, _KUBEADM_FLAGS).get("KUBELET_KUBEADM_ARGS", "").split()
    rest = list(command)
    for word in own:
        if word in rest:
            rest.remove(word)
    return [name for name in launch.flag_names(own) if name not in launch.flag_names(rest)]


def _likely_values(host: Host, kubelet: Dict[str, Any], key: str, flag_name: str) -> List[str]:
    texts = "\n".join(host.text(path) for path in kubelet["config_files"])
    values = re.findall(r"(?m)^[^#\n]*?" + key + r"[\"']?[ \t]*:[ \t]*[\"']?([^\s\"',}]+)", texts)
    return values + [value for value in [kubelet["flags"].get(flag_name)] if value]


def _command(distribution: Distribution) -> List[str]:
    return distribution.kubelet_defaults() + _given(distribution.host, distribution.kubelet())


def _given(host: Host, start: launch.Launch) -> List[str]:
    """An image may have kubeadm's files and no unit yet."""
    if start.words or start.wrapper:
        return start.words
    command = ["--config", _USUAL_CONFIG] if host.exists(_USUAL_CONFIG) else []
    for path in _USUAL_FLAG_FILES:
        for value in read_environment_file(host, path).values():
            try:
                command += shlex.split(value)
            except ValueError:
                raise RefitError(f"{path} has a variable with an unclosed quote") from None
    return command
