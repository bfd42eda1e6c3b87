"""Whether a node that has been restarted really works. A Node stays Ready for a while after its kubelet dies."""

import contextlib
import shlex
import time
from collections import Counter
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
# The node is out of service during these waits.
_PAUSE = 0.25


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


@dataclass
class Soak:
    """What one look at a soaking node leaves for the next. The statuses keep count, so the looks may be far apart."""

    first_restarts: Counter[str]
    restarts: Counter[str]
    # When the Node and its Pods last became ready or unready.
    transitions: list[str | None]
    renewal: str | None
    # By the monotonic clock.
    quiet_since: float


class Signs:
    """What the API shows of a node's health. Each check says what is wrong, if anything is."""

    def __init__(self, api: Api, expected: Expected, kubelet_unit: str | None = None) -> None:
        self._log = f"`journalctl -u {kubelet_unit}`" if kubelet_unit else "the kubelet's log"
        self._api, self._expected, self._name = api, expected, expected.node
        # As they were last read: the Node, all its Pods, and those that have to be ready.
        self._node: Json = {}
        self.pods: list[Json] = []
        self._watched: list[Json] = []

    def not_reporting(self) -> str | None:
        node = self._node = self._api.get(f"/api/v1/nodes/{self._name}")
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

    def lease_stalled(self, noted: str | None) -> str | None:
        return "the kubelet does not renew its Lease" if renewal(self._api, self._name) == noted else None

    def pod_not_ready(self) -> str | None:
        wanted = set(self._expected.pods)
        self.pods = workloads.pods_on(self._api, self._name)
        self._watched = [pod for pod in self.pods if objects.resident_id(pod) in wanted and not objects.is_leaving(pod)]
        for missing in sorted(wanted - {objects.resident_id(pod) for pod in self._watched}):
            kind, namespace, name = missing.split("/")
            if kind == "static" or self._api.find(f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}"):
                return f"{missing} has not appeared; see {self._log}"
        for pod in self._watched:
            if not objects.is_ready(pod):
                return f"Pod {objects.full_name(pod)} is not ready{objects.waiting_reason(pod)}"
        return None

    def begin_soak(self) -> Soak:
        self.not_reporting()
        self.pod_not_ready()
        return Soak(self._restarts(), self._restarts(), self._transitions(), renewal(self._api, self._name), time.monotonic())

    def look(self, soak: Soak) -> tuple[str | None, bool]:
        """Returns what is wrong now, and whether the soak has been passed.

        One restart may be a Pod settling in, and starts the soak again. A second one is a loop.
        """
        of_node, of_pods = self.not_reporting(), self.pod_not_ready()
        problem, restarts, transitions = of_node or of_pods, self._restarts(), self._transitions()
        if looping := [name for name, count in (restarts - soak.first_restarts).items() if count > 1]:
            raise RefitError(f"{looping[0]} keeps restarting")
        if problem or restarts - soak.restarts or transitions != soak.transitions:
            soak.restarts, soak.transitions, soak.quiet_since = restarts, transitions, time.monotonic()
        if problem or time.monotonic() - soak.quiet_since < self._expected.soak:
            return problem, False
        problem = self.lease_stalled(soak.renewal)
        return problem, not problem

    def _transitions(self) -> list[str | None]:
        conditions = (entry for item in (self._node, *self._watched) for entry in dig(item, "status", "conditions", default=[]))
        return [entry.get("lastTransitionTime") for entry in conditions if entry["type"] == "Ready"]

    def _restarts(self) -> Counter[str]:
        statuses = ((pod, status) for pod in self._watched for status in dig(pod, "status", "containerStatuses", default=[]))
        return Counter({f"container {status['name']} of Pod {objects.full_name(pod)}": status["restartCount"] for pod, status in statuses})


class HealthCheck(contextlib.AbstractContextManager["HealthCheck"]):
    """Making one notes the kubelet's Lease and asks for the probe Pod, so that the caller can wait for other things meanwhile.

    `last_renewal` is that of a kubelet that has been stopped since. Any later one then counts, and none has to be waited for.
    """

    def __init__(self, api: Api, expected: Expected, kubelet_unit: str | None = None, last_renewal: str | None = None) -> None:
        self._expected, self._signs = expected, Signs(api, expected, kubelet_unit)
        self._noted_renewal = last_renewal or renewal(api, expected.node)
        self.probe: ProbePod | None = None
        if expected.probe_image:
            self.probe = ProbePod(api, expected.node, expected.probe_image, expected.probe_namespace, expected.probe_patch)
            self.probe.start()

    def __exit__(self, *error: object) -> None:
        if self.probe:
            self.probe.__exit__(*error)

    def wait(self, node: Node) -> None:
        """Waits until the node is healthy, and has stayed so for the soak."""
        signs, seconds = self._signs, self._expected.soak
        deadline = time.monotonic() + self._expected.timeout

        def time_left() -> float:
            return max(deadline - time.monotonic(), 1)

        wait_until_clear(lambda: signs.not_reporting() or signs.lease_stalled(self._noted_renewal), time_left(), _PAUSE)
        # With mismatched cgroup drivers the Node is Ready and old Pods run, yet no new one starts.
        if self.probe:
            wait_until_clear(self.probe.not_running, time_left(), _PAUSE)
            if self._expected.check_memory_max:
                _check_memory_max(self.probe.pod, node)
        wait_until_clear(signs.pod_not_ready, time_left(), _PAUSE)
        if not seconds:
            return
        soak = signs.begin_soak()

        def soaking() -> str | None:
            problem, has_passed = signs.look(soak)
            return None if has_passed else problem or f"the soak needs {seconds} quiet seconds"

        wait_until_clear(soaking, seconds + time_left())


def renewal(api: Api, node: str) -> str | None:
    """Returns when the node's kubelet last renewed its Lease."""
    lease = api.find(f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{node}")
    moment: str | None = dig(lease, "spec", "renewTime")
    return moment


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
