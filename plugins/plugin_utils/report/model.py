"""The report: one model for every playbook. docs/state.md has the format."""

from datetime import datetime, timezone

from ..assessment import Assessment
from ..nested import Json, dig

FORMAT = 1


def build(command: str, snapshot: Json, assessment: Assessment, settings: Json) -> Json:
    return {
        "format": FORMAT,
        "command": command,
        "generated": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "cluster": {key: dig(snapshot, "cluster", key) for key in ("uid", "version")},
        "targets": {key: settings[key] for key in ("migrations", "containerd_version", "kube_proxy_mode")},
        "nodes": assessment.nodes,
        "findings": assessment.findings,
        "plan": {
            "fingerprint": assessment.fingerprint,
            "batches": assessment.batches,
            "reasons": assessment.reasons,
            "diffs": assessment.diffs,
        },
        "run": None,
    }


def after_run(opening: Json, closing: Json, run: Json) -> Json:
    """Today's states and findings, with the plan that was followed and the waivers that allowed it."""
    waived = [item for item in opening["findings"] if "waiver" in item and item not in closing["findings"]]
    return {**closing, "findings": closing["findings"] + waived, "plan": opening["plan"], "run": {**run, "before": opening["nodes"]}}


def alike_nodes(report: Json) -> list[tuple[list[str], list[str]]]:
    """Node names, with the cell that they share for each migration."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, states in report["nodes"].items():
        before = dig(report, "run", "before", name, default=states)
        groups.setdefault(
            tuple(state if before[key] == state else f"{before[key]} -> {state}" for key, state in states.items()), []
        ).append(name)
    return [(names, list(cells)) for cells, names in groups.items()]


def outcome(report: Json) -> str:
    return f"The {report['command']} {'preview' if report['run']['check_mode'] else 'run'} has {report['run']['outcome']}"


def next_step(report: Json) -> str:
    states = {state for node in report["nodes"].values() for state in node.values()}
    ids = {item["id"] for item in report["findings"]}
    if report["run"] and report["run"]["outcome"] in ("failed", "stopped"):
        return f"ansible-playbook refit.k8s.{report['command']} again resumes the roll."
    if any(item["severity"] == "blocker" for item in report["findings"]):
        return "Settle the blockers, then run ansible-playbook refit.k8s.assess again."
    if not report["run"] and report["command"] != "assess":
        return f"The {report['command']} run goes on."
    if report["run"] and report["run"]["check_mode"]:
        return f"ansible-playbook refit.k8s.{report['command']}, without --check, makes these changes."
    if "ready" in states:
        return "ansible-playbook refit.k8s.migrate migrates the nodes that are ready. With --check --diff it only shows the edits."
    if "unknown" in states:
        return "Assess the nodes that are unknown."
    return (
        "ansible-playbook refit.k8s.finalize" if "kube_proxy.split" in ids or report["command"] == "migrate" else "Nothing is left to do."
    )
