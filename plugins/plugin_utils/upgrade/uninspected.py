"""The Nodes whose hosts were not read, as the API and their kubelets show them. Only the upgrade checks and the reports see this."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...module_utils import versions
from ..api.objects import PROXY_LABEL
from ..migrations.kube_proxy.daemon_sets import RESIDENT_IDS
from ..model.facts import NodeFacts, Snapshot
from ..model.nested import Json, dig
from ..model.releases import CGROUP
from ..model.wording import nodes_named
from .upstream import CHANGES

_ONLY_ON_A_HOST = "kubelet flags, rejected manifests, SELinux and the next boot"


@dataclass(frozen=True)
class Uninspected:
    """None stands for what is unknown."""

    name: str
    node: NodeFacts
    # As it is configured. Only the host shows the mode that runs.
    proxy_mode: str | None
    cgroup: str | None
    kubelet: Json | None
    static_pods: list[Json] | None
    # Why its kubelet has not told everything.
    error: str | None

    @property
    def runs(self) -> Json:
        runtime, _separator, version = self.node["runtime"].partition("://")
        return {
            "cgroup": self.cgroup,
            "runtime": f"{runtime} {versions.plain(version)}".strip() or None,
            "static_pods_with_references": self._with_references,
            "kube_proxy": self.proxy_mode,
        }

    @property
    def due_drains(self) -> set[str]:
        """The migrations that it is seen to need, among those that drain it."""
        runtime = self.node["runtime"]
        due = {
            "cgroup": self.cgroup == "v1",
            "containerd": runtime.startswith("containerd:") and versions.older(runtime, "2"),
            "kube_proxy": self.proxy_mode == "ipvs",
        }
        return {name for name, is_due in due.items() if is_due}

    @property
    def _with_references(self) -> int | None:
        """A kubelet does not list a Pod that it has rejected, so none in its list proves nothing once it rejects references."""
        count = sum(bool(pod["references"]) for pod in self.static_pods or [])
        opts_out = dig(self.kubelet, "feature_gates", "PreventStaticPodAPIReferences") is False
        accepts_them = opts_out or versions.older(self.node["kubelet"], CHANGES["static_pod_references_rejected"])
        return count if count or (accepts_them and self.static_pods is not None) else None


def of(snapshot: Snapshot, names: Iterable[str]) -> list[Uninspected]:
    cluster, nodes = snapshot["cluster"], snapshot["cluster"]["nodes"]
    return [
        Uninspected(
            name=name,
            node=nodes[name],
            proxy_mode=_proxy_mode(name, nodes[name], cluster),
            cgroup=dig(snapshot, "kubelets", name, "cgroup"),
            kubelet=_settings(nodes[name], dig(snapshot, "kubelets", name, "settings")),
            static_pods=dig(snapshot, "kubelets", name, "static_pods"),
            error=dig(snapshot, "kubelets", name, "error"),
        )
        for name in names
    ]


def unknown_of(nodes: list[Uninspected]) -> str:
    """Says what is unknown of all these Nodes together."""
    text = f"only the host shows {_ONLY_ON_A_HOST}, for {_named(nodes)}"
    untold = [node for node in nodes if None in (node.cgroup, node.kubelet, node.static_pods)]
    if untold:
        which = "" if len(untold) == len(nodes) else f" for {_named(untold)}"
        text += f". What a kubelet adds is missing{which}: {untold[0].error or 'this run has not asked for it'}"
    return text


def _named(nodes: list[Uninspected]) -> str:
    return nodes_named([node.name for node in nodes])


def _proxy_mode(name: str, node: NodeFacts, cluster: Json) -> str | None:
    """A Node without a Pod of kube-proxy may run it as a unit, or not at all."""
    mode: str | None = dig(cluster, "upgrade", "static_proxy_modes", name)
    if any(pod["resident"] in RESIDENT_IDS for pod in cluster["pods"].get(name, [])):
        mode = node["labels"].get(PROXY_LABEL) or dig(cluster, "kube_proxy", "mode")
    return mode


def _settings(node: NodeFacts, told: Json | None) -> Json | None:
    """An older kubelet shows failCgroupV1: false as its default, which is no opt-out."""
    if told and versions.parse(node["kubelet"]) < versions.parse(CGROUP["kubelet_fails_on_v1"]):
        return {**told, "fail_cgroup_v1": None}
    return told
