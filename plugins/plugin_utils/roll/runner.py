"""The tasks that run for each host. They take a node through its steps, and bring a failed one to a known state."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...module_utils.errors import RefitError
from ...module_utils.probes.node import KUBELET_VERSION
from ..api import events, history, lock, nodes
from ..api.errors import ApiFault, ApiSilent
from ..migrations.parts import Controller, Parts
from ..migrations.registry import cluster_parts
from ..model.nested import Json
from ..model.node import Node, Operation, Unreachable, summary
from ..model.reading import Reading
from ..model.wording import printable
from ..model.work import Failure, FailureState, NodeWork, OutsideFault
from ..plan import node_facts
from ..report import outcome
from . import calls, narration, steps, variables
from .calls import Attempt, PutOff
from .execution import named
from .ledger import Verdict
from .run import Run, cause_of
from .steps import Hook, Step

PHASES = ("stage", "prepare", "drain", "apply", "verify", "settle")
_RECONNECT_SECONDS = 120
_LAST_PATIENCE = 30
_SKIPPED = {"skipped": True}
_LAST_LOOK = "Look at the node once more"


class Runner:
    def __init__(self, run: Run, host: str, node: Node, controller: Controller) -> None:
        self._run, self._host, self._node, self._controller = run, host, node, controller
        self._state = run.state_of(host)
        self._settings = run.settings.of(host)
        node.check_mode = run.check_mode

    @property
    def subject(self) -> str:
        """The Node's name, once the plan has found it."""
        return self._run.node_of.get(self._host, self._host)

    def take_settings(self, given: Mapping[str, Any]) -> None:
        try:
            self._settings = self._state.settings = variables.of_host(self._run.settings, given)
            self._save()
        except RefitError as error:
            self.refuse_settings(str(error))

    def refuse_settings(self, cause: str) -> None:
        """Leaves it to the plan to fail, since failing here would only drop the host."""
        self._state.settings_error = cause
        self._save()

    def inspect(self) -> Json:
        """Reads the host. One that cannot be read becomes a finding."""
        if self._run.settings.snapshot:
            return _SKIPPED
        with self._tolerating_no_answer():
            more = [KUBELET_VERSION] if self._run.command == "rollback" else []
            self._state.facts = node_facts.inspect(self._node, self._settings, more=more)[1]
        self._save()
        return {}

    def take(self, phase: str) -> Json:
        """Takes the node's next steps as far as they are of this phase, or up to a hook.

        A node goes on only from a step that is known to have ended. So a failure that nobody could record holds it all the same.
        """
        state, step = self._state, self._next_step()
        if not step or step.phase != phase or isinstance(step.does, Hook):
            return {**_SKIPPED, "is_put_off": state.is_put_off}
        if phase == "prepare":
            state.started, state.is_put_off = time.monotonic(), False
        return self._go_on(step)

    def after_hook(self) -> Json:
        """Goes on with the phase, unless the hook has lost the host. Hooks ignore that, since Ansible would drop it with no rescue."""
        if not (step := self._next_step()):
            return _SKIPPED
        with self._recording("Check that the hook could reach the node"):
            self._node.boot_id()
            self._state.position += 1
        return self._go_on(step)

    def finalize(self) -> Json:
        run, facts = self._run, self._state.facts
        if run.ledger.error or not facts or self._host not in run.node_of:
            return _SKIPPED
        with self._recording("Finalize the node"):
            migrations = run.settings.migrations
            operations = [operation for part in cluster_parts(migrations) for operation in part.finalize_node(self._node, facts, run.id)]
            if run.settings.prune_backups:
                operations.append(Operation("Delete the backups", "prune", {"migrations": migrations}))
            self._state.needs_inspection = bool(operations)
            return summary(self._node.visit(operations))
        return _SKIPPED

    def look_last(self) -> Json:
        """Reads a node that the run has changed for the report, and judges a started one by what it is now."""
        state, is_rolling = self._state, self._run.is_rolling
        if is_rolling and state.is_finished and not state.failure:
            with self._recording(_LAST_LOOK), self._attempt() as attempt, named(_LAST_LOOK, is_quiet=True):
                self._judge(attempt)
            return {}
        open_step = self._next_step() if state.started is not None and is_rolling else None
        if state.needs_inspection or open_step:
            self.inspect()
        if open_step:
            with self._recording(open_step.name):
                raise OutsideFault("nothing has gone on from there. A hook may have ended the play, or the controller's disk was full")
        if self._owes_a_hook():
            raise RefitError("the run has ended before the node's cordon")
        return {} if state.needs_inspection else _SKIPPED

    def recover(self, failed_task: str, cause: str, is_a_hooks: bool) -> Json:
        """Brings a failed node to a documented state. The arguments name a failure that refit has not recorded itself."""
        state = self._state
        if self._owes_a_hook():
            return self._told(Failure(calls.cordon.step, printable(cause), "untouched"))
        if not state.failure and self._notices_deletion():
            self._leave()
            return _SKIPPED
        first = state.failure or self._fail(failed_task, RefitError(cause) if is_a_hooks else OutsideFault(cause))
        self._announce(first)
        if self._may_restore(first):
            failure = self._restore(first)
        elif first.state == "not_drained":
            failure = self._release(first)
        else:
            failure = first
        if failure != first:
            self._announce(failure, is_news=bool(failure.restore_cause))
        state.failure, state.needs_inspection = failure, failure.state not in ("untouched", "not_drained", "restored")
        self._leave()
        narration.say(outcome.of_state(failure))
        return self._told(failure)

    def _steps(self) -> list[Step]:
        work, run = self._state.work, self._run
        if not work:
            return []
        if not run.is_rolling:
            return steps.of_preview(work, is_staging_only=run.command == "stage")
        return steps.steps(work, self._settings, self._state.parts, "rollback" if work.action == "rollback" else "migrate")

    def _next_step(self) -> Step | None:
        state = self._state
        if state.failure or state.is_gone or state.is_finished:
            return None
        return next(iter(self._steps()[state.position :]), None)

    def _go_on(self, first: Step) -> Json:
        state, hook = self._state, ""
        if state.is_gone:
            return _SKIPPED
        with self._recording(first.name), self._attempt() as attempt:
            # Staging and the etcd snapshot may take far longer than a reboot.
            if first.phase in ("stage", "prepare"):
                self._node.timeout = self._settings.serving_timeout
            try:
                while (step := self._next_step()) and step.phase == first.phase:
                    self._save()
                    if isinstance(step.does, Hook):
                        hook = self._settings.hooks[step.does.name]
                        break
                    state.position += self._take_some(attempt, self._steps()[state.position :])
            except PutOff as obstacle:
                self._put_off(str(obstacle))
            state.needs_inspection = state.is_finished
            return {**summary(attempt.changes), "hook": hook, "phase": first.phase, "node": self.subject, "is_put_off": state.is_put_off}
        return {**_SKIPPED, "msg": f"The Node {self.subject} has been deleted"}

    def _take_some(self, attempt: Attempt, rest: list[Step]) -> int:
        """Takes the first step, or all the operations that can share its visit. Returns how many they were."""
        first = rest[0]

        def shares_the_visit(step: Step) -> bool:
            return isinstance(step.does, Operation) and (step.phase, step.if_it_fails) == (first.phase, first.if_it_fails)

        taken = list(itertools.takewhile(shares_the_visit, rest)) or [first]
        parts = [step.does for step in taken if not isinstance(step.does, Hook)]
        try:
            attempt.execute(parts)
        except Unreachable:
            # A node that is busy after its boot can miss one SSH connection, which is no reason to undo it. One that has crashed is.
            is_repeatable = all(step.repeated_until == "verify" for step in taken)
            if not is_repeatable or self._boot_id(min(self._settings.reboot_timeout, _RECONNECT_SECONDS)) != self._state.boot_id:
                raise
            attempt.execute(parts)
        return len(taken)

    def _put_off(self, obstacle: str) -> None:
        """Sends the node back to wait, from where it prepares again."""
        state = self._state
        narration.say(f"Not cordoned yet: {obstacle}")
        state.has_run_a_hook |= Hook("before_drain") in [step.does for step in self._steps()[: state.position]]
        state.position = next(index for index, step in enumerate(self._steps()) if step.phase == "prepare")
        state.started, state.is_put_off = None, True
        with self._run.editing_ledger() as ledger:
            ledger.out.pop(self.subject, None)
            ledger.started.discard(self.subject)

    def _owes_a_hook(self) -> bool:
        """A node that was put off for good may have run before_drain, and after_failure is where the operator undoes that."""
        return self._state.is_put_off and self._state.has_run_a_hook and not self._state.failure

    def _judge(self, attempt: Attempt) -> None:
        with self._tolerating_no_answer():
            attempt.read()
        if not self._state.facts:
            self._state.notes.append(f"It could not be read at the end of the run: {self._state.inspection_error}.")
        if self._run.ledger.error:
            return
        try:
            replace(attempt, api=attempt.api.with_patience(_LAST_PATIENCE)).execute([calls.in_service])
        except ApiFault as error:
            # That is one fault of the run, and not one of each node that it has finished.
            with self._run.editing_ledger() as ledger:
                ledger.error = f"The finished nodes could not be looked at once more: {cause_of(error)}"

    def _may_restore(self, failure: Failure) -> bool:
        work, failed = self._state.work, self._steps()[self._state.position :][:1]
        if not work or not failure.is_the_nodes_own or failure.state != "kept" or self._settings.on_failure != "restore":
            return False
        return [step.if_it_fails for step in failed] == ["restored"] and not self._is_deleted(work)

    def _restore(self, failure: Failure) -> Failure:
        state = self._state
        # This stands if the controller fails in the restore.
        state.failure = replace(failure, state="restore_failed", restore_step="Restore", restore_cause="see the output above")
        state.parts, state.needs_inspection = state.way_back, True
        self._save()
        try:
            with self._attempt() as attempt:
                attempt.direction = "restore"
                is_unedited = bool(state.record and state.record.phase == "drain")
                rest = steps.of_restore(attempt.work, self._settings, state.parts, is_unedited)
                while rest:
                    rest = rest[self._take_some(attempt, rest) :]
        except Exception as error:
            ended: FailureState = "lock_lost" if isinstance(error, lock.LockLost) else "restore_failed"
            return replace(failure, state=ended, restore_step=getattr(error, "step", "") or "Restore", restore_cause=cause_of(error))
        return replace(failure, state="restored")

    def _release(self, failure: Failure) -> Failure:
        with contextlib.suppress(RefitError), self._attempt() as attempt:
            attempt.execute([calls.release])
            return replace(failure, state="untouched")
        return failure

    def _told(self, failure: Failure) -> Json:
        """Returns what the hook after_failure is told."""
        message = outcome.of_failure(self._run.command, self._host, self._state.work, failure, self._run.settings.invocation)
        return {
            "changed": failure.state == "restored",
            "failure": {"step": failure.step, "cause": failure.cause, "state": failure.state, "message": message},
            "node": self.subject,
            "hook": self._settings.hooks.get("after_failure", "") if not self._run.check_mode else "",
        }

    def _announce(self, failure: Failure, is_news: bool = True) -> None:
        """Tells the cluster of the failure, if it can be told: the API may be the very cause."""
        if not (work := self._state.work) or not self._run.needs_lock or failure.state == "lock_lost":
            return
        with contextlib.suppress(RefitError), self._run.api(patience=0) as api:
            if is_news:
                events.of_failure(api, work, failure)
            history.note_failure(api, work, failure)

    @contextlib.contextmanager
    def _attempt(self) -> Iterator[Attempt]:
        run, state, settings = self._run, self._state, self._settings
        if not state.work:
            raise OutsideFault("the plan has no work for this host")
        self._node.timeout = settings.reboot_timeout
        with run.api(settings.verify_timeout) as api, run.keeping_lock(api), contextlib.ExitStack() as cleanup:
            yield Attempt(
                api,
                self._node,
                self._controller,
                state.reading or Reading({}, {}, {}, is_live=True),
                run=run,
                host=self._host,
                state=state,
                work=state.work,
                settings=settings,
                direction="rollback" if state.work.action == "rollback" else "migrate",
                cleanup=cleanup,
            )

    @contextlib.contextmanager
    def _tolerating_no_answer(self) -> Iterator[None]:
        try:
            yield
        except RefitError as error:
            self._state.facts, self._state.inspection_error = None, cause_of(error)

    @contextlib.contextmanager
    def _recording(self, name: str) -> Iterator[None]:
        """Keeps the host's state for the next task, with the failure if there is one. A Node that is gone has not failed."""
        try:
            yield
        except Exception as error:
            if not self._notices_deletion():
                step = self._next_step()
                # The error goes on even if it cannot be recorded.
                with contextlib.suppress(OutsideFault, OSError):
                    self._fail(getattr(error, "step", "") or (step.name if step and not isinstance(step.does, Hook) else name), error)
                raise
            self._leave()
        else:
            self._save()

    def _fail(self, name: str, error: Exception) -> Failure:
        """Records the failure of the next step, and tells the other hosts."""
        state, step = self._state, self._next_step()
        ended: FailureState = step.if_it_fails if step else "in_service" if state.is_finished else "untouched"
        if isinstance(error, lock.LockLost):
            ended = "lock_lost"
        elif ended == "restored":
            ended = "kept"
        state.failure = Failure(
            printable(name), cause_of(error), ended, is_the_nodes_own=self._is_the_nodes_own(error), evicted=tuple(sorted(state.evicted))
        )
        verdict: Verdict = "recovering"
        if state.work and self._settings.leave_out and isinstance(error, Unreachable) and ended == "untouched":
            verdict = "left_out"
        elif not state.work or state.is_canary or not state.failure.is_the_nodes_own:
            verdict = "fatal"
        with self._run.editing_ledger() as ledger:
            ledger.failures[self._host] = verdict
        self._save()
        return state.failure

    def _leave(self) -> None:
        """Ends an attempt that has not finished its node, and tells the other hosts."""
        state = self._state
        state.parts, state.way_back, state.reading = Parts(), Parts(), None
        self._save()
        with self._run.editing_ledger() as ledger:
            ledger.out.pop(self.subject, None)
            if state.failure and ledger.failures.get(self._host) == "recovering":
                ledger.failures[self._host] = "restored" if state.failure.state in ("restored", "untouched") else "fatal"

    def _notices_deletion(self) -> bool:
        """Asks whether the host's Node has been deleted, and if so ends its work.

        A changed host that has vanished with its Node has failed all the same: a machine health check deletes one that does not boot.
        """
        state, step = self._state, self._next_step()
        if state.work and not state.is_gone and self._is_deleted(state.work):
            state.is_gone = not step or step.if_it_fails != "restored" or bool(self._boot_id())
        return state.is_gone

    def _is_deleted(self, work: NodeWork) -> bool:
        with contextlib.suppress(ApiFault), self._run.api(patience=0) as api:
            return work.is_online and nodes.is_gone(api, work)
        return False

    def _boot_id(self, timeout: int = 0) -> str | None:
        with contextlib.suppress(RefitError):
            return self._node.boot_id(timeout)
        return None

    def _is_the_nodes_own(self, error: Exception) -> bool:
        """A fault of the API is not, unless the API is silent and runs on this node. Nor is an exception that nobody foresaw."""
        if isinstance(error, ApiSilent):
            return bool(self._state.work and self._state.work.is_control_plane)
        return isinstance(error, RefitError) and not isinstance(error, OutsideFault)

    def _save(self) -> None:
        self._run.save_state(self._host, self._state)
