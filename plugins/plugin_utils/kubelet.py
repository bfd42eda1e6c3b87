"""The kubelet's settings in force: its file, then its drop-ins, then its flags."""

import posixpath
from typing import Any

from ..module_utils.errors import Refusal
from .edits import Edit, decode, text_edit
from .nested import Json, strings
from .node_reading import Reading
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
    for document in _documents(reading):
        merged.update(document.data)
    found: Json = {"has_static_pod_url": bool(merged.get("staticPodURL") or flags.get("manifest-url"))}
    for name, (key, flag, default) in _SETTINGS.items():
        value = flags.get(flag, merged.get(key))
        if name.startswith("fail_") and isinstance(value, str):
            value = value.lower() not in ("false", "f", "0")
        found[name] = default if value in (None, "") else value
    if found["static_pod_path"] and "pod-manifest-path" not in flags:
        folder = posixpath.dirname(reading.facts["kubelet"]["config_files"][0])
        found["static_pod_path"] = posixpath.join(folder, str(found["static_pod_path"]))
    return found


def systemd_driver_edits(reading: Reading) -> list[Edit]:
    if reading.facts["kubelet"]["flags"].get("cgroup-driver", "systemd") != "systemd":
        raise Refusal("cgroup.driver_flag", "the kubelet is started with --cgroup-driver=cgroupfs, which overrides its files")
    if settings(reading)["cgroup_driver"] == "systemd":
        return []
    documents = _documents(reading)
    if not documents:
        raise Refusal("cgroup.driver_flag", "the kubelet is started without --config")
    edits = []
    for document in [document for document in documents if "cgroupDriver" in document.data] or documents[:1]:
        document.set(("cgroupDriver",), "systemd")
        edits += text_edit(
            document.name, reading.files[document.name], document.result(), tuple(strings(document.data.get("staticPodURLHeader")))
        )
    return edits


def _documents(reading: Reading) -> list[Document]:
    documents = [Document(path, decode(path, reading.files[path])) for path in reading.facts["kubelet"]["config_files"]]
    for document in documents:
        if not isinstance(document.data, dict):
            raise Refusal("file.unreadable", f"{document.name} is missing or is no KubeletConfiguration")
    return documents
