"""Whether a node that has been restarted really works. A Node stays Ready for a while after its kubelet dies."""

import contextlib
import shlex
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from ...module_utils import versions
from ...module_utils.errors import RefitError
from ...module_utils.waiting import wait_until_clear
from ..model.nested import Json, dig
from ..model.node import Node
from . import objects, probe, workloads
from .client import Api
from .probe import ProbePod

_LARGEST_PAGE = 64 << 10


@dataclass(frozen=True)
class Expected:
    """The options of the module node_health."""

    node: str
    timeout: int
    boot_id: str | None = None
    runtime_version: str | None = None
    pods: list[str] = field(default_factory=list)
    resources: dict[str, str] = field(default_factory=dict)
    probe_image: str | None = None
    probe_namespace: str = "kube-system"
    probe_patch: Json = field(default_factory=dict)
    check_memory_max: bool = False
    soak: int = 0


class HealthCheck(contextlib.AbstractContextManager["HealthCheck"]):
    """Making one notes the kubelet's Lease and asks for the probe Pod, so that the caller can wait for other things meanwhile."""

    def __init__(self, api: Api, expected: Expected, kubelet_unit: str | None = None) -> None:
        self._log = f"`journalctl -u {kubelet_unit}`" if kubelet_unit else "the kubelet's log"
        self._api, self._expected, self._name = api, expected, expected.node
        self._watched: list[Json] = []
        self._noted_renewal = self._renewal()
        self.probe: ProbePod | None = None
        if expected.probe_image:
            self.probe = ProbePod(api, expected.node, expected.probe_image, expected.probe_namespace, expected.probe_patch)
            self.probe.start()

    def __exit__(self, *error: object) -> None:
        if self.probe:
            self.probe.__exit__(*error)

    def wait(self, node: Node) -> None:
        """Waits until the node is healthy, and has stayed so for the soak."""
        deadline = time.monotonic() + self._expected.timeout

        def time_left() -> float:
            return max(deadline - time.monotonic(), 1)

        wait_until_clear(lambda: self._not_reporting() or self._lease_stalled(), time_left())
        # With mismatched cgroup drivers the Node is Ready and old Pods run, yet no new one starts.
        if self.probe:
            wait_until_clear(self.probe.not_running, time_left())
            if self._expected.check_memory_max:
                _check_memory_max(self.probe.pod, node)
        wait_until_clear(self._pod_not_ready, time_left())
        if self._expected.soak:
            wait_until_clear(self._soaking(), self._expected.soak + time_left())

    def _not_reporting(self) -> str | None:
        node = self._api.get(f"/api/v1/nodes/{self._name}")
        info = dig(node, "status", "nodeInfo", default={})
        if self._expected.boot_id not in (None, info.get("bootID")):
            return f"the kubelet has not reported since the reboot; see {self._log}"
        if not objects.is_ready(node):
            messages = [entry.get("message", "") for entry in node["status"].get("conditions", []) if entry["type"] == "Ready"]
            return f"the Node is not Ready: {''.join(messages)}"
        if (version := self._expected.runtime_version) and versions.plain(info.get("containerRuntimeVersion", "")) != version:
            return f"the Node reports {info.get('containerRuntimeVersion')}, not {version}"
        have = objects.extended_resources(node)
        for name, amount in self._expected.resources.items():
            if objects.quantity(have.get(name, 0)) < objects.quantity(amount):
                return f"the Node has {have.get(name, 0)} of {name}, and had {amount}"
        return None

    def _lease_stalled(self) -> str | None:
        return "the kubelet does not renew its Lease" if self._renewal() == self._noted_renewal else None

    def _renewal(self) -> str | None:
        lease = self._api.find(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{self._name}")
        renewal: str | None = dig(lease, "spec", "renewTime")
        return renewal

    def _pod_not_ready(self) -> str | None:
        wanted = set(self._expected.pods)
        pods = workloads.pods_on(self._api, self._name)
        self._watched = [pod for pod in pods if objects.resident_id(pod) in wanted and not objects.is_leaving(pod)]
        for missing in sorted(wanted - {objects.resident_id(pod) for pod in self._watched}):
            kind, namespace, name = missing.split("/")
            if kind == "static" or self._api.find(f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}"):
                return f"{missing} has not appeared; see {self._log}"
        for pod in self._watched:
            if not objects.is_ready(pod):
                return f"Pod {objects.full_name(pod)} is not ready{objects.waiting_reason(pod)}"
        return None

    def _soaking(self) -> Callable[[], str | None]:
        """Returns the soak's obstacle. One restart may be a Pod settling in, and starts the soak again. A second one is a loop."""
        first = seen = self._restarts()
        quiet_since = time.monotonic()
        # The first renewal may be from before the caller's other waits.
        self._noted_renewal = self._renewal()

        def obstacle() -> str | None:
            nonlocal seen, quiet_since
            problem = self._not_reporting() or self._pod_not_ready()
            restarts = self._restarts()
            if looping := [name for name, count in (restarts - first).items() if count > 1]:
                raise RefitError(f"{looping[0]} keeps restarting")
            if problem or restarts - seen:
                seen, quiet_since = restarts, time.monotonic()
            if time.monotonic() - quiet_since < self._expected.soak:
                return problem or f"the soak needs {self._expected.soak} quiet seconds"
            return self._lease_stalled()

        return obstacle

    def _restarts(self) -> Counter[str]:
        statuses = ((pod, status) for pod in self._watched for status in dig(pod, "status", "containerStatuses", default=[]))
        return Counter({f"container {status['name']} of Pod {objects.full_name(pod)}": status["restartCount"] for pod, status in statuses})


def _check_memory_max(pod: Json, node: Node) -> None:
    """The limit is read from the Pod, since a patch or admission may have changed it."""
    container = next(container for container in pod["spec"]["containers"] if container["name"] == probe.CONTAINER)
    limit = int(objects.quantity(dig(container, "resources", "limits", "memory", default=0)))
    statuses = {status["name"]: status for status in dig(pod, "status", "containerStatuses", default=[])}
    container_id = dig(statuses, probe.CONTAINER, "containerID", default="").rpartition("/")[2]
    uid = pod["metadata"]["uid"]
    # The systemd driver's group, and that of cgroupfs. CRI-O names conmon's group after the container too.
    paths = (f"*pod{uid.replace('-', '_')}.slice/*{container_id}.scope/memory.max", f"*pod{uid}/{container_id}/memory.max")
    tests = "\\( -path {} -o -path {} \\) ! -path '*-conmon-*'".format(*map(shlex.quote, paths))
    # Other Pods' cgroups may vanish during the search, so its exit code says nothing.
    found = node.command(f"find /sys/fs/cgroup -maxdepth 7 {tests} -exec cat {{}} + 2>/dev/null || true")
    # The kernel rounds a limit down to whole pages.
    if not (found.isdigit() and 0 <= limit - int(found) < _LARGEST_PAGE) and (limit, found) != (0, "max"):
        raise RefitError(f"a Pod's memory limit of {limit} bytes does not show in its memory.max, which reads {found or 'nothing'}")
