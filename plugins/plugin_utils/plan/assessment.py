"""From a snapshot to states, findings and a plan. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

from ...module_utils import etcd
from ..api import lock
from ..migrations.protocol import Migration
from ..migrations.registry import CLUSTER_PARTS, MIGRATIONS, REPORT_PARTS
from ..model import foreign, hosts
from ..model.facts import HostFacts, NodeFacts, Snapshot
from ..model.findings import Finding, apply_waivers, blockers, finding, in_order
from ..model.folding import NOT_INSPECTED, folded, not_inspected
from ..model.nested import Json, dig
from ..model.plan_record import Digests
from ..model.settings import Settings
from ..model.storage import Faults
from ..model.target import Target
from ..model.wording import nodes_named
from ..model.work import Action, Change, Disruption, NodeWork
from . import eviction, finalizing, kinds, owners, reboot, replacement, storage, watch
from .batches import Batch
from .schedule import Schedule, schedule
from .work import describe, describe_offline

# What the API has to show before a node may be changed.
_LISTS_FOR_A_CHANGE = ("namespaces", "pods", "poddisruptionbudgets")


@dataclass(frozen=True)
class Request:
    action: Action
    settings: Settings
    run: str
    forks: int
    given_batch: bool = False
    needs_lock: bool = False
    has_limit: bool = False
    holder: str = ""
    # What the rehearsal has refused, by the Node that it blocks.
    refusals: Mapping[str, list[Finding]] = field(default_factory=dict)
    # The starts of the IDs of blockers that do not stop this command.
    passed_over: tuple[str, ...] = ()
    # By Node name, why the approval does not let it start. And whether an unfinished node gets only the migrations that it has begun.
    kept_out: Mapping[str, str] = field(default_factory=dict)
    only_finishes: bool = False


@dataclass(frozen=True)
class _Surroundings:
    """What is worked out once for all nodes."""

    controller_boot_id: str | None
    pods_of: Mapping[str, int]
    recovering: Faults


@dataclass
class Assessment:
    nodes: dict[str, dict[str, str]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    # By inventory name: the Node of each host that is one, and its work.
    hosts: dict[str, str] = field(default_factory=dict)
    work: dict[str, NodeWork] = field(default_factory=dict)
    schedule: Schedule = field(default_factory=Schedule)
    # The cause, by Node name, or by inventory name for a host that cannot be read.
    left_out: dict[str, str] = field(default_factory=dict)
    diffs: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    finished_files: dict[str, list[Json]] = field(default_factory=dict)
    edits: Digests = field(default_factory=dict)
    fingerprint: str | None = None
    # Whether the cluster has this plan from `stage`, and whether it is within the approval.
    is_staged: bool = False
    is_approved: bool = False
    finalize_seconds: int = 0

    @property
    def batches(self) -> list[list[str]]:
        return [batch.nodes for batch in self.schedule.batches]


def assess(snapshot: Snapshot, request: Request) -> Assessment:
    settings, cluster = request.settings, snapshot["cluster"]
    if "error" in cluster:
        return _without_the_api(snapshot, request)
    if findings := _forbidden(cluster, "nodes"):
        return Assessment(nodes={host: dict.fromkeys(settings.migrations, "unknown") for host in snapshot["hosts"]}, findings=findings)

    decisions = {name: part.decide(snapshot, settings) for name, part in CLUSTER_PARTS.items()}
    targets, findings = hosts.match(snapshot, settings, decisions)
    findings = _with_one_for_the_uninspected(findings)
    result = Assessment(nodes={name: dict.fromkeys(settings.migrations, "unknown") for name in sorted(cluster["nodes"])})
    for name in cluster["nodes"].keys() - foreign.own(cluster["nodes"]).keys():
        result.nodes[name] = dict.fromkeys(settings.migrations, "not_applicable")
    may_leave_out = settings.leave_out and request.action != "finalize"
    if may_leave_out:
        findings = [_left_out(item.subject, item, result) if item.id == "host.unreachable" else item for item in findings]
    jobs, of_nodes = [], []
    around = _surroundings(snapshot)
    for target in targets:
        result.nodes[target.name], work, found = _assess_node(target, request, around)
        found = apply_waivers(found, target.settings.waivers)
        if work and target.name in request.kept_out:
            result.left_out[target.name] = request.kept_out[target.name]
        if target.name in request.kept_out or (may_leave_out and not request.only_finishes):
            found = [_left_out(target.name, item, result) if _blocks_one_node(item, request) else item for item in found]
        of_nodes += found
        if digests := _digests(target, work):
            result.edits[target.name] = digests
        if work and request.action != "finalize" and target.name not in result.left_out:
            jobs.append((target, work))
        if work and request.action == "migrate":
            result.diffs[target.name] = {change.migration: _diffs(target, change) for change in work.changes}
            result.finished_files[target.name] = owners.finished_files(target, work)

    if result.left_out and not jobs and not request.given_batch and not request.kept_out:
        # What blocks every node is a blocker of the run.
        return assess(snapshot, replace(request, settings=replace(settings, leave_out=False)))

    by_node = hosts.waivers_by_node(snapshot, settings)
    result.schedule, found = schedule(jobs, cluster, settings, request.forks, request.given_batch)
    result.hosts = {target.host: target.name for target in targets}
    result.work = {target.host: work for target, work in jobs}
    if request.action == "migrate":
        unwell = watch.findings(cluster["nodes"], cluster["workloads"], lambda node: by_node.get(node, settings.waivers))
        of_nodes += [item if jobs else replace(item, severity="warning") for item in unwell]
        findings += _of_the_unreached(cluster, request, result, of_nodes)
    if any(work.evicts for _target, work in jobs):
        findings += storage.of_cluster(cluster, around.recovering)
    if request.action != "rollback":
        for name in CLUSTER_PARTS.keys() & settings.migrations:
            result.finalize_seconds += CLUSTER_PARTS[name].finalize_seconds(cluster, _changes_of(name, result), result.schedule.size)
    findings += [*found, *_cluster_findings(cluster, request, decisions, result)]
    result.findings = in_order(of_nodes + apply_waivers(findings, settings.waivers, by_node))
    return result


def _of_the_unreached(cluster: Json, request: Request, result: Assessment, of_nodes: list[Finding]) -> Iterator[Finding]:
    """A role sees one batch at a time, and so cannot tell which Nodes its play will reach."""
    if request.given_batch:
        return
    nodes, inspected = cluster["nodes"], set(result.hosts.values())
    yield from replacement.of_the_uninspected(nodes, inspected)
    if result.work or any(nodes[name]["progress"] for name in inspected):
        yield from finalizing.foreseen(result.nodes, nodes, inspected, of_nodes, request.settings.waivers)


def _changes_of(migration: str, result: Assessment) -> list[Change]:
    return [change for work in result.work.values() for change in work.changes if change.migration == migration]


def _diffs(target: Target, change: Change) -> list[str]:
    part = REPORT_PARTS.get(change.migration)
    return [*target.facts["diffs"].get(change.migration, []), *(part.more_diffs(target, change) if part else [])]


def _digests(target: Target, work: NodeWork | None) -> dict[str, str]:
    digests = {**(target.progress.edits if target.progress else {}), **(work.digests if work else {})}
    return {name: digest for name, digest in digests.items() if name in target.settings.migrations}


def _blocks_one_node(item: Finding, request: Request) -> bool:
    return item.severity == "blocker" and item.subject != "cluster" and not item.id.startswith(("cluster.", *request.passed_over))


def _left_out(name: str, blocker: Finding, result: Assessment) -> Finding:
    """Notes the node as left out, and returns its blocker as a warning, since that stops the run no longer."""
    result.left_out.setdefault(name, f"{blocker.id}: {blocker.evidence}")
    return replace(blocker, severity="warning")


def _surroundings(snapshot: Snapshot) -> _Surroundings:
    cluster = snapshot["cluster"]
    return _Surroundings(snapshot["controller_boot_id"], eviction.count_pods(cluster), storage.recovering(cluster))


def _with_one_for_the_uninspected(findings: list[Finding]) -> list[Finding]:
    one = folded(NOT_INSPECTED, not_inspected(findings), lambda names: f"this run has read no host of {nodes_named(names)}", {})
    return [*(item for item in findings if item.id != NOT_INSPECTED), *one]


def _assess_node(target: Target, request: Request, around: _Surroundings) -> tuple[dict[str, str], NodeWork | None, list[Finding]]:
    migrations, record = [MIGRATIONS[name] for name in request.settings.migrations], target.interrupted
    unseen = {migration.name: _forbidden(target.cluster, *migration.lists) for migration in migrations}
    states: dict[str, str] = {migration.name: "unknown" if unseen[migration.name] else migration.state(target) for migration in migrations}
    if request.action == "rollback":
        pending = [migration.name for migration in migrations if migration.course(target).can_roll_back]
    else:
        pending = [name for name, state in states.items() if state == "pending"]
    if request.only_finishes and record and record.action == request.action:
        pending = [name for name in pending if name in record.migrations]
    work = describe(target, request.action, pending, request.run, request.holder)

    shared = [*_shared_findings(target, work, around), *request.refusals.get(target.name, [])] if work else []
    if damage := target.node["progress_damage"]:
        shared.append(target.finding("node.progress_damaged", damage))
    of_the_reboot = _reboot_findings(target, work) if work else []
    findings = [*shared, *of_the_reboot, *kinds.untried(target)]
    for migration in migrations:
        is_pending, is_interrupted = states[migration.name] == "pending", bool(record and migration.name in record.migrations)
        # Halfway through, a node shows faults that finishing cures. Its checks passed before it was touched.
        is_underway = record and is_interrupted and record.phase != "drain"
        own = unseen[migration.name] or _own_findings(migration, target, request.action, work, is_pending and not is_underway)
        findings += own
        if migration.disruption == Disruption.REBOOT or (work and work.hook_wants_reboot):
            own = own + of_the_reboot
        if is_pending or is_interrupted:
            states[migration.name] = _readiness(own + shared, target.settings)
    return states, work, findings


def _shared_findings(target: Target, work: NodeWork, around: _Surroundings) -> Iterator[Finding]:
    """Yields what concerns all of a node's migrations."""
    if work.action != "finalize":
        yield from _disruption_findings(target, work, around)
    yield from replacement.instead_of(work, target.node)
    if work.action != "finalize" and (others := target.facts["distribution"]["other_units"]):
        evidence = f"the kubelet runs under {target.facts['distribution']['unit']}, and {' or '.join(others)} could be started in its place"
        yield target.finding("node.unit_ambiguous", evidence)
    yield from _forbidden(target.cluster, *_LISTS_FOR_A_CHANGE)
    if target.interrupted and (missing := [name for name in target.interrupted.migrations if name not in target.settings.migrations]):
        yield target.finding("node.interrupted_otherwise", f"the interrupted run also changed {', '.join(missing)}")


