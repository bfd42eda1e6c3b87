"""From the nodes' work to batches, with what the cluster's state allows."""

from collections import Counter

from ..model.findings import Finding, finding
from ..model.nested import Json, dig
from ..model.settings import Settings
from ..model.target import Target
from ..model.work import NodeWork
from . import batches, eviction
from .batches import Batch, Candidate, Limits


def schedule(
    jobs: list[tuple[Target, NodeWork]], cluster: Json, settings: Settings, forks: int, given_batch: bool
) -> tuple[list[Batch], Limits, list[Finding]]:
    """With `given_batch`, the user's own play has chosen the nodes, and they are only checked."""
    size = batches.size_for(settings.batch_size, len(cluster["nodes"]))
    limits = Limits(size, forks, settings.batch_limits, cluster["budgets"], batches.unavailable(cluster["nodes"]))
    candidates = [_candidate(target, work) for target, work in jobs]
    findings = []
    if given_batch:
        planned = [Batch([node.name for node in candidates], "the play's own batch")] if candidates else []
        if obstacle := batches.conflict(candidates, limits):
            findings.append(finding("plan.batch_not_allowed", "cluster", f"{', '.join(planned[0].nodes)} cannot go together: {obstacle}"))
    else:
        planned = batches.plan(candidates, limits)
    out_of_service = limits.unavailable - {node.name for node in candidates if node.is_interrupted}
    if len(out_of_service) >= size and any(node.drains and node.name not in limits.unavailable for node in candidates):
        findings.append(
            finding("plan.budget_used", "cluster", f"{', '.join(sorted(out_of_service))} down or cordoned, and refit_batch_size is {size}")
        )
    if forks < min(size, len(candidates)):
        findings.append(finding("plan.batch_capped", "cluster", f"refit_batch_size is {size}, and Ansible has {forks} forks"))
    for selector in settings.batch_limits:
        if not any(batches.limited_value(selector, node["labels"]) is not None for node in cluster["nodes"].values()):
            findings.append(finding("plan.limit_unused", selector, "no Node has this label"))
    drained = {node.name for node in candidates if node.drains}
    findings += eviction.check_room([[name for name in batch.nodes if name in drained] for batch in planned], cluster)
    return planned, limits, findings


def _candidate(target: Target, work: NodeWork) -> Candidate:
    system, pods = target.facts["system"], target.cluster["pods"].get(target.name, [])
    traits = [
        system["os"],
        f"kernel {system['kernel']}",
        system["architecture"],
        f"runtime config {dig(target.facts, 'containerd', 'config', 'digest')}",
    ]
    return Candidate(
        name=target.name,
        kind=", ".join(map(str, traits + sorted(target.node["extended_resources"]))),
        labels=target.node["labels"],
        budgets=Counter(budget for pod in pods if work.drains and not pod["resident"] for budget in pod["budgets"]),
        drains=work.drains,
        is_interrupted=work.is_resumed,
        is_control_plane=work.is_control_plane,
        is_etcd_leader=bool(dig(target.facts, "etcd", "is_leader")),
    )
