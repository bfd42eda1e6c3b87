"""Draining a node through the Eviction API."""

from ...module_utils.errors import RefitError
from ...module_utils.waiting import wait_until_clear
from ..api import objects, workloads
from ..api.client import Api, ApiError
from ..model.findings import apply_waivers, blockers
from ..model.nested import Json, dig
from ..plan import eviction


def drain(api: Api, node: str, waivers: dict[str, str], timeout: int, check_mode: bool) -> Json:
    budgets = list(api.items("/apis/policy/v1/poddisruptionbudgets"))
    evicted: dict[str, str] = {}

    def evictable(pods: list[Json]) -> list[Json]:
        """Checked on every listing: a Pod may have arrived since the assessment."""
        findings = eviction.check_pods(node, objects.summarize_pods(pods, budgets).get(node, []))
        if refused := blockers(apply_waivers(findings, waivers)):
            raise RefitError("; ".join(f"{finding.id}: {finding.evidence}" for finding in refused))
        # A finished Pod runs nothing, and evicting it would only delete its logs.
        return [pod for pod in pods if not objects.resident_id(pod) and not objects.is_finished(pod)]

    def remaining() -> str | None:
        pods = workloads.pods_on(api, node)
        if not objects.is_ready(api.get(f"/api/v1/nodes/{node}")):
            # No kubelet is there to confirm that a Pod has ended, or to unmount its volumes.
            return "; ".join(_evict(api, pod, evicted) for pod in evictable(pods) if not objects.is_leaving(pod))
        return "; ".join(_evict(api, pod, evicted) for pod in evictable(pods)) or _attached_volumes(api, node, pods)

    pending = evictable(workloads.pods_on(api, node))
    if check_mode:
        return {"changed": bool(pending) or not is_cordoned(api, node), "evicted": sorted(objects.full_name(pod) for pod in pending)}
    cordoned = set_cordon(api, node, True)
    wait_until_clear(remaining, timeout)
    return {"changed": cordoned or bool(evicted), "evicted": sorted(evicted.values())}


def is_cordoned(api: Api, node: str) -> bool:
    return bool(dig(api.get(f"/api/v1/nodes/{node}"), "spec", "unschedulable"))


def set_cordon(api: Api, node: str, wanted: bool) -> bool:
    patch = {"spec": {"unschedulable": wanted or None}}
    return bool(
        api.modify(f"/api/v1/nodes/{node}", lambda current: None if bool(dig(current, "spec", "unschedulable")) == wanted else patch)
    )


def _evict(api: Api, pod: Json, evicted: dict[str, str]) -> str:
    """Says why the Pod is still there."""
    metadata, name = pod["metadata"], objects.full_name(pod)
    if objects.is_leaving(pod):
        finalizers = f" (finalizers: {', '.join(metadata['finalizers'])})" if metadata.get("finalizers") else ""
        return f"Pod {name} is still terminating{finalizers}"
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        # A StatefulSet's next Pod has the same name, and may already run elsewhere.
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }
    try:
        api.request("POST", f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/eviction", body)
        evicted[metadata["uid"]] = name
    except ApiError as error:
        causes = dig(error.status, "details", "causes", default=[])
        if error.code not in (404, 409, 429) and not any(cause.get("reason") == "NamespaceTerminating" for cause in causes):
            raise RefitError(f"Pod {name} cannot be evicted: {error.status.get('message')}") from None
        return f"Pod {name} cannot be evicted: {' '.join(cause['message'] for cause in causes) or error.status.get('message')}"
    return f"Pod {name} is still terminating"


def _attached_volumes(api: Api, node: str, pods: list[Json]) -> str | None:
    """A node that goes down before a detach holds the volume for minutes."""
    attachments = [item for item in api.items("/apis/storage.k8s.io/v1/volumeattachments") if item["spec"]["nodeName"] == node]
    volumes = {dig(item, "spec", "source", "persistentVolumeName") for item in attachments} - {None}
    for pod in [pod for pod in pods if volumes and objects.resident_id(pod)]:
        for volume in pod["spec"].get("volumes") or []:
            claim = (
                f"{pod['metadata']['name']}-{volume['name']}"
                if "ephemeral" in volume
                else dig(volume, "persistentVolumeClaim", "claimName")
            )
            if claim:
                volumes.discard(
                    dig(api.find(f"/api/v1/namespaces/{pod['metadata']['namespace']}/persistentvolumeclaims/{claim}"), "spec", "volumeName")
                )
    return f"the volumes {', '.join(sorted(volumes))} are still attached" if volumes else None
