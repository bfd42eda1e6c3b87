"""The PodDisruptionBudgets that can concern some Pods: those of their own namespaces."""

from collections.abc import Iterable

from ..model.nested import Json, dig
from . import objects, summaries
from .client import Api


class Budgets:
    """Each namespace is read once."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._by_namespace: dict[str, list[Json]] = {}

    def summarize(self, pods: list[Json]) -> dict[str, list[Json]]:
        """Returns `summaries.of_pods` of these Pods. A drain leaves the resident ones, so their budgets do not matter."""
        for namespace in {pod["metadata"]["namespace"] for pod in pods if not objects.resident_id(pod)} - set(self._by_namespace):
            self._by_namespace[namespace] = list(self._api.items(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"))
        return summaries.of_pods(pods, self._all())

    def allowed(self) -> dict[str, int]:
        return disruptions_allowed(self._all())

    def room(self) -> dict[str, int]:
        return room(self._all())

    def _all(self) -> list[Json]:
        return [budget for budgets in self._by_namespace.values() for budget in budgets]


def disruptions_allowed(budgets: Iterable[Json]) -> dict[str, int]:
    return {objects.full_name(budget): dig(budget, "status", "disruptionsAllowed", default=0) for budget in budgets}


def room(budgets: Iterable[Json]) -> dict[str, int]:
    """Returns how many disruptions each would allow if all its Pods were ready. One whose status does not tell yet is left out."""
    found = {}
    for budget in budgets:
        spec, status = budget["spec"], budget.get("status") or {}
        # Its controller fails for a share of Pods whose owner it cannot ask for their number.
        has_failed = any(condition.get("reason") == "SyncFailed" for condition in status.get("conditions") or [])
        if has_failed or spec.get("maxUnavailable") in (0, "0%") or spec.get("minAvailable") == "100%":
            found[objects.full_name(budget)] = 0
        elif status.get("expectedPods"):
            found[objects.full_name(budget)] = max(status["expectedPods"] - status["desiredHealthy"], 0)
    return found
