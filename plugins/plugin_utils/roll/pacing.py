"""Lets nodes start: as much of a batch as there is room for, or in a window each as soon as there is room for it."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...module_utils.errors import RefitError
from ...module_utils.waiting import wait_until_clear
from ..api import lock
from ..api.client import Api
from ..model.nested import Json
from ..model.wording import some
from ..model.work import NodeWork
from ..plan import batches
from ..plan.batches import Candidate, Limits
from ..report import terminal
from . import availability, credentials, gate, watching
from .ledger import Ledger
from .redundancy import Look
from .run import HostState, Run

# A node that waits asks the API again when the nodes that are out have changed, and otherwise after this many seconds.
_LOOK_AGAIN = 20
# An earlier node of a window keeps its place for this many seconds, if its task has not got as far as asking for room.
_LATE = 20
# Time for the hooks, beside a node's own timeouts.
_HOOK_SECONDS = 3600
_BEHIND = "an earlier node may take it"


def admit(run: Run, hosts: list[str], say: Callable[[str], None]) -> Json:
    """Waits until some of these hosts may start. Returns whether they may `go`, and those that are left `waiting` for room."""
    with run.recording_errors():
        ledger = run.ledger
        if _is_over(run, ledger):
            return {"go": False}
        if ledger.out and run.settings.pacing != "window":
            raise _never_ended(ledger)
        states = {host: run.state_of(host) for host in hosts}
        states = {host: state for host, state in states.items() if state.work and not (state.failure or state.is_gone or state.is_finished)}
        if not states or not run.is_online or run.check_mode:
            return {"go": True, "waiting": []}
        with run.api(run.settings.verify_timeout) as api, run.keeping_lock(api):
            # In the user's own batch the others may be waiting for just these.
            held = [state for host, state in states.items() if run.node_of[host] in run.held]
            turn = _Turn(run, api, held or list(states.values()))
            with turn.in_line():
                if not turn.wait():
                    return {"go": False}
        say(turn.line)
        return {"go": True, "waiting": [host for host in states if run.node_of[host] not in turn.started]}


def obstacle_to_the_cordon(run: Run, api: Api, state: HostState, look: Look) -> str | None:
    """Asks again what `admit` has asked, at the moment that counts. A node that is out already is better finished."""
    work, ledger = state.work, run.ledger
    if not work or not state.candidate or state.candidate.is_held:
        return None
    if _is_over(run, ledger):
        return ledger.stop_reason or "the run has failed"
    spent = time.monotonic() - (state.started or 0)
    seconds = 0 if work.is_resumed else ledger.times.at_worst([work.cost])
    node = look.as_it_is(state.candidate, work)
    obstacle = (
        gate.reason_to_stop(api, run.settings, seconds - spent)
        or credentials.obstacle(api, credentials.seconds_for([work], ledger.times))
        or gate.room(api, [work], ledger, run.batch_size, run.settings, availability.now(run, api, len(ledger.finished)))[1]
        or batches.shared_with(node, ledger.out.values())
        or look.unhealthy_storage([work], ledger)
        or look.closed_budget(work, run.waivers_of(work.node))
    )
    if not obstacle:
        with run.editing_ledger() as latest:
            latest.out[node.name] = node
    return obstacle


def _never_ended(ledger: Ledger) -> RefitError:
    return RefitError(f"{', '.join(ledger.out)} has started and not ended. A hook must not end its host's play")


def _is_over(run: Run, ledger: Ledger) -> bool:
    return ledger.has_failed(run.settings.max_restored) or bool(ledger.stop_reason)


class _Turn:
    def __init__(self, run: Run, api: Api, states: list[HostState]) -> None:
        self._run, self._api, self._settings = run, api, run.settings
        self._jobs = [state.work for state in states if state.work]
        self._nodes = [state.candidate for state in states if state.candidate]
        self._followers = [state.candidate for state in states if state.candidate and not state.is_canary]
        self.line = ""
        self.started: list[str] = []
        self._name = self._nodes[0].name
        self._earlier = list(itertools.takewhile(lambda name: name != self._name, run.order))

    @contextlib.contextmanager
    def in_line(self) -> Iterator[None]:
        """Makes later nodes leave room to this one if it can take it, so that a window keeps the plan's order."""
        with self._run.editing_ledger() as ledger:
            ledger.waiting[self._name] = None
            ledger.arrived.add(self._name)
        try:
            if self._settings.pacing == "window":
                self._wait_for_earlier_nodes()
            yield
        finally:
            with self._run.editing_ledger() as ledger:
                del ledger.waiting[self._name]

    def _wait_for_earlier_nodes(self) -> None:
        """Waits until they are in line. Ansible starts their tasks first, but a fork may be slow, or fail before it is here."""

        def missing() -> str | None:
            arrived = self._run.ledger.arrived
            names = [name for name in self._earlier if name not in arrived]
            return f"{some(names)} may go first" if names else None

        try:
            wait_until_clear(missing, _LATE)
        except RefitError:
            with self._run.editing_ledger() as ledger:
                ledger.arrived.update(self._earlier)

    def wait(self) -> bool:
        """Returns whether the nodes have started."""
        patience, unchanged_since, last_out = self._longest_turn(), time.monotonic(), None
        while not self.line:
            # One at a time, so that two nodes never take the same room.
            with self._run.alone("turn"):
                ledger = self._run.ledger
                if _is_over(self._run, ledger):
                    return False
                if not (obstacle := self._crowding(ledger)):
                    self._pass_the_gate(ledger)
                    continue
                if obstacle != _BEHIND:
                    with self._run.editing_ledger() as latest:
                        latest.waiting[self._name] = list(ledger.out)
            if ledger.out != last_out:
                unchanged_since, last_out = time.monotonic(), ledger.out
            if ledger.out and time.monotonic() - unchanged_since > patience:
                raise _never_ended(ledger)
            self._wait_for_a_change(ledger, obstacle)
            # Those that are out may never make room.
            if self._run.ledger.out == ledger.out and (reason := gate.reason_to_stop(self._api, self._settings, 0)):
                self._run.stop(reason)
        return True

    def _crowding(self, ledger: Ledger) -> str | None:
        """Says why a node of a window has to wait for those that are out. What needs no API is asked first."""
        if self._settings.pacing != "window":
            return None
        (node,), out = self._nodes, list(ledger.out.values())
        limits = Limits(self._run.batch_size, self._run.forks, self._settings.batch_limits)
        if "recovering" in ledger.failures.values():
            return "a failed node is being restored"
        if obstacle := batches.obstacle(replace(node, budgets={}, replicas={}), out, limits):
            return obstacle
        if ledger.has_yet_to_look(self._earlier):
            return _BEHIND
        look = Look(self._run, self._api)
        node = self._nodes[0] = look.as_it_is(node, self._jobs[0])
        limits = replace(limits, disruptions_allowed=look.budgets.allowed())
        if not out:
            return None
        if obstacle := batches.obstacle(node, out, limits):
            return obstacle
        states = availability.recent(self._run, ledger.finished)
        if states is not None and not batches.obstacle(node, out, replace(limits, unavailable=batches.unavailable(states))):
            return None
        states = availability.now(self._run, self._api, len(ledger.finished))
        return batches.obstacle(node, out, replace(limits, unavailable=batches.unavailable(states)))

    def _pass_the_gate(self, ledger: Ledger) -> None:
        """Starts the nodes once the cluster is fit for that, unless the run is over by then."""
        run, api = self._run, self._api
        lock.renew(api, run.holder)
        if reason := self._reason_to_stop(ledger):
            run.stop(reason)
            return
        # All else has to be asked again after such a wait.
        if gate.wait_for_storage(run, api, self._jobs):
            return
        # An unfinished node goes on whatever the watched nodes and the workloads do.
        if not all(work.is_resumed for work in self._jobs):
            watching.look(run, api)
            if run.has_failed:
                return
        if run.command == "migrate" and not all(work.is_resumed for work in self._jobs):
            gate.look_at_workloads(run, api, len(self._jobs))
        self.started = self._with_recent_room(ledger) or gate.wait_for_room(api, self._apart(), ledger, run.batch_size, self._settings)
        if reason := self._reason_to_stop(ledger):
            run.stop(reason)
        with run.editing_ledger() as latest:
            if not _is_over(run, latest):
                self.line = self._line(latest)
                latest.out.update({node.name: node for node in self._nodes if node.name in self.started})
                latest.started.update(self.started)

    def _with_recent_room(self, ledger: Ledger) -> list[str]:
        """Returns a window's node if the Nodes have just been read and leave room for it. Its cordon reads them again."""
        run = self._run
        if self._settings.pacing != "window" or (states := availability.recent(run, ledger.finished)) is None:
            return []
        return gate.room(self._api, self._jobs, ledger, run.batch_size, self._settings, states)[0]

    def _apart(self) -> list[NodeWork]:
        """Returns as many of a batch as hold no replicas of one thing now."""
        if len(self._jobs) == 1:
            return self._jobs
        look = Look(self._run, self._api)
        self._nodes = [look.as_it_is(node, work) for node, work in zip(self._nodes, self._jobs, strict=True)]
        chosen: dict[str, Candidate] = {}
        for node in self._nodes:
            if node.is_held or not batches.shared_with(node, chosen.values()):
                chosen[node.name] = node
        return [work for work in self._jobs if work.node in chosen]

    def _reason_to_stop(self, ledger: Ledger) -> str | None:
        if untried := [node for node in self._followers if not node.is_interrupted and not node.unproven <= ledger.proven]:
            return f"the canary for {untried[0].name} has not been finished. The next run chooses another"
        # An unfinished node is better finished late than left as it is.
        costs = [work.cost for work in self._jobs if not work.is_resumed]
        seconds = ledger.times.at_worst(costs) if costs else 0
        return gate.reason_to_stop(self._api, self._settings, seconds) or credentials.obstacle(
            self._api, credentials.seconds_for(self._jobs, ledger.times)
        )

    def _wait_for_a_change(self, seen: Ledger, obstacle: str) -> None:
        until = time.monotonic() + _LOOK_AGAIN

        def unchanged() -> str | None:
            now = self._run.ledger
            if _is_over(self._run, now) or time.monotonic() >= until:
                return None
            has_news = obstacle == _BEHIND or (now.out, now.failures) != (seen.out, seen.failures)
            # Room goes to an earlier node first. Were all to ask at each change, a node's cost would grow with the window.
            return None if has_news and not now.has_yet_to_look(self._earlier) else f"no room yet: {obstacle}"

        wait_until_clear(unchanged, timeout=float("inf"), interval=0.5)

    def _longest_turn(self) -> int:
        everyone = [self._settings, *map(self._settings.of, self._settings.by_host)]
        waits = (
            3 * own.drain_timeout + max(own.drain_wait.values(), default=0) + 4 * (own.reboot_timeout + own.verify_timeout)
            for own in everyone
        )
        return max(waits) + self._settings.soak_time + 2 * self._run.ledger.times.stop + _HOOK_SECONDS

    def _line(self, ledger: Ledger) -> str:
        """Returns what the operator is told as the nodes start."""
        run, first = self._run, self._nodes[0]
        waiting = [[run.costs[name] for name in batch if name not in ledger.started] for batch in run.batches]
        index = next(index for index, batch in enumerate(run.batches) if first.name in batch)
        is_window = self._settings.pacing == "window"
        seconds = sum(ledger.times.of_batch(costs) for costs in (waiting if is_window else waiting[index:]) if costs)
        timed = ledger.times.basis(list(run.costs.values()))
        counts = terminal.counts(len(run.costs), len(ledger.finished), len(ledger.out) + len(self.started), len(ledger.failures))
        if is_window:
            return terminal.window_line(first.name, len(ledger.started) + 1, len(run.costs), seconds, timed, counts)
        line = terminal.batch_line(run.batches, index, seconds, timed, counts)
        return line if len(self.started) == len(run.batches[index]) else f"{line} Of this batch, {some(self.started, 10)} can start now."