def _reboot_findings(target: Target, work: NodeWork) -> list[Finding]:
    """Whether a hook reboots the node is not known before it has run, so its blockers are warnings until then."""
    found = list(reboot.findings(target.name, target.facts["system"]))
    if work.action != "finalize" and reboot.is_due(work):
        return found
    if work.starts_with_the_drain and reboot.is_up_to_a_hook(work, target.settings):
        return [replace(item, severity="warning") if item.severity == "blocker" else item for item in found]
    return []


def _disruption_findings(target: Target, work: NodeWork, around: _Surroundings) -> Iterator[Finding]:
    """Yields what it means for the cluster to lose this node for a while."""
    if not target.node["ready"] and work.action == "migrate" and work.starts_with_the_drain:
        yield target.finding("node.not_ready", "the Node is not Ready")
    # The migration may be what ails the member, and then a rollback that restarts it is the cure.
    may_cure_etcd = work.action == "rollback" and work.restarts
    if (errors := dig(target.facts, "etcd", "errors")) and work.starts_with_the_drain and not may_cure_etcd:
        yield target.finding("etcd.member_unwell", "; ".join(errors))
    if not work.evicts:
        return
    yield from _eviction_findings(target.name, target.cluster, target.settings, around)
    # The storage's own API may need a node that an earlier run has left out of service.
    if not (work.is_resumed and target.node["cordoned"]):
        yield from storage.of_node(target.name, target.cluster, around.recovering)
    if work.stops_kubelet:
        yield from replacement.findings(target)
    # A container sees the boot ID of its node.
    if target.facts["system"]["boot_id"] == around.controller_boot_id:
        yield target.finding("drain.runs_controller", "this run's controller is on this node")
    if work.stops_etcd and (risk := etcd.quorum_risk(target.facts["etcd"] or {})):
        yield target.finding("etcd.quorum_at_risk", risk)
    if target.node["control_plane"] and not target.facts["etcd"] and work.starts_with_the_drain:
        yield target.finding(
            "etcd.not_snapshotted", "this control-plane node runs no etcd member, so refit cannot take a snapshot or check the quorum"
        )


