"""What the roll has to do on one node. The roles read nothing else about it."""

import hashlib
import json

from ..api import progress
from ..api.objects import PROXY_LABEL
from ..migrations.cgroup import boot
from ..migrations.containerd import checks as containerd
from ..migrations.containerd import work as containerd_work
from ..migrations.kube_proxy import checks as kube_proxy
from ..migrations.kube_proxy import daemon_sets
from ..migrations.static_pods import work as static_pods
from ..model.findings import waiver_for
from ..model.nested import Json, dig
from ..model.target import Target
from ..roll.variables import MIGRATIONS


def unfinished(target: Target) -> Json:
    """The record of an interrupted run, or nothing."""
    return target.node["progress"] if progress.is_unfinished(target.node["progress"]) else {}


def observed(target: Target) -> Json:
    proxy_mode = kube_proxy.installation(target).get("mode") if kube_proxy.mode(target) == "none" else kube_proxy.mode(target)
    return {"cgroup": boot.way_back(target.facts), "containerd": containerd_work.version(target), "kube_proxy": proxy_mode}


def origins(target: Target, include_interrupted: bool = True) -> Json:
    """Each migration that can be rolled back, with what the node ran before it."""
    found = {**target.facts["journal"]["origins"]}
    # A node that has gone back to ipvs after finalize has a label, and nothing to undo.
    if target.node["labels"].get(PROXY_LABEL, "ipvs") != "ipvs" or "kube_proxy" in found:
        found["kube_proxy"] = found.get("kube_proxy") or kube_proxy.installation(target).get("mode")
    record = unfinished(target) if include_interrupted else {}
    # An interrupted rollback may have emptied the journal already.
    found.update({name: record["origin"].get(name) for name in record.get("migrations", [])})
    return containerd.with_package_version(found, target.facts)


def describe(target: Target, action: str, pending: list[str], run: str) -> Json | None:
    record = unfinished(target)
    migrations = [name for name in MIGRATIONS if name in pending or name in record.get("migrations", [])]
    if not migrations:
        return None
    facts, origin = target.facts, {**observed(target), **origins(target)}
    forward = {"cgroup": "v2", "containerd": target.settings["containerd_version"], "kube_proxy": kube_proxy.goal(target)}
    continues = record.get("action") == action
    phase = _first_phase(record, continues and record["migrations"] == migrations, pending)
    drain, restart = migrations != ["static_pods"], "cgroup" in migrations or "containerd" in migrations
    # An interrupted run may have stopped the member already, and starting it again can only help.
    stops_etcd = restart and bool(facts["etcd"]) and (phase == "drain" or (phase == "apply" and "voters" in facts["etcd"]))
    before = {**observed(target), **(record["before"] if continues else {})}
    goal = {**forward, **(record["goal"] if continues else {})} if action == "migrate" else origin
    return {
        "node": target.name,
        "identity": {"name": target.name, "uid": target.node["uid"], "cluster_uid": target.cluster["uid"]},
        "action": action,
        # Keeping the ID lets a restore undo the interrupted run's writes too.
        "run": record["run"] if continues else run,
        "phase": phase,
        "is_resumed": bool(record),
        "migrations": migrations,
        # What a rollback arrives at, and what undoing only this run does.
        "origin": origin,
        "before": {name: before.get(name) for name in migrations},
        "goal": {name: goal.get(name) for name in migrations},
        "drain": drain,
        # A cordon does not prove that a resumed node is still empty.
        "needs_eviction": drain and phase != "settle",
        "restart": restart,
        "stops_etcd": stops_etcd,
        "needs_quorum": stops_etcd and not waiver_for("etcd.quorum_at_risk", target.name, target.settings["waivers"]),
        "edits": {
            name: _digest(target, name) for name in pending if action == "migrate" and not (continues and name in record["migrations"])
        },
        "is_ready": target.node["ready"],
        "etcd": bool(facts["etcd"]),
        "command_line": " ".join(facts["system"]["command_line"]),
        "is_trial_boot": action == "migrate" and "cgroup" in migrations and boot.ends_a_trial(facts["system"]),
        "probe_image": containerd_work.probe_image(target),
        "kubelet_driver": dig(facts, "kubelet", "cgroup_driver"),
        "containerd": containerd_work.describe(target, goal["containerd"]) if action == "migrate" and "containerd" in migrations else {},
        **(static_pods.describe(target, continues) if "static_pods" in migrations else {"new_pods": []}),
        "leaving_pods": _leaving_pods(target, action, migrations),
        "persist_forwarding": not facts["proxy"]["forwarding_persisted"],
        "proxy": {key: kube_proxy.installation(target).get(key) for key in ("kind", "metrics_port")},
        "manifest_path": dig(facts, "kubelet", "static_pod_path"),
    }


def _first_phase(record: Json, is_same_work: bool, pending: list[str]) -> str:
    """Every step can be repeated, so `apply` is always safe. Later phases only save a restart."""
    phase: str = record.get("phase", "drain")
    if phase == "drain" or not (is_same_work or record["drain"]) or (phase == "settle" and (pending or not is_same_work)):
        return "drain"
    return phase if is_same_work and phase in ("verify", "settle") and not {"cgroup", "containerd"} & set(pending) else "apply"


def _leaving_pods(target: Target, action: str, migrations: list[str]) -> list[str]:
    """Resident Pods that this work removes, so that nobody waits for their return."""
    pods = daemon_sets.RESIDENT_IDS * ("kube_proxy" in migrations)
    if action == "rollback" and "static_pods" in migrations:
        pods += static_pods.leaving_pods(target)
    return pods


def _digest(target: Target, migration: str) -> str:
    if migration == "kube_proxy":
        edits = [kube_proxy.installation(target).get("digest"), kube_proxy.goal(target)]
    elif migration == "static_pods":
        edits = static_pods.intended_edits(target)
    elif migration == "containerd":
        goal = target.settings["containerd_version"]
        installs = [target.settings["containerd_source"], containerd_work.path(target, goal), containerd_work.upgrades_runc(target, goal)]
        edits = [target.facts["diffs"][migration], containerd_work.version(target), *installs]
    else:
        edits = [target.facts["diffs"][migration]]
    return hashlib.sha256(json.dumps(edits, sort_keys=True).encode()).hexdigest()[:12]
