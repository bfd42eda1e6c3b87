"""Cuts the nodes into batches. Pure and deterministic."""

import dataclasses
import heapq
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ..api.nodes import Availability

ZONE_LABEL = "topology.kubernetes.io/zone"
_ALONE = "a control-plane node or etcd member goes alone"
_UNFINISHED = "left unfinished by an earlier run"


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: str = ""
    # What its work would prove that no finished node has proven.
    unproven: frozenset[str] = frozenset()
    labels: Mapping[str, str] = field(default_factory=dict)
    # Evicted Pods by PodDisruptionBudget.
    budgets: Mapping[str, int] = field(default_factory=dict)
    # The stateful workloads and volumes of which it holds a replica, each with the budget that guards that replica, if one does.
    replicas: Mapping[str, str] = field(default_factory=dict)
    drains: bool = True
    is_interrupted: bool = False
    # An interrupted node whose resume takes nothing more out of service.
    is_held: bool = False
    is_control_plane: bool = False
    is_etcd_leader: bool = False

    @property
    def zone(self) -> str:
        return self.labels.get(ZONE_LABEL, "")


@dataclass(frozen=True)
class Limits:
    size: int
    forks: int
    # `key=value` limits the nodes with that label; `key` limits those that share any one value.
    by_label: Mapping[str, int] = field(default_factory=dict)
    disruptions_allowed: Mapping[str, int] = field(default_factory=dict)
    unavailable: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Batch:
    nodes: list[str]
    # Why it holds no more.
    reason: str
    # A window slides through the neighbouring batches of one stage, and waits at the stage's end.
    stage: str = ""
    # Whether it comes before the stop after the canaries.
    is_early: bool = False
    # For the nodes that a window may take in another order: their budgets that have no room for the whole zone.
    tight: Mapping[str, list[str]] = field(default_factory=dict, compare=False)


