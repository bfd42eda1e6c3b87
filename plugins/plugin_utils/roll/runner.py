"""Takes one node through its phases. Each public method is one task of roles/rollout/tasks/node.yml, and holds that task's order."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...module_utils.errors import RefitError
from ...module_utils.waiting import wait_until_clear
from ..api import events, lock, nodes, progress, recovery
from ..api.health import HealthCheck
from ..migrations.steps import Direction, Session, Slot, Step
from ..model.facts import HostFacts
from ..model.nested import Json
from ..model.node import Operation, Unreachable, summary
from ..model.progress import Phase
from ..model.reading import Reading
from ..model.wording import duration
from ..model.work import NodeWork
from ..plan import batches, node_facts
from ..report import timeline
from . import drain, execution, narration, pod_network, script
from .execution import named
from .run import HostState, Run

_RECONNECT_SECONDS = 120


class Runner:
    def __init__(self, run: Run, host: str, state: HostState, work: NodeWork, session: Session) -> None:
        self._run, self._host, self._state, self._work, self._session = run, host, state, work, session
        self._settings, self._api, self._node = run.settings.of(host), session.api, session.node
        self._direction: Direction = "rollback" if work.action == "rollback" else "migrate"
        self._results: list[Json] = []
        # The user's hook that is due after this task.
        self._hook: str | None = None

    def result(self) -> Json:
        return {**summary(self._results), "hook": self._settings.hooks.get(self._hook or "", ""), "node": self._work.node}

    def stage(self) -> None:
        """Does what can be done long before the node's turn. The playbook `stage` also tries the edits, and ends here."""
        self._node.timeout = self._settings.serving_timeout
        self._execute(self._writer().before_reading(Slot.STAGE))
        if self._run.command == "stage":
            self._state.needs_inspection = True
            self._preview()
            self._state.is_finished = True

    def preview(self) -> None:
        self._results += self._preview()

    def check(self) -> None:
        self._state.started = time.time()
        if not self._work.is_online:
            return
        if self._work.first_phase == "drain" and self._work.is_resumed:
            self._state.failure_state = "not_drained"
        with named("Check that the node can be reached", is_quiet=True):
            nodes.require(self._api, self._work)
            self._state.boot_id = self._node.boot_id()
        self._node.timeout = self._settings.serving_timeout
        if self._work.needs_quorum:
            arguments = {"spare": True, "timeout": self._settings.verify_timeout}
            self._execute([Operation("Check that etcd can spare this member", "etcd_wait", arguments)])
        if self._host == self._run.etcd_snapshot_host:
            self._execute([Operation("Take an etcd snapshot", "etcd_snapshot")])
            self._state.etcd_snapshot = self._session.results["etcd_snapshot"]["path"]
        if self._work.first_phase == "drain":
            self._hook = "before_drain"

    def prepare(self) -> None:
        """Takes the baselines and reads the node, while it still serves. Every edit is computed here, and so is the way back."""
        planned = self._state.facts
        with named("Take the baselines"):
            reading, fresh = self._inspect_with_baselines()
        with named("Compute the edits", is_quiet=True):
            if self._work.first_phase == "settle":
                self._write_last_steps(reading)
                return
            if planned and self._direction == "migrate":
                script.refuse_other_edits(self._work, planned, fresh)
            self._state.scripts = {self._direction: self._writer().script(reading)}
            if self._direction == "migrate":
                self._state.scripts["restore"] = replace(self._writer(), direction="restore").script(reading)

    def drain(self) -> None:
        if not self._work.is_online:
            return
        if self._work.first_phase == "drain":
            self._state.failure_state = "not_drained"
        with named("Note what is healthy, and cordon"):
            lock.renew(self._api, self._run.holder)
            self._note("drain")
            self._state.baseline = progress.begin(self._api, self._work)
            if self._work.first_phase != "settle":
                events.of_phase(self._api, self._work, "drain")
        if self._work.evicts:
            settings, timeout = self._settings, self._settings.drain_timeout
            with named("Drain"):
                drain.drain(self._api.with_patience(timeout), self._work.node, settings.waivers, timeout, False, settings.drain_wait)
            self._results.append({"changed": True})
            with self._run.editing_ledger() as ledger:
                if self._work.node in ledger.out:
                    ledger.out[self._work.node] = batches.drained(ledger.out[self._work.node])

    def apply(self) -> None:
        if self._work.first_phase == "settle":
            return
        if self._work.first_phase != "verify":
            self._enter("apply")
        self._state.failure_state, self._state.may_restore = "kept", self._direction == "migrate"
        self._restart()

    def verify(self) -> None:
        if self._work.first_phase != "settle":
            self._enter("verify")
            try:
                self._verify()
            except Unreachable:
                if not self._is_back_without_a_reboot():
                    raise
                self._verify()
            self._hook = "after_verify"

    def uncordon(self) -> None:
        self._state.may_restore = False
        self._enter("settle", "Uncordon")
        self._state.failure_state = "in_service"
        self._results.append({"changed": self._work.is_online})
        if self._script(Slot.IN_SERVICE) and "after_verify" in self._settings.hooks:
            # The hook may have changed the files.
            self._write_last_steps(self._inspect()[0])
        if steps := self._script(Slot.IN_SERVICE):
            self._inspect(steps)
        self._hook, self._state.scripts = "after_uncordon", {}

    def settle(self) -> None:
        if baseline := self._state.baseline:
            with named("Wait until the evicted workloads have recovered"):
                obstacle = partial(recovery.not_recovered, self._api, baseline, self._settings.waivers)
                wait_until_clear(obstacle, self._settings.verify_timeout, interval=2)
        # A resumed node has had only a part of its turn.
        seconds = None if self._work.is_resumed or not self._state.started else time.time() - self._state.started
        self.release(seconds)
        self._state.is_finished = True
        narration.say("Done" if seconds is None else f"Done in {duration(seconds)}")
        with self._run.editing_ledger() as ledger:
            ledger.finish(self._work, seconds)

    def restore(self) -> None:
        """Undoes this run on a node that has failed, verifies it, and puts it back in service."""
        self._direction = "restore"
        self._enter("restore")
        with named("Wait for the node"):
            self._node.boot_id(self._settings.reboot_timeout)
        self._restart()
        self._verify()
        self.release()

    def release(self, seconds: float | None = None) -> None:
        """Ends refit's hold on the node: it is uncordoned, if refit cordoned it, and recorded as done."""
        self._enter("done", "Record that the node is done", seconds)

    def _is_back_without_a_reboot(self) -> bool:
        """A node that is busy after its boot can miss one SSH connection, which is no reason to undo it. One that has crashed is."""
        with contextlib.suppress(RefitError):
            return self._node.boot_id(min(self._settings.reboot_timeout, _RECONNECT_SECONDS)) == self._state.boot_id
        return False

    def _inspect_with_baselines(self) -> tuple[Reading, HostFacts]:
        steps = self._writer().before_reading(Slot.SERVING)
        if not (self._work.drains and self._work.first_phase == "drain"):
            return self._inspect(steps)
        with pod_network.probe_pod(self._api, self._work, self._settings) as probe:
            return self._inspect([*steps, pod_network.baseline(self._api, probe, self._work, self._settings.verify_timeout)])

    def _restart(self) -> None:
        """Makes all edits in one visit to the stopped node, and brings it up. That needs no API, which may run on this very node."""
        if not self._writer().stops_kubelet:
            return
        arguments = {
            "node": self._work.identity,
            "goal": self._work.before if self._direction == "restore" else self._work.goal,
            "undoing": self._direction != "migrate",
            "reboot": any(migration.owes_reboot(job) for migration, job in self._writer().jobs()),
        }
        stop = Operation("Stop the kubelet and remove all Pods", "stop", arguments)
        self._execute(self._script(Slot.DRAINED))
        self._execute([*execution.as_checks(self._script(Slot.EDIT)), stop, *self._script(Slot.STOPPED), *self._script(Slot.EDIT)])
        if self._session.results["stop"]["reboot_required"]:
            with named("Reboot"):
                self._state.boot_id = self._node.reboot(self._settings.reboot_timeout)
        else:
            self._execute([Operation("Start containerd and the kubelet", "start", {"timeout": self._settings.verify_timeout})])

    def _verify(self) -> None:
        """Finishes the changes on the running node, and checks it from the cluster's side and from its own."""
        steps = self._script(Slot.RUNNING)
        if not self._writer().stops_kubelet:
            steps = [*execution.as_checks(self._script(Slot.EDIT)), *self._script(Slot.STOPPED), *self._script(Slot.EDIT), *steps]
        if self._work.asks_etcd:
            steps = [*steps, Operation("Wait for the etcd member", "etcd_wait", {"spare": False, "timeout": self._settings.verify_timeout})]
        self._execute(steps)
        reading, facts = self._inspect_once_healthy()
        with named("Verify what the node runs"):
            if problems := [problem for migration, job in self._writer().jobs() for problem in migration.verify(job, facts)]:
                raise RefitError("; ".join(problems))
            self._write_last_steps(reading)

    def _inspect_once_healthy(self) -> tuple[Reading, HostFacts]:
        """The probe Pod starts, and the kubelet renews its Lease, while the migrations' own waits run on the node."""
        # These waits are independent, so the operations go first and share one visit.
        waits = sorted(self._script(Slot.VERIFY), key=lambda step: not isinstance(step, Operation))
        if not (baseline := self._state.baseline):
            self._execute(waits)
            return self._inspect()
        with named("Start the health check", is_quiet=True):
            health = HealthCheck(self._api, self._writer().expected(baseline, self._node.boot_id()))
        with health:
            self._execute(waits)
            with named("Wait until the node is healthy, and stays so"):
                health.wait(self._node)
            with named("Inspect the node again", is_quiet=True):
                inspection = self._inspect([pod_network.comparison(self._api, health.probe)] if health.probe else [])
            if health.probe:
                with named(pod_network.COMPARE):
                    self._state.notes += pod_network.wait(self._session, health.probe, self._settings.verify_timeout)
        return inspection

    def _preview(self) -> list[Json]:
        """Returns what the node's steps would change, from one read."""
        with named("Try the changes without making them"):
            steps = replace(self._writer(), is_preview=True).script(self._inspect()[0])
            self._node.check_mode = True
            return execution.execute(steps[Slot.EDIT] + steps[Slot.RUNNING], self._session)

    def _enter(self, phase: Phase, step: str | None = None, seconds: float | None = None) -> None:
        """Checks the lock and records the phase. A restore goes on without the API, since its node may be why that is down."""
        api = self._api.with_patience(10) if phase == "restore" else self._api
        if phase != "done":
            self._note(phase)
        try:
            with named(step or f"Enter the {phase} phase", is_quiet=phase != "settle"):
                if self._work.is_online:
                    lock.renew(api, self._run.holder)
                    progress.advance(api, self._work, phase, seconds)
                    events.of_phase(api, self._work, phase)
        except RefitError as error:
            if phase != "restore" or isinstance(error, lock.LockLost):
                raise
        if phase == "done":
            self._note(phase)

    def _inspect(self, first: Sequence[Step] = ()) -> tuple[Reading, HostFacts]:
        """Reads the node after the `first` steps, and in one visit with them where they are operations."""
        self._execute([*first, node_facts.operation(self._state.facts)])
        reading, self._state.facts = node_facts.inspect(self._node, self._settings, self._session.results["read"])
        return reading, self._state.facts

    def _write_last_steps(self, reading: Reading) -> None:
        self._state.scripts.setdefault(self._direction, {}).update(self._writer().script(reading, (Slot.IN_SERVICE,)))

    def _writer(self) -> script.Writer:
        return script.Writer(self._work, self._direction, self._settings, self._api, is_staging_only=self._run.command == "stage")

    def _script(self, slot: Slot) -> list[Step]:
        return self._state.scripts[self._direction][slot]

    def _execute(self, steps: Sequence[Step]) -> None:
        results = execution.execute(steps, self._session)
        self._results += results
        self._state.notes += [note for result in results for note in result.get("notes", [])]

    def _note(self, phase: Phase) -> None:
        timeline.record(self._run.timeline, self._work.node, phase, time.time())
