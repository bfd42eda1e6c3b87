"""Reading Pods, Nodes and PodDisruptionBudgets. Pure."""

import re
from datetime import datetime

from ..model.libraries import require
from ..model.nested import Json, dig

PROXY_LABEL = "refit.k8s/kube-proxy"
PROBE_LABEL = "refit.k8s/probe"
LEAST_REQUESTS = {"cpu": "1m", "memory": "16Mi"}
DEFAULT_GRACE = 30


def quantity(text: str | int) -> float:
    return float(require("kubernetes.utils").parse_quantity(text))


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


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


def is_unschedulable(pod: Json) -> bool:
    return any(condition.get("reason") == "Unschedulable" for condition in dig(pod, "status", "conditions", default=[]))


def waiting_reason(pod: Json) -> str:
    """Returns why a container waits, in brackets and to be appended to a message, or nothing."""
    for status in dig(pod, "status", "containerStatuses", default=[]):
        if reason := dig(status, "state", "waiting", "reason"):
            return f" ({reason})"
    return ""


def controller_of(pod: Json) -> Json:
    return next((owner for owner in dig(pod, "metadata", "ownerReferences", default=[]) if owner.get("controller")), {})


def name_of(kind: str, item: Json) -> str:
    return "/".join(filter(None, (kind, item["metadata"].get("namespace"), item["metadata"]["name"])))


def workload_of(pod: Json) -> str:
    """What a user would edit to change this Pod."""
    owner, namespace = controller_of(pod), pod["metadata"]["namespace"]
    if not owner or owner["kind"] == "Node":
        return name_of("Pod", pod)
    suffix = f"-{dig(pod, 'metadata', 'labels', 'pod-template-hash')}"
    if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
        return f"Deployment/{namespace}/{owner['name'].removesuffix(suffix)}"
    return f"{owner['kind']}/{namespace}/{owner['name']}"


def lasting_workload_of(pod: Json) -> str:
    """As `workload_of`, but a CronJob stands for all its Jobs. It names each after itself and the minute of its start."""
    return re.sub(r"^Job/(.*)-\d{8}$", r"CronJob/\1", workload_of(pod))


def awaited_owner(pod: Json) -> str | None:
    """Names the controller that is to replace an evicted Pod, with its API group unless it is Kubernetes's own.

    A Pod that may end, as a Job's or a workflow's does, need not come back.
    """
    owner = controller_of(pod)
    if not owner or owner["kind"] == "Node" or resident_id(pod) or pod["spec"].get("restartPolicy", "Always") != "Always":
        return None
    group = owner["apiVersion"].rpartition("/")[0]
    kind = owner["kind"] if group in ("", "apps") else f"{owner['kind']}.{group}"
    return f"{kind}/{pod['metadata']['namespace']}/{owner['name']}"


def is_stateful(pod: Json) -> bool:
    """Whether the Pod may be a member of a quorum. Nothing shows that an operator's is not."""
    return bool(awaited_owner(pod)) and controller_of(pod)["kind"] not in ("ReplicaSet", "ReplicationController")


def for_the_stop(pod: Json) -> Json:
    """Returns what the node cannot learn from its runtime."""
    sidecars = [container["name"] for container in pod["spec"].get("initContainers") or [] if container.get("restartPolicy") == "Always"]
    return {"priority": pod["spec"].get("priority", 0), "sidecars": sidecars}


def claims_of(pod: Json) -> list[str]:
    """Returns the names of the Pod's PersistentVolumeClaims."""
    volumes = pod["spec"].get("volumes") or []
    named = [volume["persistentVolumeClaim"]["claimName"] for volume in volumes if "persistentVolumeClaim" in volume]
    return named + [f"{pod['metadata']['name']}-{volume['name']}" for volume in volumes if "ephemeral" in volume]


def with_requests(spec: Json) -> Json:
    """Returns a Pod's spec with the least requests where a container has none, since admission policies often want some."""
    lists = {key: list(map(_with_requests, spec[key])) for key in ("initContainers", "containers") if spec.get(key)}
    return {**spec, **lists}


def _with_requests(container: Json) -> Json:
    resources = container.get("resources") or {}
    # Without a request, a limit serves as one.
    missing = {name: amount for name, amount in LEAST_REQUESTS.items() if name not in dig(resources, "limits", default={})}
    return {**container, "resources": {**resources, "requests": {**missing, **dig(resources, "requests", default={})}}}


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
    return all(_holds(term, labels.get(term["key"])) for term in dig(selector, "matchExpressions", default=[]))


def _holds(term: Json, value: str | None) -> bool:
    operator: str = term["operator"]
    if operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (operator == "Exists")
    if operator in ("In", "NotIn"):
        return (value in term["values"]) == (operator == "In")
    try:
        difference = int(value or "") - int(term["values"][0])
    except ValueError:
        return False
    return difference > 0 if operator == "Gt" else difference < 0
