"""A node's roll as one list. Pure."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from ..migrations.parts import Call, Direction, Part, Parts
from ..migrations.registry import MIGRATIONS
from ..model.node import Operation
from ..model.progress import Phase
from ..model.settings import Settings
from ..model.work import Disruption, FailureState, NodeWork
from . import calls, reboot

# The Node's annotation stores only the phases from the drain on.
AnyPhase = Literal["stage", "prepare", Phase]
_RESUMABLE: tuple[Phase, ...] = ("drain", "apply", "verify", "settle")


@dataclass(frozen=True)
class Hook:
    """One of the user's task files, which only Ansible can run."""

    name: str

    @property
    def step(self) -> str:
        return f"Run the {self.name} hook"


@dataclass(frozen=True)
class Step:
    # The task that takes it.
    phase: AnyPhase
    does: Operation | Call[Any] | Hook
    # Where refit then leaves the node. It ends `kept` in the place of `restored` unless the failure is its own.
    if_it_fails: FailureState
    # A node that is resumed in a later phase than this skips it.
    repeated_until: Phase

    @property
    def name(self) -> str:
        return self.does.step


def steps(work: NodeWork, settings: Settings, parts: Parts, direction: Direction) -> list[Step]:
    """Returns a node's steps from top to bottom. `parts` are its migrations', and are empty until a step has computed them."""
    order: list[Step] = []

    def add(phase: AnyPhase, if_it_fails: FailureState, repeated_until: Phase, *does: Any, when: object = True) -> None:
        if when:
            order.extend(Step(phase, one, if_it_fails, repeated_until) for one in does)

    hooks = _hooks(work, settings)
    staged, serving, cordoned, drained, changed = _failure_states(work, hooks)
    spare = calls.etcd_can_spare(settings)
    # A loss on a control-plane node may be why the API is down. On any other, this shares the visit of the migrations' checks.
    check_losses, is_urgent = reboot.check(work, settings, direction), work.is_control_plane or work.asks_etcd

    add("stage", staged, "settle", calls.stage)
    add("prepare", serving, "settle", calls.reach)
    add("prepare", serving, "verify", calls.can_be_evicted, when=work.evicts)
    add("prepare", serving, "apply", spare, when=work.needs_quorum)
    add("prepare", serving, "drain", calls.snapshot_etcd, when=work.asks_etcd)
    add("prepare", serving, "drain", Hook("before_drain"), when="before_drain" in hooks)
    add("prepare", serving, "settle", calls.take_baselines, calls.compute_edits)
    add("drain", cordoned, "settle", calls.cordon if work.drains else calls.begin, when=work.is_online)
    add("drain", cordoned, "verify", calls.drain, when=work.evicts)
    add("apply", drained, "drain", spare, when=work.needs_quorum and "after_drain" in hooks)
    add("apply", drained, "drain", calls.still_drained, when="after_drain" in hooks)
    add("apply", changed, "drain", Hook("after_drain"), calls.read, calls.compute_edits, when="after_drain" in hooks)
    add("apply", drained, "apply", spare, when=work.needs_quorum)
    add("apply", drained, "verify", calls.still_drained, when=work.evicts)
    add("apply", drained, "apply", _enter("apply"))
    add("apply", changed, "apply", *parts.drained)
    add("apply", changed, "apply", calls.still_drained, when=work.evicts and work.restarts)
    add("apply", changed, "verify", *_as_checks(parts.edits))
    add("apply", changed, "apply", _stop(work, direction), when=work.restarts)
    add("apply", changed, "verify", *parts.before_edits, *parts.edits)
    add("apply", changed, "apply", calls.reboot_or_start, when=work.restarts)
    add("apply", changed, "verify", *check_losses, when=is_urgent)
    add("apply", changed, "apply", calls.still_ours, when=work.restarts)
    add("apply", changed, "verify", *parts.running)
    add("verify", changed, "verify", _enter("verify"))
    add("verify", changed, "verify", calls.etcd_member(settings), when=work.asks_etcd)
    add("verify", changed, "verify", calls.start_health_check)
    add("verify", changed, "verify", *check_losses, when=not is_urgent)
    add("verify", changed, "verify", *parts.checks, calls.healthy, calls.read_and_compare, calls.as_planned)
    add("verify", changed, "verify", Hook("after_verify"), calls.look_again, when="after_verify" in hooks)
    add("settle", changed, "verify", calls.look_again_if_it_has_waited)
    add("settle", "in_service" if work.first_phase == "settle" else "kept", "settle", _enter("settle", "Uncordon" if work.drains else None))
    add("settle", "in_service", "settle", *parts.lasting)
    add("settle", "in_service", "settle", Hook("after_uncordon"), calls.look_again, when="after_uncordon" in hooks)
    add("settle", "in_service", "settle", calls.recovered, calls.in_service, when=work.is_online)
    add("settle", "in_service", "settle", calls.finish)
    return [step for step in order if _RESUMABLE.index(work.first_phase) <= _RESUMABLE.index(step.repeated_until)]


