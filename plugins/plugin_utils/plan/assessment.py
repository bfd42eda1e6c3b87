"""From a snapshot to states, findings and a plan. Pure."""

from dataclasses import dataclass, field, replace

from ..api import lock
from ..migrations.cgroup import checks as cgroup
from ..migrations.containerd import checks as containerd
from ..migrations.kube_proxy import checks as kube_proxy
from ..migrations.kube_proxy import choice
from ..migrations.static_pods import checks as static_pods
from ..model import hosts
from ..model.findings import apply_waivers, blockers, finding, in_order
from ..model.nested import Json, dig
from ..model.target import Target
from . import disruption, fingerprint, offline, work
from .schedule import schedule

_CHECKS = {"cgroup": cgroup, "containerd": containerd, "static_pods": static_pods, "kube_proxy": kube_proxy}
# What the API has to show before a node may be changed, and before kube-proxy's state is known.
_READS_FOR_A_CHANGE = ("namespaces", "pods", "poddisruptionbudgets")
_READS_FOR_KUBE_PROXY = ("daemonsets", "kube-proxy", "services")
_UNSEEN = {"cluster.forbidden", "static_pods.source_forbidden"}


@dataclass(frozen=True)
class Request:
    action: str  # migrate, rollback or finalize
    settings: Json
    run: str
    forks: int
    given_batch: bool = False
    needs_lock: bool = False
    has_limit: bool = False


@dataclass
class Assessment:
    nodes: dict[str, dict[str, str]] = field(default_factory=dict)
    findings: list[Json] = field(default_factory=list)
    # The inventory names of the hosts that are Nodes, and the work by inventory name.
    hosts: list[str] = field(default_factory=list)
    work: dict[str, Json] = field(default_factory=dict)
    batches: list[list[str]] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    diffs: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    fingerprint: str | None = None
    needs_approval: bool = False
    size: int = 1


def assess(snapshot: Json, request: Request) -> Assessment:
    settings, cluster = request.settings, snapshot["cluster"]
    if "error" in cluster:
        return _without_the_api(snapshot, request)
    if findings := _forbidden(cluster, "nodes"):
        return Assessment(nodes={host: dict.fromkeys(settings["migrations"], "unknown") for host in snapshot["hosts"]}, findings=findings)
    # Each node needs only one of the cluster's obstacles to be blocked. Listing them all for each would take the square of the fleet.
    obstacle = blockers(apply_waivers(list(choice.against_nftables_in(cluster)), settings["waivers"]))[:1]
    settings = {**settings, "proxy_choice": choice.choose(snapshot, settings), "nftables_obstacle": obstacle}
    request = replace(request, settings=settings)
    targets, findings = hosts.match(snapshot, settings)
    result = Assessment(nodes={name: dict.fromkeys(settings["migrations"], "unknown") for name in sorted(cluster["nodes"])})
    jobs, edits = [], {}
    for target in targets:
        states, job, found = _assess_node(target, request, snapshot["controller_boot_id"])
        result.nodes[target.name] = states
        findings += found
        digests = {**dig(target.node, "progress", "edits", default={}), **dig(job, "edits", default={})}
        if digests := {name: digest for name, digest in digests.items() if name in settings["migrations"]}:
            edits[target.name] = digests
        if job and request.action != "finalize":
            jobs.append((target, job))
        if job and request.action == "migrate":
            result.diffs[target.name] = {name: diffs for name, diffs in target.facts["diffs"].items() if name in job["migrations"]}
    planned, limits, found = schedule(jobs, cluster, settings, request.forks, request.given_batch)
    result.hosts = [target.host for target in targets]
    result.work = {target.host: job for target, job in jobs}
    result.batches, result.reasons, result.size = [batch.nodes for batch in planned], [batch.reason for batch in planned], limits.size
    result.fingerprint = fingerprint.of(edits, settings) if request.action == "migrate" else None
    # finalize clears the records of the edits, and leaves an empty plan.
    result.needs_approval = bool(jobs or edits)
    result.findings = in_order(apply_waivers([*findings, *found, *_cluster_findings(cluster, request, result)], settings["waivers"]))
    return result


