"""The start of a run: its assessment, plan and first report, and the lock."""

import json
from collections.abc import Callable

from ...module_utils.errors import RefitError
from ..api import lock, symptoms
from ..api.errors import ApiUnreachable
from ..model.findings import apply_waivers, blockers, in_order
from ..model.nested import Json
from ..model.work import Action
from ..plan import assessment, snapshots
from ..report import files, model, summary, terminal, verdict, views
from . import rehearsal, survey
from .run import Run

# `assess` only reports blockers, unless there was nothing to assess.
_FATAL_TO_ASSESS = ("cluster.api_unreachable", "cluster.no_host_matches")
# These are about the moment of a drain, and staging comes days earlier.
_NOT_FOR_STAGE = ("drain.", "etcd.", "plan.budget_used", "node.not_ready", symptoms.UNWELL)
_ACTIONS: dict[str, Action] = {"rollback": "rollback", "finalize": "finalize"}
_MOST_BLOCKERS = 5


def plan(run: Run, say: Callable[[str], None]) -> Json:
    """Assesses and reports, and refuses if anything blocks the command. Gives each host its work, and returns their order."""
    settings = run.settings
    wants_lock = run.command not in ("assess", "stage") and not run.check_mode
    action = _ACTIONS.get(run.command, "migrate")
    request = assessment.Request(action, settings, run.id, run.forks, run.given_batch, wants_lock, run.has_limit)
    if settings.snapshot:
        snapshot = snapshots.load(settings.snapshot, settings.migrations)
        snapshot["scan"] = survey.of_scripts(settings) or snapshot.get("scan")
    else:
        snapshot = survey.take_snapshot(run, tolerated=ApiUnreachable)
    with snapshots.naming_bad_fields(settings.snapshot):
        result = assessment.assess(snapshot, request)
        if result.work and run.command != "assess" and "error" not in snapshot["cluster"]:
            with run.api(patience=10) as api:
                refusals = rehearsal.findings(run, api, list(result.work.values()), snapshot["cluster"]["pods"])
            result.findings = in_order(result.findings + apply_waivers(refusals, settings.waivers))
        report = model.build(run.command, snapshot, result, settings)
    files.write(settings.report_dir, report, snapshot)
    say(terminal.render(report, settings.report_dir))
    _refuse_if_blocked(run.command, result)
    if run.command == "assess":
        failure = verdict.pipeline_failure(report) if settings.fail_on_blockers else ""
        return {"verdict": report["verdict"], "failure": failure, "summary": summary.for_awx(report)}

    for host, work in result.work.items():
        state = run.state_of(host)
        state.work, state.failure_state = work, "kept" if work.is_resumed or not work.is_online else "untouched"
        run.save_state(host, state)
    run.node_of = {host: work.node for host, work in result.work.items()}
    host_of = {node: host for host, node in run.node_of.items()}
    hosts = [host_of[node] for batch in result.batches for node in batch]
    run.is_online = "error" not in snapshot["cluster"]
    run.needs_lock = wants_lock and run.is_online and (bool(hosts) or run.command != "migrate")
    run.batches, run.batch_seconds, run.batch_size, run.node_hosts = result.batches, report["plan"]["seconds"], result.size, result.hosts
    run.etcd_snapshot_host = next(
        (host for host in hosts if result.work[host].asks_etcd and result.work[host].first_phase == "drain"), None
    )
    run.opening_report.write_text(json.dumps(report), encoding="utf-8")
    run.save()
    if not hosts:
        return {"order": {"hosts": ["!all"], "serial": [1]}}
    # A preview takes nothing out of service, so it needs no batches.
    return {"order": {"hosts": hosts, "serial": [len(hosts)] if run.check_mode else [len(batch) for batch in result.batches]}}


def take_lock(run: Run) -> Json:
    if not run.needs_lock:
        return {"skipped": True}
    with run.api(patience=60) as api:
        lock.acquire(api, run.holder, lock.SECONDS, run.settings.take_over)
    return {}


def _refuse_if_blocked(command: str, result: assessment.Assessment) -> None:
    found = blockers(result.findings)
    if command == "assess":
        found = [item for item in found if item.id in _FATAL_TO_ASSESS or (item.id, item.subject) == ("cluster.forbidden", "nodes")]
    elif command == "stage":
        found = [item for item in found if not item.id.startswith(_NOT_FOR_STAGE)]
    elif any(work.is_resumed for work in result.work.values()):
        # The unfinished node has to get back in service. No later batch starts.
        found = [item for item in found if item.id != symptoms.UNWELL]
    shown = [f"{item.id} on {item.subject}: {item.evidence}" for item in found[:_MOST_BLOCKERS]]
    if len(found) > _MOST_BLOCKERS:
        shown.append(f"and {len(found) - _MOST_BLOCKERS} more in the report")
    if shown:
        raise RefitError(views.printable(f"Nothing was changed. {'; '.join(shown)}"))
