"""The Pods on a node, and the controllers that make them. An owner has the name that `objects.awaited_owner` gives it."""

from collections.abc import Iterable

from ..model.nested import Json, dig
from . import objects
from .client import Api

_GROUPS = {"ReplicaSet": "apis/apps/v1", "StatefulSet": "apis/apps/v1", "ReplicationController": "api/v1"}


class Owners:
    """Counts owners' ready Pods. refit may not read an operator's resource, so it lists that namespace's Pods, and only once."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._by_namespace: dict[str, dict[str | None, list[Json]]] = {}

    def count(self, owner: str) -> tuple[int, int | None]:
        """Returns how many Pods it has ready, and how many it wants if that can be read."""
        if not is_built_in(owner):
            return count_ready(self.pods_of(owner)), None
        controller = self._find(owner)
        return dig(controller, "status", "readyReplicas", default=0), dig(controller, "spec", "replicas", default=0)

    def pods_of(self, owner: str) -> list[Json]:
        namespace = owner.split("/")[1]
        path = f"/api/v1/namespaces/{namespace}/pods"
        if is_built_in(owner):
            spec = dig(self._find(owner), "spec")
            labels = dig(spec, "selector", "matchLabels") or dig(spec, "template", "metadata", "labels", default={})
            pods = self._api.items(path, labelSelector=",".join(f"{key}={value}" for key, value in labels.items()))
            return [pod for pod in pods if objects.awaited_owner(pod) == owner]
        if namespace not in self._by_namespace:
            self._by_namespace[namespace] = {}
            for pod in self._api.items(path):
                self._by_namespace[namespace].setdefault(objects.awaited_owner(pod), []).append(pod)
        return self._by_namespace[namespace].get(owner, [])

    def _find(self, owner: str) -> Json | None:
        kind, namespace, name = owner.split("/")
        return self._api.find(f"/{_GROUPS[kind]}/namespaces/{namespace}/{kind.lower()}s/{name}")


def pods_on(api: Api, node: str, **query: str) -> list[Json]:
    return list(api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}", **query))


def is_built_in(owner: str) -> bool:
    return owner.split("/")[0] in _GROUPS


def count_ready(pods: Iterable[Json]) -> int:
    return sum(objects.is_ready(pod) and not objects.is_leaving(pod) for pod in pods)


def ready_replicas(api: Api, pods: list[Json]) -> dict[str, int]:
    """Returns how many ready Pods the owners of these have. A dry run lists no namespace, since it would do so for each node."""
    owners, names = Owners(api), {name for pod in pods if (name := objects.awaited_owner(pod))}
    return {name: owners.count(name)[0] for name in sorted(names) if is_built_in(name) or not api.is_dry_run}
