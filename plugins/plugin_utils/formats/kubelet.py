"""The kubelet's settings in force: its file, then its drop-ins, then its flags."""

import posixpath
from typing import Any

from ...module_utils.errors import Refusal
from ..model.edits import decode
from ..model.nested import Json, dig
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
}


def settings(reading: Reading) -> Json:
    flags = reading.facts["kubelet"]["flags"]
    merged: Json = {}
    gates: Json = {}
    for document in documents(reading):
        merged.update(document.data)
        gates.update(dig(document.data, "featureGates", default={}))
    for name, _equals, value in (
        pair.partition("=") for text in reading.facts["kubelet"]["gate_flags"] for pair in text.split(",") if pair
    ):
        gates[name.strip()] = _is_true(value)
    found: Json = {"feature_gates": gates, "has_static_pod_url": bool(merged.get("staticPodURL") or flags.get("manifest-url"))}
    for name, (key, flag, default) in _SETTINGS.items():
        value = flags.get(flag, merged.get(key))
        if name.startswith("fail_") and isinstance(value, str):
            value = _is_true(value)
        found[name] = default if value in (None, "") else value
    if found["static_pod_path"] and "pod-manifest-path" not in flags:
        folder = posixpath.dirname(reading.facts["kubelet"]["config_files"][0])
        found["static_pod_path"] = posixpath.join(folder, str(found["static_pod_path"]))
    return found


def documents(reading: Reading) -> list[Document]:
    """The config file, then its drop-ins."""
    found = [Document(path, decode(path, reading.files[path])) for path in reading.facts["kubelet"]["config_files"]]
    for document in found:
        if not isinstance(document.data, dict):
            raise Refusal("file.unreadable", f"{document.name} is missing or is no KubeletConfiguration")
    return found


def _is_true(flag_value: str) -> bool:
    return flag_value.strip().lower() not in ("false", "f", "0")
