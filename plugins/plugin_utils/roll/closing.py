"""The end of a run: finalizing the cluster, releasing the lock, and the last report."""

import contextlib
import shutil
import time
from collections.abc import Callable
from dataclasses import replace

from ...module_utils.errors import RefitError
from ..api import approvals, history, lock, nodes, posted_plan, progress
from ..migrations.registry import MIGRATIONS, cluster_parts
from ..model import per_host
from ..model.facts import Snapshot
from ..model.history import Turn
from ..model.nested import Json
from ..model.wording import some
from ..plan import assessment, batches
from ..report import details, files, model, outcome, summary, terminal, timeline
from . import gate, marks, play, sealed, survey, watching
from .run import Run, cause_of


def finalize_cluster(run: Run) -> Json:
    """Brings the cluster's shared objects up to date, the last migration's first."""
    diff = ""
    with run.recording_errors(), run.api(run.settings.verify_timeout) as api, run.keeping_lock(api):
        if run.needs_lock:
            lock.renew(api, run.holder)
        size = batches.size_for(run.settings.batch_size, len(nodes.own_availability(api)))
        settings = replace(run.settings, batch_size=str(size))
        turn = Turn(run.id, run.holder, "finalize", migrations=settings.migrations, start=api.now.isoformat(timespec="seconds"))
        for part in reversed(cluster_parts(settings.migrations)):
            diff += part.finalize_cluster(api, settings, run.check_mode)
        if len(run.settings.migrations) == len(MIGRATIONS):
            for name in [name for name, node in nodes.describe_all(api).items() if node["progress"]]:
                diff += f"Node {name} loses the annotation {progress.ANNOTATION}\n"
                if not run.check_mode:
                    progress.forget(api, name, turn)
            if not run.check_mode:
                posted_plan.remove(api)
                approvals.forget(api)
        elif not run.check_mode:
            # The annotation stays for the other migrations, so the history has to say that these need no more.
            for name, node in nodes.describe_all(api).items():
                if history.awaiting_finalize(node) & set(settings.migrations):
                    history.note_finalize(api, name, turn)
    return {"changed": bool(diff), "diff": {"prepared": diff}}


def finish(run: Run, say: Callable[[str], None]) -> Json:
    """Releases the lock, and then reports how the run has ended."""
    phases = timeline.read(run.timeline, time.time())
    end_watches(run)
    ledger, endings, measured, outside_a_roll = run.ledger, {}, {}, {}
    errors = [ledger.error] if ledger.error else []
    unwell = dict(ledger.unwell)
    for host in run.hosts:
        state = run.state_of(host)
        if state.work:
            if cause := unwell.pop(state.work.node, None):
                state.failure = state.failure or watching.failure(cause)
            is_tolerated = ledger.failures.get(host) == "left_out" or (ledger.failures.get(host) == "restored" and not run.has_failed)
            endings[host] = outcome.Ending(
                state.work,
                state.is_finished,
                state.failure,
                state.is_gone,
                tuple(state.notes),
                is_tolerated,
                tuple(state.after_reboot),
                state.is_canary,
            )
            measured[state.work.node] = details.measurements(dict(state.facts or {}), state.work)
        elif state.failure:
            outside_a_roll[host] = outcome.of_failure(run.command, host, None, state.failure, run.settings.invocation)
    errors += outside_a_roll.values()
    # An earlier run, or an earlier batch of a role, has finished these.
    errors += [
        outcome.of_failure(run.command, name, None, watching.failure(cause), run.settings.invocation) for name, cause in unwell.items()
    ]
    if run.needs_lock:
        has_moved_pods = any(ending.is_finished and ending.work.drains for ending in endings.values())
        if run.command == "migrate" and not run.has_failed and has_moved_pods:
            errors += _watch_workloads(run)
        errors += _unlock(run)

    earlier = play.of(run)
    of_hosts = {**(earlier.settings if earlier else {}), **per_host.separate(run.settings, run.hosts)}
    if earlier:
        run.settings = per_host.combined(run.settings, of_hosts)
    snapshot = _closing_snapshot(run, earlier)
    today = assessment.assess(snapshot, assessment.Request("migrate", run.settings, run.id, run.forks))
    if run.is_rolling and not errors and not run.has_failed:
        errors += _not_as_planned(run, endings, today, earlier)
    if run.refusal:
        errors.append(run.refusal)
    ended = outcome.of_run(run.command, endings, errors, _stop_reason(run), run.left_out, run.settings.invocation)
    if not run.is_online:
        ended["messages"].append(
            "The API was down, so no node was drained, verified from the cluster's side, uncordoned or given its old kube-proxy."
        )
    ended.update(id=run.id, holder=run.holder, check_mode=run.check_mode, etcd_snapshot=ledger.etcd_snapshot)
    opening = sealed.read(run.opening_report)
    report = model.after_run(opening, model.build(run.command, snapshot, today, run.settings, run.id), ended, phases, measured)
    if earlier:
        report = model.with_earlier_batches(earlier.report, report)
    files.write(run.settings.report_dir, report, snapshot)
    play.keep(run, play.Play(snapshot, report, run.ledger.lookout, of_hosts))
    say(terminal.render(report, run.settings.report_dir))
    shutil.rmtree(run.folder)
    failures = (
        {node["host"]: node["message"] for node in ended["nodes"].values() if "message" in node} if ended["outcome"] == "failed" else {}
    )
    failures.update(outside_a_roll)
    return {
        "outcome": ended["outcome"],
        "messages": ended["messages"],
        "failures": failures,
        "summary": summary.for_awx(report, run.settings.deadline),
    }


