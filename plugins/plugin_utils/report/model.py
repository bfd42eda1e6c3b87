"""The report: one model for every playbook. data/schemas/report.schema.json has the format."""

import time

from ..model.facts import Snapshot
from ..model.findings import CATALOGUE, SEVERITIES, in_order
from ..model.nested import Json, dig
from ..model.settings import Settings
from ..plan import waivers
from ..plan.assessment import Assessment
from ..upgrade import readiness
from . import details, estimate, remedies, timeline, verdict

FORMAT = 1
# A waiver that the run has used matches nothing afterwards, and the end of a run rehearses nothing.
_ONLY_TRUE_AT_THE_START = (waivers.UNUSED, "rehearsal.skipped")


def build(command: str, snapshot: Snapshot, assessment: Assessment, settings: Settings) -> Json:
    upgrade, nodes = readiness.assess(snapshot, settings), details.of_nodes(snapshot, settings)
    jobs = {job.node: job for job in assessment.work.values()}
    findings = assessment.findings + upgrade.findings
    # With nothing left to migrate, every waiver has had its day.
    if jobs and command != "rollback":
        findings += list(waivers.unused(command, settings, snapshot["cluster"], findings))
    report = {
        "format": FORMAT,
        "command": command,
        "generated": timeline.moment(time.time()),
        "snapshot_taken": snapshot["taken"] if settings.snapshot else None,
        "cluster": {key: dig(snapshot, "cluster", key) for key in ("uid", "version")},
        "targets": {
            "kubernetes": upgrade.target,
            **{key: getattr(settings, key) for key in ("migrations", "containerd_version", "kube_proxy_mode")},
        },
        "verdict": {"upgrade": upgrade.state},
        "path": upgrade.path,
        "nodes": assessment.nodes,
        "details": nodes,
        "scanned_files": dig(snapshot, "scan", "files"),
        "findings": [{**item.as_json(), **{key: CATALOGUE[item.id][key] for key in ("scope", "link")}} for item in in_order(findings)],
        "plan": {
            "fingerprint": assessment.fingerprint,
            "batches": assessment.batches,
            "reasons": assessment.reasons,
            "seconds": [estimate.of_batch([jobs[node] for node in batch], settings.soak_time) for batch in assessment.batches],
            "drains": sum(job.drains for job in jobs.values()),
            "reboots": sum(job.reboots for job in jobs.values()),
            "diffs": assessment.diffs,
        },
        "run": None,
        "remedies": remedies.of(snapshot, nodes, assessment.work, settings),
    }
    return verdict.concluded(report)


def after_run(opening: Json, closing: Json, run: Json, phases: dict[str, list[Json]], measured: dict[str, Json] | None = None) -> Json:
    """Today's states and findings, with the plan that was followed and the waivers that allowed it."""
    present = {(item["id"], item["subject"]) for item in closing["findings"]}
    waived = [item for item in opening["findings"] if "waiver" in item and (item["id"], item["subject"]) not in present]
    nodes = {}
    for name, result in run["nodes"].items():
        before, after = (_observed(report, name) if name in phases else None for report in (opening, closing))
        for side, observed in (("before", before), ("after", after)):
            if observed:
                observed["measurements"] = {**observed["measurements"], **dig(measured, name, side, default={})}
        nodes[name] = {**result, "phases": phases.get(name, []), "before": before, "after": after}
    of_the_start = [item for item in opening["findings"] if item["id"] in _ONLY_TRUE_AT_THE_START]
    current = [item for item in closing["findings"] if item["id"] not in _ONLY_TRUE_AT_THE_START]
    findings = sorted(current + of_the_start + waived, key=lambda item: (SEVERITIES.index(item["severity"]), item["id"], item["subject"]))
    kept = {"findings": findings, "plan": opening["plan"], "remedies": opening["remedies"]}
    return verdict.concluded({**closing, **kept, "run": {**run, "nodes": nodes, "before": opening["nodes"]}})


def _observed(report: Json, name: str) -> Json | None:
    node = report["details"].get(name)
    return {key: node[key] for key in ("runs", "measurements")} if node and node["host"] else None
