"""Reading Pods, Nodes and PodDisruptionBudgets. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from ..model.nested import Json, dig

PROXY_LABEL = "refit.k8s/kube-proxy"
PROBE_LABEL = "refit.k8s/probe"
_SUFFIXES = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}


def quantity(text: str | int) -> float:
    number, suffix = re.fullmatch(r"(.*?\d\.?)([a-zA-Z]*)", str(text)).groups()  # type: ignore[union-attr]
    scale = Decimal(1024) ** ("KMGTPE".index(suffix[0]) + 1) if suffix.endswith("i") else Decimal(10) ** _SUFFIXES[suffix]
    return float(Decimal(number) * scale)


def full_name(item: Json) -> str:
    return f"{item['metadata']['namespace']}/{item['metadata']['name']}"


def is_ready(item: Json) -> bool:
    return any(
        condition["type"] == "Ready" and condition["status"] == "True" for condition in dig(item, "status", "conditions", default=[])
    )


def is_leaving(item: Json) -> bool:
    return "deletionTimestamp" in item["metadata"]


def is_finished(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def controller_of(pod: Json) -> Json:
    return next((owner for owner in dig(pod, "metadata", "ownerReferences", default=[]) if owner.get("controller")), {})


def resident_id(pod: Json) -> str | None:
    """Names a Pod that a drain leaves on its node, in a way that outlasts the Pod itself."""
    if "kubernetes.io/config.mirror" in dig(pod, "metadata", "annotations", default={}):
        return f"static/{full_name(pod)}"
    owner = controller_of(pod)
    return f"DaemonSet/{pod['metadata']['namespace']}/{owner['name']}" if owner.get("kind") == "DaemonSet" else None


def extended_resources(node: Json) -> dict[str, str]:
    return {name: amount for name, amount in dig(node, "status", "allocatable", default={}).items() if "/" in name and quantity(amount)}


def selects(selector: Json | None, labels: dict[str, str]) -> bool:
    if selector is None or any(labels.get(key) != value for key, value in dig(selector, "matchLabels", default={}).items()):
        return False
    for term in dig(selector, "matchExpressions", default=[]):
        holds = term["key"] in labels if term["operator"].endswith(("Exists", "Exist")) else labels.get(term["key"]) in term["values"]
        if holds != (term["operator"] in ("In", "Exists")):
            return False
    return True


def summarize_pods(pods: Iterable[Json], budgets: list[Json]) -> dict[str, list[Json]]:
    """By node, what a plan needs to know. A whole Pod can hold secrets, and 150,000 of them fill the memory."""
    budgets_in = defaultdict(list)
    for budget in budgets:
        budgets_in[budget["metadata"]["namespace"]].append(budget)
    by_node = defaultdict(list)
    for pod in pods:
        if is_finished(pod) or is_leaving(pod) or not pod["spec"].get("nodeName"):
            continue
        labels = dig(pod, "metadata", "labels", default={})
        requests = [dig(container, "resources", "requests", default={}) for container in pod["spec"]["containers"]]
        by_node[pod["spec"]["nodeName"]].append(
            {
                "name": full_name(pod),
                "resident": resident_id(pod),
                "managed": bool(controller_of(pod)) or PROBE_LABEL in labels,
                "empty_dirs": [volume["name"] for volume in pod["spec"].get("volumes") or [] if "emptyDir" in volume],
                "budgets": [
                    full_name(budget)
                    for budget in budgets_in[pod["metadata"]["namespace"]]
                    if selects(budget["spec"].get("selector"), labels)
                ],
                "awx": "ansible-awx" in labels
                or bool(re.fullmatch(r"(awx|automationcontroller)-operator", labels.get("app.kubernetes.io/managed-by", ""))),
                **{name: sum(quantity(request.get(name, 0)) for request in requests) for name in ("cpu", "memory")},
            }
        )
    return dict(by_node)
