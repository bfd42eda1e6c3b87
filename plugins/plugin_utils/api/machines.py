"""The controllers that may replace a node for being down."""

from ..model.nested import Json, dig
from ..model.releases import OPERATORS
from .client import Api
from .discovery import Discovery
from .reads import Reads


def of_node(node: Json) -> dict[str, str] | None:
    """Returns the `name` and the `manager` of the Node's Machine, if it has one."""
    for row in OPERATORS["machines"]:
        if name := dig(node, "metadata", "annotations", row["annotation"]):
            return {"name": name, "manager": row["manager"]}
    return None


def health_checks(api: Api, discovery: Discovery) -> list[Json]:
    """Returns the `name` and the `selector` of each NodeHealthCheck that is not paused. Where they cannot be read, any Node may have one."""
    reads, name = Reads(api), OPERATORS["health_check"]["resource"]
    with reads.attempt(name, is_optional=True):
        resource = discovery.find(name)
        return [
            {"name": check["metadata"]["name"], "selector": dig(check, "spec", "selector", default={})}
            for check in (api.items(resource["path"]) if resource else ())
            if not dig(check, "spec", "pauseRequests")
        ]
    return [{"name": None, "selector": {}}]
