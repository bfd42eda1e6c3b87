"""kubeadm's copy of the kubelet's config, which a join or an upgrade writes over a node's own."""

from collections.abc import Callable

from ..api.client import Api
from ..formats import kubelet
from ..formats.yaml_text import Document
from ..model.edits import Edit
from ..model.nested import dig

NAME = "ConfigMap kube-system/kubelet-config"
_PATH = "/api/v1/namespaces/kube-system/configmaps/kubelet-config"


def edit(api: Api, check_mode: bool, change: Callable[[Document], object]) -> str:
    """Returns the diff."""
    config_map = api.find(_PATH)
    if not config_map or not (before := dig(config_map, "data", "kubelet")):
        return ""
    document = kubelet.parse(NAME, before)
    change(document)
    if (after := document.result()) == before:
        return ""
    if not check_mode:
        metadata = {"resourceVersion": config_map["metadata"]["resourceVersion"]}
        api.request("PATCH", _PATH, {"metadata": metadata, "data": {"kubelet": after}})
    return Edit(NAME, before.encode(), after.encode()).diff()
