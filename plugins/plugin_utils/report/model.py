"""The report: one model for every playbook. data/schemas/report.schema.json has the format."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict

from ..api.symptoms import UNWELL
from ..migrations.registry import MIGRATIONS
from ..model.facts import Snapshot
from ..model.findings import CATALOGUE, SEVERITIES, Finding, covers, finding, in_order
from ..model.nested import Json, dig
from ..model.settings import Settings
from ..plan import estimate
from ..plan.assessment import Assessment, drain_findings
from ..upgrade import readiness, uninspected
from . import details, finished_files, out_of_service, record, remedies, timeline, verdict, workloads

FORMAT = 1
UNUSED = "plan.waiver_unused"
# A waiver that the run has used matches nothing afterwards, and the end of a run rehearses nothing.
_ONLY_TRUE_AT_THE_START = (
    UNUSED,
    "rehearsal.skipped",
    "plan.size_not_approved",
    "plan.left_out",
    "plan.not_approved",
    "plan.held_to_approval",
    "cluster.credentials_end",
)
_ADDED_UP = ("batches", "reasons", "seconds", "drains", "reboots", "workloads")


def build(command: str, snapshot: Snapshot, assessment: Assessment, settings: Settings, run_id: str) -> Json:
    upgrade, nodes = readiness.assess(snapshot, settings), details.of_nodes(snapshot, settings)
    findings = assessment.findings + upgrade.findings
    if upgrade.uninspected_nodes and not snapshot["hosts"]:
        to_drain = [node.name for node in upgrade.uninspected_nodes if node.due_drains & set(settings.migrations)]
        findings += drain_findings(to_drain, snapshot, settings)
    # With nothing left to migrate, every waiver has had its day.
    if assessment.work and command != "rollback":
        findings += list(_unused_waivers(command, settings, snapshot["cluster"], findings))
    report = {
        "format": FORMAT,
        "command": command,
        "id": run_id,
        "invocation": asdict(settings.invocation),
        "generated": timeline.moment(time.time()),
        "snapshot_taken": snapshot["taken"] if settings.snapshot else None,
        "cluster": {key: dig(snapshot, "cluster", key) for key in ("uid", "version", "lock")},
        "targets": {
            "kubernetes": upgrade.target,
            **{key: getattr(settings, key) for key in ("migrations", "containerd_version", "kube_proxy_mode")},
        },
        "verdict": {"upgrade": upgrade.state},
        "path": upgrade.path,
        "out_of_service": out_of_service.of_nodes(snapshot["cluster"].get("nodes", {})),
        "nodes": assessment.nodes,
        "details": nodes,
        "has_inventory": bool(snapshot["hosts"]),
        "uninspected": _uninspected(upgrade.uninspected_nodes) if command == "assess" else None,
        "scanned_files": dig(snapshot, "scan", "files"),
        "findings": [_with_its_entry(item) for item in in_order(findings)],
        "plan": _plan(snapshot, assessment, settings),
        "run": None,
        "record": record.build(snapshot, nodes, settings.invocation),
        "finished_files": finished_files.grouped(assessment.finished_files),
        "remedies": remedies.of(snapshot, nodes, assessment.work, settings),
    }
    return verdict.concluded(report)


def _uninspected(nodes: list[uninspected.Uninspected]) -> Json | None:
    if not nodes:
        return None
    return {"unknown": uninspected.unknown_of(nodes), "nodes": {node.name: {"runs": node.runs, "error": node.error} for node in nodes}}


def _with_its_entry(item: Finding) -> Json:
    entry = CATALOGUE[item.id]
    shown = {**item.as_json(), "scope": entry["scope"], "link": entry["link"]}
    return {**shown, "is_drift": True} if entry.get("is_drift") else shown


def _unused_waivers(command: str, settings: Settings, cluster: Json, findings: list[Finding]) -> Iterator[Finding]:
    """Finds the waivers that do nothing, since a slip in one would otherwise go unseen."""
    waived = [item for item in findings if item.waiver]
    workloads = {workload for of_node in cluster["workloads"].values() for workload in of_node}
    # This run could not have the findings of these groups.
    unchecked = set(MIGRATIONS) - set(settings.migrations)
    if command == "assess":
        unchecked.add("rehearsal")
    for key in settings.waivers:
        is_used = any(covers(key, item.id, item.subject, item.workload) for item in waived)
        is_for_later = CATALOGUE[key.partition(":")[0]].get("only_in_a_roll") or any(
            covers(key, UNWELL, workload) for workload in workloads
        )
        if not is_used and not is_for_later and key.partition(".")[0] not in unchecked:
            yield finding(UNUSED, key, "no finding of this run has this ID and subject")


def _plan(snapshot: Snapshot, assessment: Assessment, settings: Settings) -> Json:
    jobs = {job.node: job for job in assessment.work.values()}
    cluster = snapshot["cluster"]
    times = estimate.Times.of_cluster(cluster.get("nodes", {}), settings.soak_time, estimate.longest_stop(cluster, jobs))
    seconds = [times.of_batch([jobs[node].cost for node in batch]) for batch in assessment.batches]
    return {
        "fingerprint": assessment.fingerprint,
        "hooks": _hooks(assessment, settings),
        "batches": assessment.batches,
        "reasons": [batch.reason for batch in assessment.schedule.batches],
        "canaries": sorted(assessment.schedule.canaries),
        "left_out": assessment.left_out,
        "seconds": seconds,
        "finalize_seconds": assessment.finalize_seconds,
        "is_staged": assessment.is_staged,
        "is_approved": assessment.is_approved,
        "timed_nodes": times.basis([job.cost for job in jobs.values()]),
        "change_windows": {"seconds": settings.change_window, "count": estimate.change_windows(seconds, settings.change_window)},
        "drains": sum(job.drains for job in jobs.values()),
        "reboots": sum(job.reboots for job in jobs.values()),
        "diffs": assessment.diffs,
        "workloads": workloads.of(cluster, [[jobs[node] for node in batch] for batch in assessment.batches], seconds),
    }


def _hooks(assessment: Assessment, settings: Settings) -> list[Json]:
    """Returns each file of a hook that a planned node has, with those nodes."""
    nodes = defaultdict(list)
    for host, work in assessment.work.items():
        for hook, files in settings.of(host).hook_digests.items():
            for name, digest in files.items():
                nodes[hook, name, digest].append(work.node)
    return [{"hook": hook, "file": name, "sha256": digest, "nodes": sorted(names)} for (hook, name, digest), names in nodes.items()]


def after_run(opening: Json, closing: Json, run: Json, phases: dict[str, list[Json]], measured: dict[str, Json] | None = None) -> Json:
    """Today's states and findings, with the plan that was followed and the waivers that allowed it."""
    present = {(item["id"], item["subject"]) for item in closing["findings"]}
    waived = [item for item in opening["findings"] if "waiver" in item and (item["id"], item["subject"]) not in present]
    nodes = {}
    for name, result in run["nodes"].items():
        before, after = (_observed(report, name) if name in phases else None for report in (opening, closing))
        if before and "before" in result:
            # A resumed node was partly changed when this run began.
            before.update(result["before"])
        for side, observed in (("before", before), ("after", after)):
            if observed:
                observed["measurements"] = {**observed["measurements"], **dig(measured, name, side, default={})}
        nodes[name] = {**result, "phases": phases.get(name, []), "before": before, "after": after}
    of_the_start = [item for item in opening["findings"] if item["id"] in _ONLY_TRUE_AT_THE_START]
    current = [item for item in closing["findings"] if item["id"] not in _ONLY_TRUE_AT_THE_START]
    findings = _gravest_first(current + of_the_start + waived)
    kept = {"findings": findings, **{key: opening[key] for key in ("plan", "finished_files", "remedies")}}
    return verdict.concluded({**closing, **kept, "run": {**run, "nodes": nodes, "before": opening["nodes"]}})


