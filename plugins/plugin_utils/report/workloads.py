"""The workloads that a plan's drains will move, or take down for a while. Pure."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..model.nested import Json
from ..model.work import NodeWork

# The gravest first, and as the reports word it.
EFFECTS = {
    "lost": "is deleted for good: nothing controls it",
    "job": "is stopped, and its Job has to start it again",
    "pinned": "is down until its node is back",
    "single_replica": "is down until its only Pod runs elsewhere",
    "restarts": "restarts with its node",
    "moves": "moves to other nodes",
}


def of(cluster: Json, jobs: Iterable[NodeWork]) -> list[Json]:
    pods: Counter[tuple[str, str]] = Counter()
    nodes: dict[tuple[str, str], set[str]] = defaultdict(set)
    for work in (work for work in jobs if work.evicts):
        costs = defaultdict(list)
        for cost in cluster["drain_costs"].get(work.node, []):
            costs[cost["pod"]].append(cost["kind"])
        for pod in cluster["pods"].get(work.node, []):
            if effect := _effect(pod, costs[pod["name"]], work):
                key = (effect, _workload(pod, work.node))
                pods[key] += 1
                nodes[key].add(work.node)
    order = list(EFFECTS)
    keys = sorted(pods, key=lambda key: (order.index(key[0]), key[1]))
    return [{"workload": key[1], "effect": key[0], "pods": pods[key], "nodes": sorted(nodes[key])} for key in keys]


def _effect(pod: Json, costs: list[str], work: NodeWork) -> str | None:
    if pod["resident"]:
        return "restarts" if work.restarts else None
    if not pod["managed"]:
        return "lost"
    return next((effect for effect in EFFECTS if effect in costs), "moves")


def _workload(pod: Json, node: str) -> str:
    """A static Pod's name ends with its node's."""
    return str(pod["resident"].removesuffix(f"-{node}") if pod["resident"] else pod["workload"])