def drain_findings(names: list[str], snapshot: Snapshot, settings: Settings) -> list[Finding]:
    """Returns what the API's objects have against drains of these Nodes, for a report that has no host and so no plan."""
    cluster = snapshot["cluster"]
    around = _surroundings(snapshot)
    found = [item for name in names for item in _eviction_findings(name, cluster, settings, around)]
    found += [item for name in names for item in storage.of_node(name, cluster, around.recovering)]
    if names:
        found += [*storage.of_cluster(cluster, around.recovering), *_forbidden(cluster, *_LISTS_FOR_A_CHANGE)]
    return apply_waivers(found, settings.waivers)


def _eviction_findings(name: str, cluster: Json, settings: Settings, around: _Surroundings) -> Iterator[Finding]:
    yield from eviction.check_pods(name, cluster["pods"].get(name, []))
    yield from eviction.check_costs(name, cluster["drain_costs"].get(name, []), "jobs" in settings.drain_wait)
    yield from eviction.check_budgets(name, cluster, around.pods_of)


def _own_findings(migration: Migration, target: Target, action: Action, work: NodeWork | None, is_pending: bool) -> list[Finding]:
    if action == "migrate":
        owned = owners.findings(target, work, migration.name) if work and is_pending else ()
        return [*migration.findings(target, is_pending), *owned]
    if action == "rollback" and (pruned := _pruned(migration.name, target)):
        return pruned
    if action == "rollback" and work and migration.name in work.migrations:
        return list(migration.rollback_findings(target, work.goal[migration.name]))
    return []


