"""The kubelet's settings in force: its file, then its drop-ins, then its flags."""

import posixpath
from typing import Any

from ...module_utils.distributions import distributions
from ...module_utils.errors import Refusal
from ...module_utils.texts import decode
from ..model.nested import Json
from ..model.reading import Reading
from .yaml_text import Document

# Name in the facts -> key in the file, flag, and the kubelet's default.
_SETTINGS: dict[str, tuple[str, str, Any]] = {
    "cgroup_driver": ("cgroupDriver", "cgroup-driver", "cgroupfs"),
    "runtime_endpoint": ("containerRuntimeEndpoint", "container-runtime-endpoint", "unix:///run/containerd/containerd.sock"),
    "static_pod_path": ("staticPodPath", "pod-manifest-path", None),
    "fail_swap_on": ("failSwapOn", "fail-swap-on", True),
    "fail_cgroup_v1": ("failCgroupV1", "fail-cgroupv1", None),
    "cpu_manager_policy": ("cpuManagerPolicy", "cpu-manager-policy", "none"),
    "memory_manager_policy": ("memoryManagerPolicy", "memory-manager-policy", "None"),
    "kube_reserved_cgroup": ("kubeReservedCgroup", "kube-reserved-cgroup", None),
    "system_reserved_cgroup": ("systemReservedCgroup", "system-reserved-cgroup", None),
    "cgroup_root": ("cgroupRoot", "cgroup-root", None),
    "enforced": ("enforceNodeAllocatable", "enforce-node-allocatable", None),
}
_SWITCHES = ("failSwapOn", "failCgroupV1", "singleProcessOOMKill")
# The keys that refit reads or writes.
_TYPES: dict[str, type] = {
    **{key: str for key, _flag, _default in _SETTINGS.values()},
    **dict.fromkeys(_SWITCHES, bool),
    "staticPodURL": str,
    "featureGates": dict,
    "enforceNodeAllocatable": list,
}
_TYPE_NAMES: dict[type, str] = {str: "a string", bool: "true or false", dict: "a mapping", list: "a list"}


def settings(reading: Reading) -> Json:
    """A default stands only for what the flags and the files, all read, leave unset."""
    flags = reading.facts["kubelet"]["flags"]
    merged: Json = {}
    gates: Json = {}
    for document in documents(reading):
        merged.update(document.data)
        gates = _patched(gates, document.data.get("featureGates", {}))
    for name, _equals, value in (
        pair.partition("=") for text in reading.facts["kubelet"]["gate_flags"] for pair in text.split(",") if pair
    ):
        gates[name.strip()] = _is_true(value)
    is_theirs = distributions.BY_NAME[reading.facts["distribution"]["name"]].OWNS_STATIC_POD_URL
    has_url = bool(merged.get("staticPodURL") and not is_theirs) or "manifest-url" in reading.facts["kubelet"]["flag_names"]
    found: Json = {"feature_gates": gates, "has_static_pod_url": has_url}
    for name, (key, flag, default) in _SETTINGS.items():
        value = flags.get(flag, merged.get(key))
        if key in _SWITCHES and isinstance(value, str):
            value = _is_true(value)
        found[name] = default if value in (None, "") else value
    if found["static_pod_path"] and "pod-manifest-path" not in flags:
        folder = posixpath.dirname(reading.facts["kubelet"]["config_files"][0])
        found["static_pod_path"] = posixpath.join(folder, found["static_pod_path"])
    return found


def documents(reading: Reading) -> list[Document]:
    """The config file, then its drop-ins."""
    if obstacle := reading.facts["kubelet"]["flags_unknown"]:
        raise Refusal("node.flags_unknown", obstacle)
    return [parse(path, decode(reading.files[path])) for path in reading.facts["kubelet"]["config_files"]]


def parse(name: str, text: str) -> Document:
    """Refuses a value of the wrong type, as the kubelet does."""
    document = Document(name, text)
    if not isinstance(document.data, dict):
        raise Refusal("file.unreadable", f"{name} is missing or is no KubeletConfiguration")
    for key, wanted in _TYPES.items():
        _check_type(name, key, document.data.get(key), wanted)
    for gate, value in (document.data.get("featureGates") or {}).items():
        _check_type(name, f"featureGates.{gate}", value, bool)
    return document


def _check_type(name: str, key: str, value: Any, wanted: type) -> None:
    if value is not None and not isinstance(value, wanted):
        raise Refusal("file.unreadable", f"{name}: {key} has to be {_TYPE_NAMES[wanted]}")


def _patched(gates: Json, patch: Json | None) -> Json:
    """A drop-in is a JSON merge patch, in which null removes."""
    if patch is None:
        return {}
    return {name: value for name, value in {**gates, **patch}.items() if value is not None}


def _is_true(flag_value: str) -> bool:
    return flag_value.strip().lower() not in ("false", "f", "0")
