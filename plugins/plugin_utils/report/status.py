"""Where a roll stands, from the API alone. Pure. docs/status.md has the format."""

from collections import Counter
from dataclasses import dataclass, field, fields
from datetime import datetime

from ..api import history, lock, objects
from ..migrations.registry import MIGRATIONS
from ..model.facts import NodeFacts
from ..model.history import History, Turn
from ..model.invocation import Invocation
from ..model.nested import Json, dig
from ..model.wording import duration
from ..plan.estimate import Times
from . import out_of_service

FORMAT = 1
# The most urgent first.
STATES = ("failed", "interrupted", "out_of_service", "settling", "waiting", "left_out", "unknown", "rolled_back", "done")
_UNFINISHED = STATES[:6]
# A run at work renews the lock at least every second minute.
_LONGEST_SILENCE = 3 * lock.RENEW_AFTER


@dataclass(frozen=True)
class Seen:
    nodes: dict[str, NodeFacts]
    lock: Json | None
    plan: Json | None
    # By migration, the state of its shared objects.
    shared: dict[str, Json]
    now: datetime
    notes: list[str] = field(default_factory=list)


def build(seen: Seen) -> Json:
    histories = {name: History.from_json(node["history"]) for name, node in seen.nodes.items()}
    plan = _current(seen.plan, [turns.last_roll for turns in histories.values() if turns.last_roll])
    batch_of = {name: number for number, batch in enumerate(plan["batches"], 1) for name in batch} if plan else {}
    planned = {**dict.fromkeys(plan["done"], "done"), **dict.fromkeys(plan["left_out"], "left_out")} if plan else {}
    nodes = {}
    for name in sorted(seen.nodes):
        # A finalize of some migrations says nothing of a roll of the others.
        turn = histories[name].last_roll if plan else histories[name].last
        is_due = bool(plan) and name in batch_of and not (turn and turn.result == "finished" and _is_after(turn, plan))
        nodes[name] = _of_node(seen, seen.nodes[name], turn, "waiting" if is_due else planned.get(name))
        if is_due:
            nodes[name]["batch"] = batch_of[name]
    counts = Counter(node["state"] for node in nodes.values())
    damaged = [f"The history of {name} cannot be read: {turns.error}." for name, turns in histories.items() if turns.error]
    damaged += [f"On {name}, {node['progress_damage']}." for name, node in seen.nodes.items() if node["progress_damage"]]
    return {
        "format": FORMAT,
        "generated": seen.now.isoformat(timespec="seconds"),
        "lock": seen.lock and {**seen.lock, "is_silent": seen.lock["silent_seconds"] > _LONGEST_SILENCE},
        "run": plan and {key: plan[key] for key in ("run", "holder", "command", "posted")},
        "counts": {state: counts[state] for state in STATES if counts[state]},
        "nodes": nodes,
        "shared": seen.shared,
        "time_left": plan and _time_left(seen, plan, nodes),
        "next": _next_step(seen, plan, nodes, counts),
        "notes": seen.notes + damaged,
    }


def _current(plan: Json | None, turns: list[Turn]) -> Json | None:
    """A later run may have been unable to post its plan. The old one then still holds, unless that run goes the other way."""
    is_outdated = any(turn.action != plan["command"] and _is_after(turn, plan) for turn in turns) if plan else False
    return None if is_outdated else plan


def _is_after(turn: Turn, plan: Json | None) -> bool:
    return plan is not None and (turn.run == plan["run"] or objects.moment(turn.start) > objects.moment(plan["posted"]))


def _of_node(seen: Seen, node: NodeFacts, turn: Turn | None, planned: str | None) -> Json:
    """`planned` is what the plan says of it."""
    out: Json = out_of_service.of_node(node) or {"state": None, "gaps": []}
    entry: Json = {key: out[key] for key in ("gaps", "action", "phase", "since") if key in out}
    if node["progress_damage"]:
        entry["state"] = "unknown"
    elif turn and turn.result == "failed" and planned != "done":
        # The restore goes on after the failure has been noted.
        is_restoring = out.get("phase") == "restore" and _is_at_work(seen, turn.holder)
        entry.update(state="failed", action=turn.action, failure=turn.failure, since=entry["since"] if is_restoring else turn.end)
    elif out["state"] == "interrupted" and not _is_at_work(seen, out.get("holder")):
        entry["state"] = "interrupted"
    elif out["state"] == "interrupted":
        entry["state"] = "settling" if out["phase"] == "settle" else "out_of_service"
    elif watch := dig(node, "progress", "watch"):
        entry.update(state="settling" if _is_at_work(seen, None) else "interrupted", action=watch["action"], phase="settle")
    elif planned or not turn or turn.result != "finished":
        entry["state"] = planned or "unknown"
    else:
        entry["state"] = "rolled_back" if turn.action == "rollback" else "done"
    if entry.get("since"):
        entry["seconds"] = max(round((seen.now - objects.moment(entry["since"])).total_seconds()), 0)
    return entry


