"""How a run ended, in words for the operator: the node, the step, the cause, the node's state now, and the next command."""

from ..model.nested import Json

_STATES = {
    "untouched": "Nothing on it was changed, and it is in service as before.",
    "not_drained": "Nothing on it was changed, but it may still be cordoned.",
    "restored": "It was restored and verified, and is in service as before.",
    "kept": "It is left as it is, and stays cordoned if it was drained.",
    "restore_failed": "Restoring it failed too, and it stays cordoned if it was drained.",
    "lock_lost": "It is left to the run that has taken over.",
    "in_service": "It is changed, verified and back in service.",
}


def of_run(command: str, hosts: dict[str, Json], cluster_error: str | None, stop_reason: str | None) -> Json:
    """Each host has its `work`, whether it `finished`, and any `failure`."""
    nodes = {}
    for host, record in hosts.items():
        result: Json = {"host": host, "result": "finished" if record["finished"] else "not_started"}
        if failure := record["failure"]:
            result.update(failure, result="failed", message=_message(command, host, record["work"], failure))
        nodes[record["work"]["node"]] = result
    failures = [result["message"] for result in nodes.values() if "message" in result] + [cluster_error] * bool(cluster_error)
    outcome = "failed" if failures else "stopped" if stop_reason else "completed"
    return {
        "outcome": outcome,
        "messages": failures or [f"Stopped before the next batch: {stop_reason}."] * bool(stop_reason),
        "nodes": nodes,
    }


def _message(command: str, host: str, work: Json, failure: Json) -> str:
    text = f"{work['node']} failed at the step '{failure['step']}': {failure['cause'].rstrip('.')}. {_STATES[failure['state']]}"
    if failure["state"] == "restore_failed":
        text += f" The restore stopped at '{failure['restore_step']}': {failure['restore_cause'].rstrip('.')}."
    if failure["state"] in ("kept", "restore_failed"):
        if "cgroup" in work["migrations"]:
            text += f" If it does not boot, its kernel command line was: {work['command_line']}."
        return f"{text} Next: ansible-playbook refit.k8s.rollback --limit {host} to go back, or refit.k8s.migrate to go on."
    return (
        text if failure["state"] == "lock_lost" else f"{text} Next: remove the cause, and run ansible-playbook refit.k8s.{command} again."
    )
