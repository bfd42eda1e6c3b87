"""The steps of a node's roll that belong to no migration. steps.py has their order."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ...module_utils.errors import RefitError
from ...module_utils.waiting import wait_until_clear
from ..api import events, health, lock, nodes, objects, progress, recovery, workloads
from ..api.errors import ApiFault, ApiUnreachable, BadCredentials
from ..api.health import Expected, HealthCheck
from ..migrations.parts import Call, Direction, Part, Session
from ..model.nested import Json, dig
from ..model.node import Operation
from ..model.progress import Phase
from ..model.settings import Settings
from ..model.wording import duration, some
from ..model.work import NodeWork
from ..plan import batches, eviction, node_facts, watch
from ..report import outcome, timeline
from . import collecting, credentials, execution, gate, narration, pacing, pod_network, reboot, watching
from .drain import Drain
from .execution import named
from .redundancy import Look
from .run import HostState, Run

# A reading that is older, in seconds, is taken again before the uncordon.
_FRESH = 10


class PutOff(Exception):
    """The node may not be cordoned now. It is untouched, and has to be admitted again."""


@dataclass(kw_only=True)
class Attempt(Session):
    """One node's attempt, as the steps of one task see it."""

    run: Run
    host: str
    state: HostState
    work: NodeWork
    settings: Settings
    direction: Direction
    # What ends with the task.
    cleanup: contextlib.ExitStack
    health: HealthCheck | None = None
    # The results of all steps that are no mere checks.
    changes: list[Json] = field(default_factory=list)

    def execute(self, parts: Sequence[Part | Call["Attempt"]]) -> None:
        results = execution.execute(parts, self)
        self.changes += results
        self.state.notes += [note for result in results for note in result.get("notes", [])]

    def jobs(self, direction: Direction | None = None, **options: bool) -> collecting.Jobs:
        return collecting.jobs(self.work, direction or self.direction, self.settings, self.api, **options)

    def read(self, *first: Part) -> None:
        """Reads the node after the `first` parts, and in one visit with them where they are operations."""
        state, put_back = self.state, Operation("Read the node", "put_back", {"run": self.work.run})
        self.execute([*first, put_back, node_facts.operation(state.facts)])
        self.reading, state.facts = node_facts.inspect(self.node, self.settings, self.results["read"])
        state.reading, state.put_back, state.read_at = self.reading, self.results["put_back"].get("files", []), time.monotonic()


def _step(name: str, is_quiet: bool = False) -> Callable[[Callable[[Attempt], Json | None]], Call[Attempt]]:
    """Makes a function a step with this name."""
    return partial(Call, name, has_check_mode=True, is_quiet=is_quiet)


# While the node serves


@_step("Stage", is_quiet=True)
def stage(attempt: Attempt) -> None:
    attempt.execute(collecting.staging(attempt.jobs(is_staging_only=attempt.run.command == "stage")))


@_step("Try the changes without making them")
def preview(attempt: Attempt) -> None:
    attempt.read()
    parts = collecting.parts(attempt.jobs(is_preview=True), attempt.reading)
    attempt.node.check_mode = True
    results = execution.execute([*parts.edits, *parts.running], attempt)
    if attempt.run.command == "stage":
        attempt.state.is_finished = True
    else:
        attempt.changes += results


@_step("Check that the node can be reached", is_quiet=True)
def reach(attempt: Attempt) -> None:
    if attempt.work.is_online:
        nodes.require(attempt.api, attempt.work)
    attempt.state.boot_id = attempt.node.boot_id()


@_step("Wait until the Pods may be evicted", is_quiet=True)
def can_be_evicted(attempt: Attempt) -> None:
    """A drain that met a closed budget would keep the node's other Pods down meanwhile."""
    run, api, work, settings = attempt.run, attempt.api, attempt.work, attempt.settings

    def wait(obstacle: Callable[[Look], str | None], finding: str) -> None:
        def unless_stopped() -> str | None:
            found = obstacle(Look(run, api))
            if found and (reason := gate.reason_to_end(run, api)):
                raise PutOff(reason)
            return found

        wait_until_clear(unless_stopped, settings.drain_timeout, interval=5, finding=finding)

    wait(lambda look: look.missing_replica(work, run.ledger, settings.waivers), recovery.NOT_RECOVERED)
    wait(lambda look: look.closed_budget(work, settings.waivers), eviction.CLOSED)
    # The wait says nothing about how long a node takes.
    attempt.state.started = time.monotonic()


def etcd_can_spare(settings: Settings) -> Operation:
    return Operation("Check that etcd can spare this member", "etcd_wait", {"spare": True, "timeout": settings.verify_timeout})