def _pruned(migration: str, target: Target) -> list[Finding]:
    """Such a node has no work, so its rollback would otherwise complete and do nothing."""
    if migration not in target.facts["journal"]["pruned"]:
        return []
    return [target.finding("rollback.backups_pruned", f"finalize has deleted the backups of {migration}")]


def _forbidden(cluster: Json, *names: str) -> list[Finding]:
    return [finding("cluster.forbidden", name, cluster["unread"][name]) for name in names if name in cluster["unread"]]


def _readiness(findings: list[Finding], settings: Settings) -> str:
    """A blocker that only says what these credentials may not read leaves the state unknown."""
    obstacles = blockers(apply_waivers(findings, settings.waivers))
    if not obstacles:
        return "ready"
    return "unknown" if all(item.id.endswith("forbidden") for item in obstacles) else "blocked"


def _cluster_findings(cluster: Json, request: Request, decisions: dict[str, Any], result: Assessment) -> Iterator[Finding]:
    settings = request.settings
    if request.needs_lock:
        yield from _forbidden(cluster, "leases")
        if cluster["lock"] not in (None, settings.take_over):
            yield finding("cluster.locked", "cluster", lock.held_by(cluster["lock"]))
    for name, node in cluster["nodes"].items():
        if node["progress_damage"] and name not in result.hosts.values():
            yield replace(finding("node.progress_damaged", name, node["progress_damage"]), severity="warning")
        if (record := node["progress"]) and record["phase"] != "done":
            evidence = f"a {record['action']} of {', '.join(record['migrations'])} stopped in the phase {record['phase']}"
            yield finding("node.interrupted", name, evidence)
    if not cluster["verifies_tls"]:
        yield finding("cluster.tls_unverified", "cluster", "the API server's certificate is not checked")
    for name in [name for name in settings.migrations if name in CLUSTER_PARTS]:
        yield from CLUSTER_PARTS[name].cluster_findings(cluster, settings, decisions[name], request.action, _changes_of(name, result))
    for name, cause in result.left_out.items():
        yield finding("plan.left_out", name, cause)
    if request.action == "finalize":
        yield from finalizing.obstacles(result.nodes, cluster["nodes"], settings.waivers)


def _without_the_api(snapshot: Snapshot, request: Request) -> Assessment:
    """Only a rollback can go on, and only with a waiver."""
    findings = [finding("cluster.api_unreachable", "cluster", snapshot["cluster"]["error"])]
    findings += [finding("host.unreachable", host, facts["error"]) for host, facts in snapshot["hosts"].items() if "error" in facts]
    if request.action != "rollback":
        return Assessment(findings=findings)
    if not request.has_limit:
        findings.append(finding("rollback.needs_limit", "cluster", "without the API no node is drained, and no --limit names the nodes"))
    result = Assessment()
    for host, facts in sorted(snapshot["hosts"].items()):
        node = cast(NodeFacts, {"kubelet": dig(facts, "kubelet", "version"), "runtime": "", "progress": None})
        target = Target(
            host, dig(facts, "journal", "node", "name", default=host), cast(HostFacts, facts), node, {}, request.settings.of(host)
        )
        if "error" in facts:
            continue
        findings += [item for name in request.settings.migrations for item in _pruned(name, target)]
        if work := describe_offline(target, request.run):
            result.work[host] = work
            findings += _reboot_findings(target, work)
            result.nodes[work.node] = dict.fromkeys(request.settings.migrations, "unknown")
            result.schedule.batches.append(Batch([work.node], "without the API, nodes go alone", stage=work.node))
            findings += [item for change in work.changes for item in MIGRATIONS[change.migration].rollback_findings(target, change.goal)]
    result.findings = in_order(apply_waivers(findings, request.settings.waivers))
    return result
