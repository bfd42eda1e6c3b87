"""kubeadm's copy of the kubelet's config, which a join or an upgrade writes over a node's own."""

from ...api.client import Api
from ...formats import kubelet
from ...model.edits import Edit
from ...model.nested import dig

_PATH = "/api/v1/namespaces/kube-system/configmaps/kubelet-config"


def update(api: Api, check_mode: bool, single_process_oom_kill: bool = False) -> str:
    """Returns the diff."""
    config_map = api.find(_PATH)
    if not config_map or not (before := dig(config_map, "data", "kubelet")):
        return ""
    document = kubelet.parse("ConfigMap kube-system/kubelet-config", before)
    document.set(("cgroupDriver",), "systemd")
    if single_process_oom_kill:
        document.set(("singleProcessOOMKill",), True)
    if document.data.get("failCgroupV1") is False:
        document.remove(("failCgroupV1",))
    if (after := document.result()) == before:
        return ""
    if not check_mode:
        api.request(
            "PATCH", _PATH, {"metadata": {"resourceVersion": config_map["metadata"]["resourceVersion"]}, "data": {"kubelet": after}}
        )
    return Edit(document.name, before.encode(), after.encode()).diff()
