"""The start of a run: its assessment, plan and first report, and the lock."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from ...module_utils.errors import RefitError
from ..api import lock, symptoms
from ..api.errors import ApiUnreachable
from ..api.storage import Storage
from ..model import hosts, per_host
from ..model.facts import Snapshot
from ..model.findings import Finding, apply_waivers, blockers, in_order
from ..model.nested import Json, dig
from ..model.progress import Progress
from ..model.work import Action
from ..plan import approval, batches, eviction, kinds, snapshots, storage
from ..plan.approval import Judged, Kept
from ..plan.assessment import Assessment, Request
from ..plan.batches import Batch
from ..plan.estimate import Times, longest_stop
from ..plan.watch import Lookout, left_open
from ..report import files, model, summary, terminal, verdict
from . import approving, credentials, marks, play, rehearsal, sealed, status, survey
from .run import Run

# `assess` only reports blockers, unless there was nothing to assess.
_FATAL_TO_ASSESS = ("cluster.api_unreachable", "cluster.no_host_matches")
# These are about the moment of a drain, and staging comes days earlier.
_NOT_FOR_STAGE = ("drain.", "etcd.", "storage.", "plan.budget_used", "node.not_ready", symptoms.UNWELL)
_ACTIONS: dict[str, Action] = {"rollback": "rollback", "finalize": "finalize"}
_MOST_BLOCKERS = 5


def plan(run: Run, say: Callable[[str], None]) -> Json:
    """Assesses and reports, and refuses if anything blocks the command. Gives each host its work, and returns their order."""
    _combine_settings(run)
    settings, earlier = run.settings, play.of(run)
    with snapshots.naming_bad_fields(settings.snapshot):
        snapshot, judged, kept = _assess(run, earlier.snapshot if earlier else None)
        result = judged.result
        result.findings = in_order(result.findings + _about_the_credentials(run, snapshot["cluster"], result))
        report = model.build(run.command, snapshot, result, settings, run.id)
        files.write(settings.report_dir, model.with_earlier_batches(earlier.report, report) if earlier else report, snapshot)
        if judged.own and result.work and not run.given_batch:
            files.keep_plan(settings.report_dir, judged.own)
        say(terminal.render(report, settings.report_dir))
    _refuse_if_blocked(run.command, result, snapshot["cluster"])
    approving.follow(run, judged, kept)
    hook_files = sorted({path for host in run.hosts for path in run.settings.of(host).hooks.values()})
    hooks = {"hook_files": hook_files, "hook": run.settings.hooks.get("after_report", "")}
    if run.command == "assess":
        failure = verdict.pipeline_failure(report) if settings.fail_on_blockers else ""
        return {**hooks, "verdict": report["verdict"], "failure": failure, "summary": summary.for_awx(report, settings.deadline)}

    _give_work(run, snapshot, result)
    rolled, run.planned_stop = _up_to_the_stop(run, result.schedule.batches)
    run.batches = result.batches
    groups = batches.stages(rolled) if settings.pacing == "window" else run.batches
    run.order = [name for group in groups for name in group]
    run.done = [name for name, states in result.nodes.items() if run.command == "migrate" and verdict.state_of(states) == "done"]
    sealed.write(run.opening_report, report)
    run.save()
    nodes = snapshot["cluster"].get("nodes", {})
    with run.editing_ledger() as ledger:
        ledger.times = Times.of_cluster(nodes, settings.soak_time, longest_stop(snapshot["cluster"], run.costs))
        ledger.old_faults = storage.old_faults(snapshot["cluster"]) if run.is_online else {}
        for name, node in nodes.items():
            if node["progress"]:
                ledger.note(name, Progress.from_json(node["progress"]))
        watched = sorted(name for name, node in nodes.items() if symptoms.is_watched(node["progress"]))
        ledger.lookout = earlier.lookout if earlier else Lookout(watched, watches=left_open(nodes, run.command, run.costs))
        ledger.proven = set(kinds.proven(nodes))
    if ledger.lookout.watches and run.is_rolling and run.is_online and not run.needs_lock:
        run.needs_lock = True
        run.save()
    if run.play_file:
        sealed.write(run.opening_snapshot, snapshot)
    return {**hooks, "order": _order(run, result, rolled)}


def take_lock(run: Run) -> Json:
    """Also marks the Nodes. A failure of that is kept for the report, so that the lock is released."""
    if run.needs_lock:
        with run.api(patience=60) as api:
            lock.acquire(api, run.holder, lock.SECONDS, run.settings.take_over)
        (run.folder / "locked").touch()
    with contextlib.suppress(RefitError), run.recording_errors():
        approving.remember(run)
        status.publish_plan(run)
        marks.put(run)
    return {} if run.needs_lock else {"skipped": True}


def _combine_settings(run: Run) -> None:
    of_hosts = {}
    for host in run.hosts:
        state = run.state_of(host)
        if state.settings_error:
            raise RefitError(f"On {host}: {state.settings_error}")
        of_hosts[host] = state.settings or run.settings
    if not run.settings.snapshot:
        run.settings = per_host.combined(run.settings, of_hosts)


def _assess(run: Run, earlier: Snapshot | None) -> tuple[Snapshot, Judged, Kept]:
    """A role's later batch reads only its own Nodes again. What it has not read again never blocks it."""
    settings = run.settings
    action = _ACTIONS.get(run.command, "migrate")
    request = Request(action, settings, run.id, run.forks, run.given_batch, _wants_lock(run), run.has_limit, run.holder)
    if run.command == "stage":
        request = replace(request, passed_over=_NOT_FOR_STAGE)
    if settings.snapshot:
        snapshot = snapshots.load(settings.snapshot, settings.migrations)
        snapshot["scan"] = survey.of_scripts(settings) or snapshot.get("scan")
        kept = approving.kept_plans(run, has_api=False)
        return snapshot, approval.assess(snapshot, request, kept, is_bound=False), kept
    if earlier and (names := _known_nodes(run, earlier)):
        snapshot = survey.take_snapshot(run, ApiUnreachable, {**earlier, "hosts": {}}, only=names)
        judged, kept = _judged(run, snapshot, request)
        if not blockers(judged.result.findings) and not judged.result.left_out and len(judged.result.hosts) == len(run.hosts):
            return snapshot, _rehearsed(run, snapshot, request, judged, kept), kept
    snapshot = survey.take_snapshot(run, ApiUnreachable)
    judged, kept = _judged(run, snapshot, request)
    return snapshot, _rehearsed(run, snapshot, request, judged, kept), kept


