"""A kube-proxy that the node itself starts, as a systemd unit, as a static Pod or as a part of its distribution."""

import posixpath
import re
from typing import Any, Dict, List, Optional

from .. import launch, services, shutdown
from ..distributions import distributions, plain
from ..errors import RefitError
from ..host import Host
from ..runtimes import runtimes
from ..units import Service, flag
from . import cleanup, status


def find(host: Host, manifests: List[str]) -> Optional[Dict[str, Any]]:
    """`files` may hold the mode. The controller parses them."""
    bundled = distributions.detect(host).proxy()
    if bundled:
        return _of_the_distribution(host, bundled)
    service = Service(host, plain.PROXY_UNIT)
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
    host.run("systemctl", "stop", _unit(host, kind))
    try:
        notes = _remove_static_pod(host) if kind != "unit" else []
        return {**cleanup.clean_up(host, node_ports, timeout), "notes": notes}
    except (RefitError, OSError):
        start(host, kind)
        raise


def start(host: Host, kind: str) -> Dict[str, Any]:
    host.run("systemctl", "daemon-reload")
    host.output("systemctl", "reset-failed", _unit(host, kind))
    host.run("systemctl", "start", _unit(host, kind))
    return {"changed": True}


def _of_the_distribution(host: Host, bundled: Dict[str, Any]) -> Optional[Dict[str, Any]]:
    flags, config = _flags(bundled["flags"]), flag(bundled["flags"], "--config")
    # A server can turn it off for all nodes, and no file of theirs then says so.
    if bundled.get("is_running") and not flags and not config and not status.mode(status.USUAL_PORT):
        return None
    return {
        "kind": "distribution",
        "command_files": bundled.get("command_files", []),
        "config_files": [config] if config else [],
        "flags": flags,
        "drop_in": bundled.get("drop_in"),
        "flags_without_drop_in": _flags(bundled.get("flags_without_drop_in", [])),
        "unsupported": bundled.get("unsupported"),
    }


def _unit(host: Host, kind: str) -> str:
    return plain.PROXY_UNIT if kind == "unit" else distributions.detect(host).unit


def _remove_static_pod(host: Host) -> List[str]:
    """Returns the notes on its stop."""
    containers = _container_ids(host)
    if not containers:
        return []
    removal = shutdown.Removal(host, runtimes.client(host), {})
    with services.runtime_alone(host):
        removal.remove_pods_of(containers)
    return removal.notes()


def _container_ids(host: Host) -> List[str]:
    return [found for process in host.processes("kube-proxy") for found in re.findall(r"[0-9a-f]{64}", host.text(f"{process}/cgroup"))]


def _flags(command: List[str]) -> List[str]:
    """Only these leave the node."""
    names = (
        "--proxy-mode --ipvs-scheduler --ipvs-exclude-cidrs --nodeport-addresses --metrics-bind-address "
        "--ipvs-sync-period --ipvs-min-sync-period "
        "--iptables-masquerade-bit --ipvs-tcp-timeout --ipvs-udp-timeout --conntrack-tcp-timeout-established --conntrack-udp-timeout-stream"
    ).split()
    return [f"{name}={flag(command, name)}" for name in names if flag(command, name) is not None]
