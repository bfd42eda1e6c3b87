"""What the hosts of a run tell each other: who is out, who has failed, and whether another node may start."""

from dataclasses import dataclass, field
from typing import Literal

from ..model.progress import Progress
from ..model.storage import Faults
from ..model.work import NodeWork
from ..plan.batches import Candidate
from ..plan.estimate import Times
from ..plan.watch import Lookout

# A node that is `recovering` may yet be `restored`. One that is `left_out` could not be reached, and is untouched.
Verdict = Literal["fatal", "recovering", "restored", "left_out"]


@dataclass
class Ledger:
    # By Node name: those whose turn has begun and not ended, those that have had it, and those that it has changed.
    out: dict[str, Candidate] = field(default_factory=dict)
    started: set[str] = field(default_factory=set)
    finished: list[str] = field(default_factory=list)
    # Those that wait for their turn in a window, each with the nodes that were out when it last found no room.
    waiting: dict[str, list[str] | None] = field(default_factory=dict)
    # Those whose task has joined that line at some time, or has been waited for in vain.
    arrived: set[str] = field(default_factory=set)
    # What finished nodes have proven, in this run or an earlier one.
    proven: set[str] = field(default_factory=set)
    # By inventory name.
    failures: dict[str, Verdict] = field(default_factory=dict)
    # By Node name, why it has failed its watch in service.
    unwell: dict[str, str] = field(default_factory=dict)

    # The storage's faults that no drain has caused, and when a drained node last came back, by the API server's clock.
    old_faults: Faults = field(default_factory=dict)
    returned: str = ""
    # By Node name, the owners' ready Pods before a drain whose turn has ended without waiting for them.
    owed: dict[str, dict[str, int]] = field(default_factory=dict)

    times: Times = field(default_factory=Times)
    lookout: Lookout = field(default_factory=Lookout)
    # The `host` and the `path` of the run's one snapshot.
    etcd_snapshot: dict[str, str] | None = None
    stop_reason: str | None = None
    error: str | None = None

    def has_failed(self, max_restored: int) -> bool:
        verdicts = list(self.failures.values())
        return (
            bool(self.error or self.unwell)
            or "fatal" in verdicts
            or verdicts.count("recovering") + verdicts.count("restored") > max_restored
        )

    def has_yet_to_look(self, names: list[str]) -> bool:
        """Says whether one of these nodes waits, and has not asked for room since a node came or went."""
        return any(name in self.waiting and self.waiting[name] != list(self.out) for name in names)

    def note(self, node: str, record: Progress) -> None:
        """Takes from a Node's progress what the other nodes' cordons have to wait for."""
        self.returned = max(self.returned, record.returned)
        if record.workloads:
            self.owed[node] = record.workloads
        else:
            self.owed.pop(node, None)

    def finish(self, work: NodeWork, seconds: float | None) -> None:
        self.out.pop(work.node, None)
        self.finished.append(work.node)
        self.proven.update(work.proofs.values())
        if seconds is not None:
            self.times.add(work.cost, round(seconds))
        if work.action == "migrate" and work.drains:
            self.lookout.nodes.append(work.node)
