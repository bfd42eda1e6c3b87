"""What a roll has to do on one node, and how that can end."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal

from ...module_utils.errors import RefitError
from .history import Turn
from .nested import Json, dig
from .progress import Phase

State = Literal["pending", "done", "not_applicable", "unknown"]
Action = Literal["migrate", "rollback", "finalize"]
# docs/failures.md says what each means.
FailureState = Literal["untouched", "not_drained", "restored", "kept", "restore_failed", "lock_lost", "in_service"]


class Disruption(IntEnum):
    """What a migration costs its node. Each includes those before it."""

    NONE = 0
    DRAIN = 1
    RESTART = 2
    REBOOT = 3


@dataclass(frozen=True)
class Change:
    """One migration's share of a node's work."""

    migration: str
    disruption: Disruption
    # What the node ran before refit, ran before this run, and is to run.
    origin: str | None
    before: str | None
    goal: str | None
    # Whatever the migration's own parts need.
    details: Any = None
    # All that an approval covers, and its digest for the plan's fingerprint.
    approved: Any = None
    # None where an earlier run has recorded it, and in a rollback.
    digest: str | None = None
    # Resident Pods that it removes, so that nobody waits for their return.
    leaving_pods: tuple[str, ...] = ()
    # Whether an interrupted run has already brought the node to the goal.
    is_reached: bool = False


@dataclass(frozen=True)
class NodeWork:
    node: str
    # The Node's name, uid and cluster_uid, for the journal.
    identity: dict[str, str] | None
    action: Action
    run: str
    first_phase: Phase
    changes: tuple[Change, ...]
    command_line: str
    has_etcd: bool
    # Whether the roll takes its snapshot from the member, and waits for it.
    asks_etcd: bool
    # The rest needs the API.
    is_online: bool = False
    is_control_plane: bool = False
    # Whether a run has left the node unfinished, and whether that run had this action.
    is_resumed: bool = False
    is_continued: bool = False
    is_ready: bool = False
    stops_etcd: bool = False
    needs_quorum: bool = False
    probe_image: str | None = None
    # Whether the hook after_drain has asked for a reboot, which has yet to happen.
    hook_wants_reboot: bool = False
    # For the stop, by NAMESPACE/NAME: each Pod's `priority` and `sidecars`, which only the API knows. And the longest that it can take.
    pods: Json = field(default_factory=dict)
    stop_seconds: int = 0
    # By migration, what finishing this work proves for the other nodes of its kind.
    proofs: dict[str, str] = field(default_factory=dict)
    # What the node's history is to say of this run.
    turn: Turn | None = None

    def is_for(self, node: Json | None) -> bool:
        """Whether this is the Node that was assessed, and no later one of its name."""
        return bool(dig(node, "metadata", "uid") == dig(self.identity, "uid"))

    @property
    def migrations(self) -> list[str]:
        return [change.migration for change in self.changes]

    @property
    def goal(self) -> dict[str, str | None]:
        return {change.migration: change.goal for change in self.changes}

    @property
    def before(self) -> dict[str, str | None]:
        return {change.migration: change.before for change in self.changes}

    @property
    def digests(self) -> dict[str, str]:
        return {change.migration: change.digest for change in self.changes if change.digest}

    @property
    def starts_with_the_drain(self) -> bool:
        """Otherwise an interrupted run has begun to change the node."""
        return self.first_phase == "drain"

    @property
    def drains(self) -> bool:
        return self.is_online and any(change.disruption >= Disruption.DRAIN for change in self.changes)

    @property
    def evicts(self) -> bool:
        """Whether this run evicts Pods. A cordon does not prove that a resumed node is still empty."""
        return self.drains and self.first_phase != "settle"

    @property
    def restarts(self) -> bool:
        return self.hook_wants_reboot or any(change.disruption >= Disruption.RESTART for change in self.changes)

    @property
    def stops_kubelet(self) -> bool:
        """A node that is resumed past its restart needs no other."""
        return self.restarts and self.first_phase in ("drain", "apply")

    @property
    def reboots(self) -> bool:
        """Whether a reboot is still owed."""
        owed = [change for change in self.changes if change.disruption == Disruption.REBOOT and not change.is_reached]
        return self.hook_wants_reboot or any(not change.goal or change.goal != change.before for change in owed)

    @property
    def cost(self) -> str:
        """The greatest disruption that is still owed, as a word. Nodes with the same one take about as long."""
        if self.reboots:
            return "reboot"
        if self.restarts:
            return "restart"
        return "drain" if self.drains else "none"


class OutsideFault(RefitError):
    """A fault of the controller or of the cluster, which says nothing about the node that meets it."""


@dataclass(frozen=True)
class Failure:
    step: str
    cause: str
    state: FailureState
    restore_step: str | None = None
    restore_cause: str | None = None
    # False where the API, the credentials or the controller have failed.
    is_the_nodes_own: bool = True
    # The Pods that its drain has evicted.
    evicted: tuple[str, ...] = ()
