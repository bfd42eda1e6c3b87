"""The cluster's Nodes, as a snapshot holds them."""

from ..model.facts import NodeFacts
from ..model.nested import Json, dig
from . import objects, progress
from .client import Api

_CONTROL_PLANE_LABELS = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}


def describe_all(api: Api) -> dict[str, NodeFacts]:
    return {node["metadata"]["name"]: _describe(node) for node in api.items("/api/v1/nodes")}


def _describe(node: Json) -> NodeFacts:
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
        "cpu": objects.quantity(dig(node, "status", "allocatable", "cpu", default=0)),
        "memory": objects.quantity(dig(node, "status", "allocatable", "memory", default=0)),
    }
