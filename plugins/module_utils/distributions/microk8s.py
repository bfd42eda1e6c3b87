"""MicroK8s: a snap with one daemon for Kubernetes and one for containerd. Their flags are in files."""

import re
from typing import Any, Dict, List, Optional

from ..launch import Launch
from .distribution import Containerd, Distribution

_DATA = "/var/snap/microk8s/current"
_COMMON = "/var/snap/microk8s/common"


class MicroK8s(Distribution):
    NAME = "microk8s"
    LABEL = "MicroK8s"
    UNITS = ("snap.microk8s.daemon-kubelite",)
    TRIED_ON = "files"
    KEEPS_CGROUPFS = True
    PROXY_SETTING = f"--proxy-mode in {_DATA}/args/kube-proxy"
    CONTAINERD_2 = ("1.35.0",)
    UNKNOWN_STORE = "dqlite"

    def kubelet(self) -> Launch:
        obstacle = None if self.host.exists(f"{_DATA}/args/kubelet") else f"{_DATA}/args/kubelet is missing"
        return Launch(["/snap/microk8s/current/kubelite", *self._flags("kubelet")], f"{_DATA}/args/kubelet", obstacle)

    def containerd(self) -> Optional[Containerd]:
        return Containerd("snap.microk8s.daemon-containerd", f"{_COMMON}/run/containerd.sock", f"{_DATA}/args/containerd.toml")

    def data_folders(self) -> List[str]:
        return [f"{_DATA}/var/kubernetes/backend", f"{_COMMON}/var/lib/containerd", f"{_COMMON}/default-storage"]

    def is_server(self) -> bool:
        return not self.host.exists(f"{_DATA}/var/lock/clustered.lock")

    def proxy(self) -> Optional[Dict[str, Any]]:
        return {"flags": self._flags("kube-proxy")}

    def _flags(self, name: str) -> List[str]:
        text = re.sub(r"(?m)^\s*#.*|[\"']", "", self.host.text(f"{_DATA}/args/{name}"))
        return re.sub(r"\$\{?SNAP_(DATA|COMMON)\}?", lambda match: _DATA if match.group(1) == "DATA" else _COMMON, text).split()
