"""Asks the API server whether it would take a request, without changing anything."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...module_utils.errors import RefitError
from .client import Api

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


@dataclass(frozen=True)
class DryRun:
    # What a waiver names, as KIND/NAMESPACE/NAME.
    subject: str
    # It completes "refit could not ...".
    action: str
    # It gets a client that stores nothing, and raises an error if the request is refused.
    send: Callable[[Api], object]
    # The node that a refusal blocks, where it blocks only one.
    node: str | None = None


def rights(verbs: str, resource: str, namespace: str = "", name: str = "") -> list[DryRun]:
    """Returns a check for each verb, for requests that no dry run can stand for. A resource is written as in `leases.coordination.k8s.io`."""
    place = " ".join(filter(None, [resource, name, namespace and f"in {namespace}"]))
    return [
        DryRun(f"{verb}/{resource}", f"{verb} {place}", partial(_require, verb=verb, resource=resource, namespace=namespace, name=name))
        for verb in verbs.split()
    ]


def is_allowed(api: Api, verb: str, resource: str, namespace: str = "", name: str = "") -> bool:
    plural, _dot, group = resource.partition(".")
    attributes = {"verb": verb, "resource": plural, "group": group, "namespace": namespace, "name": name}
    return bool(api.request("POST", _REVIEWS, {"spec": {"resourceAttributes": attributes}})["status"]["allowed"])


def _require(api: Api, **request: str) -> None:
    if not is_allowed(api, **request):
        raise RefitError("these credentials lack the right")
