"""Which nodes are watched in service, and which workloads were well before the migration and are unwell on them. Pure.

A canary comes back empty, so it is the later drains that show how workloads fare on it.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from ..api.health import Soak
from ..api.symptoms import UNWELL, is_watched
from ..model.facts import NodeFacts
from ..model.findings import Finding, apply_waivers, finding
from ..model.nested import Json, dig
from ..model.settings import Settings
from ..model.work import NodeWork

NODE_UNWELL = "node.unwell"
# How often in its time a watch is looked at, at most, so that a fast roll costs the same for each node as a slow one.
_LOOKS = 6


def soaks_cordoned(work: NodeWork, settings: Settings, proven: Collection[str]) -> bool:
    """Only a worker whose every migration another node of its kind has `proven` may soak in service."""
    is_proven = all(work.proofs.get(name) in proven for name in work.migrations)
    return settings.is_soak_set or work.is_control_plane or work.has_etcd or not is_proven


@dataclass
class Watch:
    """The soak of a node that is back in service."""

    # As the Node's annotation has it.
    record: Json
    # Both are None until the first look at a watch that an earlier run has left.
    boot_id: str | None = None
    soak: Soak | None = None
    # By the monotonic clock.
    next_look: float = 0

    def rest(self, now: float) -> None:
        """Puts the next look off, but not past the end."""
        seconds = self.record["seconds"]
        self.next_look = min(now + seconds / _LOOKS, self.soak.quiet_since + seconds if self.soak else now)


def left_open(nodes: Mapping[str, NodeFacts], action: str, to_change: Collection[str]) -> dict[str, Watch]:
    """Returns the watches that earlier runs have not seen passed. A node that is changed again gets a new soak."""
    records = {name: dig(node, "progress", "watch") for name, node in nodes.items() if name not in to_change}
    return {name: Watch(record) for name, record in records.items() if record and record["action"] == action}


@dataclass
class Lookout:
    """Chooses the migrated nodes whose Pods are read before the next nodes start, so that this costs the same in a cluster of any size."""

    # The oldest first.
    nodes: list[str] = field(default_factory=list)
    # The symptoms that a look at the whole cluster has found not to be the migration's.
    excused: set[str] = field(default_factory=set)
    # By Node name, those that have not ended, the oldest first.
    watches: dict[str, Watch] = field(default_factory=dict)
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
