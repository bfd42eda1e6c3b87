"""The controllers whose Pods a drain evicts, and whether they have recovered."""

from ..model.nested import Json, dig
from . import objects
from .client import Api

_GROUPS = {"ReplicaSet": "apis/apps/v1", "StatefulSet": "apis/apps/v1", "ReplicationController": "api/v1"}


def pods_on(api: Api, node: str) -> list[Json]:
    return list(api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}"))


def ready_replicas(api: Api, pods: list[Json]) -> dict[str, int]:
    owners = [(objects.controller_of(pod), pod["metadata"]["namespace"]) for pod in pods]
    names = {f"{owner['kind']}/{namespace}/{owner['name']}" for owner, namespace in owners if owner.get("apiVersion") in ("apps/v1", "v1")}
    return {name: dig(_find(api, name), "status", "readyReplicas", default=0) for name in sorted(names) if name.split("/")[0] in _GROUPS}


def not_recovered(api: Api, baseline: dict[str, int]) -> str | None:
    """A workload that was deleted or scaled down meanwhile owes nothing."""
    for name, before in baseline.items():
        workload = _find(api, name)
        ready, wanted = dig(workload, "status", "readyReplicas", default=0), min(before, dig(workload, "spec", "replicas", default=0))
        if ready < wanted:
            return f"{name} has {ready} ready Pods, and had {wanted} before the drain"
    return None


def _find(api: Api, name: str) -> Json | None:
    kind, namespace, own_name = name.split("/")
    return api.find(f"/{_GROUPS[kind]}/namespaces/{namespace}/{kind.lower()}s/{own_name}")