def of_restore(work: NodeWork, settings: Settings, parts: Parts, is_unedited: bool) -> list[Step]:
    """Returns the steps that undo this run on a failed node: those that change and verify it, with the parts for the way back.

    An etcd member that `is_unedited` still serves, and a long hook has passed since anyone asked whether it can be spared.
    """
    forwards = steps(replace(work, first_phase="apply"), replace(settings, hooks={}), parts, "restore")
    # These need the API, and the node may be why that is down.
    left_out = (calls.still_drained.step, calls.still_ours.step, _enter("verify").step)
    changing = [step.does for step in forwards if step.phase in ("apply", "verify") and step.if_it_fails == "restored"]
    order: list[Operation | Call[Any]] = [calls.begin_restore, calls.wait_for_node]
    if is_unedited and work.needs_quorum:
        order.append(calls.etcd_can_spare(settings))
    if work.evicts:
        order.append(calls.still_drained_for_a_restore)
    return _of_one_phase("restore", "restore_failed", [*order, *(does for does in changing if does.step not in left_out), calls.release])


def of_preview(work: NodeWork, is_staging_only: bool) -> list[Step]:
    """Returns the steps of check mode, or of the playbook `stage`. Neither takes the node out of service."""
    state: FailureState = "kept" if work.is_resumed else "untouched"
    return _of_one_phase("stage", state, [calls.stage]) + _of_one_phase("stage" if is_staging_only else "prepare", state, [calls.preview])


def _hooks(work: NodeWork, settings: Settings) -> set[str]:
    """Returns those that the node has. The operator's own work belongs to a migration's drain, and not to a rollback's."""
    return set(settings.hooks) - (set() if work.drains and work.action == "migrate" else {"after_drain"})


def _failure_states(work: NodeWork, hooks: Collection[str]) -> tuple[FailureState, ...]:
    """Returns the states for a failure in staging, before the cordon, in the drain, after the drain, and from the first change on."""
    changed: FailureState = "restored" if work.action == "migrate" else "kept"
    if work.first_phase == "settle":
        return ("in_service",) * 5
    # An interrupted run, or its hook, may have changed the node. A restore now would restart it under its Pods.
    if not work.starts_with_the_drain or (work.is_resumed and "after_drain" in hooks):
        return ("kept", "kept", "kept", "kept", changed)
    drained: FailureState = "kept" if "after_drain" in hooks else "not_drained"
    if work.is_resumed:
        return ("kept", "not_drained", "not_drained", drained, changed)
    return ("untouched", "untouched", "not_drained", drained, changed)


def _stop(work: NodeWork, direction: Direction) -> Operation:
    hook_wants_reboot = work.hook_wants_reboot and direction == "migrate"
    rebooting = [MIGRATIONS[change.migration] for change in work.changes if change.disruption == Disruption.REBOOT]
    arguments = {
        "node": work.identity,
        "goal": work.before if direction == "restore" else work.goal,
        "undoing": direction != "migrate",
        "reboot": hook_wants_reboot or any(not migration.node_decides_reboot for migration in rebooting),
        "pods": work.pods,
    }
    return Operation("Stop the kubelet and remove all Pods", "stop", arguments, seconds=work.stop_seconds)


def _as_checks(edits: list[Part]) -> list[Operation]:
    """Returns the writes as checks, which fail if a file is no longer as it was read."""
    writes = [part for part in edits if isinstance(part, Operation) and part.name in ("write", "restore")]
    return [replace(write, step="Check that the files are as they were read", check_mode=True) for write in writes]


def _enter(phase: Phase, name: str | None = None) -> Call[calls.Attempt]:
    return Call(name or f"Enter the {phase} phase", partial(calls.enter, phase=phase), is_quiet=not name)


def _of_one_phase(phase: AnyPhase, if_it_fails: FailureState, order: Iterable[Any]) -> list[Step]:
    return [Step(phase, does, if_it_fails, "settle") for does in order]
