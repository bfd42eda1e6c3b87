"""The Nodes that a run has not finished, or that are cordoned. The API alone tells, so it holds for a host that is unreachable."""

from collections.abc import Mapping

from ..migrations.registry import REPORT_PARTS
from ..model.facts import NodeFacts
from ..model.history import History
from ..model.nested import Json


def of_nodes(nodes: Mapping[str, NodeFacts]) -> dict[str, Json]:
    """The interrupted ones come first."""
    found = {name: entry for name in sorted(nodes) if (entry := of_node(nodes[name]))}
    return dict(sorted(found.items(), key=lambda pair: pair[1]["state"] != "interrupted"))


def of_node(node: NodeFacts) -> Json | None:
    record = node["progress"] or {"phase": "done"}
    gaps = [gap for part in REPORT_PARTS.values() for gap in part.gaps(node)]
    if not node["ready"]:
        gaps.insert(0, "is not Ready")
    if node["cordoned"]:
        gaps.insert(0, "is cordoned")
    if record["phase"] == "done":
        return {"state": "cordoned", "gaps": gaps} if node["cordoned"] else None
    entry = {"state": "interrupted", "gaps": gaps, **{key: record[key] for key in ("action", "phase", "migrations")}}
    # A node that release 0.1.0 left behind has no turn, or only older ones.
    turn = History.from_json(node["history"]).last
    if turn and turn.phases and turn.result != "finished":
        entry.update(since=turn.phases[-1]["start"], holder=turn.holder)
    return entry


def sentence(entry: Json) -> str:
    if entry["state"] == "cordoned":
        return f"It {_listed(entry['gaps'])}. refit leaves a cordon that is not its own."
    text = f"A {entry['action']} has not come past the phase {entry['phase']}"
    if "since" in entry:
        text += f", which began at {entry['since']}"
    return f"{text}.{gaps_sentence(entry)}"


def gaps_sentence(entry: Json) -> str:
    """Starts with a space, so that it can follow another. Empty where there are no gaps."""
    return f" It {_listed(entry['gaps'])}." if entry["gaps"] else ""


def _listed(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]