@_step("Take an etcd snapshot", is_quiet=True)
def snapshot_etcd(attempt: Attempt) -> None:
    """Each member asks, so that none restarts without one, whatever became of the members before it."""
    if attempt.run.ledger.etcd_snapshot:
        return
    attempt.execute([Operation("Take an etcd snapshot", "etcd_snapshot")])
    with attempt.run.editing_ledger() as ledger:
        ledger.etcd_snapshot = {"host": attempt.host, "path": attempt.results["etcd_snapshot"]["path"]}


@_step("Take the baselines")
def take_baselines(attempt: Attempt) -> None:
    """Also reads the node, in the same visit."""
    api, work, settings = attempt.api, attempt.work, attempt.settings
    if work.drains:
        pods = {objects.full_name(pod): objects.for_the_stop(pod) for pod in workloads.pods_on(api, work.node)}
        attempt.work = replace(work, pods=pods)
    parts = [*collecting.before_the_cordon(attempt.jobs()), *reboot.before(work, settings)]
    if not (work.drains and work.starts_with_the_drain):
        attempt.read(*parts)
        return
    with pod_network.probe_pod(api, work, settings) as probe:
        attempt.read(*parts, pod_network.baseline(api, probe, work, settings.verify_timeout))


@_step("Compute the edits", is_quiet=True)
def compute_edits(attempt: Attempt) -> None:
    """The way back is computed too, since a node that needs it may be in no state to be read."""
    state = attempt.state
    work = attempt.work = replace(attempt.work, stop_seconds=state.known["system"]["stop_seconds"])
    if attempt.direction == "migrate":
        collecting.refuse_other_edits(work, state.assessed or state.known, state.known)
        wants_reboot = work.drains and work.starts_with_the_drain and state.known["system"]["hook_wants_reboot"]
        attempt.work = replace(work, hook_wants_reboot=work.hook_wants_reboot or wants_reboot)
    reboot.refuse_losses(attempt.work, attempt.settings, state.known["system"])
    if reboot.is_unprepared(work, attempt.work, attempt.settings):
        attempt.execute(reboot.before(attempt.work, attempt.settings))
    if attempt.direction == "migrate":
        state.way_back = collecting.parts(attempt.jobs("restore"), attempt.reading)
    state.work, state.parts = attempt.work, collecting.parts(attempt.jobs(), attempt.reading)


@_step("Note what is healthy, and cordon")
def cordon(attempt: Attempt) -> None:
    """One node at a time looks for room and takes it, since a hook and the baselines have passed since it was admitted."""
    run, api, work, state = attempt.run, attempt.api, attempt.work, attempt.state
    if not work.is_resumed:
        watching.look(run, api)
    with run.alone("cordon"):
        lock.renew(api, run.holder)
        look = Look(run, api)
        if obstacle := pacing.obstacle_to_the_cordon(run, api, state, look):
            raise PutOff(obstacle)
        if (faults := look.old_faults(work, run.ledger)) is not None:
            with run.editing_ledger() as ledger:
                ledger.old_faults = faults
        timeline.record(run.timeline, work.node, "drain", time.time())
        state.record = progress.begin(api, work, state.record, faults, watching.is_waived(run, work.node))
    if work.first_phase != "settle":
        events.of_phase(api, work, "drain")


begin = replace(cordon, step="Note what is healthy")


# While it is out of service


@_step("Drain")
def drain(attempt: Attempt) -> Json:
    process, record, settings = _drain_of(attempt), attempt.state.record, attempt.settings
    node_seconds = attempt.run.ledger.times.at_worst([attempt.work.cost])

    def check() -> None:
        # Only an unchanged node can simply be uncordoned.
        if record and record.phase == "drain":
            credentials.end_the_drain(attempt.api, node_seconds)

    try:
        process.run(settings.drain_timeout, settings.drain_wait, record.workloads if record else {}, check)
    finally:
        attempt.state.evicted.update(process.evicted_names)
    attempt.state.staying = process.staying
    with attempt.run.editing_ledger() as ledger:
        if attempt.work.node in ledger.out:
            ledger.out[attempt.work.node] = batches.drained(ledger.out[attempt.work.node])
    return {"changed": True}


@_step("Read the node again", is_quiet=True)
def read(attempt: Attempt) -> None:
    """What the hook has changed on purpose is part of the baseline."""
    attempt.read(*reboot.before(attempt.work, attempt.settings))
    attempt.state.boot_id = attempt.state.known["system"]["boot_id"]


@_step("Check that the node is still drained", is_quiet=True)
def still_drained(attempt: Attempt) -> None:
    """Cordons the node again if someone has uncordoned it, and evicts every Pod that has come since the drain."""
    state = attempt.state
    if record := progress.cordon_again(attempt.api, attempt.work, state.record):
        narration.say("Someone has uncordoned the node, so it is drained again")
        state.record, state.staying = record, set()
    if _drain_of(attempt).arrivals():
        drain.function(attempt)