def with_earlier_batches(earlier: Json, report: Json) -> Json:
    """Adds a role's earlier batches to the report of its latest, so that the last report of a play tells of all its nodes."""
    is_blocked = any((item["severity"], item["scope"]) == ("blocker", "migration") for item in report["findings"])
    run = report["run"] or {
        **earlier["run"],
        "outcome": "failed" if is_blocked else "stopped",
        "messages": [],
        "nodes": {},
        "before": report["nodes"],
    }
    rolled = earlier["run"]["nodes"]
    run = {
        **run,
        "outcome": "incomplete" if (run["outcome"], earlier["run"]["outcome"]) == ("completed", "incomplete") else run["outcome"],
        "messages": list(dict.fromkeys(run["messages"] + earlier["run"]["messages"])),
        "etcd_snapshot": run["etcd_snapshot"] or earlier["run"]["etcd_snapshot"],
        "before": {**run["before"], **{name: earlier["run"]["before"][name] for name, node in earlier["details"].items() if node["host"]}},
        "nodes": {**rolled, **run["nodes"]},
    }
    plan = {**report["plan"], **{key: earlier["plan"][key] + report["plan"][key] for key in _ADDED_UP}}
    plan.update({key: {**earlier["plan"][key], **report["plan"][key]} for key in ("diffs", "left_out")})
    present = {(item["id"], item["subject"]) for item in report["findings"]}
    waived = [item for item in earlier["findings"] if "waiver" in item and (item["id"], item["subject"]) not in present]
    findings = _gravest_first(report["findings"] + waived)
    files = finished_files.merged(earlier["finished_files"] + report["finished_files"])
    return verdict.concluded({**report, "id": earlier["id"], "plan": plan, "run": run, "findings": findings, "finished_files": files})


def _gravest_first(findings: list[Json]) -> list[Json]:
    return sorted(findings, key=lambda item: (SEVERITIES.index(item["severity"]), item["id"], item["subject"]))


def _observed(report: Json, name: str) -> Json | None:
    node = report["details"].get(name)
    return {key: node[key] for key in ("runs", "measurements")} if node and node["host"] else None
