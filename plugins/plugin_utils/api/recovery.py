"""Whether the workloads that a drain has evicted are back."""

from ...module_utils.errors import Refusal
from ..model.findings import waiver_for
from ..model.nested import Json, dig
from ..model.progress import Progress
from . import objects, progress, symptoms, workloads
from .client import Api


def not_recovered(api: Api, baseline: Progress, waivers: dict[str, str]) -> str | None:
    """Says which evicted workload has fewer ready Pods than before. One that was deleted or scaled down meanwhile owes nothing."""
    for name, before in baseline.workloads.items():
        controller = workloads.find(api, name)
        ready, wanted = dig(controller, "status", "readyReplicas", default=0), min(before, dig(controller, "spec", "replicas", default=0))
        if not controller or ready >= wanted:
            continue
        shortfall = f"{name} has {ready} ready Pods, and had {wanted} before the drain"
        if not (pod := _unwell_pod(api, controller)):
            return shortfall
        workload, symptom = objects.workload_of(pod), str(symptoms.of_pod(pod, api.now))
        if waiver_for(symptoms.UNWELL, workload, waivers) or dig(baseline.well, workload) is False:
            continue
        node = api.find(f"/api/v1/nodes/{pod['spec']['nodeName']}")
        if symptom.endswith(symptoms.OOM_KILLED) and node and symptoms.is_watched(progress.read(node)):
            raise Refusal(symptoms.UNWELL, f"{workload} was well before, and {symptom}")
        return f"{shortfall}: {symptom}"
    return None


def _unwell_pod(api: Api, controller: Json) -> Json | None:
    """Returns one of the controller's Pods that is not ready and has a symptom."""
    labels = dig(controller, "spec", "selector", "matchLabels") or dig(controller, "spec", "template", "metadata", "labels", default={})
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    for pod in api.items(f"/api/v1/namespaces/{controller['metadata']['namespace']}/pods", labelSelector=selector):
        is_own = objects.controller_of(pod).get("uid") == controller["metadata"]["uid"]
        if is_own and not objects.is_ready(pod) and not objects.is_leaving(pod) and symptoms.of_pod(pod, api.now):
            return pod
    return None
