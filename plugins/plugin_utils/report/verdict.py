"""A report's answer, and the next command."""

from collections import Counter

from ..model.findings import can_be_waived
from ..model.hosts import NOT_DONE
from ..model.invocation import Invocation
from ..model.masking import masked
from ..model.nested import Json, dig
from ..model.wording import counted, some

# The gravest first.
STATES = ("blocked", "unknown", "ready", "done", "not_applicable")
# These say that drift could not be looked for.
_DRIFT_UNSEEN = ("static_pods.rotation_unknown",)
_MOST_CAUSES = 5
_FOR_A_MIGRATION = "A migration needs the hosts in an inventory, SSH with become, and the rights in rbac/migrate.yaml. Then see its plan:"


def concluded(report: Json) -> Json:
    nodes = Counter(map(state_of, report["nodes"].values()))
    migration = "blocked" if _blocking(report, "migration") else next((state for state in STATES if nodes[state]), "unknown")
    advice, command = _next_step(report, migration)
    verdict = {
        "upgrade": report["verdict"]["upgrade"],
        "migration": migration,
        "upgrade_summary": _upgrade_summary(report),
        "migration_summary": _migration_summary(report),
        "advice": advice,
        "command": command,
        "next": " ".join(filter(None, [advice, command])),
    }
    return {**report, "verdict": verdict}


def state_of(states: dict[str, str]) -> str:
    """One state for a node. With nothing to migrate, it is done."""
    return next((state for state in STATES[:3] if state in states.values()), "done")


def shown_state(report: Json, name: str) -> str:
    """As `state_of`, but a node that a run has not finished is shown as that, and so is one to which nothing applies."""
    if set(report["nodes"][name].values()) == {"not_applicable"}:
        return "not_applicable"
    return "interrupted" if dig(report, "out_of_service", name, "state") == "interrupted" else state_of(report["nodes"][name])


def outcome(report: Json) -> str:
    ending = "ended with some nodes left" if report["run"]["outcome"] == "incomplete" else report["run"]["outcome"]
    return f"The {report['command']} {'preview' if report['run']['check_mode'] else 'run'} has {ending}"


def pipeline_failure(report: Json) -> str:
    """Empty where nothing blocks, nothing has drifted, and nothing is unknown."""
    verdict = report["verdict"]
    causes = drift(report) + [item for item in report["findings"] if item["id"] in _DRIFT_UNSEEN and "waiver" not in item]
    if verdict["upgrade"] == "ready" and verdict["migration"] != "blocked" and not causes:
        return ""
    named = [f"{item['id']} on {item['subject']}: {masked(item['evidence'])}." for item in causes[:_MOST_CAUSES]]
    return " ".join([verdict["upgrade_summary"], verdict["migration_summary"], *named, "refit_fail_on_blockers is set."])


def drift(report: Json) -> list[Json]:
    """Returns the findings that say that a migration has come undone, without the waived ones."""
    return [item for item in report["findings"] if item.get("is_drift") and "waiver" not in item]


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


def _migration_summary(report: Json) -> str:
    nodes = Counter(shown_state(report, name) for name in report["nodes"])
    text = ", ".join(f"{nodes[state]:,} {state}" for state in ("interrupted", *STATES) if nodes[state])
    text = f"Migration of {counted(len(report['nodes']), 'node')}: {text}." if text else "No node was assessed."
    if ids := _blocking(report, "migration"):
        text += f" {counted(len(ids), 'thing')} would stop {'migrate' if report['run'] or report['command'] == 'assess' else report['command']}."
    if subjects := sorted({item["subject"] for item in drift(report)}):
        text += f" A migration has come undone on {some(subjects)}."
    return text


