"""The tasks that run for each host: when each is skipped, and what a failure leads to."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...module_utils.errors import RefitError
from ..api import events, history, lock, nodes
from ..api.errors import ApiFault, ApiSilent
from ..migrations.registry import MIGRATIONS
from ..migrations.steps import Controller, Session
from ..model.findings import explained
from ..model.nested import Json
from ..model.node import Node, Operation, Unreachable, summary
from ..model.work import Failure, FailureState, NodeWork
from ..plan import node_facts
from ..report import outcome
from . import narration, variables
from .ledger import Verdict
from .run import Run
from .runner import Runner

PHASES: dict[str, Callable[[Runner], None]] = {
    "stage": Runner.stage,
    "check": Runner.check,
    "prepare": Runner.prepare,
    "drain": Runner.drain,
    "apply": Runner.apply,
    "verify": Runner.verify,
    "uncordon": Runner.uncordon,
    "settle": Runner.settle,
}
# Check mode stages what it can, and previews the node in the place of preparing it.
_IN_CHECK_MODE: dict[str, Callable[[Runner], None]] = {"stage": Runner.stage, "prepare": Runner.preview}
_SKIPPED = {"skipped": True}


class NodeTasks:
    def __init__(self, run: Run, host: str, node: Node, controller: Controller) -> None:
        self._run, self._host, self._node, self._controller = run, host, node, controller
        self._state = run.state_of(host)
        self._settings = run.settings.of(host)
        self._is_recovered = False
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
        """Reads the host, unless it is as it was last read. One that cannot be read becomes a finding."""
        if self._run.settings.snapshot or (self._run.opening_report.exists() and not self._state.needs_inspection):
            return _SKIPPED
        try:
            self._state.facts = node_facts.inspect(self._node, self._settings)[1]
        except RefitError as error:
            self._state.facts, self._state.inspection_error = None, explained(error)
        self._run.save_state(self._host, self._state)
        return {}

    def phase(self, name: str) -> Json:
        task = (_IN_CHECK_MODE if self._run.check_mode else PHASES).get(name)
        if not task or not self._state.work or self._state.failure or self._state.is_gone:
            return _SKIPPED
        with self._recording(name), self._runner(self._state.work) as runner:
            task(runner)
            return runner.result()
        return {**_SKIPPED, "msg": f"The Node {self._state.work.node} has been deleted"}

    def reach(self) -> Json:
        """Fails if a hook has lost the host. Hooks ignore that, since Ansible would drop the host with no rescue and no report."""
        with self._recording("Check that the hook could reach the node"):
            self._node.boot_id()
        return {}

    def finalize(self) -> Json:
        run, facts = self._run, self._state.facts
        if run.ledger.error or not facts or self._host not in run.node_of:
            return _SKIPPED
        with self._recording("Finalize the node"):
            migrations = run.settings.migrations
            operations = [operation for name in migrations for operation in MIGRATIONS[name].finalize_node(self._node, facts, run.id)]
            if run.settings.prune_backups:
                operations.append(Operation("Delete the backups", "prune", {"migrations": migrations}))
            self._state.needs_inspection = bool(operations)
            return summary(self._node.visit(operations))
        return _SKIPPED

    def recover(self, failed_task: str, cause: str) -> Json:
        """Brings a failed node to a documented state. The arguments name a failure that refit has not seen itself, such as a hook's."""
        try:
            return self._recover(failed_task, cause)
        finally:
            self._is_recovered = True
            self._save()

    def _recover(self, failed_task: str, cause: str) -> Json:
        state, work = self._state, self._state.work
        if not state.failure and self._notices_deletion():
            return _SKIPPED
        first = state.failure = state.failure or Failure(failed_task, cause, state.failure_state)
        self._announce()
        # A resumed node that failed before this run had drained it is left alone: a restore would restart it under its Pods.
        may_restore = state.may_restore and state.failure.is_the_nodes_own
        if work and state.failure.state == "kept" and may_restore and self._settings.on_failure == "restore":
            self._restore(work, state.failure)
        elif work and state.failure.state == "not_drained":
            self._save()
            with contextlib.suppress(RefitError), self._runner(work) as runner:
                runner.release()
                state.failure = replace(state.failure, state="untouched")
        state.scripts, state.needs_inspection = {}, state.failure.state not in ("untouched", "not_drained", "restored")
        if state.failure != first:
            self._announce(is_news=bool(state.failure.restore_cause))
        message = outcome.of_failure(self._run.command, self._host, work, state.failure, self._run.settings.invocation)
        narration.say(outcome.STATES[state.failure.state])
        return {
            "changed": state.failure.state == "restored",
            "failure": {"step": state.failure.step, "cause": state.failure.cause, "state": state.failure.state, "message": message},
            "node": self.subject,
            "hook": self._settings.hooks.get("after_failure", "") if not self._run.check_mode else "",
        }

    def _announce(self, is_news: bool = True) -> None:
        """Tells the cluster of the failure, if it can be told: the API may be the very cause."""
        work, failure = self._state.work, self._state.failure
        if not work or not failure or not self._run.needs_lock or failure.state == "lock_lost":
            return
        with contextlib.suppress(RefitError), self._run.api(patience=0) as api:
            if is_news:
                events.of_failure(api, work, failure)
            history.note_failure(api, work, failure)

    def _restore(self, work: NodeWork, failure: Failure) -> None:
        # This stands if the restore ends in a way that nobody foresaw.
        self._state.failure = replace(failure, state="restore_failed", restore_step="Restore", restore_cause="see the output above")
        self._state.needs_inspection = True
        self._save()
        try:
            with self._runner(work) as runner:
                runner.restore()
            self._state.failure = replace(failure, state="restored")
        except RefitError as error:
            state = _state_after(error, "restore_failed")
            self._state.failure = replace(failure, state=state, restore_step=error.step or "Restore", restore_cause=explained(error))

    @contextlib.contextmanager
    def _runner(self, work: NodeWork) -> Iterator[Runner]:
        run = self._run
        self._node.timeout = self._settings.reboot_timeout
        with run.api(self._settings.verify_timeout) as api, run.keeping_lock(api):
            yield Runner(run, self._host, self._state, work, Session(api, self._node, self._controller))

    @contextlib.contextmanager
    def _recording(self, task: str) -> Iterator[None]:
        """Keeps the host's state for the next task, with the failure if there is one. A Node that is gone has not failed."""
        try:
            yield
        except RefitError as error:
            if not self._notices_deletion():
                error.step = error.step or task
                state = _state_after(error, self._state.failure_state)
                self._state.failure = Failure(error.step, explained(error), state, is_the_nodes_own=self._is_the_nodes_own(error))
                self._state.is_left_out = self._settings.leave_out and isinstance(error, Unreachable) and state == "untouched"
                raise
        finally:
            self._save()

    def _notices_deletion(self) -> bool:
        """Asks whether the host's Node has been deleted, and if so ends its work.

        A changed host that has vanished with its Node has failed all the same: a machine health check deletes one that does not boot.
        """
        state = self._state
        if state.work and not state.is_gone and self._is_deleted(state.work):
            state.is_gone = not state.may_restore or self._answers()
            state.scripts, state.may_restore, state.needs_inspection = {}, False, False
        return state.is_gone

    def _is_deleted(self, work: NodeWork) -> bool:
        with contextlib.suppress(ApiFault), self._run.api(patience=0) as api:
            return work.is_online and nodes.is_gone(api, work)
        return False

    def _answers(self) -> bool:
        with contextlib.suppress(RefitError):
            return bool(self._node.boot_id())
        return False

    def _is_the_nodes_own(self, error: RefitError) -> bool:
        """A fault of the API is not, unless the API is silent and runs on this node."""
        if isinstance(error, ApiSilent):
            return bool(self._state.work and self._state.work.is_control_plane)
        return not isinstance(error, ApiFault)

    def _save(self) -> None:
        """Also tells the other hosts of a failure, and of a turn that has ended without a finished node."""
        state = self._state
        self._run.save_state(self._host, state)
        if not state.is_gone and not state.failure:
            return
        with self._run.editing_ledger() as ledger:
            if state.failure:
                ledger.failures[self._host] = self._verdict(state.failure)
            if state.work and (state.is_gone or self._is_recovered):
                ledger.out.pop(state.work.node, None)

    def _verdict(self, failure: Failure) -> Verdict:
        state = self._state
        if state.work and state.is_left_out:
            return "left_out"
        if not state.work or state.is_canary or not failure.is_the_nodes_own:
            return "fatal"
        if not self._is_recovered:
            return "recovering"
        return "restored" if failure.state in ("restored", "untouched") else "fatal"


def _state_after(error: RefitError, otherwise: FailureState) -> FailureState:
    return "lock_lost" if isinstance(error, lock.LockLost) else otherwise
