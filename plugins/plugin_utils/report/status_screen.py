"""The status on one screen."""

from ..model.masking import masked
from ..model.nested import Json
from ..model.wording import duration, printable, some
from . import out_of_service, outcome, status, terminal, views

# These get a line for each node, and the others one line for all.
_DETAILED = status.STATES[:4]
_MOST_NAMES = 8


def render(result: Json, folder: str) -> str:
    result = masked(result)
    lines = [_lock(result["lock"]), *_run(result["run"])]
    lines.append(f"Nodes: {', '.join(f'{count:,} {views.label(state)}' for state, count in result['counts'].items()) or 'none'}.")
    for state in result["counts"]:
        nodes = {name: node for name, node in result["nodes"].items() if node["state"] == state}
        if state in _DETAILED:
            lines += [f"  {views.label(state).upper()}: {name} {_details(node)}" for name, node in nodes.items()]
        else:
            lines.append(f"  {views.label(state)}: {some(sorted(nodes, key=lambda name: nodes[name].get('batch', 0)), _MOST_NAMES)}")
    if cordoned := [name for name, node in result["nodes"].items() if node["gaps"] and node["state"] not in _DETAILED]:
        lines.append(f"Cordoned, but not by refit: {some(cordoned, _MOST_NAMES)}")
    lines += [part["summary"] for part in result["shared"].values()]
    if left := result["time_left"]:
        lines.append(terminal.time_left(left["seconds"], left["timed_nodes"]))
    lines += [*result["notes"], f"Status: {folder}/status.json"]
    step = result["next"]
    if step["if_dead"]:
        lines.append(f"If you know that the run has died: {step['if_dead']}")
    return "\n".join(map(printable, [*lines, *terminal.next_lines(step["advice"], step["command"], step["withheld"])]))


def _lock(lock: Json | None) -> str:
    if not lock:
        return "Lock: free."
    text = f"Lock: held by {lock['holder']}, last heard from {duration(lock['silent_seconds'])} ago."
    return text if lock["stop_request"] is None else f"{text} A stop is requested: {lock['stop_request']}"


def _run(run: Json | None) -> list[str]:
    return [f"Plan: a {run['command']} by {run['holder']}, begun at {run['posted']}."] if run else []


def _details(node: Json) -> str:
    if not (failure := node.get("failure")):
        return f"{_phase(node) if 'phase' in node else 'has failed.'}{out_of_service.gaps_sentence(node)}"
    text = f"failed at the step '{failure['step']}': {failure['cause'].rstrip('.')}."
    if "phase" in node:
        return f"{text} It {_phase(node)}{out_of_service.gaps_sentence(node)}"
    return f"{text} {outcome.STATES.get(failure['state'], '')} That was {duration(node.get('seconds', 0))} ago."


def _phase(node: Json) -> str:
    phase = f"the phase {node['phase']} of its {'rollback' if node['action'] == 'rollback' else 'migration'}"
    return f"has been in {phase} for {duration(node['seconds'])}." if "seconds" in node else f"is in {phase}."
