"""A kubelet and a runtime with units of their own, as kubeadm and most installers leave them."""

from .. import launch
from .distribution import Distribution

UNIT = "kubelet"
PROXY_UNIT = "kube-proxy"


class Plain(Distribution):
    NAME = "plain"
    SETS_DRIVER = False
    CONVERTS_STATIC_PODS = True

    def kubelet(self) -> launch.Launch:
        return launch.find(self.host, self.unit)

    def has_etcd(self) -> bool:
        return any(
            map(self.host.exists, ("/etc/kubernetes/manifests/etcd.yaml", "/etc/systemd/system/multi-user.target.wants/etcd.service"))
        )
