"""k0s: one unit writes the configs, and runs the kubelet and containerd."""

import re
from typing import List, Optional

from ..launch import Launch
from ..units import flag
from .distribution import Containerd, Distribution

_RUN = "/run/k0s"


class K0s(Distribution):
    NAME = LABEL = "k0s"
    UNITS = ("k0sworker", "k0scontroller")
    TRIED_ON = "files"
    KEEPS_CGROUPFS = True
    OWNS_STATIC_POD_URL = True
    PROXY_SETTING = "spec.network.kubeProxy.mode in k0s's ClusterConfig"
    CONTAINERD_2 = ("1.36.0",)

    def kubelet(self) -> Launch:
        extra = self._flag("--kubelet-extra-args").strip("\"'").split()
        return Launch(self.service().command()[:1] + extra, f"{self.unit}.service")

    def kubelet_defaults(self) -> List[str]:
        data, config = self._data(), f"{_RUN}/kubelet/config.yaml"
        # Older releases write it among their data.
        if not self.host.exists(config):
            config = f"{data}/kubelet-config.yaml"
        endpoint = self._flag("--cri-socket").partition(":")[2] or f"unix://{_RUN}/containerd.sock"
        root = self._flag("--kubelet-root-dir") or f"{data}/kubelet"
        return [f"--config={config}", f"--kubeconfig={data}/kubelet.conf", f"--root-dir={root}", f"--container-runtime-endpoint={endpoint}"]

    def containerd(self) -> Optional[Containerd]:
        if self._flag("--cri-socket"):
            return None
        data, socket = self._data(), f"{_RUN}/containerd.sock"
        config = f"{_RUN}/containerd.toml" if self.host.exists(f"{_RUN}/containerd.toml") else "/etc/k0s/containerd.toml"
        flags = [f"--root={data}/containerd", f"--state={_RUN}/containerd", f"--address={socket}", f"--config={config}"]
        return Containerd(self.unit, socket, config, [f"{data}/bin/containerd", *flags], [f"{data}/bin"])

    def stale_containerd_files(self) -> List[str]:
        old = r"(?m)^\s*version\s*=\s*[12]\b|^[^#\n]*io\.containerd\.grpc\.v1\.cri"
        paths = [path for path in self.host.listing("/etc/k0s/containerd.d", ".toml") if re.search(old, self.host.text(path))]
        return [f"{path} is written for containerd 1.x, and from 1.36 on k0s does not start with it" for path in paths]

    def data_folders(self) -> List[str]:
        return [f"{self._data()}/{name}" for name in ("containerd", "etcd", "db")]

    def is_server(self) -> bool:
        return self.unit == "k0scontroller"

    def has_etcd(self) -> bool:
        return self.is_server() and self.host.is_folder(f"{self._data()}/etcd/member")

    def _data(self) -> str:
        return self._flag("--data-dir").rstrip("/") or "/var/lib/k0s"

    def _flag(self, name: str) -> str:
        """`k0s install` writes a space as \\x20."""
        return (flag(self.service().command(), name) or "").replace("x20-", " -").replace("\\ ", " ")
