"""A kube-proxy that the node itself starts, as a systemd unit or a static Pod."""

import posixpath
import re
from typing import Any, Dict, List, Optional

from .. import launch, shutdown
from ..containerd import daemon
from ..errors import RefitError
from ..host import Host
from ..units import Service, flag
from . import cleanup, status


def find(host: Host, manifests: List[str]) -> Optional[Dict[str, Any]]:
    """`files` may hold the mode. The controller parses them."""
    service = Service(host, "kube-proxy")
    if service.command():
        config = flag(service.command(), "--config")
        return {
            "kind": "unit",
            "command_files": service.files(),
            "config_files": [config] if config else [],
            "flags": _flags(service.command()),
        }
    for path in manifests:
        text = re.sub(r"(?m)^\s*#.*", "", host.text(path))
        if re.search(r"image\W+\S*kube-proxy", text):
            config = "".join(re.findall(r"--config\W[\s\"',-]*(/[^\s\"',\]]+)", text)[:1])
            mounted = re.findall(r"\bpath\W+(/[^\s\"',}]*)", text) if config else []
            parts = config.split("/")
            guesses = [posixpath.join(folder, *parts[depth:]) for folder in mounted for depth in range(1, len(parts) + 1)]
            return {"kind": "static_pod", "command_files": [path], "config_files": [guess for guess in guesses if host.glob(guess)]}
    return None


def stop(host: Host, kind: str, mode: str, metrics_port: int, node_ports: List[int], timeout: int) -> Dict[str, Any]:
    """Stops a kube-proxy that is not in this mode, and removes what it has left in the kernel."""
    if status.mode(metrics_port) == mode:
        return {"changed": False}
    launch.remember(host)
    # The kubelet would start a static Pod again at once.
    host.run("systemctl", "stop", _unit(kind))
    try:
        notes = _remove_static_pod(host) if kind == "static_pod" else []
        return {**cleanup.clean_up(host, node_ports, timeout), "notes": notes}
    except (RefitError, OSError):
        start(host, kind)
        raise


def start(host: Host, kind: str) -> Dict[str, Any]:
    host.run("systemctl", "daemon-reload")
    host.output("systemctl", "reset-failed", _unit(kind))
    host.run("systemctl", "start", _unit(kind))
    return {"changed": True}


def _unit(kind: str) -> str:
    return "kube-proxy" if kind == "unit" else "kubelet"


def _remove_static_pod(host: Host) -> List[str]:
    """Returns the notes on its stop."""
    containers = _container_ids(host)
    if not containers:
        return []
    removal = shutdown.Removal(host, daemon.runtime(host), {})
    removal.remove_pods_of(containers)
    return removal.notes()


def _container_ids(host: Host) -> List[str]:
    return [found for process in host.processes("kube-proxy") for found in re.findall(r"[0-9a-f]{64}", host.text(f"{process}/cgroup"))]


def _flags(command: List[str]) -> List[str]:
    """Only these leave the node."""
    names = (
        "--proxy-mode --ipvs-scheduler --ipvs-exclude-cidrs --nodeport-addresses --metrics-bind-address "
        "--iptables-masquerade-bit --ipvs-tcp-timeout --ipvs-udp-timeout --conntrack-tcp-timeout-established --conntrack-udp-timeout-stream"
    ).split()
    return [f"{name}={flag(command, name)}" for name in names if flag(command, name) is not None]