def _judged(run: Run, snapshot: Snapshot, request: Request) -> tuple[Judged, Kept]:
    kept = approving.kept_plans(run, has_api=bool(snapshot["cluster"].get("nodes")))
    return approval.assess(snapshot, request, kept, approving.is_bound(run)), kept


def _known_nodes(run: Run, earlier: Snapshot) -> list[str]:
    boot_ids = {dig(run.state_of(host).facts, "system", "boot_id") for host in run.hosts}
    return [name for name, node in earlier["cluster"].get("nodes", {}).items() if node["boot_id"] in boot_ids]


def _rehearsed(run: Run, snapshot: Snapshot, request: Request, judged: Judged, kept: Kept) -> Judged:
    if not judged.result.work or run.command == "assess" or "error" in snapshot["cluster"]:
        return judged
    with run.api(patience=10) as api:
        refusals = rehearsal.findings(run, api, list(judged.result.work.values()), snapshot["cluster"]["pods"])
    if of_nodes := {node: found for node, found in refusals.items() if node}:
        judged = approval.assess(snapshot, replace(request, refusals=of_nodes), kept, approving.is_bound(run))
    by_node = hosts.waivers_by_node(snapshot, run.settings)
    judged.result.findings = in_order(judged.result.findings + apply_waivers(refusals.get(None, []), run.settings.waivers, by_node))
    return judged


