"""Finds a resource by its name in kubectl. Anyone may ask, so it tells a system that is absent from one that refit may not read."""

from functools import cached_property

from ..model.facts import Resource
from ..model.nested import Json
from .client import Api


class Discovery:
    def __init__(self, api: Api) -> None:
        self._api = api

    def find(self, name: str) -> Resource | None:
        """`name` is PLURAL.GROUP, or PLURAL alone in the core group."""
        plural, _dot, group = name.partition(".")
        for root in self._roots(group):
            for resource in self._api.get(root)["resources"]:
                if resource["name"] == plural:
                    return {"kind": resource["kind"], "path": f"{root}/{plural}"}
        return None

    def _roots(self, group: str) -> list[str]:
        """The server lists the preferred version first."""
        if not group:
            return ["/api/v1"]
        return [f"/apis/{version['groupVersion']}" for version in self._groups.get(group, [])]

    @cached_property
    def _groups(self) -> dict[str, list[Json]]:
        return {group["name"]: group["versions"] for group in self._api.get("/apis")["groups"]}