def _next_step(report: Json, migration: str) -> tuple[str, str | None]:
    """Returns the advice, and the command that follows it."""
    name, run, command = report["command"], report["run"], Invocation(**report["invocation"]).command
    waived = {item["subject"] for item in report["findings"] if item["id"] == NOT_DONE and "waiver" in item}
    states = {state for node, own in report["nodes"].items() for state in own.values() if state != "unknown" or node not in waived}
    interrupted = [entry["action"] for entry in report["out_of_service"].values() if entry["state"] == "interrupted"]
    holder, blocking = report["cluster"]["lock"], _blocking(report, "migration")
    if run and run["outcome"] in ("failed", "stopped"):
        return _resuming(report)
    if run and run["outcome"] == "incomplete":
        return "Mend the nodes that were left, then run:", command(name)
    if report["nodes"] and not report["has_inventory"]:
        return _FOR_A_MIGRATION, Invocation(**report["invocation"]).with_inventory("inventory").command("assess")
    if blocking == ["cluster.locked"] or (name == "assess" and interrupted and holder and not blocking):
        resumed = interrupted[0] if name == "assess" and interrupted else name
        return f"{holder} holds the lock. Only if that run has died, take over:", command(resumed, refit_take_over=holder)
    if migration == "blocked":
        return f"{_settling(blocking)} what stops the migration, then run:", command("assess")
    if not run and name != "assess":
        return f"The {name} run goes on.", None
    if "ready" in states and not interrupted and not drift(report) and (step := _before_the_roll(report)):
        return step
    if run and run["check_mode"]:
        return "Make these changes, without --check:", command(name)
    if interrupted:
        return "Finish the interrupted nodes:", command(interrupted[0])
    if "ready" in states:
        # After a run the fingerprint is that of the plan which was followed, and may not cover what is left.
        approval = {} if run else {"refit_approved_plan": report["plan"]["fingerprint"]}
        advice = (
            "Repair what has come undone, and migrate the nodes that are ready:" if drift(report) else "Migrate the nodes that are ready:"
        )
        return advice, command("migrate", **approval)
    if drift(report):
        return "Settle or waive what has come undone, then run:", command("assess")
    if "unknown" in states:
        return "Bring the unknown nodes into reach, then run:", command("assess", limit=None)
    if name == "migrate" or any(item["id"] == "kube_proxy.split" for item in report["findings"]):
        return "Every node is done. End the work:", command("finalize", limit=None)
    if report["verdict"]["upgrade"] != "ready":
        return f"{_settling(_blocking(report, 'upgrade'))} what stops the upgrade or was not checked, then run:", command("assess")
    return "Upgrade Kubernetes, one minor version at a time." if report["path"] else "Nothing is left to do.", None


def _settling(blocking: list[str]) -> str:
    """Offers a waiver only where every blocker takes one."""
    return "Settle or waive" if all(can_be_waived(name) for name in blocking) else "Settle"


def _before_the_roll(report: Json) -> tuple[str, str] | None:
    """Returns the runbook's next step up to the canaries. None once they are done, and for a run that is no step towards them."""
    name, plan, invocation = report["command"], report["plan"], Invocation(**report["invocation"])
    is_preview = name == "migrate" and dig(report, "run", "check_mode")
    if not plan["canaries"] or invocation.playbooks or not (is_preview or name in ("assess", "stage")):
        return None
    if plan["is_approved"] or (plan["is_staged"] and name != "stage"):
        advice = "Migrate the canaries:" if plan["is_approved"] else "Have the report of assess signed. Then migrate the canaries:"
        return advice, invocation.command("migrate", refit_approved_plan=plan["fingerprint"], refit_stop_after_canaries=True)
    if name == "assess":
        return "See every edit, with nothing changed:", invocation.command("migrate", "--check", "--diff")
    if is_preview or dig(report, "run", "check_mode"):
        return "Stage the nodes, which changes nothing that is in use:", invocation.command("stage")
    return "Assess again, for the report that is to be signed:", invocation.command("assess")


def _resuming(report: Json) -> tuple[str, str]:
    run, holder = report["run"], report["cluster"]["lock"]
    if holder not in (None, run["holder"]):
        return "Another run holds the lock. Follow it:", "ansible-playbook refit.k8s.status"
    # The run itself still holds the lock if it could not release it.
    changed = {"refit_take_over": holder}
    if all(dig(run, "nodes", name, "result") == "finished" for name in report["plan"]["canaries"]):
        changed["refit_stop_after_canaries"] = None
    advice = "Remove the cause, and resume:" if run["outcome"] == "failed" else "Resume the roll:"
    return advice, Invocation(**report["invocation"]).command(report["command"], **changed)
