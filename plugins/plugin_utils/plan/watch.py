"""Finds workloads that were well before the migration, and are unwell on migrated nodes. Pure.

A canary comes back empty, so it is the later drains that show how workloads fare on it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from ..api.symptoms import UNWELL, is_watched
from ..model.facts import NodeFacts
from ..model.findings import Finding, apply_waivers, finding
from ..model.nested import dig


@dataclass
class Lookout:
    """Chooses the migrated nodes whose Pods are read before the next nodes start, so that this costs the same in a cluster of any size."""

    # The oldest first.
    nodes: list[str] = field(default_factory=list)
    # The symptoms that a look at the whole cluster has found not to be the migration's.
    excused: set[str] = field(default_factory=set)
    _turn: int = 0

    def sample(self, starting: int) -> list[str]:
        """For each node that starts: two of the newest, which the evicted Pods have just filled, and two of the others in turn."""
        count = 2 * starting
        older, newest = self.nodes[:-count], self.nodes[-count:]
        chosen = [older[(self._turn + step) % len(older)] for step in range(min(count, len(older)))]
        self._turn += len(chosen)
        return newest + chosen


def findings(
    nodes: Mapping[str, NodeFacts], workloads: Mapping[str, Mapping[str, str | None]], waivers_of: Callable[[str], dict[str, str]]
) -> Iterator[Finding]:
    """`workloads` is the census by node. The baseline is what each node recorded before its drain, and the untouched nodes as they are."""
    records = {name: well for name, node in nodes.items() if (well := dig(node, "progress", "well")) is not None}
    baseline = [entry for well in records.values() for entry in well.items()]
    untouched = [name for name in workloads if not dig(nodes.get(name), "progress", "edits")]
    baseline += [(workload, not symptom) for name in untouched if name not in records for workload, symptom in workloads[name].items()]
    were_well = {workload for workload, is_well in baseline if is_well} - {workload for workload, is_well in baseline if not is_well}
    for name in sorted(name for name in records if is_watched(nodes[name]["progress"])):
        for workload, symptom in workloads.get(name, {}).items():
            if symptom and workload in were_well:
                found = finding(UNWELL, workload, f"it was well before, and on the migrated node {name} {symptom}")
                yield from apply_waivers([found], waivers_of(name))
