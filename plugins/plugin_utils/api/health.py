"""Whether a node that has been restarted really works. A Node stays Ready for a while after its kubelet dies."""

import secrets
import time
from collections import Counter
from collections.abc import Callable

from ...module_utils import versions
from ...module_utils.errors import RefitError
from ...module_utils.waiting import wait_until_clear
from ..model.nested import Json, dig
from . import objects, workloads
from .client import Api

_PROBE_PODS = "/api/v1/namespaces/kube-system/pods"
_PROBE_MEMORY = 128 << 20


def verify(api: Api, options: Json, check_mode: bool, read_memory_max: Callable[[str], str] | None = None) -> None:
    """`read_memory_max` takes a Pod's UID, and reads its cgroup on the node."""
    node = _Node(api, options)
    deadline = time.monotonic() + options["timeout"]
    wait_until_clear(lambda: node.not_reporting() or node.lease_stalled(), options["timeout"])
    if options["probe_image"] and not check_mode:
        _start_a_pod(api, options["node"], options["probe_image"], max(deadline - time.monotonic(), 1), read_memory_max)
    wait_until_clear(node.unhealthy, max(deadline - time.monotonic(), 1))
    node.soak(options["soak"], max(deadline - time.monotonic(), 1))


class _Node:
    def __init__(self, api: Api, options: Json) -> None:
        self._api = api
        self._options = options
        self._name = options["node"]
        self._first_renewal = self._renewal()
        self._watched: list[Json] = []

    def not_reporting(self) -> str | None:
        node = self._api.get(f"/api/v1/nodes/{self._name}")
        info = dig(node, "status", "nodeInfo", default={})
        if self._options["boot_id"] not in (None, info.get("bootID")):
            return "the kubelet has not reported since the reboot; see `journalctl -u kubelet`"
        if not objects.is_ready(node):
            return "the Node is not Ready: " + "".join(
                entry.get("message", "") for entry in node["status"].get("conditions", []) if entry["type"] == "Ready"
            )
        if (version := self._options["runtime_version"]) and versions.plain(info.get("containerRuntimeVersion", "")) != version:
            return f"the Node reports {info.get('containerRuntimeVersion')}, not {version}"
        have = objects.extended_resources(node)
        for name, amount in self._options["resources"].items():
            if objects.quantity(have.get(name, 0)) < objects.quantity(amount):
                return f"the Node has {have.get(name, 0)} of {name}, and had {amount}"
        return None

    def lease_stalled(self) -> str | None:
        return "the kubelet does not renew its Lease" if self._renewal() == self._first_renewal else None

    def unhealthy(self) -> str | None:
        wanted = set(self._options["pods"])
        self._watched = [
            pod for pod in workloads.pods_on(self._api, self._name) if objects.resident_id(pod) in wanted and not objects.is_leaving(pod)
        ]
        for missing in sorted(wanted - {objects.resident_id(pod) for pod in self._watched}):
            kind, namespace, name = missing.split("/")
            if kind == "static" or self._api.find(f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}"):
                return f"{missing} has not appeared; see `journalctl -u kubelet`"
        return next(
            (f"Pod {objects.full_name(pod)} is not ready{_reason(pod)}" for pod in self._watched if not objects.is_ready(pod)), None
        )

    def soak(self, seconds: int, timeout: float) -> None:
        """One restart may be a Pod settling in, and starts the soak again. A second one is a loop."""
        first = seen = self._restarts()
        quiet_since = time.monotonic()

        def unsettled() -> str | None:
            nonlocal seen, quiet_since
            problem = self.not_reporting() or self.unhealthy()
            restarts = self._restarts()
            if looping := [name for name, count in (restarts - first).items() if count > 1]:
                raise RefitError(f"{looping[0]} keeps restarting")
            if problem or restarts - seen:
                seen, quiet_since = restarts, time.monotonic()
            return problem or ("the node has not been quiet for long enough" if time.monotonic() - quiet_since < seconds else None)

        if seconds:
            wait_until_clear(unsettled, seconds + timeout, interval=2)

    def _restarts(self) -> Counter[str]:
        statuses = ((pod, status) for pod in self._watched for status in dig(pod, "status", "containerStatuses", default=[]))
        return Counter({f"container {status['name']} of Pod {objects.full_name(pod)}": status["restartCount"] for pod, status in statuses})

    def _renewal(self) -> str | None:
        renewal: str | None = dig(
            self._api.find(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{self._name}"), "spec", "renewTime"
        )
        return renewal


def _start_a_pod(api: Api, node: str, image: str, timeout: float, read_memory_max: Callable[[str], str] | None) -> None:
    """With mismatched cgroup drivers the Node is Ready and old Pods run, yet no new one starts."""
    _remove_probes(api, node)
    name = f"refit-probe-{secrets.token_hex(4)}"
    container = {
        "name": "probe",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "resources": {"limits": {"memory": str(_PROBE_MEMORY)}, "requests": {"memory": "1Mi"}} if read_memory_max else {},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "nodeName": node,
        "containers": [container],
        "tolerations": [{"operator": "Exists"}],
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 1,
        "securityContext": {"runAsNonRoot": True, "runAsUser": 65535, "seccompProfile": {"type": "RuntimeDefault"}},
    }

    def not_running() -> str | None:
        pod = api.get(f"{_PROBE_PODS}/{name}")
        return None if objects.is_ready(pod) else f"a new Pod does not start{_reason(pod)}{_last_warning(api, name)}"

    try:
        api.create(_PROBE_PODS, {"metadata": {"name": name, "labels": {objects.PROBE_LABEL: "true"}}, "spec": spec})
        wait_until_clear(not_running, timeout)
        if read_memory_max and (found := read_memory_max(api.get(f"{_PROBE_PODS}/{name}")["metadata"]["uid"])) != str(_PROBE_MEMORY):
            raise RefitError(
                f"a Pod's memory limit of {_PROBE_MEMORY} bytes does not show in its memory.max, which reads {found or 'nothing'}"
            )
    finally:
        _remove_probes(api, node)


def _remove_probes(api: Api, node: str) -> None:
    for pod in api.items(_PROBE_PODS, labelSelector=objects.PROBE_LABEL, fieldSelector=f"spec.nodeName={node}"):
        api.delete(f"{_PROBE_PODS}/{pod['metadata']['name']}")


def _reason(pod: Json) -> str:
    reasons = [dig(status, "state", "waiting", "reason") for status in dig(pod, "status", "containerStatuses", default=[])]
    return "".join(f" ({reason})" for reason in list(filter(None, reasons))[:1])


def _last_warning(api: Api, pod_name: str) -> str:
    events = list(api.items("/api/v1/namespaces/kube-system/events", fieldSelector=f"involvedObject.name={pod_name},type=Warning"))
    return "".join(f": {event['message']}" for event in events[-1:])
