"""Seeing that the kubelet has taken up changed manifests."""

from typing import Any, Dict, List, Optional

from . import sandboxes
from .errors import RefitError
from .host import Host
from .probes import kubelet
from .waiting import wait_until_clear


def wait_until_running(host: Host, node: str, pods: List[Dict[str, Any]], timeout: int) -> Dict[str, Any]:
    socket_path = kubelet.runtime_socket(host, kubelet.probe(host))

    def obstacle() -> Optional[str]:
        try:
            found = sandboxes.of_static_pods(socket_path)
        except RefitError as error:
            return str(error)
        reasons = [reason for reason in (sandboxes.not_running(pod, node, found) for pod in pods) if reason]
        return "; ".join(reasons + ["see `journalctl -u kubelet`"]) if reasons else None

    wait_until_clear(obstacle, timeout)
    return {}
