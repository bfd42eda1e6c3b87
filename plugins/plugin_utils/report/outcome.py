"""How a run ended, in words for the operator: the node, the step, the cause, the node's state now, and the next command."""

from dataclasses import dataclass

from ..model.nested import Json
from ..model.work import Disruption, Failure, NodeWork

_STATES = {
    "untouched": "Nothing on it was changed, and it is in service as before.",
    "not_drained": "Nothing on it was changed, but it may still be cordoned.",
    "restored": "It was restored and verified, and is in service as before.",
    "kept": "It is left as it is, and stays cordoned if it was drained.",
    "restore_failed": "Restoring it failed too, and it stays cordoned if it was drained.",
    "lock_lost": "It is left to the run that has taken over.",
    "in_service": "It is changed, verified and back in service.",
}


@dataclass(frozen=True)
class Ending:
    """How far a run has come on one host."""

    work: NodeWork
    is_finished: bool
    failure: Failure | None


def of_run(command: str, hosts: dict[str, Ending], errors: list[str], stop_reason: str | None) -> Json:
    """`errors` are those of the run as a whole."""
    nodes = {}
    for host, ending in hosts.items():
        result: Json = {"host": host, "result": "finished" if ending.is_finished else "not_started"}
        if ending.failure:
            result.update({name: value for name, value in vars(ending.failure).items() if value is not None})
            result.update(result="failed", message=_message(command, host, ending.work, ending.failure))
        nodes[ending.work.node] = result
    if failures := [result["message"] for result in nodes.values() if "message" in result] + errors:
        return {"outcome": "failed", "messages": failures, "nodes": nodes}
    if stop_reason:
        return {"outcome": "stopped", "messages": [f"Stopped before the next batch: {stop_reason}."], "nodes": nodes}
    return {"outcome": "completed", "messages": [], "nodes": nodes}


def of_host(command: str, host: str, failure: Failure) -> str:
    """Returns the message for a host that failed outside a roll, and so is in service."""
    cause = failure.cause.rstrip(".")
    return (
        f"{host} failed at the step '{failure.step}': {cause}. Next: remove the cause, and run ansible-playbook refit.k8s.{command} again."
    )


def _message(command: str, host: str, work: NodeWork, failure: Failure) -> str:
    text = f"{work.node} failed at the step '{failure.step}': {failure.cause.rstrip('.')}. {_STATES[failure.state]}"
    if failure.restore_cause:
        text += f" The restore stopped at '{failure.restore_step}': {failure.restore_cause.rstrip('.')}."
    if failure.state == "lock_lost":
        return text
    if failure.state not in ("kept", "restore_failed"):
        return f"{text} Next: remove the cause, and run ansible-playbook refit.k8s.{command} again."
    if any(change.disruption == Disruption.REBOOT for change in work.changes):
        text += f" If it does not boot, its kernel command line was: {work.command_line}."
    return f"{text} Next: ansible-playbook refit.k8s.rollback --limit {host} to go back, or refit.k8s.migrate to go on."