@_step(still_drained.step, is_quiet=True)
def still_drained_for_a_restore(attempt: Attempt) -> None:
    """The node may be why the API is down, or why an evicted Pod does not end."""
    with contextlib.suppress(ApiUnreachable, BadCredentials):
        impatient = replace(attempt, api=attempt.api.with_patience(0))
        try:
            still_drained.function(impatient)
        except RefitError:
            if not all(map(objects.is_leaving, _drain_of(impatient).arrivals())):
                raise


def _drain_of(attempt: Attempt) -> Drain:
    api = attempt.api.with_patience(attempt.settings.drain_timeout) if attempt.api.patience else attempt.api
    return Drain(api, attempt.work.node, attempt.settings.waivers, dig(attempt.work.identity, "uid"), attempt.state.staying)


def enter(attempt: Attempt, phase: Phase, seconds: float | None = None, to_watch: Json | None = None) -> Json:
    """Checks the lock, and records the phase. `settle` and `done` also put the node back in service."""
    api, work, state = attempt.api, attempt.work, attempt.state
    if phase != "done":
        timeline.record(attempt.run.timeline, work.node, phase, time.time())
    if work.is_online:
        lock.renew(api, attempt.run.holder)
        state.record = progress.advance(api, work, state.record, phase, seconds, to_watch)
        if state.record and phase in ("settle", "done"):
            with attempt.run.editing_ledger() as ledger:
                ledger.note(work.node, state.record)
        events.of_phase(api, work, phase)
    if phase == "done":
        timeline.record(attempt.run.timeline, work.node, phase, time.time())
    return {"changed": phase == "settle" and work.is_online}


@_step("Reboot or start the node", is_quiet=True)
def reboot_or_start(attempt: Attempt) -> None:
    """This needs no API, which may run on this very node."""
    if attempt.work.is_online and not _soaks_cordoned(attempt):
        with contextlib.suppress(ApiFault):
            attempt.state.last_renewal = health.renewal(attempt.api.with_patience(0), attempt.work.node)
    if not attempt.results["stop"]["reboot_required"]:
        attempt.execute([Operation("Start containerd and the kubelet", "start", {"timeout": attempt.settings.verify_timeout})])
        return
    with named("Reboot"):
        attempt.state.boot_id = attempt.node.reboot(attempt.settings.reboot_timeout)


def _soaks_cordoned(attempt: Attempt) -> bool:
    """A node that has failed is no longer like the others of its kind."""
    is_on_trial = attempt.direction == "restore" or attempt.state.is_canary
    return is_on_trial or watch.soaks_cordoned(attempt.work, attempt.settings, attempt.run.ledger.proven)


@_step("Check that the lock and the Node are still this run's", is_quiet=True)
def still_ours(attempt: Attempt) -> None:
    if attempt.work.is_online:
        lock.renew(attempt.api, attempt.run.holder)
        nodes.require(attempt.api, attempt.work)


def etcd_member(settings: Settings) -> Operation:
    return Operation("Wait for the etcd member", "etcd_wait", {"spare": False, "timeout": settings.verify_timeout})


@_step("Start the health check", is_quiet=True)
def start_health_check(attempt: Attempt) -> None:
    """The probe Pod starts, and the kubelet renews its Lease, while the migrations' own checks run on the node."""
    work, settings, baseline, parts = attempt.work, attempt.settings, attempt.state.record, attempt.state.parts
    if not baseline:
        return
    attempt.state.has_soaked = _soaks_cordoned(attempt)
    expected = Expected(
        node=work.node,
        timeout=settings.verify_timeout,
        boot_id=attempt.node.boot_id(),
        pods=baseline.pods + parts.new_pods,
        resources=baseline.resources,
        probe_image=work.probe_image if work.drains else None,
        probe_namespace=settings.probe_namespace,
        probe_patch=settings.probe_patch,
        soak=settings.soak_time if attempt.state.has_soaked else 0,
        **parts.health,
    )
    attempt.state.boot_id = expected.boot_id
    unit = dig(attempt.state.facts, "distribution", "unit")
    # The probe Pod shows that the new kubelet still lives, and the watch that it goes on renewing its Lease.
    last_renewal = attempt.state.last_renewal if expected.probe_image and not attempt.state.has_soaked else None
    attempt.state.last_renewal = None
    attempt.health = attempt.cleanup.enter_context(HealthCheck(attempt.api, expected, unit, last_renewal))


@_step("Wait until the node is healthy, and stays so")
def healthy(attempt: Attempt) -> None:
    if attempt.health:
        attempt.health.wait(attempt.node)