def _is_at_work(seen: Seen, holder: str | None) -> bool:
    """Release 0.1.0 does not say who works on a node, so whoever holds the lock may."""
    return seen.lock is not None and holder in (None, seen.lock["holder"]) and seen.lock["silent_seconds"] <= _LONGEST_SILENCE


def _time_left(seen: Seen, plan: Json, nodes: dict[str, Json]) -> Json | None:
    times, seconds = Times.of_cluster(seen.nodes, plan["soak"], plan.get("stop", 0)), 0
    all_costs: list[str] = []
    for batch in plan["batches"]:
        if costs := {name: cost for name, cost in batch.items() if "batch" in nodes.get(name, {})}:
            seconds += max(times.of_batch(list(costs.values())) - min(_spent(seen, name, nodes[name]) for name in costs), 0)
            all_costs += costs.values()
    return {"seconds": seconds, "timed_nodes": times.basis(all_costs)} if all_costs else None


def _spent(seen: Seen, name: str, node: Json) -> int:
    turn = History.from_json(seen.nodes[name]["history"]).last
    if turn and node["state"] in ("out_of_service", "settling"):
        return round((seen.now - objects.moment(turn.start)).total_seconds())
    return 0


def _next_step(seen: Seen, plan: Json | None, nodes: dict[str, Json], counts: Counter[str]) -> Json:
    """Returns the `advice`, and the `command` that is safe to paste. `if_dead` is the one for a run that is known to have died."""
    invocation = Invocation(**{item.name: seen.plan["invocation"][item.name] for item in fields(Invocation)}) if seen.plan else Invocation()
    action = plan["command"] if plan else next((node["action"] for node in nodes.values() if "action" in node), "migrate")
    step: Json = {"if_dead": None, "withheld": invocation.withheld}
    if seen.lock:
        # finalize holds the lock too, and posts no plan.
        is_rolling = any(counts[state] for state in STATES[:5]) or (plan and plan["holder"] == seen.lock["holder"])
        limit = invocation.limit if is_rolling else None
        take_over = invocation.command(action if is_rolling else "finalize", limit=limit, refit_take_over=seen.lock["holder"])
        if seen.lock["silent_seconds"] <= _LONGEST_SILENCE:
            return {
                **step,
                "advice": "Let the run go on, and look again.",
                "command": "ansible-playbook refit.k8s.status",
                "if_dead": take_over,
            }
        advice = (
            f"The run has been silent for {duration(seen.lock['silent_seconds'])}. Unless it is in a long hook, it has died: take over."
        )
        return {**step, "advice": advice, "command": take_over}
    if counts["failed"] or counts["left_out"]:
        return {**step, "advice": "Mend the nodes that have failed or were left out, and resume.", "command": invocation.command(action)}
    if any(counts[state] for state in _UNFINISHED):
        return {**step, "advice": "Resume the roll.", "command": invocation.command(action)}
    if counts["unknown"] or counts["rolled_back"]:
        return {**step, "advice": "An assessment shows what the nodes still need.", "command": invocation.command("assess", limit=None)}
    awaiting = {name for name, part in seen.shared.items() if part["awaiting_finalize"]}
    awaiting.update(*map(history.awaiting_finalize, seen.nodes.values()))
    if awaiting:
        # The last roll may have been for others, unless it was for all.
        is_for_all = set(dig(seen.plan, "migrations", default=MIGRATIONS)) == set(MIGRATIONS)
        changed = {} if is_for_all else {"refit_migrations": ",".join(sorted(awaiting))}
        return {**step, "advice": "Every node is done.", "command": invocation.command("finalize", limit=None, **changed)}
    return {**step, "advice": "No roll is under way.", "command": invocation.command("assess", limit=None)}
