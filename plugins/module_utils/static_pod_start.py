"""Seeing that the kubelet has taken up changed manifests."""

from typing import Any, Dict, Optional

from . import sandboxes
from .errors import RefitError
from .host import Host
from .probes import kubelet
from .waiting import wait_until_clear


def settle(host: Host, options: Dict[str, Any]) -> Dict[str, Any]:
    if options["restart_kubelet"]:
        # Pods keep running through it.
        host.run("systemctl", "daemon-reload")
        host.output("systemctl", "reset-failed", "kubelet")
        host.run("systemctl", "restart", "kubelet")
    socket_path = kubelet.runtime_socket(host, kubelet.probe(host))

    def obstacle() -> Optional[str]:
        try:
            found = sandboxes.of_static_pods(socket_path)
        except RefitError as error:
            return str(error)
        reasons = [reason for reason in (sandboxes.not_running(pod, options["node"], found) for pod in options["pods"]) if reason]
        return "; ".join(reasons + ["see `journalctl -u kubelet`"]) if reasons else None

    if options["pods"]:
        wait_until_clear(obstacle, options["timeout"], interval=2)
    return {"changed": options["restart_kubelet"]}
