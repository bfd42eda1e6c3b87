"""The record's parts, as the Markdown and the page both show them."""

from collections import defaultdict

from ..api import objects
from ..model.nested import Json
from ..model.wording import counted, duration
from .views import label

RUN_COLUMNS = ["Run", "Playbook", "By", "From", "To", "Nodes", "Approved plan"]
NODE_COLUMNS = ["Node", "Host", "Turns", "Retries"]


def runs(record: Json) -> list[list[str]]:
    """The runs are numbered, and the other tables refer to them by that."""
    return [
        [str(number), run["action"], run["holder"], run["start"], run["end"], f"{run['nodes']:,}", run["approved_plan"] or "none"]
        for number, run in enumerate(record["runs"], 1)
    ]


def waivers(record: Json) -> list[tuple[str, str, list[str]]]:
    """Returns each waiver with its reason, and the runs in which it was in force."""
    in_runs = defaultdict(list)
    for number, run in enumerate(record["runs"], 1):
        for waiver in run["waivers"].items():
            in_runs[waiver].append(str(number))
        if run["more_waivers"]:
            in_runs[counted(run["more_waivers"], "further waiver"), "The run's own report has them."].append(str(number))
    return [(key, reason, numbers) for (key, reason), numbers in in_runs.items()]


def changes(record: Json) -> list[tuple[list[str], list[tuple[str, str, str]]]]:
    """Returns the nodes that have changed alike, with what they ran before and run now. The largest group is first."""
    groups = defaultdict(list)
    for name, node in record["nodes"].items():
        before, after = node["before"], node["after"]
        note = "" if node["is_observed"] else " (host not read)"
        differing = [key for key in before if before[key] != after.get(key) and (node["is_observed"] or key in _migrations(node))]
        groups[tuple((label(key), before[key], after.get(key, "unknown") + note) for key in differing)].append(name)
    return sorted(((names, list(rows)) for rows, names in groups.items()), key=lambda group: -len(group[0]))


def nodes(record: Json) -> list[tuple[str, str, list[str], int]]:
    """Returns each node with its host, a sentence for each of its turns, and its retries. Those with trouble come first."""
    numbers = {run["id"]: number for number, run in enumerate(record["runs"], 1)}
    ordered = sorted(record["nodes"].items(), key=lambda pair: _place(pair[1]))
    return [(name, node["host"] or "", _turns(node, numbers), node["retries"]) for name, node in ordered]


def back_out(record: Json) -> tuple[str, str] | None:
    """Returns one node with its command. The others' differ in the host, which their table has."""
    return next(((name, node["back_out"]) for name, node in record["nodes"].items() if node["back_out"]), None)


def _place(node: Json) -> tuple[bool, str]:
    is_plain = not node["error"] and all(turn["result"] == "finished" for turn in node["turns"])
    return is_plain, node["turns"][0]["start"] if node["turns"] else ""


def _migrations(node: Json) -> set[str]:
    return {name for turn in node["turns"] for name in turn["migrations"]}


def _turns(node: Json, numbers: dict[str, int]) -> list[str]:
    lines = [f"Run {numbers[turn['run']]}: {_turn(turn)}" for turn in node["turns"] if turn["action"] != "finalize"]
    if node["error"]:
        lines.append(f"Its history cannot be read: {node['error']}.")
    elif not lines:
        lines.append("It has no history, as after release 0.1.0, so the times are unknown.")
    if node["dropped_turns"]:
        lines.append(f"{counted(node['dropped_turns'], 'turn')} after the first no longer fit in its history.")
    if node["pruned"]:
        lines.append(f"The backups of {', '.join(node['pruned'])} are deleted, so that cannot be backed out.")
    return lines


def _turn(turn: Json) -> str:
    text = f"{turn['action']} from {turn['start']}"
    if not turn["end"]:
        return f"{text}, not finished" + (f" past the phase {turn['phases'][-1]['phase']}." if turn["phases"] else ".")
    text += f", {turn['result']} after {duration((objects.moment(turn['end']) - objects.moment(turn['start'])).total_seconds())}"
    if failure := turn["failure"]:
        text += f" at the step '{failure['step']}' ({label(failure['state'])}): {failure['cause'].rstrip('.')}"
    return f"{text}."