@_step("Inspect the node again", is_quiet=True)
def read_and_compare(attempt: Attempt) -> None:
    probe = attempt.health and attempt.health.probe
    comparisons: list[Part] = [*reboot.comparison(attempt.work, attempt.settings, attempt.direction)]
    if probe:
        comparisons.append(pod_network.comparison(attempt.api, probe))
    attempt.read(*comparisons)
    attempt.state.after_reboot = attempt.results.get("reboot_compare", {}).get("differences", [])
    if attempt.state.is_canary and attempt.state.after_reboot:
        narration.say(outcome.of_reboot(attempt.state.after_reboot))
    if probe:
        with named(pod_network.COMPARE, is_quiet=True):
            attempt.state.notes += pod_network.wait(attempt, probe, attempt.settings.verify_timeout)


@_step("Verify what the node runs")
def as_planned(attempt: Attempt) -> None:
    state = attempt.state
    problems = [problem for migration, job in attempt.jobs() for problem in migration.verify(job, state.known)]
    if state.put_back and attempt.direction == "migrate":
        problems.append(f"something has put back {some(state.put_back)}")
    if problems:
        raise RefitError("; ".join(problems))


@_step("Verify the node again", is_quiet=True)
def look_again(attempt: Attempt) -> None:
    """A node that has rebooted since its checks has to pass them all again. Only another hierarchy is wrong with no wait."""
    state = attempt.state
    hierarchy = state.known["system"]["cgroup_mode"]
    attempt.read()
    if state.known["system"]["cgroup_mode"] != hierarchy:
        as_planned.function(attempt)
    if state.known["system"]["boot_id"] != state.boot_id:
        member = [etcd_member(attempt.settings)] if attempt.work.asks_etcd else []
        losses = reboot.check(attempt.work, attempt.settings, attempt.direction)
        attempt.execute([*losses, *member, start_health_check, *state.parts.checks, healthy, read_and_compare])
    as_planned.function(attempt)


@_step("Verify the node again if it has waited", is_quiet=True)
def look_again_if_it_has_waited(attempt: Attempt) -> None:
    """In a batch, a verified node waits for the slowest."""
    if time.monotonic() - attempt.state.read_at > _FRESH:
        look_again.function(attempt)


@_step("Enter the restore phase", is_quiet=True)
def begin_restore(attempt: Attempt) -> None:
    """A restore goes on without the API, since its node may be why that is down."""
    with contextlib.suppress(ApiFault):
        enter(replace(attempt, api=attempt.api.with_patience(10)), "restore")


@_step("Wait for the node")
def wait_for_node(attempt: Attempt) -> None:
    attempt.state.boot_id = attempt.node.boot_id(attempt.settings.reboot_timeout)


@_step("Record that the node is done", is_quiet=True)
def release(attempt: Attempt) -> None:
    """Ends refit's hold on a node that it has not migrated."""
    enter(attempt, "done")


# Back in service


@_step("Wait until the evicted workloads have recovered")
def recovered(attempt: Attempt) -> None:
    if baseline := attempt.state.record:
        obstacle = partial(recovery.not_recovered, attempt.api, baseline, attempt.settings.waivers)
        wait_until_clear(obstacle, attempt.settings.verify_timeout, interval=2, finding=recovery.NOT_RECOVERED)


@_step("Check that the node is in service, as planned", is_quiet=True)
def in_service(attempt: Attempt) -> None:
    node: Json = {}

    def not_ready() -> str | None:
        node.update(nodes.require(attempt.api, attempt.work))
        return None if objects.is_ready(node) else "the Node is not Ready"

    # A host that has stopped answering has no facts, and its Node still tells.
    if attempt.state.facts:
        as_planned.function(attempt)
    if attempt.work.is_online:
        wait_until_clear(not_ready, attempt.settings.verify_timeout)
    if dig(node, "spec", "unschedulable"):
        attempt.state.notes.append("It is cordoned, and refit leaves a cordon that is not its own.")


@_step("Record that the node is done", is_quiet=True)
def finish(attempt: Attempt) -> None:
    """The same write says that a watch is owed, so that no kill loses it."""
    state, work, watched = attempt.state, attempt.work, None
    if state.record and work.is_online and attempt.settings.soak_time and not state.has_soaked:
        pods = state.record.pods + state.parts.new_pods
        watched = watching.begin(attempt.api, work, attempt.settings.soak_time, pods, state.record.resources)
    # A resumed node has had only a part of its attempt.
    seconds = None if attempt.work.is_resumed or state.started is None else time.monotonic() - state.started
    enter(attempt, "done", seconds, watched.record if watched else None)
    with attempt.run.editing_ledger() as ledger:
        ledger.finish(attempt.work, seconds)
        if watched:
            ledger.lookout.watches[work.node] = watched
    state.is_finished = True
    narration.say("Done" if seconds is None else f"Done in {duration(seconds)}")
    if watched:
        narration.say(f"It is watched in service for {duration(attempt.settings.soak_time)}")
