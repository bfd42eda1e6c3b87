"""The Pods on a node, and the controllers that make them."""

from ..model.nested import Json, dig
from . import objects
from .client import Api

_GROUPS = {"ReplicaSet": "apis/apps/v1", "StatefulSet": "apis/apps/v1", "ReplicationController": "api/v1"}


def pods_on(api: Api, node: str, **query: str) -> list[Json]:
    return list(api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}", **query))


def ready_replicas(api: Api, pods: list[Json]) -> dict[str, int]:
    owners = [(objects.controller_of(pod), pod["metadata"]["namespace"]) for pod in pods]
    names = {f"{owner['kind']}/{namespace}/{owner['name']}" for owner, namespace in owners if owner.get("apiVersion") in ("apps/v1", "v1")}
    return {name: dig(find(api, name), "status", "readyReplicas", default=0) for name in sorted(names) if name.split("/")[0] in _GROUPS}


def find(api: Api, name: str) -> Json | None:
    kind, namespace, own_name = name.split("/")
    return api.find(f"/{_GROUPS[kind]}/namespaces/{namespace}/{kind.lower()}s/{own_name}")
