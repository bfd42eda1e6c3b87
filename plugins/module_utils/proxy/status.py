"""What the node's kube-proxy says of itself."""

import re
import socket
from typing import Dict, List, Optional

from ..host import Host
from . import ipvs

USUAL_PORT = 10249


def mode(port: int) -> Optional[str]:
    return _fetch(port, "/proxyMode")


def not_synced(host: Host, wanted: str, port: int, family: str) -> Optional[str]:
    """A kube-proxy Pod is Ready, and /healthz answers, long before the first sync."""
    reported = mode(port)
    if reported != wanted:
        return f"kube-proxy reports mode {reported}, not {wanted}" if reported else f"kube-proxy does not answer on 127.0.0.1:{port}"
    metrics = _fetch(port, "/metrics") or ""
    if not any(_values(metrics, "last_timestamp_seconds", family)):
        failures = sum(
            _values(metrics, "nftables_sync_failures_total", family) + _values(metrics, "iptables_restore_failures_total", family)
        )
        return "kube-proxy has not finished a sync" + f", and {failures:.0f} have failed; see its log" * bool(failures)
    if ipvs.has_interface(host) != (wanted == "ipvs"):
        return f"{ipvs.INTERFACE} is {'missing' if wanted == 'ipvs' else 'still there'}"
    return None


def sync_time(port: int) -> Dict[str, float]:
    """The mean since kube-proxy started."""
    metrics = _fetch(port, "/metrics") or ""
    total, count = (sum(_values(metrics, f"duration_seconds_{part}")) for part in ("sum", "count"))
    return {"proxy_sync_ms": round(1000 * total / count, 1)} if count else {}


def _values(metrics: str, name: str, family: Optional[str] = None) -> List[float]:
    rows = re.findall(rf"(?m)^kubeproxy_sync_proxy_rules_{name}(\{{.*\}})? (\S+)", metrics)
    return [float(value) for labels, value in rows if not family or "ip_family" not in labels or family in labels]


def _fetch(port: int, path: str) -> Optional[str]:
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=10) as connection, connection.makefile("rb") as answer:
            connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            head, _blank, body = answer.read().decode("utf-8", "replace").partition("\r\n\r\n")
    except OSError:
        return None
    return body.strip() if head.split()[1:2] == ["200"] else None
