"""What a Pod on this node can reach. The host's own view misses a broken CNI, since its packets take another way."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List

from . import baselines, shapes
from .connections import PROBES, Probe, seconds_to_answer
from .errors import RefitError
from .host import Host
from .runtimes import runtimes

_NAME = "pod-network"
_RECORD = shapes.record({"probes": PROBES, "bridge_filters": shapes.list_of(shapes.TEXT)})
_KINDS = {"ClusterIP": "a Service", "DNS": "cluster DNS", "Pod": "a Pod on another node"}
_BRIDGE_FILTERS = ("bridge-nf-call-iptables", "bridge-nf-call-ip6tables")
_CLONE_NEWNET = 0x40000000


def take(host: Host, pod: str, probes: List[Probe]) -> Dict[str, Any]:
    """Keeps the probes that answer twice from the Pod with this UID."""
    for _round in range(2):
        probes = _answering(host, pod, probes)
    baselines.save(host, _NAME, {"probes": probes, "bridge_filters": _bridge_filters(host)})
    return {}


def compare(host: Host, pod: str, probes: List[Probe]) -> Dict[str, Any]:
    """Returns the probes that are `silent`, of each kind of which none answers, and the bridge's filters that are `lost`.

    The probes are today's, since Pods move in a drain. Only those count whose Service or workload answered before.
    """
    record = baselines.load(host, _NAME, _RECORD)
    earlier = {(probe["kind"], probe["service"]) for probe in record.get("probes", [])}
    wanted = [probe for probe in probes if (probe["kind"], probe["service"]) in earlier]
    proven = {probe["kind"] for probe in _answering(host, pod, wanted)}
    unproven = [text for kind, text in _KINDS.items() if kind not in proven]
    # A drained node has no Service endpoint of its own, and only the way to such a one needs the filter.
    has_pods_on_a_bridge = bool(host.glob("/sys/class/net/*/brif/veth*/port_no"))
    filters = _bridge_filters(host)
    return {
        "silent": [probe for probe in wanted if probe["kind"] not in proven],
        "lost": [name for name in record.get("bridge_filters", []) if name not in filters and has_pods_on_a_bridge],
        "unproven": unproven,
    }


def _bridge_filters(host: Host) -> List[str]:
    return [name for name in _BRIDGE_FILTERS if host.text(f"/proc/sys/net/bridge/{name}").strip() == "1"]


def _answering(host: Host, pod: str, probes: List[Probe]) -> List[Probe]:
    if not probes:
        return []
    namespace = os.open(f"{_process_of(host, pod)}/ns/net", os.O_RDONLY)

    def answers(probe: Probe) -> bool:
        _enter(namespace)
        return seconds_to_answer(probe) is not None

    try:
        with ThreadPoolExecutor(16) as pool:
            return [probe for probe, has_answered in zip(probes, pool.map(answers, probes)) if has_answered]
    finally:
        os.close(namespace)


def _process_of(host: Host, pod: str) -> str:
    """Where the runtime names none, any process in the Pod's cgroup will do that has left the node's network."""
    named = runtimes.client(host).process_of_pod(pod)
    if named:
        return f"/proc/{named}"
    own = os.readlink(host.locate("/proc/self/ns/net", follow=False))
    for process in host.processes("*"):
        with contextlib.suppress(OSError):
            is_of_the_pod = f"pod{pod}" in host.text(f"{process}/cgroup").replace("_", "-")
            if is_of_the_pod and os.readlink(host.locate(f"{process}/ns/net", follow=False)) != own:
                return process
    raise RefitError(f"no process of the Pod {pod} runs in a network of its own")


def _enter(namespace: int) -> None:
    """Moves the calling thread, and no other, into a network namespace."""
    # Every module run pays for an import, and few need this one.
    import ctypes

    if ctypes.CDLL(None, use_errno=True).setns(namespace, _CLONE_NEWNET):
        raise RefitError(f"the probe Pod's network cannot be entered: {os.strerror(ctypes.get_errno())}")
