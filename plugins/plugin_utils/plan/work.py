"""What the roll has to do on one node. The roles read nothing else about it."""

import hashlib
import json

from ..api import progress
from ..api.objects import PROXY_LABEL
from ..checks import containerd, kube_proxy, static_pods
from ..checks.catalogue import waiver_for
from ..checks.target import Target
from ..nested import Json, dig
from ..settings import MIGRATIONS


def unfinished(target: Target) -> Json:
    """The record of an interrupted run, or nothing."""
    return target.node["progress"] if progress.is_unfinished(target.node["progress"]) else {}


def observed(target: Target) -> Json:
    proxy_mode = (
        "ipvs" if dig(target.cluster, "kube_proxy", "mode") == "ipvs" and kube_proxy.mode(target) == "none" else kube_proxy.mode(target)
    )
    return {"cgroup": target.facts["system"]["cgroup_mode"], "containerd": containerd.version(target), "kube_proxy": proxy_mode}


def origins(target: Target, include_interrupted: bool = True) -> Json:
    """Each migration that can be rolled back, with what the node ran before it."""
    found = {**target.facts["journal"]["origins"]}
    if target.node["labels"].get(PROXY_LABEL) or "kube_proxy" in found:
        found["kube_proxy"] = "ipvs"
    record = unfinished(target) if include_interrupted else {}
    # An interrupted rollback may have emptied the journal already.
    return {**found, **{name: record["origin"].get(name) for name in record.get("migrations", [])}}


def describe(target: Target, action: str, pending: list[str], run: str) -> Json | None:
    record = unfinished(target)
    migrations = [name for name in MIGRATIONS if name in pending or name in record.get("migrations", [])]
    if not migrations:
        return None
    facts, origin = target.facts, {**observed(target), **origins(target)}
    forward = {"cgroup": "v2", "containerd": target.settings["containerd_version"], "kube_proxy": "nftables"}
    continues = record.get("action") == action
    phase = _first_phase(record, continues and record["migrations"] == migrations, pending)
    drain, restart = migrations != ["static_pods"], "cgroup" in migrations or "containerd" in migrations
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
        "before": record["before"] if continues else observed(target),
        "goal": {name: (forward if action == "migrate" else origin).get(name) for name in migrations},
        "drain": drain,
        # A node that is still cordoned by the interrupted run is empty. One that someone put back in service is not.
        "needs_eviction": drain and (phase == "drain" or (phase != "settle" and not target.node["cordoned"])),
        "restart": restart,
        "needs_quorum": bool(facts["etcd"]) and restart and not waiver_for("etcd.quorum_at_risk", target.name, target.settings["waivers"]),
        "edits": {
            name: _digest(target, name) for name in pending if action == "migrate" and not (continues and name in record["migrations"])
        },
        "is_ready": target.node["ready"],
        "etcd": bool(facts["etcd"]),
        "command_line": " ".join(facts["system"]["command_line"]),
        "probe_image": dig(facts, "containerd", "running", "sandbox_image")
        or dig(facts, "containerd", "config", "sandbox_image")
        or target.node["pause_image"],
        "kubelet_driver": dig(facts, "kubelet", "cgroup_driver"),
        "edit_containerd_config": bool(facts["diffs"]["containerd"]),
        "manifests": dig(facts, "kubelet", "static_pod_path"),
        "new_pods": [
            static_pods.resident_id(target, pod) for pod in facts["static_pods"] if pod["sources"] or (continues and pod["converted"])
        ],
        "persist_forwarding": not facts["proxy"]["forwarding_persisted"],
        "proxy": {"metrics_port": dig(target.cluster, "kube_proxy", "metrics_port"), **(target.cluster["api_service"] or {})},
    }


def _first_phase(record: Json, is_same_work: bool, pending: list[str]) -> str:
    """Every step can be repeated, so `apply` is always safe. Later phases only save a restart."""
    phase: str = record.get("phase", "drain")
    if phase == "drain" or not (is_same_work or record["drain"]) or (phase == "settle" and (pending or not is_same_work)):
        return "drain"
    return phase if is_same_work and phase in ("verify", "settle") and not {"cgroup", "containerd"} & set(pending) else "apply"


def _digest(target: Target, migration: str) -> str:
    if migration == "kube_proxy":
        edits = [dig(target.cluster, "kube_proxy", "digest")]
    else:
        edits = [target.facts["diffs"][migration], containerd.version(target) if migration == "containerd" else None]
    if migration == "static_pods":
        edits.append([pod["sources"] for pod in target.facts["static_pods"] if pod["sources"]])
    return hashlib.sha256(json.dumps(edits, sort_keys=True).encode()).hexdigest()[:12]
