"""What the report shows of each Node, beside its states."""

from ..migrations.registry import REPORT_PARTS
from ..model import foreign, hosts
from ..model.facts import NodeFacts, Snapshot
from ..model.nested import Json, dig
from ..model.settings import Settings
from ..model.target import Target
from ..model.work import NodeWork
from ..plan import turns
from ..plan.batches import ZONE_LABEL


def of_nodes(snapshot: Snapshot, settings: Settings) -> dict[str, Json]:
    if "error" in snapshot["cluster"]:
        return {}
    targets = {target.name: target for target in hosts.match(snapshot, settings)[0]}
    return {name: _of_node(node, targets.get(name)) for name, node in sorted(snapshot["cluster"]["nodes"].items())}


def measurements(facts: Json, work: NodeWork) -> Json:
    """Returns what a node's migrations have measured `before` and `after` their changes in this run."""
    found = [part.measurements(facts, work.run) for name, part in REPORT_PARTS.items() if name in work.migrations]
    return {side: {name: value for sides in found for name, value in sides.get(side, {}).items()} for side in ("before", "after")}


def _of_node(node: NodeFacts, target: Target | None) -> Json:
    labels, by_the_api = node["labels"], {"kubelet": node["kubelet"], "kernel": node["kernel"]}
    return {
        "host": target and target.host,
        "control_plane": node["control_plane"],
        "zone": labels.get(ZONE_LABEL),
        "pool": foreign.pool_of(node),
        "runs": turns.runs_of(target) if target else {name: value for name, value in by_the_api.items() if value},
        "measurements": dig(target and target.facts, "measurements", default={}),
    }
