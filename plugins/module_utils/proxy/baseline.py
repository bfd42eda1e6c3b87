"""Which Services answered from this node before its kube-proxy was switched, and whether they do again."""

import io
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, Optional, Tuple

from .. import journal, path_state
from ..errors import RefitError
from ..host import Host
from ..waiting import wait_until_clear
from . import cleanup, status

FORMAT = 1
_FILE = journal.FOLDER + "/proxy-baseline.json"
_PROBE_SECONDS = 3
_RETRY_SECONDS = 10
# A query for the root's name servers. Any answer will do.
_DNS_QUERY = bytes.fromhex("7265 0100 0001 0000 0000 0000 00 0002 0001")

# service, kind (ClusterIP, NodePort or DNS), address, port
Probe = Dict[str, Any]


def take(host: Host, run: str, probes: List[Probe], metrics_port: int) -> Dict[str, Any]:
    """Keeps the probes that answer twice. A resumed run keeps its first baseline."""
    if load(host).get("run") == run:
        return {"changed": False}
    # Rules that the host cannot read would stop the clean-up, when the node has lost its proxy.
    cleanup.removal_scripts(host)
    for _round in range(2):
        probes, seconds = _answering(probes)
    before = _measurements(seconds, metrics_port)
    with journal.writing(host):
        _save(host, {"format": FORMAT, "run": run, "probes": probes, "before": before, "after": {}})
    return {}


def compare(host: Host, run: str, mode: str, api: Probe, without: List[str], metrics_port: int, timeout: int) -> Dict[str, Any]:
    """Returns the probes that stay `silent`, so that the controller can ask whether their Services still have endpoints."""
    record = load(host)
    family = "IPv6" if ":" in api["address"] else "IPv4"
    wait_until_clear(lambda: status.not_synced(host, mode, metrics_port, family), timeout)
    earlier = record["probes"] if record.get("run") == run else []
    wanted = [probe for probe in earlier if probe["service"] not in without] or [api]
    # A Service's Pods may still be starting. Asking again here is cheaper than another visit.
    deadline = time.monotonic() + min(timeout, _RETRY_SECONDS)
    answering, seconds = _answering(wanted)
    while answering != wanted and time.monotonic() < deadline:
        time.sleep(0.2)
        answering, seconds = _answering(wanted)
    if earlier and answering == wanted:
        _save(host, dict(record, after=_measurements(_answering(wanted)[1] or seconds, metrics_port)))
    return {"changed": False, "silent": [probe for probe in wanted if probe not in answering]}


def load(host: Host) -> Dict[str, Any]:
    record: Dict[str, Any] = json.loads(host.text(_FILE) or "{}")
    if record.get("format", FORMAT) != FORMAT:
        raise RefitError(f"{_FILE} has format {record['format']}. Use a newer refit.k8s")
    return record


def _save(host: Host, record: Dict[str, Any]) -> None:
    path_state.put(host.locate(_FILE), {"type": "file", "mode": 0o600}, io.BytesIO(json.dumps(record).encode()))


def _answering(probes: List[Probe]) -> Tuple[List[Probe], List[float]]:
    with ThreadPoolExecutor(8) as pool:
        times = list(pool.map(_seconds_to_answer, probes))
    return [probe for probe, seconds in zip(probes, times) if seconds is not None], sorted(
        seconds for seconds in times if seconds is not None
    )


def _seconds_to_answer(probe: Probe) -> Optional[float]:
    is_dns, started = probe["kind"] == "DNS", time.monotonic()
    try:
        with socket.socket(
            socket.AF_INET6 if ":" in probe["address"] else socket.AF_INET, socket.SOCK_DGRAM if is_dns else socket.SOCK_STREAM
        ) as link:
            link.settimeout(_PROBE_SECONDS)
            link.connect((probe["address"], probe["port"]))
            if is_dns:
                link.send(_DNS_QUERY)
                link.recv(512)
    except OSError:
        return None
    return time.monotonic() - started


def _measurements(seconds: List[float], metrics_port: int) -> Dict[str, float]:
    latency = {"service_connect_ms": round(1000 * seconds[len(seconds) // 2], 2)} if seconds else {}
    return {"service_probes_answered": len(seconds), **latency, **status.sync_time(metrics_port)}
