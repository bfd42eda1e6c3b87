"""How a run ended, in words for the operator: the node, the step, the cause, the node's state now, and the next command."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils.services import COMMAND_LINES
from ..model.invocation import Invocation
from ..model.masking import MASK, masked
from ..model.nested import Json
from ..model.wording import printable, some
from ..model.work import Disruption, Failure, NodeWork

STATES = {
    "untouched": "Its files are unchanged, and it is in service.",
    "not_drained": "Its files are unchanged, but it may still be cordoned.",
    "restored": "It was restored and verified, and is in service as before.",
    "kept": "It is left as it is, and stays cordoned if it was drained.",
    "restore_failed": "Restoring it failed too, and it stays cordoned if it was drained.",
    "lock_lost": "It is left to the run that has taken over.",
    "in_service": "It is changed, and back in service.",
}
_MOST_NAMED = 10
_GONE = "The Node was deleted during the run, and was skipped. If its host joins again, assess it: it may be partly changed."


@dataclass(frozen=True)
class Ending:
    """How far a run has come on one host."""

    work: NodeWork
    is_finished: bool
    failure: Failure | None
    is_gone: bool = False
    notes: tuple[str, ...] = ()
    # Whether the settings let the run go on despite its failure.
    is_tolerated: bool = False
    after_reboot: tuple[str, ...] = ()
    is_canary: bool = False


def of_run(
    command: str, hosts: dict[str, Ending], errors: list[str], stop_reason: str | None, left_out: Mapping[str, str], invocation: Invocation
) -> Json:
    """`errors` are those of the run as a whole. `left_out` has the cause for each node that the plan has left out."""
    nodes, nodes_by_note = {}, defaultdict(list)
    for host, ending in hosts.items():
        result: Json = {"host": host, "result": "finished" if ending.is_finished else "not_started"}
        if ending.work.turn:
            result["before"] = {"runs": ending.work.turn.before}
        if ending.failure:
            result.update({name: value for name, value in vars(ending.failure).items() if value is not None})
            result.update(evicted=list(ending.failure.evicted))
            result.update(result="failed", message=of_failure(command, host, ending.work, ending.failure, invocation))
        if ending.is_gone and not ending.is_finished:
            result["result"] = "skipped"
        if notes := [_GONE] if result["result"] == "skipped" else list(dict.fromkeys(ending.notes)):
            result["notes"] = notes
        if ending.after_reboot:
            result["after_reboot"] = list(ending.after_reboot)
            if ending.is_canary:
                notes = [*notes, of_reboot(ending.after_reboot)]
        for note in notes:
            nodes_by_note[note].append(ending.work.node)
        nodes[ending.work.node] = result
    remarks = [f"{some(names, 10)}: {note}" for note, names in nodes_by_note.items()]
    failures = [result["message"] for result in nodes.values() if "message" in result]
    left = [f"{name} was left out: {cause}." for name, cause in list(left_out.items())[:_MOST_NAMED]]
    if len(left_out) > _MOST_NAMED:
        left.append(f"{len(left_out) - _MOST_NAMED} more were left out. The report lists them under plan.left_out.")
    messages = [printable(message) for message in failures + errors + left + remarks]
    if errors or any(ending.failure and not ending.is_tolerated for ending in hosts.values()):
        return {"outcome": "failed", "messages": messages, "nodes": nodes}
    if stop_reason:
        return {"outcome": "stopped", "messages": [printable(f"Stopped before the next batch: {stop_reason}."), *messages], "nodes": nodes}
    return {"outcome": "incomplete" if failures or left else "completed", "messages": messages, "nodes": nodes}


def of_failure(command: str, host: str, work: NodeWork | None, failure: Failure, invocation: Invocation) -> str:
    """Ends with a command. A host without `work` has failed outside a roll, and so is in service."""
    text = f"{work.node if work else host} failed at the step '{failure.step}': {failure.cause.rstrip('.')}."
    if work:
        text += f" {of_state(failure)}"
    if failure.restore_cause:
        text += f" The restore stopped at '{failure.restore_step}': {failure.restore_cause.rstrip('.')}."
    if failure.state == "lock_lost":
        return text
    if not work or failure.state not in ("kept", "restore_failed"):
        return f"{text} Remove the cause, and run again: {invocation.command(command)}"
    if failure.state == "kept" and not failure.is_the_nodes_own:
        return f"{text} It is not at fault, so nothing was undone. Remove the cause, and resume: {invocation.command(command)}"
    if any(change.disruption == Disruption.REBOOT for change in work.changes):
        text += f" {_for_the_console(work.command_line)}"
    return f"{text} Run migrate to go on, or go back: {invocation.command('rollback', limit=host, refit_approved_plan=None)}"


def of_reboot(differences: Sequence[str]) -> str:
    more = f"; and {len(differences) - _MOST_NAMED} more in report.json" if len(differences) > _MOST_NAMED else ""
    return f"After the reboot, {'; '.join(differences[:_MOST_NAMED])}{more}."


def of_state(failure: Failure) -> str:
    if failure.evicted and failure.state in ("untouched", "not_drained"):
        return f"Its drain has evicted {some(failure.evicted, _MOST_NAMED)}. {STATES[failure.state]}"
    return STATES[failure.state]


def _for_the_console(command_line: str) -> str:
    shown = masked(command_line)
    text = f"If it does not boot, its kernel command line was: {shown}."
    if MASK in shown:
        text += f" Before a reboot, refit keeps the unmasked line in {COMMAND_LINES} on the node."
    return text
