"""What a plan needs to know of Pods. A whole Pod can hold secrets, and 150,000 of them fill the memory. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

from ..model.nested import Json, dig
from ..model.releases import OPERATORS
from . import objects


def of_pods(pods: Iterable[Json], budgets: list[Json]) -> dict[str, list[Json]]:
    """Returns the summaries by node."""
    budgets_in = defaultdict(list)
    for budget in budgets:
        budgets_in[budget["metadata"]["namespace"]].append(budget)
    by_node = defaultdict(list)
    for pod in pods:
        if not objects.is_finished(pod) and not objects.is_leaving(pod) and pod["spec"].get("nodeName"):
            by_node[pod["spec"]["nodeName"]].append(_of_pod(pod, budgets_in[pod["metadata"]["namespace"]]))
    return dict(by_node)


def _of_pod(pod: Json, in_namespace: list[Json]) -> Json:
    labels, spec = dig(pod, "metadata", "labels", default={}), pod["spec"]
    budgets = [budget for budget in in_namespace if objects.selects(budget["spec"].get("selector"), labels)]
    requests = [dig(container, "resources", "requests", default={}) for container in spec["containers"]]
    return {
        "name": objects.full_name(pod),
        "workload": objects.lasting_workload_of(pod),
        "resident": objects.resident_id(pod),
        "managed": bool(objects.controller_of(pod)) or objects.PROBE_LABEL in labels,
        "owner": objects.awaited_owner(pod),
        "stateful": objects.is_stateful(pod),
        "ready": objects.is_ready(pod),
        "priority": spec.get("priority", 0),
        "grace": spec.get("terminationGracePeriodSeconds", objects.DEFAULT_GRACE),
        "empty_dirs": [volume["name"] for volume in spec.get("volumes") or [] if _is_empty_dir_on_disk(volume)],
        "budgets": list(map(objects.full_name, budgets)),
        "refused": any(_refuses(budget, pod) for budget in budgets),
        "operator": _operator_of(labels) if budgets else None,
        "awx": "ansible-awx" in labels
        or bool(re.fullmatch(r"(awx|automationcontroller)-operator", labels.get("app.kubernetes.io/managed-by", ""))),
        **{name: sum(objects.quantity(request.get(name, 0)) for request in requests) for name in ("cpu", "memory")},
    }


def _refuses(budget: Json, pod: Json) -> bool:
    """Whether the API server would refuse to evict the Pod now. One that is not ready may go without using up the budget."""
    status = budget.get("status") or {}
    if status.get("disruptionsAllowed", 0) > 0 or dig(pod, "status", "phase") == "Pending":
        return False
    if objects.is_ready(pod):
        return True
    is_met = status.get("currentHealthy", 0) >= status.get("desiredHealthy", 0) > 0
    return not is_met and budget["spec"].get("unhealthyPodEvictionPolicy") != "AlwaysAllow"


def _operator_of(labels: dict[str, str]) -> Json | None:
    """Returns what data/operators.yml says of the operator that opens the Pod's budget."""
    for row in OPERATORS["budgets"]:
        if all(key in labels and fnmatchcase(labels[key], pattern) for key, pattern in row["pods"].items()):
            return {"name": row["operator"], "opens": row["opens"], "needs_a_replica": row.get("needs_a_replica", False)}
    return None


def _is_empty_dir_on_disk(volume: Json) -> bool:
    """One in memory holds nothing that its Pod could expect to keep."""
    return "emptyDir" in volume and not dig(volume, "emptyDir", "medium")
