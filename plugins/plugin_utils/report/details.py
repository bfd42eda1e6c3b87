"""What the report shows of each Node, beside its states."""

from ..migrations.containerd import work as containerd
from ..migrations.kube_proxy import checks as kube_proxy
from ..model import hosts
from ..model.nested import Json, dig
from ..model.target import Target
from ..plan.batches import ZONE_LABEL
from ..upgrade.upstream import KUBERNETES


def of_nodes(snapshot: Json, settings: Json) -> dict[str, Json]:
    if "error" in snapshot["cluster"]:
        return {}
    targets = {target.name: target for target in hosts.match(snapshot, settings)[0]}
    return {name: _of_node(node, targets.get(name)) for name, node in sorted(snapshot["cluster"]["nodes"].items())}


def _of_node(node: Json, target: Target | None) -> Json:
    labels = node["labels"]
    return {
        "host": target and target.host,
        "control_plane": node["control_plane"],
        "zone": labels.get(ZONE_LABEL),
        "pool": next((f"{key}={labels[key]}" for key in KUBERNETES["pool_labels"] if key in labels), None),
        "runs": {name: str(value) for name, value in _runs(node, target).items() if value is not None},
        "measurements": dig(target and target.facts, "measurements", default={}),
    }


def switches(snapshot: Json, work: dict[str, Json]) -> dict[str, Json]:
    """By Node, what it measured around the last switch of its kube-proxy, if this run has made one."""
    found = [(job, dig(snapshot["hosts"].get(host), "proxy", "last_switch")) for host, job in work.items()]
    return {job["node"]: switch for job, switch in found if switch and switch["run"] == job["run"]}


def _runs(node: Json, target: Target | None) -> Json:
    if not target:
        return {"kubelet": node["kubelet"], "kernel": node["kernel"]}
    facts = target.facts
    return {
        "cgroup": facts["system"]["cgroup_mode"],
        "cgroup_driver": dig(facts, "kubelet", "cgroup_driver"),
        "containerd": containerd.version(target) if target.runs_containerd else None,
        "runc": dig(facts, "containerd", "running", "runc"),
        "static_pods_with_references": sum(bool(pod["references"]) for pod in facts["static_pods"]),
        "kube_proxy": kube_proxy.mode(target),
        "kubelet": node["kubelet"],
        "kernel": facts["system"]["kernel"],
        "os": facts["system"]["os"],
    }
