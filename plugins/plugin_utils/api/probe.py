"""The Pod that refit starts on a node, to see that a new Pod runs there and what it can reach."""

import contextlib
import secrets
import time
from typing import Any

from ...module_utils.errors import RefitError
from ..model.nested import Json, dig
from . import dry_runs, objects
from .client import Api
from .dry_runs import DryRun
from .errors import ApiError

CONTAINER = "probe"
_MEMORY_LIMIT = 128 << 20
_SECONDS_BETWEEN_STARTS = 10
# The API server caches no Events, and reads all of a namespace's from etcd for each list.
_SECONDS_BETWEEN_EVENT_LISTS = 1


class ProbePod(contextlib.AbstractContextManager["ProbePod"]):
    """As a context manager it removes the Pod at the end."""

    def __init__(self, api: Api, node: str, image: str, namespace: str, patch: Json) -> None:
        self._api, self._node, self._image, self._namespace, self._patch = api, node, image, namespace, patch
        self._pods = f"/api/v1/namespaces/{namespace}/pods"
        self._name, self._started = "refit-probe-trial", 0.0
        self._warning, self._warning_read = "", 0.0
        # As it was last read.
        self.pod: Json = {}

    def __exit__(self, *_error: object) -> None:
        # An error here would hide the one that ended the check. The next probe removes what is left.
        with contextlib.suppress(RefitError):
            self._api.delete(f"{self._pods}/{self._name}")

    def start(self) -> None:
        self._remove_all()
        self._name, self._started = f"refit-probe-{secrets.token_hex(4)}", time.monotonic()
        self._warning, self._warning_read = "", self._started
        self._create(self._api)

    def not_running(self) -> str | None:
        """Says why it does not run yet. One that someone has deleted, or that the kubelet has turned away, is started again."""
        self.pod = self._api.find(f"{self._pods}/{self._name}") or {}
        if objects.is_ready(self.pod):
            return None
        if not self.pod or objects.is_finished(self.pod):
            # This fails if the Pod has gone with its Node.
            self._api.get(f"/api/v1/nodes/{self._node}")
            if time.monotonic() - self._started >= _SECONDS_BETWEEN_STARTS:
                self.start()
            return f"a new Pod does not start: {dig(self.pod, 'status', 'message', default='it was deleted or has ended')}"
        return f"a new Pod does not start{objects.waiting_reason(self.pod)}{self._last_warning()}"

    @property
    def found_no_room(self) -> bool:
        """Whether the kubelet has turned it away, because the node's Pods or requests are at their limit."""
        return str(dig(self.pod, "status", "reason", default="")).startswith("OutOf")

    def dry_run(self) -> DryRun:
        subject = f"Pod/{self._namespace}/refit-probe"
        return DryRun(subject, f"start its probe Pod on {self._node}", self._create)

    def _last_warning(self) -> str:
        if time.monotonic() - self._warning_read >= _SECONDS_BETWEEN_EVENT_LISTS:
            selector = f"involvedObject.name={self._name},type=Warning"
            warnings = list(self._api.items(f"/api/v1/namespaces/{self._namespace}/events", fieldSelector=selector))
            self._warning, self._warning_read = f": {warnings[-1].get('message')}" if warnings else "", time.monotonic()
        return self._warning

    def _create(self, api: Api) -> None:
        try:
            api.create(self._pods, self._manifest({"limits": {"memory": str(_MEMORY_LIMIT)}, "requests": objects.LEAST_REQUESTS}))
        except ApiError as refusal:
            # A LimitRange may refuse such small requests, and then supplies its own.
            try:
                api.create(self._pods, self._manifest({}))
            except ApiError:
                raise refusal from None

    def _remove_all(self) -> None:
        for pod in self._api.items(self._pods, labelSelector=objects.PROBE_LABEL, fieldSelector=f"spec.nodeName={self._node}"):
            self._api.delete(f"{self._pods}/{pod['metadata']['name']}")

    def _manifest(self, resources: Json) -> Json:
        container = {
            "name": CONTAINER,
            "image": self._image,
            "imagePullPolicy": "IfNotPresent",
            "resources": resources,
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        spec = {
            "containers": [container],
            "tolerations": [{"operator": "Exists"}],
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 1,
            "securityContext": {"runAsNonRoot": True, "runAsUser": 65535, "seccompProfile": {"type": "RuntimeDefault"}},
        }
        # refit finds the Pod by these, so no patch changes them.
        own = {"metadata": {"name": self._name, "labels": {objects.PROBE_LABEL: "true"}}, "spec": {"nodeName": self._node}}
        manifest: Json = _patched(_patched({"spec": spec}, self._patch), own)
        return manifest


def rights(namespace: str) -> list[DryRun]:
    return [*dry_runs.rights("get list delete", "pods", namespace), *dry_runs.rights("list", "events", namespace)]


def checked_patch(patch: Json) -> Json:
    """Returns the patch. A ValueError says what is wrong with its shape; the API server is the judge of the rest."""
    if not set(patch) <= {"metadata", "spec"} or not all(isinstance(part, dict) for part in patch.values()):
        raise ValueError("must be a part of a Pod, with `metadata`, `spec` or both")
    containers = patch.get("spec", {}).get("containers", [])
    if not isinstance(containers, list) or not all(isinstance(dig(container, "name"), str) for container in containers):
        raise ValueError(f"must give each container a name; refit's own is `{CONTAINER}`")
    return patch


def _patched(value: Any, patch: Any) -> Any:
    """Applies a merge patch in which containers are merged by name. Every other list is replaced, and None removes a key."""
    if not isinstance(patch, dict):
        return patch
    result = dict(value) if isinstance(value, dict) else {}
    for key, change in patch.items():
        if key == "containers" and key in result:
            by_name = [{container["name"]: container for container in containers} for containers in (result[key], change)]
            result[key] = list(_patched(*by_name).values())
        elif change is None:
            result.pop(key, None)
        else:
            result[key] = _patched(result.get(key), change)
    return result
