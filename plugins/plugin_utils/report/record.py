"""The record of the whole migration, from the Nodes' histories and the hosts' journals. No controller's files are needed. Pure."""

from itertools import pairwise

from ..model.facts import Snapshot
from ..model.history import History, Turn
from ..model.invocation import Invocation
from ..model.nested import Json, dig

_OF_A_TURN = ("run", "action", "migrations", "start", "end", "phases", "failure")


def build(snapshot: Snapshot, details: dict[str, Json], invocation: Invocation) -> Json:
    """Returns the `runs` in their order, and the `nodes` that refit has touched."""
    runs: dict[str, Json] = {}
    nodes = {}
    for name, observed in details.items():
        history = History.from_json(snapshot["cluster"]["nodes"][name]["history"])
        journal = dig(snapshot["hosts"], observed["host"], "journal", default={})
        if history.turns or history.error or journal.get("origins") or journal.get("pruned"):
            nodes[name] = _of_node(history, journal, observed, invocation)
        for turn in history.turns:
            _add(runs, turn)
    return {"runs": sorted(runs.values(), key=lambda run: (run["start"], run["id"])), "nodes": nodes}


def _of_node(history: History, journal: Json, observed: Json, invocation: Invocation) -> Json:
    turns = [turn for turn in history.turns if turn.action != "finalize"]
    # The journal also knows of migrations by release 0.1.0, which kept no history.
    origins = {name: origin for name, origin in journal.get("origins", {}).items() if origin and name not in journal.get("floors", {})}
    host = observed["host"] or next((turn.host for turn in reversed(turns)), None)
    can_go_back = bool(journal["origins"]) if observed["host"] else bool(turns)
    return {
        "host": host,
        "before": {**(turns[0].before if turns else {}), **origins},
        "after": observed["runs"] if observed["host"] else {**_verified(turns), **observed["runs"]},
        "is_observed": bool(observed["host"]),
        "turns": [{**{key: getattr(turn, key) for key in _OF_A_TURN}, "result": turn.result or "unfinished"} for turn in history.turns],
        "retries": sum(earlier.result != "finished" and earlier.action == later.action for earlier, later in pairwise(turns)),
        "dropped_turns": history.dropped,
        "error": history.error,
        "pruned": journal.get("pruned", []),
        "back_out": _back_out(invocation, host, journal) if host and can_go_back else None,
    }


def _back_out(invocation: Invocation, host: str, journal: Json) -> str:
    """A rollback that includes a pruned migration is refused, so the command then names the others."""
    migrations = ",".join(journal["origins"]) if journal.get("pruned") else None
    return invocation.command("rollback", limit=host, refit_approved_plan=None, refit_migrations=migrations)


def _verified(turns: list[Turn]) -> dict[str, str]:
    """For a host that was not read: what its finished turns have verified. Whatever a later turn left halfway is unknown."""
    runs: dict[str, str] = {}
    for turn in turns:
        if turn.result == "finished":
            runs.update({name: goal for name, goal in turn.goal.items() if goal})
        elif dig(turn.failure, "state") not in ("untouched", "not_drained", "restored"):
            runs = {name: value for name, value in runs.items() if name not in turn.migrations}
    return runs


def _add(runs: dict[str, Json], turn: Turn) -> None:
    last = turn.end or (turn.phases[-1]["start"] if turn.phases else turn.start)
    first = {"id": turn.run, "holder": turn.holder, "action": turn.action, "approved_plan": turn.approved_plan}
    run = runs.setdefault(turn.run, {**first, "start": turn.start, "end": last, "nodes": 0, "waivers": {}, "more_waivers": 0})
    run.update(start=min(run["start"], turn.start), end=max(run["end"], last), nodes=run["nodes"] + 1)
    run["waivers"].update(turn.waivers)
    run["more_waivers"] = max(run["more_waivers"], turn.more_waivers)