def size_for(setting: str, node_count: int) -> int:
    """A percentage is of all the cluster's Linux hosts, so that it does not shrink as a roll is resumed."""
    return max(int(setting[:-1]) * node_count // 100, 1) if setting.endswith("%") else int(setting)


def unavailable(nodes: Mapping[str, Availability]) -> frozenset[str]:
    return frozenset(name for name, node in nodes.items() if node["cordoned"] or not node["ready"])


def plan(candidates: list[Candidate], limits: Limits) -> list[Batch]:
    ordered, first = _in_order(candidates, limits), canaries(candidates, limits)
    workers = [node for node in ordered if not node.is_control_plane]
    control_plane = [node for node in ordered if node.is_control_plane]
    # Finishing an interrupted node puts it back in service. One that someone else took out stays out.
    limits = dataclasses.replace(limits, unavailable=limits.unavailable - {node.name for node in ordered if node.is_interrupted})

    batches = [_alone(node, _UNFINISHED, is_early=True) for node in control_plane if node.is_interrupted]
    for zone, held in _by_zone(node for node in workers if node.is_held):
        batches.append(Batch([node.name for node in held], _UNFINISHED, f"held in {zone}", is_early=True))
    for zone, nodes in _by_zone(node for node in workers if node.is_interrupted and not node.is_held):
        batches += [Batch(_names(batch), _UNFINISHED, f"unfinished in {zone}", is_early=True) for batch, _why in _fill(nodes, limits)]
    workers = [node for node in workers if not node.is_interrupted]
    for zone, nodes in _by_zone(node for node in workers if node.name in first):
        batches += [Batch(_names(batch), _as_canaries(batch), f"canaries in {zone}", is_early=True) for batch, _why in _fill(nodes, limits)]
    for zone, nodes in _by_zone(node for node in workers if node.name not in first):
        last = f"the last of zone {zone}" if zone else "the last of the workers"
        tight = _tight_budgets(nodes, limits)
        for batch, why in _fill(nodes, limits):
            # A node that is down already stays first, since it takes up room until it is finished.
            movable = {node.name: tight[node.name] for node in batch if node.name not in limits.unavailable}
            batches.append(Batch(_names(batch), why or last, f"workers in {zone}", tight=movable))
    for node in (node for node in control_plane if not node.is_interrupted):
        # With no worker before it, the first of them is the run's canary.
        batches.append(_alone(node, _ALONE, is_early=node.name in first and not batches))
    return batches


def canaries(candidates: list[Candidate], limits: Limits) -> frozenset[str]:
    """Returns the nodes that are the first to try something.

    One that is out already, or that tries more at once, is preferred. So are few rivals, so that the canaries can go together.
    """
    rivals = _rivals(candidates, limits)

    def preference(node: Candidate) -> tuple[bool, bool, bool, int, str, int]:
        if node.is_control_plane:
            # These keep their order.
            return (not node.is_interrupted, True, False, 0, "", 0)
        return (not node.is_interrupted, False, node.name not in limits.unavailable, -len(node.unproven), node.zone, rivals[node.name])

    chosen, tried = set(), set[str]()
    for node in sorted(_in_order(candidates, limits), key=preference):
        if not node.unproven <= tried:
            chosen.add(node.name)
            tried |= node.unproven
    return frozenset(chosen)


def stages(batches: list[Batch]) -> list[list[str]]:
    """Returns the nodes of each stage, in the order in which a window offers them room."""
    found = []
    for _stage, group in itertools.groupby(batches, lambda batch: batch.stage):
        nodes = [(name, batch.tight.get(name)) for batch in group for name in batch.nodes]
        fixed = [name for name, budgets in nodes if budgets is None]
        found.append(fixed + _most_contested_first({name: budgets for name, budgets in nodes if budgets is not None}))
    return found


def _most_contested_first(budgets: Mapping[str, list[str]]) -> list[str]:
    """Takes each time the node that shares most with those that are left, so that the last ones can all go together."""
    left = Counter(budget for of_node in budgets.values() for budget in of_node)

    def rank(name: str) -> int:
        return -sum(left[budget] - 1 for budget in budgets[name])

    order, heap = [], sorted((rank(name), index, name) for index, name in enumerate(budgets))
    while heap:
        noted, index, name = heapq.heappop(heap)
        if (now := rank(name)) == noted:
            order.append(name)
            left.subtract(budgets[name])
        else:
            heapq.heappush(heap, (now, index, name))
    return order


def conflict(batch: list[Candidate], limits: Limits) -> str | None:
    """Why these nodes may not go together. One node alone always may."""
    if len(batch) < 2:
        return None
    if any(node.is_control_plane for node in batch):
        return _ALONE
    if len({node.zone for node in batch}) > 1:
        return "one zone goes at a time"
    if len(batch) > min(limits.size, limits.forks):
        return f"refit_batch_size is {limits.size}" if limits.size <= limits.forks else f"Ansible has {limits.forks} forks"
    if len(limits.unavailable | {node.name for node in batch if node.drains}) > max(limits.size, len(limits.unavailable)):
        return f"{len(limits.unavailable)} Nodes are down or cordoned, and refit_batch_size is {limits.size}"
    for selector, limit in sorted(limits.by_label.items()):
        counts = Counter(value for node in batch if (value := limited_value(selector, node.labels)) is not None)
        if any(count > limit for count in counts.values()):
            return f"the limit for {selector} is {limit}"
    for budget, nodes in sorted(Counter(budget for node in batch for budget in node.budgets).items()):
        # On one node the evictions simply take turns. Across nodes they would compete, and time out.
        if nodes > 1 and sum(node.budgets.get(budget, 0) for node in batch) > limits.disruptions_allowed.get(budget, 0):
            return f"PodDisruptionBudget {budget} allows {limits.disruptions_allowed.get(budget, 0)} disruptions"
    return shared_replica(batch)


def shared_replica(batch: list[Candidate]) -> str | None:
    """Says of what two of the nodes hold a replica, unless one budget guards both."""
    guards: dict[str, str] = {}
    for node in batch:
        if shared := [name for name, budget in node.replicas.items() if name in guards and not (budget and guards[name] == budget)]:
            return f"two nodes hold replicas of {min(shared)}"
        guards.update(node.replicas)
    return None


def limited_value(selector: str, labels: Mapping[str, str]) -> str | None:
    """Returns the value under which a node counts against a limit, or None where the limit is not about it."""
    key, has_value, value = selector.partition("=")
    return None if has_value and labels.get(key) != value else labels.get(key)


def _in_order(candidates: list[Candidate], limits: Limits) -> list[Candidate]:
    """Nodes with many rivals come early in their zone, or they would be left for small batches at its end."""
    rivals = _rivals(candidates, limits)

    def place(node: Candidate) -> tuple[bool, str, bool, int, str]:
        is_last = node.is_control_plane and node.is_etcd_leader
        return (is_last, node.zone, node.name not in limits.unavailable, -rivals[node.name], node.name)

    return sorted(candidates, key=place)


def _rivals(candidates: list[Candidate], limits: Limits) -> dict[str, int]:
    """Returns for each node how often another of its zone shares a budget that has no room for all of them."""
    tight = _tight_budgets(candidates, limits)
    nodes = Counter((node.zone, budget) for node in candidates for budget in tight[node.name])
    return {node.name: sum(nodes[node.zone, budget] - 1 for budget in tight[node.name]) for node in candidates}


def _tight_budgets(candidates: list[Candidate], limits: Limits) -> dict[str, list[str]]:
    """Returns for each node its budgets that have no room for the Pods of its whole zone."""
    pods = Counter[tuple[str, str]]()
    for node in candidates:
        for budget, count in node.budgets.items():
            pods[node.zone, budget] += count
    allowed = limits.disruptions_allowed
    return {node.name: [budget for budget in node.budgets if pods[node.zone, budget] > allowed.get(budget, 0)] for node in candidates}


def _by_zone(ordered: Iterable[Candidate]) -> Iterator[tuple[str, list[Candidate]]]:
    return ((zone, list(nodes)) for zone, nodes in itertools.groupby(ordered, key=lambda node: node.zone))


def _names(nodes: list[Candidate]) -> list[str]:
    return [node.name for node in nodes]


def _alone(node: Candidate, reason: str, is_early: bool) -> Batch:
    return Batch([node.name], reason, f"{node.name} alone", is_early)


def _as_canaries(nodes: list[Candidate]) -> str:
    return f"the canary for {nodes[0].kind}" if len(nodes) == 1 else f"the canaries for {len({node.kind for node in nodes})} kinds of node"


def _fill(waiting: list[Candidate], limits: Limits) -> Iterator[tuple[list[Candidate], str | None]]:
    """Yields batches, each with the first reason for which it left a node behind."""
    while waiting:
        batch: list[Candidate] = []
        left: list[Candidate] = []
        reason = None
        for index, node in enumerate(waiting):
            obstacle = conflict([*batch, node], limits)
            (left if obstacle else batch).append(node)
            reason = reason or obstacle
            if obstacle and len(batch) >= min(limits.size, limits.forks):
                left += waiting[index + 1 :]
                break
        yield batch, reason
        waiting = left


def obstacle(node: Candidate, out: Collection[Candidate], limits: Limits) -> str | None:
    """Says why the node may not start beside those that are out. Only its own budgets and replicas count, so it never waits for a contest between others."""
    if node.is_held:
        return None
    return conflict([*(_in_common(other, node) for other in out), node], limits)


def shared_with(node: Candidate, others: Iterable[Candidate]) -> str | None:
    return next(filter(None, (shared_replica([other, node]) for other in others if other.name != node.name)), None)


def _in_common(other: Candidate, node: Candidate) -> Candidate:
    budgets = {name: count for name, count in other.budgets.items() if name in node.budgets}
    return replace(other, budgets=budgets, replicas={name: budget for name, budget in other.replicas.items() if name in node.replicas})


def drained(node: Candidate) -> Candidate:
    """Returns the node as it counts after its evictions, which the budgets' own status now shows.

    It keeps its claim on them, since an evicted Pod may be unable to return before this node does.
    """
    return replace(node, budgets=dict.fromkeys(node.budgets, 0))
