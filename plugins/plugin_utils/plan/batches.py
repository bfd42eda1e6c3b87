"""Cuts the nodes into batches. Pure and deterministic."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..model.facts import NodeFacts

ZONE_LABEL = "topology.kubernetes.io/zone"


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    # Evicted Pods by PodDisruptionBudget.
    budgets: Mapping[str, int] = field(default_factory=dict)
    drains: bool = True
    is_interrupted: bool = False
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


def size_for(setting: str, node_count: int) -> int:
    """A percentage is of all the cluster's Nodes, so that it does not shrink as a roll is resumed."""
    return max(int(setting[:-1]) * node_count // 100, 1) if setting.endswith("%") else int(setting)


def unavailable(nodes: Mapping[str, NodeFacts]) -> frozenset[str]:
    return frozenset(name for name, node in nodes.items() if node["cordoned"] or not node["ready"])


def plan(candidates: list[Candidate], limits: Limits) -> list[Batch]:
    ordered = sorted(candidates, key=lambda node: (node.zone, node.name not in limits.unavailable, node.name))
    interrupted = [node for node in ordered if node.is_interrupted]
    control_plane = sorted(
        (node for node in ordered if node.is_control_plane and not node.is_interrupted), key=lambda node: node.is_etcd_leader
    )
    workers = [node for node in ordered if not node.is_interrupted and not node.is_control_plane]
    canaries: dict[str, Candidate] = {}
    for node in sorted(workers, key=lambda node: node.name not in limits.unavailable):
        canaries.setdefault(node.kind, node)
    batches = [Batch([node.name], "an earlier run left it unfinished") for node in interrupted]
    batches += [Batch([node.name], f"the canary for {node.kind}") for node in canaries.values()]
    # Finishing an interrupted node puts it back in service. One that someone else took out stays out.
    limits = dataclasses.replace(limits, unavailable=limits.unavailable - {node.name for node in interrupted})
    for zone, nodes in itertools.groupby((node for node in workers if canaries[node.kind] is not node), key=lambda node: node.zone):
        batches += _fill(list(nodes), limits, f"the last of zone {zone}" if zone else "the last of the workers")
    return batches + [Batch([node.name], "a control-plane node or etcd member goes alone") for node in control_plane]


def conflict(batch: list[Candidate], limits: Limits) -> str | None:
    """Why these nodes may not go together. One node alone always may."""
    if len(batch) < 2:
        return None
    if any(node.is_control_plane for node in batch):
        return "a control-plane node or etcd member goes alone"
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
    return None


def limited_value(selector: str, labels: Mapping[str, str]) -> str | None:
    """Returns the value under which a node counts against a limit, or None where the limit is not about it."""
    key, has_value, value = selector.partition("=")
    return None if has_value and labels.get(key) != value else labels.get(key)


def _fill(waiting: list[Candidate], limits: Limits, last_reason: str) -> Iterator[Batch]:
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
        yield Batch([node.name for node in batch], reason or last_reason)
        waiting = left
