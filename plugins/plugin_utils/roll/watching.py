"""Watches finished nodes in service. No task waits with one: whoever is about to start a node, or to end the run, looks at them."""

import contextlib
import time

from ...module_utils.errors import RefitError, Refusal
from ...module_utils.waiting import wait_until_clear
from ..api import events, history, progress, symptoms
from ..api.client import Api
from ..api.errors import ApiFault
from ..api.health import Expected, Signs, Soak
from ..model.findings import waiver_for
from ..model.nested import Json, dig
from ..model.wording import some
from ..model.work import Failure, NodeWork
from ..plan.watch import NODE_UNWELL, Watch
from . import gate
from .run import Run, cause_of

STEP = "Watch the node in service"


def begin(api: Api, work: NodeWork, seconds: int, pods: list[str], resources: dict[str, str]) -> Watch:
    watch = Watch({"run": work.run, "action": work.action, "seconds": seconds, "pods": pods, "resources": resources})
    _start(api, api.get(f"/api/v1/nodes/{work.node}"), watch)
    watch.rest(time.monotonic())
    return watch


def look(run: Run, api: Api) -> None:
    """Returns at once unless a watched node or a workload on it has a problem, which then passes or fails the run."""
    _Round(run, api, is_last=False).wait()


def wait_for_all(run: Run, api: Api) -> None:
    """Returns when each watch has been passed or failed."""
    _Round(run, api, is_last=True).wait()


def is_waived(run: Run, name: str) -> bool:
    return bool(waiver_for(NODE_UNWELL, name, run.waivers_of(name)))


def failure(cause: str) -> Failure:
    return Failure(STEP, cause, "in_service")


def _signs(api: Api, name: str, watch: Watch) -> Signs:
    record = watch.record
    return Signs(api, Expected(name, 0, watch.boot_id, pods=record["pods"], resources=record["resources"], soak=record["seconds"]))


def _start(api: Api, node: Json, watch: Watch) -> Soak:
    watch.boot_id = dig(node, "status", "nodeInfo", "bootID")
    watch.soak = _signs(api, node["metadata"]["name"], watch).begin_soak()
    return watch.soak


class _Round:
    def __init__(self, run: Run, api: Api, is_last: bool) -> None:
        self._run, self._api, self._is_last = run, api, is_last
        self._began = time.monotonic()
        # By Node name, what the latest look has found wrong.
        self._problems: dict[str, str | None] = {}
        # Those of the workloads that have yet to be judged.
        self._symptoms: set[str] = set()

    def wait(self) -> None:
        # Each node has its own time limit.
        wait_until_clear(self._obstacle, timeout=float("inf"))

    def _judge_workloads(self) -> None:
        run, seen = self._run, self._symptoms
        self._symptoms = set()
        if not seen or run.command != "migrate" or run.has_failed or seen <= run.ledger.lookout.excused:
            return
        try:
            excused = gate.wait_for_workloads(run, self._api)
        except Refusal as refusal:
            with run.editing_ledger() as ledger:
                ledger.error = ledger.error or f"The run could not go on: {cause_of(refusal)}"
            return
        with run.editing_ledger() as ledger:
            ledger.lookout.excused = excused

    def _obstacle(self) -> str | None:
        run = self._run
        with run.alone("watch"):
            if run.has_failed and not self._is_last:
                return None
            watches = run.ledger.lookout.watches
            # The Pods of the next drain are most likely to go to the newest.
            newest = [] if self._is_last else list(watches)[-1:]
            for name, watch in watches.items():
                if name in newest or time.monotonic() >= watch.next_look:
                    self._keep(name, watch)
            # The other hosts wait for the verdict, since their own looks would pass over a node that has just had one.
            self._judge_workloads()
            left = list(run.ledger.lookout.watches)
        if problems := [f"{name} is watched in service, and {self._problems[name]}" for name in left if self._problems.get(name)]:
            return problems[0]
        return f"the watch on {some(left)} has not ended" if left and self._is_last else None

    def _keep(self, name: str, watch: Watch) -> None:
        """Looks at one node, and tells the other hosts what has come of that."""
        cause = None
        try:
            has_ended = self._has_ended(name, watch)
        except ApiFault:
            raise
        except RefitError as error:
            has_ended, cause = True, cause_of(Refusal(NODE_UNWELL, str(error)))
        with self._run.editing_ledger() as ledger:
            if has_ended:
                del ledger.lookout.watches[name]
            else:
                ledger.lookout.watches[name] = watch
            if cause:
                ledger.unwell[name] = cause
        if cause:
            self._announce(name, cause)

    def _has_ended(self, name: str, watch: Watch) -> bool:
        api = self._api
        node = api.find(f"/api/v1/nodes/{name}")
        # Another role of the same play may have changed the node since, or seen it through.
        if not node or ((record := progress.read(node)) and record.get("watch") != watch.record):
            return True
        if is_waived(self._run, name) or self._has_passed(node, watch):
            progress.end_watch(api, name, watch.record)
            return True
        return False

    def _has_passed(self, node: Json, watch: Watch) -> bool:
        name, timeout = node["metadata"]["name"], self._run.settings.verify_timeout
        soak = watch.soak or _start(self._api, node, watch)
        if dig(node, "status", "nodeInfo", "bootID") != watch.boot_id:
            raise RefitError("it has rebooted")
        signs = _signs(self._api, name, watch)
        problem, has_passed = signs.look(soak)
        self._problems[name] = problem
        self._symptoms.update(filter(None, symptoms.by_node(signs.pods, self._api.now).get(name, {}).values()))
        waited = time.monotonic() - self._began
        if self._is_last and not has_passed and waited > watch.record["seconds"] + timeout:
            raise RefitError(f"after {waited:.0f} s, {problem or 'it has not stayed healthy for long enough'}")
        if problem and not self._is_last and waited > timeout:
            raise RefitError(f"after {waited:.0f} s, {problem}")
        if problem:
            watch.next_look = 0
        else:
            watch.rest(time.monotonic())
        return has_passed

    def _announce(self, name: str, cause: str) -> None:
        """Only a node of this run has an attempt for the failure to belong to."""
        hosts = [host for host, node in self._run.node_of.items() if node == name]
        if hosts and (work := self._run.state_of(hosts[0]).work):
            with contextlib.suppress(RefitError):
                events.of_failure(self._api, work, failure(cause))
                history.note_failure(self._api, work, failure(cause))
