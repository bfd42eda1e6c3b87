"""One eviction, and what a refusal of it means."""

from ..model.nested import Json, dig
from .client import Api
from .errors import ApiError


def evict(api: Api, namespace: str, name: str, uid: str | None) -> None:
    """The UID is a precondition: a StatefulSet's next Pod has the same name, and may already run elsewhere."""
    options: Json = {"preconditions": {"uid": uid}} if uid else {}
    if api.is_dry_run:
        # Some webhooks look for it here.
        options["dryRun"] = ["All"]
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name, "namespace": namespace}, "deleteOptions": options}
    api.request("POST", f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", body)


def is_put_off(error: ApiError) -> bool:
    """Whether the Pod is going anyway, or a budget, a webhook or the server says to ask again later. Some webhooks use 500 for that."""
    return (
        error.code in (404, 409, 429) or error.code >= 500 or any(cause.get("reason") == "NamespaceTerminating" for cause in _causes(error))
    )


def reason(error: ApiError) -> str:
    return " ".join(cause["message"] for cause in _causes(error)) or str(error.status.get("message"))


def _causes(error: ApiError) -> list[Json]:
    return [cause for cause in dig(error.status, "details", "causes", default=[]) if "message" in cause]
