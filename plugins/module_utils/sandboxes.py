"""The static Pods that a runtime holds. Many have no mirror Pod, so only CRI knows. The numbers are fields of runtime.v1."""

from typing import Any, Dict, List, Optional, Union

from . import grpc
from .distributions import distributions
from .errors import RefitError
from .host import Host
from .probes import kubelet
from .waiting import wait_until_clear

REVISION = "refit.k8s/revision"
_SANDBOX_READY = 0
_CONTAINER_RUNNING, _CONTAINER_EXITED = 1, 2

Sandbox = Dict[str, Any]


def of_static_pods(socket_path: str) -> List[Sandbox]:
    """Oldest first. `containers` maps a name to the state of its latest attempt."""
    containers = sorted(_call(socket_path, "ListContainers").messages(1), key=lambda item: item.number(7))
    found = []
    for sandbox in sorted(_call(socket_path, "ListPodSandbox").messages(1), key=lambda item: item.number(4)):
        annotations = sandbox.mapping(6)
        if annotations.get("kubernetes.io/config.source") == "file":
            latest = {item.message(3).text(1): item for item in containers if item.text(2) == sandbox.text(1)}
            metadata = sandbox.message(2)
            found.append(
                {
                    "pod": f"{metadata.text(3)}/{metadata.text(1)}",
                    "uid": metadata.text(2),
                    "revision": annotations.get(REVISION),
                    "is_ready": sandbox.number(3) == _SANDBOX_READY,
                    "containers": {name: _state(socket_path, item) for name, item in latest.items()},
                }
            )
    return found


def not_running(pod: Dict[str, Any], node: str, sandboxes: List[Sandbox]) -> Optional[str]:
    """Why no sandbox runs this revision of the Pod. One whose UID is in `replaces` is from the old manifest."""
    name = f"{pod['namespace']}/{pod['name']}-{node}"
    own = [item for item in sandboxes if (item["pod"], item["revision"]) == (name, pod["revision"])]
    own = [item for item in own if item["uid"] not in pod.get("replaces", [])]
    if not own:
        return f"the kubelet has not started the static Pod {name}"
    for container in pod["containers"]:
        state = own[-1]["containers"].get(container, "has not started")
        if not (state == "runs" and own[-1]["is_ready"]) and not (state == "exited with 0" and pod["may_finish"]):
            return f"container {container} of the static Pod {name} {'has lost its sandbox' if state == 'runs' else state}"
    return None


def wait_until_running(host: Host, node: str, pods: List[Dict[str, Any]], timeout: int) -> Dict[str, Any]:
    """Waits until the kubelet has taken up changed manifests."""
    socket_path = kubelet.runtime_socket(host, kubelet.probe(host))

    def obstacle() -> Optional[str]:
        try:
            found = of_static_pods(socket_path)
        except RefitError as error:
            return str(error)
        reasons = [reason for reason in (not_running(pod, node, found) for pod in pods) if reason]
        return "; ".join(reasons + [f"see `journalctl -u {distributions.detect(host).unit}`"]) if reasons else None

    wait_until_clear(obstacle, timeout)
    return {}


def _state(socket_path: str, container: grpc.Message) -> str:
    if container.number(6) == _CONTAINER_EXITED:
        return f"exited with {_call(socket_path, 'ContainerStatus', container.text(1)).message(1).number(7)}"
    return "runs" if container.number(6) == _CONTAINER_RUNNING else "has not started"


def _call(socket_path: str, method: str, *fields: Union[int, str]) -> grpc.Message:
    return grpc.call(socket_path, f"/runtime.v1.RuntimeService/{method}", grpc.encode(*fields), timeout=60)