def _not_as_planned(run: Run, endings: dict[str, outcome.Ending], today: assessment.Assessment, earlier: play.Play | None) -> list[str]:
    """Judges a run in which nothing is known to have failed. Each planned node has to be done now, or be left for a stated reason."""
    errors = []
    open_ended = [ending.work.node for ending in endings.values() if not (ending.is_finished or ending.failure or ending.is_gone)]
    if cut_off := [name for name in open_ended if name in run.ledger.started or not _stop_reason(run)]:
        errors.append(f"The run has ended without finishing {some(cut_off, 10)}. A hook may have ended the play.")
    finished = [ending.work.node for ending in endings.values() if ending.is_finished and not ending.is_gone]
    if earlier:
        finished += [name for name, node in earlier.report["run"]["nodes"].items() if node["result"] == "finished"]
    undone = [name for name in finished if {"ready", "blocked"} & set(today.nodes.get(name, {}).values())]
    if undone and run.command == "migrate":
        errors.append(f"Something has undone a migration on {some(undone, 10)} after refit had finished there.")
    return errors


def _stop_reason(run: Run) -> str | None:
    return run.ledger.stop_reason or run.planned_stop


def _closing_snapshot(run: Run, earlier: play.Play | None) -> Snapshot:
    """A role surveys the whole cluster again only after its last batch."""
    if not run.play_file:
        return survey.take_snapshot(run, RefitError)
    known: Snapshot = sealed.read(run.opening_snapshot)
    known["hosts"] = earlier.snapshot["hosts"] if earlier else {}
    return survey.take_snapshot(run, RefitError, known, only=None if run.is_last_batch else list(run.node_of.values()))


def end_watches(run: Run) -> None:
    """A role's batch leaves the open ones to the next, if one is to come."""
    if not run.needs_lock or not run.ledger.lookout.watches:
        return
    # An error is kept for the report, and the lock is released all the same.
    patience = 30 if run.has_failed else run.settings.verify_timeout
    with contextlib.suppress(Exception), run.recording_errors(), run.api(patience) as api, run.keeping_lock(api):
        status = lock.status(api)
        # A run that has taken over has the watches too.
        if status["holder"] != run.holder and run.has_failed:
            return
        watching.look(run, api)
        if run.is_last_batch or run.has_failed or _stop_reason(run) or status["stop_request"] is not None:
            watching.wait_for_all(run, api)


def _watch_workloads(run: Run) -> list[str]:
    """Returns what is wrong after the last batch, which no later batch would notice."""
    try:
        with run.api(patience=30) as api, run.keeping_lock(api):
            if run.is_last_batch:
                gate.wait_for_workloads(run, api)
            else:
                gate.look_at_workloads(run, api, len(run.hosts))
    except RefitError as error:
        return [f"After the last batch: {cause_of(error)}"]
    return []


def _unlock(run: Run) -> list[str]:
    """Clears up and releases the lock, and returns what went wrong. A failure to clear up does not keep the lock."""
    errors = []
    try:
        _clear_up(run)
    except RefitError as error:
        errors.append(f"The run could not clear up: {error}.")
    try:
        with run.api(patience=30) as api:
            lock.release(api, run.holder)
    except RefitError as error:
        errors.append(f"The run could not release the lock ({error}). The next run needs -e refit_take_over={run.holder}")
    return errors


def _clear_up(run: Run) -> None:
    is_cut_short = run.has_failed or bool(_stop_reason(run))
    if is_cut_short and not (run.to_steer or run.left_steered):
        return
    with run.api(patience=30) as api:
        status = lock.status(api)
        if status["holder"] != run.holder:
            return
        marks.remove(run, api)
        if is_cut_short:
            return
        if run.command == "rollback":
            for part in cluster_parts(run.settings.migrations):
                part.after_rollback(api, run.settings)
        # In the user's own play each batch has a lock of its own, so the next batch would not see the request.
        if run.given_batch and status["stop_request"] is not None:
            run.stop(f"a stop was requested: {status['stop_request']}")
