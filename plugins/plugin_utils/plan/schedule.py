"""From the nodes' work to batches, with what the cluster's state allows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..model import foreign
from ..model.findings import Finding, finding
from ..model.nested import Json, dig
from ..model.settings import Settings
from ..model.target import Target
from ..model.work import NodeWork
from . import batches, eviction, kinds
from .batches import Batch, Candidate, Limits


@dataclass(frozen=True)
class Schedule:
    batches: list[Batch] = field(default_factory=list)
    # By Node name.
    candidates: dict[str, Candidate] = field(default_factory=dict)
    canaries: frozenset[str] = frozenset()
    size: int = 1


def schedule(
    jobs: list[tuple[Target, NodeWork]], cluster: Json, settings: Settings, forks: int, given_batch: bool
) -> tuple[Schedule, list[Finding]]:
    """With `given_batch`, the user's own play has chosen the nodes, and they are only checked."""
    findings = []
    # The other Nodes take no part of the batch size, and have no room for a Linux host's Pods.
    cluster = {**cluster, "nodes": foreign.own(cluster["nodes"])}
    size = batches.size_for(settings.batch_size, len(cluster["nodes"]))
    limits = Limits(size, forks, settings.batch_limits, cluster["budgets"], batches.unavailable(cluster["nodes"]))
    proven = kinds.proven(cluster["nodes"])
    candidates = [
        _candidate(target, work, frozenset() if given_batch else frozenset(work.proofs.values()) - proven) for target, work in jobs
    ]
    if given_batch:
        planned = [Batch([node.name for node in candidates], "the play's own batch")] if candidates else []
        # Nodes that are down, and replicas, only make the batch shrink.
        if obstacle := batches.conflict([replace(node, replicas={}) for node in candidates], replace(limits, unavailable=frozenset())):
            findings.append(finding("plan.batch_not_allowed", "cluster", f"{', '.join(planned[0].nodes)} cannot go together: {obstacle}"))
    else:
        planned = batches.plan(candidates, limits)
    findings += _about_the_limits(candidates, limits, cluster, settings)
    drained = {node.name for node in candidates if node.drains}
    findings += eviction.check_room([[name for name in batch.nodes if name in drained] for batch in planned], cluster)
    return Schedule(planned, {node.name: node for node in candidates}, batches.canaries(candidates, limits), size), findings


def evicted_by_budget(pods: list[Json]) -> dict[str, int]:
    return Counter(budget for pod in pods if not pod["resident"] for budget in pod["budgets"])


def replicas_of(pods: list[Json], stored: list[str]) -> dict[str, str]:
    """Returns a candidate's `replicas`, from its Pods and the storage objects that it holds."""
    replicas: dict[str, str] = {}
    for pod in pods:
        if pod["stateful"]:
            budget = ",".join(pod["budgets"])
            replicas[pod["workload"]] = budget if replicas.get(pod["workload"], budget) == budget else ""
    return {**replicas, **dict.fromkeys(stored, "")}


def _about_the_limits(candidates: list[Candidate], limits: Limits, cluster: Json, settings: Settings) -> Iterator[Finding]:
    size = limits.size
    out_of_service = limits.unavailable - {node.name for node in candidates if node.is_interrupted}
    if len(out_of_service) >= size and any(node.drains and node.name not in limits.unavailable for node in candidates):
        yield finding(
            "plan.budget_used", "cluster", f"{', '.join(sorted(out_of_service))} down or cordoned, and refit_batch_size is {size}"
        )
    if limits.forks < min(size, len(candidates)):
        # In a window, a node that waits holds a fork too.
        wanted = min(2 * size if settings.pacing == "window" else size, len(candidates))
        yield finding("plan.batch_capped", "cluster", f"refit_batch_size is {size}, and Ansible has {limits.forks} forks. Use -f {wanted}")
    for selector in settings.batch_limits:
        if not any(batches.limited_value(selector, node["labels"]) is not None for node in cluster["nodes"].values()):
            yield finding("plan.limit_unused", selector, "no Node has this label")


def _candidate(target: Target, work: NodeWork, unproven: frozenset[str]) -> Candidate:
    pods, stored = target.cluster["pods"].get(target.name, []), target.cluster["storage"]["replicas"].get(target.name, [])
    return Candidate(
        name=target.name,
        kind=kinds.of(target, work.is_control_plane),
        unproven=unproven,
        labels=target.node["labels"],
        budgets=evicted_by_budget(pods) if work.drains else {},
        replicas=replicas_of(pods, stored) if work.drains else {},
        drains=work.drains,
        is_interrupted=work.is_resumed,
        is_held=work.is_resumed and (target.node["cordoned"] or not work.evicts),
        is_control_plane=work.is_control_plane,
        is_etcd_leader=bool(dig(target.facts, "etcd", "is_leader")),
    )
