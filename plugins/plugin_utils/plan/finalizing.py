"""Which Nodes stand in the way of `finalize`, said then and also before the roll. Pure."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ..model import hosts
from ..model.facts import NodeFacts
from ..model.findings import Finding, apply_waivers, finding, waiver_for
from ..model.nested import dig
from ..model.wording import counted, some
from . import replacement, watch

# By Node name, the state of each migration.
States = Mapping[str, Mapping[str, str]]
_MOST_NAMED = 10


def obstacles(states: States, nodes: Mapping[str, NodeFacts], waivers: dict[str, str]) -> Iterator[Finding]:
    """No waiver covers an interrupted Node, since finalize would erase the record that brings it back into service."""
    for name, left in _not_done(states).items():
        yield finding(hosts.NOT_DONE, name, left)
        record = nodes[name]["progress"]
        if record and record["phase"] != "done" and waiver_for(hosts.NOT_DONE, name, waivers):
            yield finding("finalize.node_interrupted", name, f"it is waived, but a {record['action']} has not finished it")
    for name, node in nodes.items():
        if action := dig(node, "progress", "watch", "action"):
            yield finding(watch.NODE_UNWELL, name, f"it has not passed its watch in service, which the next {action} repeats")


def foreseen(
    states: States, nodes: Mapping[str, NodeFacts], inspected: Collection[str], found: list[Finding], waivers: dict[str, str]
) -> Iterator[Finding]:
    """Yields the waivers that finalize will use, and one warning for the Nodes that this roll will not reach and that have none.

    A Node with a record has been reached before, and is only outside this run.
    """
    to_be_replaced = {item.subject for item in found if item.id == replacement.IN_POOL and not item.waiver}
    unreached = []
    for item in apply_waivers((finding(hosts.NOT_DONE, name, left) for name, left in _not_done(states).items()), waivers):
        if item.waiver:
            yield item
        elif item.subject in to_be_replaced or not (item.subject in inspected or nodes[item.subject]["progress"]):
            unreached.append(item.subject)
    if unreached:
        evidence = f"this roll does not reach {counted(len(unreached), 'Node')}, which finalize will need migrated or waived"
        item = finding("finalize.needs_waiver", "cluster", f"{evidence}: {some(unreached, _MOST_NAMED)}")
        yield replace(item, fix=item.fix.replace("NAME", unreached[0]))


def _not_done(states: States) -> dict[str, str]:
    left = {
        name: [f"{migration} is {state}" for migration, state in of_node.items() if state not in ("done", "not_applicable")]
        for name, of_node in states.items()
    }
    return {name: ", ".join(texts) for name, texts in left.items() if texts}
