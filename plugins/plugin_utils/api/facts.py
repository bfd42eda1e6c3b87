"""The cluster's half of a snapshot: paged lists, and no request per node or per Pod."""

from ..kube_proxy import daemon_sets
from ..nested import Json, dig
from . import lock, objects, progress
from .client import Api

_CONTROL_PLANE_LABELS = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}


def collect(api: Api) -> Json:
    budgets = list(api.items("/apis/policy/v1/poddisruptionbudgets"))
    node_ports, api_service = set(), None
    for service in api.items("/api/v1/services"):
        node_ports |= {port["nodePort"] for port in service["spec"].get("ports") or [] if "nodePort" in port}
        if objects.full_name(service) == "default/kubernetes":
            api_service = {"address": service["spec"]["clusterIP"], "port": service["spec"]["ports"][0]["port"]}
    all_daemon_sets = list(api.items("/apis/apps/v1/daemonsets"))
    return {
        "uid": api.get("/api/v1/namespaces/kube-system")["metadata"]["uid"],
        "version": api.get("/version")["gitVersion"],
        "verifies_tls": api.verifies_tls,
        "lock": lock.status(api)["holder"],
        "nodes": nodes(api),
        "pods": objects.summarize_pods(api.items("/api/v1/pods"), budgets),
        "budgets": {objects.full_name(budget): dig(budget, "status", "disruptionsAllowed", default=0) for budget in budgets},
        "node_ports": sorted(node_ports),
        "api_service": api_service,
        "daemon_sets": sorted(objects.full_name(daemon_set) for daemon_set in all_daemon_sets),
        "kube_proxy": daemon_sets.describe(api),
    }


def nodes(api: Api) -> dict[str, Json]:
    return {node["metadata"]["name"]: _describe_node(node) for node in api.items("/api/v1/nodes")}


def _describe_node(node: Json) -> Json:
    info, labels = dig(node, "status", "nodeInfo", default={}), dig(node, "metadata", "labels", default={})
    return {
        "uid": node["metadata"]["uid"],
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
