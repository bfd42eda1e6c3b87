"""Stops and removes Pods as the kubelet would, through CRI alone. The kubelet is stopped, and the API may be among them."""

import contextlib
import math
import time
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any, Callable, Dict, Iterator, List

from . import cri, prestop, stop_order
from .errors import RefitError
from .host import Host

# A Pod's `priority`, and the names of its `sidecars` in the order of its spec.
Spec = Dict[str, Any]

# The first that a container has counts.
_GRACE_PERIODS = ("io.kubernetes.pod.deletionGracePeriod", "io.kubernetes.pod.terminationGracePeriod")
_USUAL_GRACE_SECONDS = 30
# The API takes any number, but a socket's timeout does not.
_LONGEST_GRACE_SECONDS = 7 * 24 * 3600
# The kubelet leaves this between the signal and the kill, however late it is.
_MINIMUM_SECONDS = 2
_RETRY_SECONDS = 300
_PAUSE_SECONDS = 0.5
_READING_SECONDS = 20
_KILLED = 137


def longest_seconds(runtime: cri.Runtime) -> int:
    """Returns how long the Pods may take to stop after a drain: those that stay one by one, and any others at once."""
    sandboxes = runtime.sandboxes(_READING_SECONDS)
    seconds = {item.sandbox: _grace_seconds(item) + _MINIMUM_SECONDS for item in runtime.containers(_READING_SECONDS) if item.is_running}
    staying = {sandbox.id for sandbox in sandboxes if stop_order.outlasts_a_drain(sandbox)}
    others = [seconds[sandbox] for sandbox in seconds if sandbox not in staying]
    return sum(seconds.get(sandbox, 0) for sandbox in staying) + max(others, default=0)


class Removal:
    """Remembers how far each container has come, so that another try runs no hook again and starts no grace period anew."""

    def __init__(self, host: Host, runtime: cri.Runtime, pods: Dict[str, Spec]) -> None:
        self._host = host
        self._runtime = runtime
        self._pods = pods
        # What remains of the grace period of each container whose stop has begun.
        self._left: Dict[str, float] = {}
        # The time that has gone to grace periods, and so not to retries.
        self._granted = 0.0
        # By Pod, and then by container.
        self._faults: Dict[str, Dict[str, List[str]]] = {}

    def remove_all(self) -> None:
        self._remove(lambda _sandbox: True)

    def remove_pods_of(self, containers: List[str]) -> None:
        sandboxes = {container.sandbox for container in self._runtime.containers() if container.id in containers}
        self._remove(lambda sandbox: sandbox.id in sandboxes)

    def notes(self) -> List[str]:
        """Returns a sentence for each Pod that has not stopped cleanly."""
        return [
            f"The Pod {pod} did not stop cleanly: {'; '.join(fault for name in sorted(faults) for fault in faults[name])}."
            for pod, faults in sorted(self._faults.items())
        ]

    def _remove(self, is_wanted: Callable[[cri.Sandbox], bool]) -> None:
        """Tries again while the daemon answers. It may still be starting or removing a Pod for the kubelet, and a call about that one fails."""
        priorities = {pod: spec["priority"] for pod, spec in self._pods.items()}
        started = time.monotonic()
        while True:
            try:
                for group in stop_order.groups(self._runtime, list(filter(is_wanted, self._runtime.sandboxes())), priorities):
                    self._remove_group(group)
                return
            except RefitError as error:
                if not self._runtime.version():
                    raise
                if time.monotonic() - started - self._granted >= _RETRY_SECONDS:
                    raise RefitError(f"after {_RETRY_SECONDS} s, {error}") from None
            time.sleep(_PAUSE_SECONDS)

    def _remove_group(self, group: List[cri.Sandbox]) -> None:
        # Listed anew, since some may have ended while earlier groups stopped.
        running = [container for container in self._runtime.containers() if container.is_running]
        before = {container.id: self._left.get(container.id, _grace_seconds(container)) for container in running}
        with ThreadPoolExecutor(len(group)) as pool:
            removals = [pool.submit(self._remove_pod, pod, [item for item in running if item.sandbox == pod.id]) for pod in group]
        self._granted += max((left - self._left.get(container, left) for container, left in before.items()), default=0)
        for removal in removals:
            removal.result()

    def _remove_pod(self, sandbox: cri.Sandbox, containers: List[cri.Container]) -> None:
        sidecars = self._pods.get(sandbox.pod, {}).get("sidecars", [])
        with ThreadPoolExecutor(len(containers) or 1) as pool:
            stops = [pool.submit(self._stop, sandbox.pod, container, []) for container in containers if container.name not in sidecars]
            for sidecar in (container for name in reversed(sidecars) for container in containers if container.name == name):
                stops.append(pool.submit(self._stop, sandbox.pod, sidecar, list(stops)))
        for stop in stops:
            stop.result()
        self._runtime.remove_sandbox(sandbox.id)

    def _stop(self, pod: str, container: cri.Container, earlier: "List[Future[None]]") -> None:
        """Runs the hook at once, and sends the signal when the `earlier` containers have ended or the grace period has."""
        grace = _grace_seconds(container)
        if container.id not in self._left:
            self._left[container.id] = grace
            with self._spending(container):
                failure = prestop.run(self._host, self._runtime, container, grace)
            if failure:
                self._note(pod, container, f"the preStop hook of its container {container.name} {failure}")
        with self._spending(container):
            # If one of them could not be stopped, this one waits for the next try too.
            for stop in wait(earlier, self._left[container.id], FIRST_EXCEPTION).done:
                stop.result()
        seconds = max(math.ceil(self._left[container.id]), _MINIMUM_SECONDS)
        signalled = time.monotonic()
        with self._spending(container):
            self._runtime.stop_container(container.id, seconds)
        if time.monotonic() - signalled >= seconds and self._runtime.exit_code(container.id) == _KILLED:
            self._note(pod, container, f"its container {container.name} was killed at the end of its grace period of {grace} s")

    @contextlib.contextmanager
    def _spending(self, container: cri.Container) -> Iterator[None]:
        """Takes the block's time from the container's grace period."""
        started = time.monotonic()
        try:
            yield
        finally:
            self._left[container.id] = max(self._left[container.id] - (time.monotonic() - started), 0)

    def _note(self, pod: str, container: cri.Container, fault: str) -> None:
        self._faults.setdefault(pod, {}).setdefault(container.name, []).append(fault)


def _grace_seconds(container: cri.Container) -> int:
    for key in _GRACE_PERIODS:
        with contextlib.suppress(KeyError, ValueError):
            return min(max(int(container.annotations[key]), 0), _LONGEST_GRACE_SECONDS)
    return _USUAL_GRACE_SECONDS
