"""The cluster's Nodes, as a snapshot holds them."""

from typing import TypedDict

from ...module_utils.errors import RefitError
from ..model import foreign
from ..model.facts import NodeFacts
from ..model.nested import Json, dig
from ..model.work import NodeWork
from . import history, machines, objects, progress, steering
from .client import Api

_CONTROL_PLANE_LABELS = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}


class Availability(TypedDict):
    ready: bool
    cordoned: bool


def describe_all(api: Api) -> dict[str, NodeFacts]:
    return {node["metadata"]["name"]: _describe(node) for node in api.items("/api/v1/nodes")}


def describe_one(api: Api, name: str) -> NodeFacts | None:
    node = api.find(f"/api/v1/nodes/{name}")
    return _describe(node) if node else None


def availability(api: Api, **selectors: str) -> dict[str, Availability]:
    """Reads one short row for each Node, since the API cannot select Nodes by their readiness."""
    statuses = {row["Name"]: row["Status"].split(",") for row in api.rows("/api/v1/nodes", **selectors)}
    return {name: {"ready": "Ready" in words, "cordoned": "SchedulingDisabled" in words} for name, words in statuses.items()}


def own_availability(api: Api) -> dict[str, Availability]:
    """Leaves out the Windows and virtual Nodes, which take no part of the batch size."""
    return availability(api, labelSelector=foreign.OWN_SELECTOR)


def kernels(api: Api) -> set[str]:
    return {row["Kernel-Version"] for row in api.rows("/api/v1/nodes", labelSelector=foreign.OWN_SELECTOR)}


def is_gone(api: Api, work: NodeWork) -> bool:
    """Whether the work's Node has been deleted. Another one may have its name by now."""
    return not work.is_for(api.find(f"/api/v1/nodes/{work.node}"))


def require(api: Api, work: NodeWork) -> Json:
    node = api.find(f"/api/v1/nodes/{work.node}")
    if not node or not work.is_for(node):
        raise RefitError(f"the Node {work.node} has been deleted")
    return node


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
        "steered": steering.is_steered(node),
        "machine": machines.of_node(node),
        "control_plane": bool(_CONTROL_PLANE_LABELS & set(labels)),
        "extended_resources": objects.extended_resources(node),
        "progress": progress.read(node),
        "progress_damage": progress.damage(node),
        "history": history.read(node).as_json(),
        "cpu": objects.quantity(dig(node, "status", "allocatable", "cpu", default=0)),
        "memory": objects.quantity(dig(node, "status", "allocatable", "memory", default=0)),
    }
