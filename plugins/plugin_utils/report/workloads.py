"""The workloads that a plan's drains will move, or take down for a while. Pure."""

from collections import Counter, defaultdict

from ..model.nested import Json
from ..model.wording import counted, duration
from ..model.work import NodeWork
from ..plan import eviction

# The gravest first.
_EFFECTS = ("lost", "job", "pinned", "single_replica", "restarts", "moves")
# These last as long as their node is out.
_WITH_THE_NODE = ("pinned", "restarts")


def of(cluster: Json, batches: list[list[NodeWork]], seconds: list[int]) -> list[Json]:
    """`seconds` are the batches' estimates."""
    entries: dict[tuple[str, str], Json] = {}
    for batch, length in zip(batches, seconds, strict=True):
        at_once: Counter[tuple[str, str]] = Counter()
        for work in [work for work in batch if work.evicts]:
            costs = defaultdict(list)
            for cost in cluster["drain_costs"].get(work.node, []):
                costs[cost["pod"]].append(cost["kind"])
            for pod in cluster["pods"].get(work.node, []):
                if not (effect := _effect(pod, costs[pod["name"]], work)):
                    continue
                key = (effect, eviction.workload_of(pod, work.node))
                at_once[key] += 1
                entry = entries.setdefault(
                    key, {"workload": key[1], "effect": effect, "pods": 0, "nodes": set(), "at_once": 0, "seconds": None}
                )
                entry["nodes"].add(work.node)
                entry.update(
                    pods=entry["pods"] + 1, at_once=max(entry["at_once"], at_once[key]), awaited=bool(pod["owner"] or pod["resident"])
                )
                if effect in _WITH_THE_NODE:
                    entry["seconds"] = max(entry["seconds"] or 0, length)
    totals = eviction.count_pods(cluster) if entries else Counter()
    keys = sorted(entries, key=lambda key: (_EFFECTS.index(key[0]), key[1]))
    return [{**entries[key], "nodes": sorted(entries[key]["nodes"]), "replicas": totals[key[1]]} for key in keys]


def sentence(entry: Json) -> str:
    """Says how many of how many Pods are affected at a time, for how long, and what the roll waits for."""
    share = f"{entry['at_once']:,} of {counted(entry['replicas'], 'Pod')}"
    if entry["pods"] > entry["at_once"]:
        share += " at a time"
    length = f"about {duration(entry['seconds'] or 0)}"
    text = {
        "lost": "loses its Pod for good, since nothing controls it",
        "job": f"has {share} stopped, and its Job has to start again",
        "pinned": f"has {share} down until the node is back, for {length}",
        "single_replica": "has its only Pod down until another is ready elsewhere",
        "restarts": f"has {share} restart with the node, within {length}",
        "moves": f"has {share} moved to other nodes",
    }[entry["effect"]]
    return f"{text}; refit waits until as many are ready as before" if entry["awaited"] else f"{text}; refit does not wait for it"


def _effect(pod: Json, costs: list[str], work: NodeWork) -> str | None:
    if pod["resident"]:
        return "restarts" if work.restarts else None
    if not pod["managed"]:
        return "lost"
    return next((effect for effect in _EFFECTS if effect in costs), "moves")