def _assess_node(target: Target, request: Request, controller_boot_id: str | None) -> tuple[dict[str, str], Json | None, list[Json]]:
    settings, record = request.settings, work.unfinished(target)
    unseen = {"kube_proxy": _forbidden(target.cluster, *_READS_FOR_KUBE_PROXY)}
    states = {name: "unknown" if unseen.get(name) else _CHECKS[name].state(target) for name in settings["migrations"]}
    wanted = (
        work.origins(target, include_interrupted=False)
        if request.action == "rollback"
        else [name for name in states if states[name] == "pending"]
    )
    job = work.describe(target, request.action, [name for name in states if name in wanted], request.run)
    shared = list(disruption.findings(target, job, controller_boot_id)) if job and request.action != "finalize" else []
    if job:
        shared += _forbidden(target.cluster, *_READS_FOR_A_CHANGE)
    if record:
        shared.append(
            target.finding(
                "node.interrupted", f"a {record['action']} of {', '.join(record['migrations'])} stopped in the phase {record['phase']}"
            )
        )
        if missing := [name for name in record["migrations"] if name not in states]:
            shared.append(target.finding("node.interrupted_otherwise", f"the interrupted run also changed {', '.join(missing)}"))
    findings = list(shared)
    for name, state in states.items():
        # Halfway through, a node shows faults that finishing cures. Its checks passed before it was touched.
        is_underway = name in record.get("migrations", []) and record["phase"] != "drain"
        own = unseen.get(name) or _migration_findings(target, request.action, name, job, state == "pending" and not is_underway)
        findings += own
        if state == "pending" or name in record.get("migrations", []):
            states[name] = _readiness(own + shared, settings)
    return states, job, findings


def _migration_findings(target: Target, action: str, name: str, job: Json | None, is_pending: bool) -> list[Json]:
    if action == "migrate":
        return list(_CHECKS[name].findings(target, is_pending))
    if action == "finalize" or not job or name not in job["migrations"]:
        return []
    if name in ("cgroup", "containerd"):
        return list(_CHECKS[name].rollback_findings(target, job["goal"][name]))
    if name == "static_pods":
        return list(static_pods.rollback_findings(target))
    return list(kube_proxy.switch_findings(target, job["goal"][name])) if kube_proxy.installation(target).get("mode") else []


def _forbidden(cluster: Json, *names: str) -> list[Json]:
    return [finding("cluster.forbidden", name, cluster["unread"][name]) for name in names if name in cluster["unread"]]


def _readiness(findings: list[Json], settings: Json) -> str:
    obstacles = {item["id"] for item in blockers(apply_waivers(findings, settings["waivers"]))}
    return "blocked" if obstacles - _UNSEEN else "unknown" if obstacles else "ready"


def _cluster_findings(cluster: Json, request: Request, result: Assessment) -> list[Json]:
    settings, findings = request.settings, _forbidden(cluster, "leases") if request.needs_lock else []
    if request.needs_lock and cluster["lock"] not in (None, settings["take_over"]):
        findings.append(finding("cluster.locked", "cluster", lock.held_by(cluster["lock"])))
    if not cluster["verifies_tls"]:
        findings.append(finding("cluster.tls_unverified", "cluster", "the API server's certificate is not checked"))
    if "kube_proxy" in settings["migrations"]:
        is_pending = request.action == "migrate" and any("kube_proxy" in job["migrations"] for job in result.work.values())
        findings += kube_proxy.cluster_findings(cluster, settings, is_pending)
        if any(job["goal"].get("kube_proxy") == "nftables" for job in result.work.values()):
            findings += choice.against_nftables_in(cluster)
    if result.fingerprint and result.needs_approval and (approved := settings["approved_plan"]) and approved != result.fingerprint:
        changed = " and the ".join(fingerprint.differences(approved, result.fingerprint))
        findings.append(finding("plan.not_approved", "cluster", f"the plan is {result.fingerprint}, not {approved}: the {changed} differ"))
    if request.action == "finalize":
        for name, states in result.nodes.items():
            if left := [f"{migration} is {state}" for migration, state in states.items() if state not in ("done", "not_applicable")]:
                findings.append(finding("finalize.node_not_done", name, ", ".join(left)))
    return findings


def _without_the_api(snapshot: Json, request: Request) -> Assessment:
    """Only a rollback can go on, and only with a waiver."""
    findings = [finding("cluster.api_unreachable", "cluster", snapshot["cluster"]["error"])]
    findings += [finding("host.unreachable", host, facts["error"]) for host, facts in snapshot["hosts"].items() if "error" in facts]
    if request.action != "rollback":
        return Assessment(findings=findings)
    if not request.has_limit:
        findings.append(finding("rollback.needs_limit", "cluster", "without the API no node is drained, and no --limit names the nodes"))
    jobs, found = offline.rollback_work(snapshot["hosts"], request.settings, request.run)
    return Assessment(
        nodes={job["node"]: dict.fromkeys(request.settings["migrations"], "unknown") for job in jobs.values()},
        findings=in_order(apply_waivers(findings + found, request.settings["waivers"])),
        work=jobs,
        batches=[[job["node"]] for job in jobs.values()],
        reasons=["without the API, nodes go alone"] * len(jobs),
    )
