"""Says which nodes are to be replaced and not migrated, and where a controller may replace one while refit restarts it. Pure."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ..api import objects
from ..model import foreign
from ..model.facts import NodeFacts
from ..model.findings import Finding, finding
from ..model.releases import OPERATORS
from ..model.target import Target
from ..model.wording import some
from ..model.work import NodeWork

IN_POOL = "node.in_pool"
_FINDING = "node.may_be_replaced"
_PAUSES = {row["manager"]: row["pause"] for row in OPERATORS["machines"]}


def instead_of(work: NodeWork, node: NodeFacts) -> Iterator[Finding]:
    """Blocks the start of a migration. A node can always be finished, or be taken back."""
    if work.action == "migrate" and not work.is_resumed and (source := _source_of(node)):
        yield finding(IN_POOL, work.node, f"it is made from an image ({source})")


def of_the_uninspected(nodes: Mapping[str, NodeFacts], inspected: Collection[str]) -> Iterator[Finding]:
    """Yields one warning for each pool. Such Nodes are seldom in an inventory, and no run changes a Node that it has not inspected."""
    members = defaultdict(list)
    for name, node in sorted(foreign.own(nodes).items()):
        if name not in inspected and (source := _source_of(node)):
            members[source].append(name)
    for source, names in members.items():
        evidence = f"its nodes are made from an image, and these were not inspected: {some(names)}"
        yield replace(finding(IN_POOL, source, evidence), severity="warning")


def _source_of(node: NodeFacts) -> str | None:
    """Returns the label of the Node's pool, or else the manager of its Machine."""
    return foreign.pool_of(node) or (node["machine"] or {}).get("manager")


def findings(target: Target) -> Iterator[Finding]:
    if machine := target.node["machine"]:
        pause = _PAUSES[machine["manager"]]
        yield target.finding(_FINDING, f"{machine['manager']} owns it as the Machine {machine['name']}. To pause a health check, {pause}")
    row, labels = OPERATORS["health_check"], target.node["labels"]
    for check in target.cluster["health_checks"]:
        if objects.selects(check["selector"], labels) and labels.get(row["exempt"]) != "true":
            seen = f"the NodeHealthCheck {check['name']} watches it" if check["name"] else f"refit may not read {row['resource']}"
            yield target.finding(_FINDING, f"{seen}. To pause a health check, {row['pause']}")
