"""What a migration is to the rest of refit. A migration overrides only what it needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..api.client import Api
from ..api.dry_runs import DryRun
from ..api.health import Expected
from ..api.reads import Reads
from ..model.facts import HostFacts, NodeFacts, Snapshot
from ..model.findings import Finding
from ..model.nested import Json
from ..model.node import Node, Operation
from ..model.reading import Reading
from ..model.rehearsal import Rehearsal
from ..model.settings import Settings
from ..model.target import Target
from ..model.work import Action, Change, Disruption, NodeWork, State
from .steps import Job, Slot, Step


@dataclass(frozen=True)
class Remedy:
    """The lines that keep other tools from undoing a migration."""

    kubespray: list[str] = field(default_factory=list)
    kubeadm: list[str] = field(default_factory=list)
    image: list[str] = field(default_factory=list)


class Migration(Protocol):
    name: str
    # As the reports show it.
    label: str
    disruption: Disruption
    # The files that it needs beyond those of the probes, and the cluster's lists without which its state is unknown.
    files: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    # The settings that change how it reaches its goal. A canary proves nothing for other values.
    settings: tuple[str, ...] = ()
    # Whether a rollback has to wait for the API.
    needs_api: bool = False
    # Whether a snapshot that was taken for other migrations has its facts too.
    is_in_every_snapshot: bool = False

    # Facts

    def describe(self, reading: Reading, facts: Json, rehearsal: Rehearsal, settings: Settings) -> None:
        """Adds what it makes of the node's files to `facts`, and tries its edits, so that a refusal comes before any drain."""
        return None

    def describe_cluster(self, reads: Reads, services: list[Json], hosts: dict[str, Json]) -> Json:
        """Returns its share of the cluster's facts. `hosts` is empty unless the run includes this migration."""
        return {}

    def renew_cluster(self, reads: Reads, earlier: Json, hosts: dict[str, Json]) -> Json:
        """Returns those of its facts that a role has to read again for each batch. `hosts` are the batch's."""
        return {}

    def decide(self, snapshot: Snapshot, settings: Settings) -> Any:
        """Returns what it decides once for the whole cluster. Each target has that among its `decisions`."""
        return None

    # Assessment

    def state(self, target: Target) -> State: ...

    def findings(self, target: Target, is_pending: bool) -> Iterable[Finding]:
        return target.refusals(self.name) if is_pending else ()

    def rollback_findings(self, target: Target, goal: str | None) -> Iterable[Finding]:
        return ()

    def cluster_findings(
        self, cluster: Json, settings: Settings, decision: Any, action: Action, changes: list[Change]
    ) -> Iterable[Finding]:
        """`changes` are its own, on all nodes."""
        return ()

    # Plan

    def current(self, target: Target) -> str | None:
        """Returns what the node runs now, in the terms of `goal`."""
        return None

    def goal(self, target: Target) -> str | None:
        return None

    def can_roll_back(self, target: Target) -> bool:
        return self.name in target.facts["journal"]["origins"]

    def origin(self, target: Target, recorded: str | None) -> str | None:
        """Returns what a rollback arrives at, given what the journal or the annotation has recorded."""
        return recorded

    def change(self, target: Target, action: Action, change: Change) -> Change:
        """Returns the change with the details that its steps need."""
        return change

    def node_edits(self, facts: HostFacts) -> Any:
        """Returns what the node's own files make it do. A node on which that differs from the plan is refused."""
        return facts["diffs"].get(self.name)

    def approved_edits(self, target: Target) -> list[Any]:
        """Returns all that the plan's fingerprint covers."""
        return [self.node_edits(target.facts)]

    # Roll

    def dry_runs(self, api: Api, changes: list[tuple[NodeWork, Change]]) -> Iterable[DryRun]:
        """Returns each request that its steps will make of the API for these changes, to be tried before the first drain."""
        return ()

    def steps(self, slot: Slot, job: Job) -> list[Step]:
        """Returns its steps for this slot, forwards or back. Going back, the roll itself restores the files."""

    def owes_reboot(self, job: Job) -> bool:
        return self.disruption == Disruption.REBOOT

    def expect(self, job: Job, expected: Expected) -> Expected:
        """Adds to what the health check asks of the Node."""
        return expected

    def verify(self, job: Job, facts: HostFacts) -> Iterable[str]:
        """Yields what is wrong with the node after the soak."""
        return ()

    def after_rollback(self, api: Api, settings: Settings) -> None:
        """Clears up in the cluster after a rollback has completed."""
        return None

    def finalize_cluster(self, api: Api, settings: Settings, check_mode: bool) -> str:
        """Brings the cluster's shared objects up to date, and returns the diff. Here the batch size is a number, never a percentage."""
        return ""

    def finalize_node(self, node: Node, facts: HostFacts, run: str) -> list[Operation]:
        """Returns the last writes on a node, once the whole cluster is done."""
        return []

    # Report

    def runs(self, target: Target) -> Json:
        """Returns what the report shows of the node, by name."""
        return {self.name: self.current(target)}

    def diffs(self, target: Target, change: Change) -> list[str]:
        """Returns every change that it will make for this node, as a reviewer reads it."""
        return target.facts["diffs"].get(self.name, [])

    def gaps(self, node: NodeFacts) -> list[str]:
        """Returns what a node lacks halfway through it, by the API alone."""
        return []

    def status(self, api: Api) -> Json | None:
        """Returns the state of the cluster's shared objects, with a `summary` and whether they are `awaiting_finalize`."""
        return None

    def measurements(self, facts: Json, run: str) -> Json:
        """Returns what it measured `before` and `after` its change in this run."""
        return {}

    def remedy(self, wanted: str | None, hosts: list[Json], settings: Settings) -> Remedy:
        """`wanted` is what most nodes run once the work is done."""
        return Remedy()
