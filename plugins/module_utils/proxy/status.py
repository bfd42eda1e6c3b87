"""What the node's kube-proxy says of itself."""

import contextlib
import re
import socket
import struct
from typing import Dict, Iterator, List, Optional

from ..host import Host
from ..texts import readable
from . import ipvs

USUAL_PORT = 10249
_LISTENING = "0A"


def mode(port: int) -> Optional[str]:
    return _fetch(port, "/proxyMode")


def not_synced(host: Host, wanted: str, port: int, family: str) -> Optional[str]:
    """A kube-proxy Pod is Ready, and /healthz answers, long before the first sync."""
    reported = mode(port)
    if reported != wanted:
        return f"kube-proxy reports mode {reported}, not {wanted}" if reported else f"kube-proxy does not answer on port {port}"
    metrics = _fetch(port, "/metrics") or ""
    synced, queued = (max(_values(metrics, f"{name}_timestamp_seconds", family), default=0) for name in ("last", "last_queued"))
    failures = sum(_values(metrics, "nftables_sync_failures_total", family) + _values(metrics, "iptables_restore_failures_total", family))
    # One good sync can be followed by nothing but failures.
    if not synced or (failures and queued > synced):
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
    # It brings ssl and email with it, and every module run pays for an import.
    import http.client

    for address in _addresses(port):
        link = http.client.HTTPConnection(address, port, timeout=10)
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(link):
            link.request("GET", path)
            answer = link.getresponse()
            return readable(answer.read()).strip() if answer.status == 200 else None
    return None


def _addresses(port: int) -> Iterator[str]:
    """metricsBindAddress may name any address of the node."""
    yield "127.0.0.1"
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        for words in re.findall(rf"(?m)^\s*\d+: (\w+):{port:04X} \S+ {_LISTENING} ", Host().text(f"/proc/self/net/{table}")):
            yield socket.inet_ntop(family, b"".join(struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", words)))
