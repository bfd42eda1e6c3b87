"""A soft taint on the nodes that wait for their drain, so that an evicted Pod prefers a finished node and moves only once."""

from ..model.nested import Json, dig
from .client import Api
from .errors import ignoring

TAINT = {"key": "refit.k8s/waiting", "effect": "PreferNoSchedule"}


def is_steered(node: Json) -> bool:
    return any(taint["key"] == TAINT["key"] for taint in dig(node, "spec", "taints", default=[]))


def taints(node: Json, is_wanted: bool) -> Json:
    """Returns the part of a patch of the Node's spec that adds or removes the taint. It is empty where there is nothing to do."""
    if is_steered(node) == is_wanted:
        return {}
    others = [taint for taint in dig(node, "spec", "taints", default=[]) if taint["key"] != TAINT["key"]]
    return {"taints": [*others, TAINT] if is_wanted else others or None}


def steer(api: Api, name: str, is_wanted: bool) -> None:
    """A Node that has been deleted needs nothing."""

    def patch(node: Json) -> Json | None:
        spec = taints(node, is_wanted)
        return {"spec": spec} if spec else None

    with ignoring(404):
        api.modify(f"/api/v1/nodes/{name}", patch)