def _about_the_credentials(run: Run, cluster: Json, result: Assessment) -> list[Finding]:
    """Only a roll is blocked. Another command may have other credentials than the roll will."""
    if not result.batches or run.settings.snapshot or "error" in cluster:
        return []
    jobs = {work.node: work for work in result.work.values()}
    times = Times.of_cluster(cluster["nodes"], run.settings.soak_time, longest_stop(cluster, jobs))
    costs = [[jobs[name].cost for name in batch] for batch in result.batches]
    first = credentials.seconds_for([jobs[name] for name in result.batches[0]], times)
    with run.api(patience=10) as api:
        found = list(credentials.findings(api, first, sum(map(times.of_batch, costs))))
    return found if run.is_rolling else [replace(item, severity="warning") for item in found]


def _wants_lock(run: Run) -> bool:
    return run.command not in ("assess", "stage") and not run.check_mode


def _give_work(run: Run, snapshot: Snapshot, result: Assessment) -> None:
    for host, work in result.work.items():
        state = run.state_of(host)
        state.work, state.assessed = work, state.facts
        if record := dig(snapshot, "cluster", "nodes", work.node, "progress"):
            state.record = Progress.from_json(record)
        state.candidate, state.is_canary = result.schedule.candidates.get(work.node), work.node in result.schedule.canaries
        run.save_state(host, state)
    run.node_of, run.left_out, run.batch_size = result.hosts, result.left_out, result.schedule.size
    run.costs = {work.node: work.cost for work in result.work.values()}
    run.is_online = "error" not in snapshot["cluster"]
    run.held = {name for name, node in result.schedule.candidates.items() if node.is_held}
    if run.is_online:
        run.storage = Storage.of(snapshot["cluster"]["storage"], run.settings.storage_checks)
    marks.choose(run, snapshot["cluster"].get("nodes", {}), result)
    run.needs_lock = _wants_lock(run) and run.is_online and bool(result.work or run.left_steered or run.command != "migrate")


def _up_to_the_stop(run: Run, planned: list[Batch]) -> tuple[list[Batch], str | None]:
    """Returns the batches that the settings let start, and why the others do not."""
    rolled, reason, settings = planned, None, run.settings
    if not run.is_rolling or not run.is_online:
        return rolled, reason
    if settings.stop_after_canaries and not all(batch.is_early for batch in rolled):
        rolled, reason = [batch for batch in rolled if batch.is_early], "refit_stop_after_canaries is set, and no canary is left"
    if settings.max_batches and len(rolled) > settings.max_batches:
        rolled, reason = rolled[: settings.max_batches], f"refit_max_batches is {settings.max_batches}"
    return rolled, reason


def _order(run: Run, result: Assessment, rolled: list[Batch]) -> Json:
    """Returns the `hosts` and the `serial` of the play that rolls them, under the name of its pacing."""
    host_of = {work.node: host for host, work in result.work.items()}
    groups, pacing = [batch.nodes for batch in rolled], "batches"
    if run.check_mode:
        # A preview takes nothing out of service, so it needs no batches.
        groups = [[node for group in groups for node in group]]
    elif run.settings.pacing == "window":
        groups, pacing = batches.stages(rolled), "window"
    if not rolled:
        return {}
    return {pacing: {"hosts": [host_of[node] for group in groups for node in group], "serial": [len(group) for group in groups]}}


def _refuse_if_blocked(command: str, result: Assessment, cluster: Json) -> None:
    found = blockers(result.findings)
    if command == "assess":
        found = [item for item in found if item.id in _FATAL_TO_ASSESS or (item.id, item.subject) == ("cluster.forbidden", "nodes")]
    elif command == "stage":
        found = [item for item in found if not item.id.startswith(_NOT_FOR_STAGE)]
    elif any(work.is_resumed for work in result.work.values()):
        # The unfinished node has to get back in service. Its absence may be why a budget has no room.
        # Either holds each later node before its cordon.
        found = [item for item in found if item.id != symptoms.UNWELL]
        found = [item for item in found if item.id != eviction.NEVER_OPENS or cluster["budget_room"][item.subject]]
    shown = [f"{item.id} on {item.subject}: {item.evidence}" for item in found[:_MOST_BLOCKERS]]
    if len(found) > _MOST_BLOCKERS:
        shown.append(f"and {len(found) - _MOST_BLOCKERS} more in the report")
    if shown:
        raise RefitError(f"Nothing was changed. {'; '.join(shown)}")
