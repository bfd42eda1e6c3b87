"""What would undo the work, and what to change so that it does not."""

from collections import Counter

from ..migrations.registry import REPORT_PARTS
from ..model.facts import Snapshot
from ..model.nested import Json, dig
from ..model.settings import Settings
from ..model.wording import counted, some
from ..model.work import NodeWork

_KUBEADM_KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
_KUBESPRAY_KUBELET_CONFIG = "/etc/kubernetes/kubelet-config.yaml"


def of(snapshot: Snapshot, details: dict[str, Json], work: dict[str, NodeWork], settings: Settings) -> list[Json]:
    """The values are those that the nodes run once the work is done."""
    outcomes = {node["host"]: dict(node["runs"]) for node in details.values() if node["host"]}
    if not outcomes:
        return []
    for host, job in work.items():
        outcomes[host].update({name: goal for name, goal in job.goal.items() if goal})
    hosts, mixed, remedies = [snapshot["hosts"][host] for host in outcomes], [], []
    for name in [name for name in settings.migrations if name in REPORT_PARTS]:
        counts = Counter(outcome[name] for outcome in outcomes.values() if name in outcome)
        if len(counts) > 1:
            mixed.append(f"# {name} differs between nodes: {some(sorted(counts))}")
        remedies.append(REPORT_PARTS[name].remedy(counts.most_common(1)[0][0] if counts else None, hosts, settings))
    pools = Counter(node["pool"] for node in details.values() if node["pool"])
    return [
        {
            "title": "Kubespray",
            "threat": "Its next run writes its own containerd, config.toml, kubelet config and kube-proxy mode, which is ipvs by default.",
            "evidence": _seen(sum(map(_is_from_kubespray, hosts)), "Its files are"),
            "remedy": "Commit these to group_vars/k8s_cluster, with any runtimes and mirrors that were added to config.toml by hand.",
            "snippet": _text([mixed, *(remedy.kubespray for remedy in remedies)]),
        },
        {
            "title": "kubeadm",
            "threat": "A join or an upgrade writes the cluster's copies over a node's kubelet config and over kube-proxy's DaemonSet.",
            "evidence": _seen(sum(_has_config(facts, _KUBEADM_KUBELET_CONFIG) for facts in hosts), "Its kubelet config is"),
            "remedy": "Run refit.k8s.finalize first, which updates those copies. Put this in every file that you pass with --config.",
            "snippet": _text([remedy.kubeadm for remedy in remedies]),
        },
        {
            "title": "Node images",
            "threat": "A node that an autoscaler or a rebuild makes from the old image comes back as it was.",
            "evidence": "Pools: " + some([f"{pool} ({counted(size, 'node')})" for pool, size in sorted(pools.items())], 12) + "."
            if pools
            else "No Node has the label of a known kind of pool.",
            "remedy": "Build new images with the following. The modules cgroup_mode, containerd_config and static_pod take a mounted image as root.",
            "snippet": _text([remedy.image for remedy in remedies]),
        },
    ]


def _text(parts: list[list[str]]) -> str:
    return "".join(f"{line}\n" for lines in parts for line in lines)


def _seen(count: int, what: str) -> str:
    return f"{what} on {counted(count, 'node')}." if count else "No sign of it was seen on the nodes."


def _has_config(facts: Json, path: str) -> bool:
    return path in dig(facts, "kubelet", "config_files", default=[])


def _is_from_kubespray(facts: Json) -> bool:
    return dig(facts, "containerd", "written_by") == "Kubespray" or _has_config(facts, _KUBESPRAY_KUBELET_CONFIG)
