"""containerd as the kubelet sees it. The numbers are fields of the CRI's runtime.v1 messages."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, Union

from . import grpc, versions
from .errors import RefitError

SOCKET = "/run/containerd/containerd.sock"
_CONTAINER_RUNNING = 1
_NODE_NAMESPACE = 2
_GRACE_SECONDS = 30


def version() -> str:
    return versions.plain(_call("Version").text(3))


def is_serving() -> bool:
    try:
        return bool(version())
    except RefitError:
        return False


def configuration() -> Dict[str, Any]:
    """What the running daemon made of its files. Holds registry passwords."""
    info = {item.text(1): item.text(2) for item in _call("Status", True).messages(2)}
    return dict(json.loads(info.get("config", "{}")))


def remove_all_sandboxes() -> None:
    sandboxes = [item.text(1) for item in _call("ListPodSandbox").messages(1)]
    on_host_network = [
        sandbox for sandbox in sandboxes if _call("PodSandboxStatus", sandbox).message(1, 6, 1, 2).number(1) == _NODE_NAMESPACE
    ]
    # Releasing a Pod's address may need the CNI's agent and kube-proxy, so these go last.
    _remove([sandbox for sandbox in sandboxes if sandbox not in on_host_network])
    _remove(on_host_network)


def _remove(sandboxes: List[str]) -> None:
    containers = _call("ListContainers").messages(1)
    running = [item.text(1) for item in containers if item.text(2) in sandboxes and item.number(6) == _CONTAINER_RUNNING]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda container: _call("StopContainer", container, _GRACE_SECONDS), running))
        list(pool.map(lambda sandbox: _call("StopPodSandbox", sandbox), sandboxes))
        list(pool.map(lambda sandbox: _call("RemovePodSandbox", sandbox), sandboxes))


def _call(method: str, *fields: Union[int, str]) -> grpc.Message:
    return grpc.call(SOCKET, f"/runtime.v1.RuntimeService/{method}", grpc.encode(*fields), timeout=_GRACE_SECONDS + 90)
