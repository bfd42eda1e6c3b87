"""What a migration is to the rest of refit: a core, and two optional protocols. A migration overrides only what it needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from ..api.client import Api
from ..api.dry_runs import DryRun
from ..api.reads import Reads
from ..model.edits import Edit
from ..model.facts import HostFacts, NodeFacts, Snapshot
from ..model.findings import Finding
from ..model.nested import Json
from ..model.node import Node, Operation
from ..model.reading import Reading
from ..model.rehearsal import Rehearsal
from ..model.settings import Settings
from ..model.target import Target
from ..model.work import Action, Change, Disruption, NodeWork, State
from .parts import Job, Parts, Preparation


@dataclass(frozen=True)
class Course:
    """Where a node stands in a migration."""

    # What it runs now, and what it is to run.
    current: str | None
    goal: str | None
    # What a rollback arrives at, if there is anything to roll back.
    origin: str | None
    can_roll_back: bool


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
    # Whether the stopped node can tell by itself that the reboot is owed, so that a resumed run never reboots twice.
    node_decides_reboot: bool = False

    def describe(self, reading: Reading, facts: Json, rehearsal: Rehearsal, settings: Settings) -> None:
        """Adds what it makes of the node's files to `facts`, and tries its edits, so that a refusal comes before any drain."""

    def state(self, target: Target) -> State: ...

    def findings(self, target: Target, is_pending: bool) -> Iterable[Finding]: ...

    def rollback_findings(self, target: Target, goal: str | None) -> Iterable[Finding]:
        return ()

    def course(self, target: Target) -> Course:
        return Course(None, None, target.origin_of(self.name), self.name in target.facts["journal"]["origins"])

    def change(self, target: Target, action: Action, change: Change) -> Change:
        """Returns the change with the details that its parts need, and with all that an approval covers."""
        return change

    def edits(self, facts: HostFacts) -> Any:
        """Returns what the node's own files make it do. A node on which that differs from the plan is refused."""
        return facts["diffs"].get(self.name)

    def preparation(self, job: Job) -> Preparation:
        return Preparation()

    def parts(self, job: Job, reading: Reading) -> Parts:
        """The reading has the edits of the migrations before it made. Going back, the roll itself restores the files."""

    def verify(self, job: Job, facts: HostFacts) -> Iterable[str]:
        """Yields where the node is not as the job has left it."""
        return ()


@runtime_checkable
class ClusterPart(Protocol):
    """For a migration that has to do with the cluster's shared objects, or with `finalize`."""

    def describe_cluster(self, reads: Reads, services: list[Json], hosts: dict[str, Json]) -> Json:
        """Returns its share of the cluster's facts. `hosts` is empty unless the run includes this migration."""
        return {}

    def renew_cluster(self, reads: Reads, earlier: Json, hosts: dict[str, Json]) -> Json:
        """Returns those of its facts that a role has to read again for each batch. `hosts` are the batch's."""
        return {}

    def decide(self, snapshot: Snapshot, settings: Settings) -> Any:
        """Returns what it decides once for the whole cluster. Each target has that among its `decisions`."""
        return None

    def cluster_findings(
        self, cluster: Json, settings: Settings, decision: Any, action: Action, changes: list[Change]
    ) -> Iterable[Finding]:
        """`changes` are its own, on all nodes."""
        return ()

    def dry_runs(self, api: Api, changes: list[tuple[NodeWork, Change]]) -> Iterable[DryRun]:
        """Returns each request that its parts will make of the API for these changes, to be tried before the first drain."""
        return ()

    def after_rollback(self, api: Api, settings: Settings) -> None:
        """Clears up in the cluster after a rollback has completed."""
        return None

    def finalize_seconds(self, cluster: Json, changes: list[Change], batch_size: int) -> int:
        """Returns how long finalize is assumed to take in the cluster, once these changes are made."""
        return 0

    def finalize_cluster(self, api: Api, settings: Settings, check_mode: bool) -> str:
        """Brings the cluster's shared objects up to date, and returns the diff. Here the batch size is a number, never a percentage."""
        return ""

    def finalize_node(self, node: Node, facts: HostFacts, run: str) -> list[Operation]:
        """Returns the last writes on a node, once the whole cluster is done."""
        return []


@runtime_checkable
class ReportPart(Protocol):
    """For a migration that has more to show than its state and the diffs of its files."""

    def runs(self, target: Target) -> Json:
        """Returns what the report shows of the node, by name."""
        return {}

    def more_diffs(self, target: Target, change: Change) -> list[str]:
        """Returns the changes that `describe` has not tried, as a reviewer reads them."""
        return []

    def more_edits(self, reading: Reading, settings: Settings) -> list[tuple[str | None, Edit]]:
        """Returns the edits that `describe` has not tried, for a node with a configuration agent. Each comes with its occasion, or None."""
        return []

    def occasions(self, change: Change) -> Iterable[str | None]:
        """Says which of those edits this change makes."""
        return [change.goal]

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
