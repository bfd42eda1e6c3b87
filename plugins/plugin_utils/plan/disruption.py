"""What it means for the cluster to lose one node for a while."""

from collections.abc import Iterator

from ...module_utils import etcd
from ..model.findings import Finding
from ..model.nested import dig
from ..model.target import Target
from ..model.work import NodeWork
from . import eviction


def findings(target: Target, work: NodeWork, controller_boot_id: str | None) -> Iterator[Finding]:
    if not target.node["ready"] and work.action == "migrate" and work.first_phase == "drain":
        yield target.finding("node.not_ready", "the Node is not Ready")
    # The migration may be what ails the member, and then a rollback that restarts it is the cure.
    may_cure_etcd = work.action == "rollback" and work.restarts
    if (errors := dig(target.facts, "etcd", "errors")) and work.first_phase == "drain" and not may_cure_etcd:
        yield target.finding("etcd.member_unwell", "; ".join(errors))
    if not work.evicts:
        return
    pods = target.cluster["pods"].get(target.name, [])
    yield from eviction.check_pods(target.name, pods)
    yield from eviction.check_costs(target.name, target.cluster["drain_costs"].get(target.name, []))
    yield from eviction.check_budgets(pods, target.cluster["budgets"])
    # A container sees the boot ID of its node.
    if target.facts["system"]["boot_id"] == controller_boot_id:
        yield target.finding("drain.runs_controller", "this run's controller is on this node")
    if work.stops_etcd and (risk := etcd.quorum_risk(target.facts["etcd"] or {})):
        yield target.finding("etcd.quorum_at_risk", risk)
    if target.node["control_plane"] and not target.facts["etcd"] and work.first_phase == "drain":
        yield target.finding(
            "etcd.not_snapshotted", "this control-plane node runs no etcd member, so refit cannot take a snapshot or check the quorum"
        )
