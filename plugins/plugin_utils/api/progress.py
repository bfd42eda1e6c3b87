"""A node's progress, in one annotation, so that any controller can resume. docs/state.md has the format."""

import json
from dataclasses import replace

from ...module_utils import shapes
from ...module_utils.errors import RefitError
from ..model.history import Turn
from ..model.nested import Json, dig
from ..model.progress import Phase, Progress, check
from ..model.storage import Faults
from ..model.work import NodeWork
from . import history, objects, steering, symptoms, workloads
from .client import Api

ANNOTATION = "refit.k8s/progress"
# Keep load balancers and autoscalers off the node while it is out of service.
_MARKS = {
    "labels": {"node.kubernetes.io/exclude-from-external-load-balancers": "true"},
    "annotations": {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true", "karpenter.sh/do-not-disrupt": "true"},
}


def read(node: Json) -> Json | None:
    """Returns None also for an annotation that has `damage`."""
    text = dig(node, "metadata", "annotations", ANNOTATION)
    record: Json | None = None if text is None or damage(node) else json.loads(text)
    return record


def damage(node: Json) -> str | None:
    text = dig(node, "metadata", "annotations", ANNOTATION)
    found = None if text is None else shapes.damage(text, check)
    return found and f"the annotation {ANNOTATION} cannot be read, since {found}"


def begin(api: Api, work: NodeWork, known: Progress | None, faults: Faults | None = None, is_watch_waived: bool = False) -> Progress:
    """Notes what was healthy, and cordons in the same write, so that no crash leaves a cordon that refit does not know as its own."""
    pods = workloads.pods_on(api, work.node)
    evicted = workloads.ready_replicas(api, pods) if work.drains else {}
    ready = sorted({resident for pod in pods if objects.is_ready(pod) and (resident := objects.resident_id(pod))})
    well = {workload: not symptom for workload, symptom in symptoms.by_node(pods, api.now).get(work.node, {}).items()}
    leaving = {pod for change in work.changes for pod in change.leaving_pods}

    def start(node: Json) -> Json:
        record = _of_work(node, work, known)
        # An interrupted run has seen the node before it was touched, so its baseline stays.
        if record.phase == "done":
            boot_id = dig(node, "status", "nodeInfo", "bootID")
            record = replace(record, boot_id=boot_id, pods=ready, resources=objects.extended_resources(node))
            # This turn ends an open watch, so it has to show what that was to show.
            if record.watch.get("action") == work.action and not is_watch_waived:
                record = replace(record, pods=sorted({*ready, *record.watch["pods"]}))
            if work.drains:
                # What an earlier turn did not wait for is still owed.
                owed = {name: max(count, record.workloads.get(name, 0)) for name, count in evicted.items()}
                record = replace(record, well=well, workloads=owed)
            else:
                record = replace(record, workloads={})
        if faults is not None:
            record = replace(record, faults=faults)
        if work.action == "rollback" and work.drains:
            record = replace(record, well=None)
        record = replace(
            record,
            phase=work.first_phase,
            edits={**record.edits, **work.digests},
            run=work.run,
            action=work.action,
            migrations=work.migrations,
            drain=work.drains,
            origin={change.migration: change.origin for change in work.changes},
            before=work.before,
            goal=work.goal,
            proofs=work.proofs,
            watch={},
            pods=[pod for pod in record.pods if pod not in leaving],
            workloads={**evicted, **record.workloads},
        )
        # A resumed node is drained again, whichever phase it goes on with.
        turns = history.entering(api, node, work, "settle" if work.first_phase == "settle" else "drain")
        if not work.evicts:
            return _patch(record, turns=turns)
        return _cordoning(node, record, turns)

    return _of(api.modify(f"/api/v1/nodes/{work.node}", start) or {})


def cordon_again(api: Api, work: NodeWork, known: Progress | None) -> Progress | None:
    """Returns None where the node is still cordoned."""

    def patch(node: Json) -> Json | None:
        record = _of_work(node, work, known)
        return None if dig(node, "spec", "unschedulable") else _cordoning(node, record, {})

    node = api.modify(f"/api/v1/nodes/{work.node}", patch)
    return _of(node) if node else None


def advance(
    api: Api, work: NodeWork, known: Progress | None, phase: Phase, seconds: float | None = None, watch: Json | None = None
) -> Progress | None:
    """Records the node's phase. From `settle` on the node is back in service.

    `seconds` is how long a finished node's turn took, and `watch` is the one that it still has to pass.
    """

    def step(node: Json) -> Json | None:
        earlier = _of_work(node, work, known)
        if not known and not read(node):
            return None
        was_out = earlier.drain and earlier.phase not in ("settle", "done")
        # A node that ends without having settled is not migrated.
        is_abandoned = phase == "done" and was_out
        record = replace(earlier, phase=phase, well=None if is_abandoned else earlier.well, watch=watch or earlier.watch)
        if phase == "done" and earlier.phase == "settle":
            record = replace(record, proven={**record.proven, **record.proofs}, workloads={})
        if seconds is not None:
            record = replace(record, took={"cost": work.cost, "seconds": round(seconds)})
        turns = history.entering(api, node, work, phase)
        if phase not in ("settle", "done"):
            return _patch(record, turns=turns)
        if record.faults is not None and was_out:
            record = replace(record, returned=api.now.isoformat(timespec="seconds"))
        patch = _patch(replace(record, cordoned=False, marks={}), record.marks, turns)
        if record.cordoned:
            patch["spec"] = {"unschedulable": None}
        return patch

    node = api.modify(f"/api/v1/nodes/{work.node}", step)
    return _of(node) if node else None


def end_watch(api: Api, name: str, watch: Json) -> None:
    def patch(node: Json) -> Json | None:
        record = _of(node)
        return _patch(replace(record, watch={})) if record.watch == watch else None

    api.modify(f"/api/v1/nodes/{name}", patch)


def forget(api: Api, name: str, finalize: Turn) -> None:
    """Leaves only the node's history, which ends with this turn."""
    api.modify(
        f"/api/v1/nodes/{name}", lambda node: {"metadata": {"annotations": {ANNOTATION: None, **history.finalized(api, node, finalize)}}}
    )


def _of(node: Json) -> Progress:
    return Progress.from_json(read(node) or {"phase": "done"})


def _of_work(node: Json, work: NodeWork, known: Progress | None) -> Progress:
    """Returns the Node's record. What the run has `known` stands in for one that someone has removed or replaced while the node is out."""
    if not work.is_for(node):
        raise RefitError(f"the Node {work.node} has been replaced")
    stored = _of(node)
    return known if known and known.phase != "done" and stored.run not in (known.run, work.run) else stored


def _cordoning(node: Json, record: Progress, turns: dict[str, str]) -> Json:
    earlier_marks = {kind: {key: dig(node, "metadata", kind, key) for key in marks} for kind, marks in _MARKS.items()}
    is_own_cordon = record.cordoned or not dig(node, "spec", "unschedulable")
    record = replace(record, cordoned=is_own_cordon, marks=record.marks or earlier_marks)
    return {**_patch(record, _MARKS, turns), "spec": {"unschedulable": True, **steering.taints(node, False)}}


def _patch(record: Progress, marks: Json | None = None, turns: dict[str, str] | None = None) -> Json:
    annotations = {**dig(marks, "annotations", default={}), **(turns or {}), ANNOTATION: json.dumps(record.as_json())}
    return {"metadata": {"labels": dig(marks, "labels", default={}), "annotations": annotations}}
