"""Spares the Pods that finalize has started a second restart.

The end of a split takes a node affinity out of the original's template, so the DaemonSet controller takes every Pod for outdated.
But it gives each Pod a node affinity of its own, and a new Pod would differ only in the two labels that name its revision.
So the Pods get those labels. Where admission refuses that, they stay outdated, and finalize restarts them.
"""

import contextlib
import copy
import hashlib
import json

from ....module_utils.errors import RefitError
from ....module_utils.waiting import wait_until_clear
from ...api import dry_runs, objects
from ...api.client import Api
from ...api.errors import ADD_THE_RIGHT, ApiError
from ...model.nested import Json, dig
from . import daemon_sets
from .daemon_sets import DAEMON_SETS, ORIGINAL, PODS

# On a Pod from its first sync until the split ends, with a digest of its mode and its template.
ANNOTATION = "refit.k8s/synced"
_REVISIONS = "/apis/apps/v1/namespaces/kube-system/controllerrevisions"
_HASH = "controller-revision-hash"
_GENERATION = "pod-template-generation"
_PATH = f"{DAEMON_SETS}/{ORIGINAL}"
_RIGHTS = (("patch", "pods"), ("list", "controllerrevisions.apps"))


def require_rights(api: Api) -> None:
    """Without them each Pod would restart twice, and finalize would take twice the time that the plan has stated."""
    if missing := [f"{verb} {resource}" for verb, resource in _RIGHTS if not dry_runs.is_allowed(api, verb, resource, "kube-system")]:
        raise RefitError(
            f"these credentials may not {' or '.join(missing)} in kube-system, so kube-proxy is left as it is. {ADD_THE_RIGHT}"
        )


def note_synced(api: Api, pod: Json, mode: str) -> None:
    """Marks a Pod that was seen to sync. One that is as new, but started before the ConfigMap had the mode, still has to restart."""
    daemon_set = api.get(_PATH)
    if not daemon_sets.is_restricted(daemon_set) or not is_of_generation(pod, daemon_set):
        return
    digest = _digest(daemon_set, mode)
    if _note_of(pod) != digest:
        _try_patch(api, pod, {"annotations": {ANNOTATION: digest}})


def keep_synced(api: Api, mode: str, timeout: int) -> None:
    """Labels the marked Pods as up to date, unless someone has changed more of the template than refit's affinity."""
    daemon_set = observed(api, timeout)
    revision = _newest_hash(api, daemon_set)
    labels = {_HASH: revision, _GENERATION: _generation(daemon_set)}
    digest = _digest(daemon_set, mode) if revision else None
    outdated = 0
    for pod in daemon_sets.original_pods(api):
        if note := _note_of(pod):
            pod = _try_patch(api, pod, {"annotations": {ANNOTATION: None}, "labels": labels if note == digest else {}})
        if not is_of_generation(pod, daemon_set) and dig(pod, "metadata", "labels", _HASH) != revision:
            outdated += 1

    def unseen() -> str | None:
        status = api.get(_PATH)["status"]
        is_seen = status["currentNumberScheduled"] - status.get("updatedNumberScheduled", 0) <= outdated
        return None if is_seen else f"the controller does not count the Pods of the DaemonSet {ORIGINAL} as up to date"

    # A controller that saw the rolling update come back before it saw the labels would delete Pods.
    wait_until_clear(unseen, timeout)


def observed(api: Api, timeout: int) -> Json:
    """Returns the original DaemonSet once the controller has seen it. Until then, it makes Pods from the old template."""
    daemon_set: Json = {}

    def unseen() -> str | None:
        daemon_set.update(api.get(_PATH))
        is_seen = daemon_set["status"].get("observedGeneration") == daemon_set["metadata"]["generation"]
        return None if is_seen else f"the controller has not seen the change to the DaemonSet {ORIGINAL}"

    wait_until_clear(unseen, timeout)
    return daemon_set


def is_of_generation(pod: Json, daemon_set: Json) -> bool:
    return bool(dig(pod, "metadata", "labels", _GENERATION) == _generation(daemon_set))


def _generation(daemon_set: Json) -> str | None:
    generation: str | None = dig(daemon_set, "metadata", "annotations", "deprecated.daemonset.template.generation")
    return generation


def _newest_hash(api: Api, daemon_set: Json) -> str | None:
    """The controller gives the template that it has seen last the highest revision, also if it has had that template before."""
    own = [item for item in api.items(_REVISIONS) if objects.controller_of(item).get("uid") == daemon_set["metadata"]["uid"]]
    if not own or _generation(api.get(_PATH)) != _generation(daemon_set):
        return None
    newest: str | None = dig(max(own, key=lambda item: item["revision"]), "metadata", "labels", _HASH)
    return newest


def _digest(daemon_set: Json, mode: str) -> str:
    """Leaves out the required node affinity, which the controller replaces in each Pod."""
    template = copy.deepcopy(daemon_set["spec"]["template"])
    affinity = template["spec"].pop("affinity", {})
    affinity.get("nodeAffinity", {}).pop(daemon_sets.REQUIRED, None)
    rest = {kind: rules for kind, rules in affinity.items() if rules}
    return hashlib.sha256(json.dumps([mode, template, rest], sort_keys=True).encode()).hexdigest()


def _note_of(pod: Json) -> str | None:
    note: str | None = dig(pod, "metadata", "annotations", ANNOTATION)
    return note


def _try_patch(api: Api, pod: Json, metadata: Json) -> Json:
    """Returns the Pod as it is afterwards."""
    with contextlib.suppress(ApiError):
        pod = api.request("PATCH", f"{PODS}/{pod['metadata']['name']}", {"metadata": metadata})
    return pod
