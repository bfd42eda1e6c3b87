"""The controllers whose Pods a drain evicts, and whether they have recovered."""

from ...module_utils.errors import Refusal
from ..model.findings import waiver_for
from ..model.nested import Json, dig
from ..model.progress import Progress
from . import objects, symptoms
from .client import Api

_GROUPS = {"ReplicaSet": "apis/apps/v1", "StatefulSet": "apis/apps/v1", "ReplicationController": "api/v1"}


def pods_on(api: Api, node: str, **query: str) -> list[Json]:
    return list(api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}", **query))


def ready_replicas(api: Api, pods: list[Json]) -> dict[str, int]:
    owners = [(objects.controller_of(pod), pod["metadata"]["namespace"]) for pod in pods]
    names = {f"{owner['kind']}/{namespace}/{owner['name']}" for owner, namespace in owners if owner.get("apiVersion") in ("apps/v1", "v1")}
    return {name: dig(_find(api, name), "status", "readyReplicas", default=0) for name in sorted(names) if name.split("/")[0] in _GROUPS}


def not_recovered(api: Api, baseline: Progress, waivers: dict[str, str]) -> str | None:
    """Says which evicted workload has fewer ready Pods than before. One that was deleted or scaled down meanwhile owes nothing."""
    for name, before in baseline.workloads.items():
        controller = _find(api, name)
        ready, wanted = dig(controller, "status", "readyReplicas", default=0), min(before, dig(controller, "spec", "replicas", default=0))
        if not controller or ready >= wanted:
            continue
        shortfall = f"{name} has {ready} ready Pods, and had {wanted} before the drain"
        workload, symptom = _first_symptom(api, controller)
        if not symptom:
            return shortfall
        if waiver_for(symptoms.UNWELL, workload, waivers) or dig(baseline.well, workload) is False:
            continue
        if symptom.endswith(symptoms.OOM_KILLED):
            raise Refusal(symptoms.UNWELL, f"{workload} was well before, and {symptom}")
        return f"{shortfall}: {symptom}"
    return None


def _first_symptom(api: Api, controller: Json) -> tuple[str, str | None]:
    """Returns the workload of a controller's Pods, and what ails one of them."""
    labels = dig(controller, "spec", "selector", "matchLabels") or dig(controller, "spec", "template", "metadata", "labels", default={})
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    for pod in api.items(f"/api/v1/namespaces/{controller['metadata']['namespace']}/pods", labelSelector=selector):
        if objects.controller_of(pod).get("uid") == controller["metadata"]["uid"] and (symptom := symptoms.of_pod(pod, api.now)):
            return objects.workload_of(pod), symptom
    return "", None


def _find(api: Api, name: str) -> Json | None:
    kind, namespace, own_name = name.split("/")
    return api.find(f"/{_GROUPS[kind]}/namespaces/{namespace}/{kind.lower()}s/{own_name}")
