"""A report's answer, and the next command."""

from collections import Counter

from ..model.nested import Json
from ..model.wording import counted, some

# The gravest first.
STATES = ("blocked", "unknown", "ready", "done", "not_applicable")


def concluded(report: Json) -> Json:
    nodes = Counter(map(state_of, report["nodes"].values()))
    migration = "blocked" if _blocking(report, "migration") else next((state for state in STATES if nodes[state]), "unknown")
    verdict = {
        "upgrade": report["verdict"]["upgrade"],
        "migration": migration,
        "upgrade_summary": _upgrade_summary(report),
        "migration_summary": _migration_summary(report, nodes),
        "next": _next_step(report, migration),
    }
    return {**report, "verdict": verdict}


def state_of(states: dict[str, str]) -> str:
    """One state for a node. With nothing to migrate, it is done."""
    return next((state for state in STATES[:3] if state in states.values()), "done")


def outcome(report: Json) -> str:
    ending = "ended with some nodes left" if report["run"]["outcome"] == "incomplete" else report["run"]["outcome"]
    return f"The {report['command']} {'preview' if report['run']['check_mode'] else 'run'} has {ending}"


def pipeline_failure(report: Json) -> str:
    """Empty where nothing blocks, and nothing is unknown."""
    verdict = report["verdict"]
    if verdict["upgrade"] == "ready" and verdict["migration"] != "blocked":
        return ""
    return f"{verdict['upgrade_summary']} {verdict['migration_summary']} refit_fail_on_blockers is set."


def _blocking(report: Json, scope: str) -> list[str]:
    return list(dict.fromkeys(item["id"] for item in report["findings"] if (item["severity"], item["scope"]) == ("blocker", scope)))


def _upgrade_summary(report: Json) -> str:
    target, state = f"Kubernetes {report['targets']['kubernetes']}", report["verdict"]["upgrade"]
    open_findings = [item for item in report["findings"] if item["scope"] == "upgrade" and "waiver" not in item]
    unseen = [item["subject"] for item in open_findings if item["id"] == "upgrade.not_checked"]
    if state == "blocked":
        count = len(_blocking(report, "upgrade"))
        text = f"{counted(count, 'thing')} {'stops' if count == 1 else 'stop'} this cluster from reaching {target}."
    else:
        text = (
            f"Nothing that refit checks stops this cluster from reaching {target}."
            if state == "ready"
            else f"Readiness for {target} is unknown."
        )
    waived = sum(item["scope"] == "upgrade" for item in report["findings"]) - len(open_findings)
    notes = [f"Not checked: {some(unseen)}."] * bool(unseen) + [f"Waived: {counted(waived, 'finding')}."] * bool(waived)
    return " ".join([text, *notes, *["The facts about that release are provisional."] * any(hop["provisional"] for hop in report["path"])])


def _migration_summary(report: Json, nodes: Counter[str]) -> str:
    text = ", ".join(f"{nodes[state]:,} {state}" for state in STATES if nodes[state])
    text = f"Migration of {counted(len(report['nodes']), 'node')}: {text}." if text else "No node was assessed."
    if ids := _blocking(report, "migration"):
        text += f" {counted(len(ids), 'thing')} would stop {'migrate' if report['run'] or report['command'] == 'assess' else report['command']}."
    return text


def _next_step(report: Json, migration: str) -> str:
    command, run = report["command"], report["run"]
    states = {state for node in report["nodes"].values() for state in node.values()}
    if run and run["outcome"] in ("failed", "stopped"):
        return f"Resume the roll with: ansible-playbook refit.k8s.{command}"
    if run and run["outcome"] == "incomplete":
        return f"Mend the nodes that were left, then run: ansible-playbook refit.k8s.{command}"
    if migration == "blocked":
        return "Settle or waive what stops the migration, then run: ansible-playbook refit.k8s.assess"
    if not run and command != "assess":
        return f"The {command} run goes on."
    if run and run["check_mode"]:
        return f"Make these changes, without --check: ansible-playbook refit.k8s.{command}"
    if "ready" in states:
        # After a run the fingerprint is that of the plan which was followed, and may not cover what is left.
        approval = "" if run else f" -e refit_approved_plan={report['plan']['fingerprint']}"
        return f"ansible-playbook refit.k8s.migrate{approval}"
    if "unknown" in states:
        return "Bring the unknown nodes into reach, then run: ansible-playbook refit.k8s.assess"
    if command == "migrate" or any(item["id"] == "kube_proxy.split" for item in report["findings"]):
        return "ansible-playbook refit.k8s.finalize"
    if report["verdict"]["upgrade"] != "ready":
        return "Settle or waive what stops the upgrade or was not checked, then run: ansible-playbook refit.k8s.assess"
    return "Upgrade Kubernetes, one minor version at a time." if report["path"] else "Nothing is left to do."
