"""A node's progress, in one annotation, so that any controller can resume. docs/state.md has the format."""

import json
from collections.abc import Callable

from ...module_utils.errors import RefitError
from ..model.nested import Json, dig
from . import objects, workloads
from .client import Api

ANNOTATION = "refit.k8s/progress"
FORMAT = 1
# Keep load balancers and autoscalers off the node while it is out of service.
_MARKS = {
    "labels": {"node.kubernetes.io/exclude-from-external-load-balancers": "true"},
    "annotations": {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true", "karpenter.sh/do-not-disrupt": "true"},
}
_WORK_FIELDS = ("run", "action", "migrations", "origin", "before", "goal", "drain")


def read(node: Json) -> Json | None:
    text = dig(node, "metadata", "annotations", ANNOTATION)
    try:
        record: Json | None = None if text is None else json.loads(text)
        if record is not None and record["format"] != FORMAT:
            raise RefitError(f"Node {node['metadata']['name']}: {ANNOTATION} has format {record['format']}. Use a newer refit.k8s")
    except (ValueError, KeyError, TypeError):
        raise RefitError(f"Node {node['metadata']['name']}: the annotation {ANNOTATION} is damaged") from None
    return record


def is_unfinished(record: Json | None) -> bool:
    return bool(record and record["phase"] != "done")


def begin(api: Api, work: Json) -> Json:
    """Notes what was healthy, and cordons in the same write, so that no crash leaves a cordon that refit does not know as its own."""
    pods = workloads.pods_on(api, work["node"])
    evicted = workloads.ready_replicas(api, pods) if work["drain"] else {}

    def start(node: Json) -> Json:
        earlier = read(node) or {}
        record = {
            "format": FORMAT,
            "boot_id": dig(node, "status", "nodeInfo", "bootID"),
            "pods": sorted({resident for pod in pods if objects.is_ready(pod) and (resident := objects.resident_id(pod))}),
            "resources": objects.extended_resources(node),
            "cordoned": False,
            "marks": {},
            **(earlier if is_unfinished(earlier) else {}),
            **{field: work[field] for field in _WORK_FIELDS},
            "phase": work["phase"],
            "edits": {**earlier.get("edits", {}), **work["edits"]},
            "workloads": {**evicted, **earlier.get("workloads", {})},
        }
        record["pods"] = [pod for pod in record["pods"] if pod not in work["leaving_pods"]]
        patch: Json = {"metadata": {"labels": {}, "annotations": {}}}
        if work["drain"] and work["phase"] != "settle":
            record["cordoned"] = record["cordoned"] or not dig(node, "spec", "unschedulable")
            record["marks"] = record["marks"] or {
                kind: {key: dig(node, "metadata", kind, key) for key in marks} for kind, marks in _MARKS.items()
            }
            patch = {"metadata": {kind: dict(marks) for kind, marks in _MARKS.items()}, "spec": {"unschedulable": True}}
        patch["metadata"]["annotations"][ANNOTATION] = json.dumps(record)
        return patch

    return _update(api, work["node"], start)


def advance(api: Api, name: str, phase: str) -> Json:
    """From `settle` on the node is back in service. `done` keeps only what the plan's fingerprint needs."""

    def step(node: Json) -> Json | None:
        if not (record := read(node)):
            return None
        patch: Json = {"metadata": {"labels": {}, "annotations": {}}}
        if phase in ("settle", "done"):
            patch["metadata"].update(record.get("marks", {}))
            if record.get("cordoned"):
                patch["spec"] = {"unschedulable": None}
            record.update(cordoned=False, marks={})
        if phase == "done":
            record = {"format": FORMAT, "edits": record["edits"]}
        patch["metadata"]["annotations"][ANNOTATION] = json.dumps({**record, "phase": phase})
        return patch

    return _update(api, name, step)


def forget(api: Api, name: str) -> None:
    api.modify(f"/api/v1/nodes/{name}", lambda _node: {"metadata": {"annotations": {ANNOTATION: None}}})


def _update(api: Api, name: str, patch_for: Callable[[Json], Json | None]) -> Json:
    node = api.modify(f"/api/v1/nodes/{name}", patch_for)
    return (node and read(node)) or {}
