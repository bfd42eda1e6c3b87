"""The cluster's half of a snapshot: paged lists, and no request per node or per Pod."""

from collections.abc import Collection

from ..migrations.kube_proxy import daemon_sets, surroundings
from ..model.nested import Json, dig
from ..upgrade.survey import Survey
from . import lock, objects, progress
from .client import Api
from .reads import Reads

_CONTROL_PLANE_LABELS = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}


def collect(api: Api, jvm_containers: Collection[str] = ()) -> Json:
    """`unread` names what these credentials may not read. `jvm_containers` are the IDs of containers in which a node saw a JVM."""
    reads = Reads(api)
    cluster: Json = {"version": api.get("/version")["gitVersion"], "uid": None, "lock": None, "nodes": {}, "kube_proxy": None}
    with reads.attempt("namespaces"):
        cluster["uid"] = api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]
    with reads.attempt("leases"):
        cluster["lock"] = lock.status(api)["holder"]
    with reads.attempt("nodes"):
        cluster["nodes"] = nodes(api)
    with reads.attempt("kube-proxy"):
        cluster["kube_proxy"] = daemon_sets.describe(api)
    budgets = list(reads.items("/apis/policy/v1/poddisruptionbudgets"))
    survey = Survey(reads, jvm_containers)
    node_ports, monitors = set(), surroundings.pod_monitors(api, cluster["kube_proxy"])
    addresses: dict[bool, str] = {}
    for service in survey.services():
        node_ports |= {port["nodePort"] for port in service["spec"].get("ports") or [] if "nodePort" in port}
        monitors += [f"Service {objects.full_name(service)}"] * surroundings.selects_the_old_pods(service, cluster["kube_proxy"])
        # One of each family.
        addresses = {**{":" in address: address for address in service["spec"].get("clusterIPs") or [] if address != "None"}, **addresses}
    return {
        **cluster,
        "verifies_tls": api.verifies_tls,
        "pods": objects.summarize_pods(survey.pods(), budgets),
        "budgets": {objects.full_name(budget): dig(budget, "status", "disruptionsAllowed", default=0) for budget in budgets},
        "node_ports": sorted(node_ports),
        "service_addresses": sorted(addresses.values()),
        "proxy_monitors": monitors,
        "calico_nftables_mode": surroundings.calico_nftables_mode(api),
        "daemon_sets": sorted(objects.full_name(daemon_set) for daemon_set in survey.daemon_sets()),
        "upgrade": survey.finish(),
        "unread": reads.unread,
    }


def nodes(api: Api) -> dict[str, Json]:
    return {node["metadata"]["name"]: _describe_node(node) for node in api.items("/api/v1/nodes")}


def _describe_node(node: Json) -> Json:
    info, labels = dig(node, "status", "nodeInfo", default={}), dig(node, "metadata", "labels", default={})
    return {
        "uid": node["metadata"]["uid"],
        "created": node["metadata"]["creationTimestamp"],
        "labels": labels,
        "boot_id": info.get("bootID"),
        "kernel": info.get("kernelVersion"),
        "kubelet": info.get("kubeletVersion"),
        "runtime": info.get("containerRuntimeVersion", ""),
        "ready": objects.is_ready(node),
        "cordoned": bool(dig(node, "spec", "unschedulable")),
        "tainted": any(taint["effect"] != "PreferNoSchedule" for taint in dig(node, "spec", "taints", default=[])),
        "control_plane": bool(_CONTROL_PLANE_LABELS & set(labels)),
        "extended_resources": objects.extended_resources(node),
        "progress": progress.read(node),
        **{name: objects.quantity(dig(node, "status", "allocatable", name, default=0)) for name in ("cpu", "memory")},
    }
