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
# A query for the root's name servers. Any answer will do.
_DNS_QUERY = bytes.fromhex("7265 0100 0001 0000 0000 0000 00 0002 0001")

# service, kind (ClusterIP, NodePort or DNS), address, port
Probe = Dict[str, Any]


def take(host: Host, options: Dict[str, Any]) -> Dict[str, Any]:
    """Keeps the probes that answer twice. A resumed run keeps its first baseline."""
    if load(host).get("run") == options["run"]:
        return {"changed": False}
    # Rules that the host cannot read would stop the clean-up, when the node has lost its proxy.
    cleanup.removal_scripts(host)
    probes = options["probes"]
    for _round in range(2):
        probes, seconds = _answering(probes)
    before = _measurements(seconds, options["metrics_port"])
    with journal.writing(host) as log:
        if options["origin"]:
            log.record(options["run"], "kube_proxy", "origin", origin=options["origin"])
        _save(host, {"format": FORMAT, "run": options["run"], "probes": probes, "before": before, "after": {}})
    return {"changed": True}


def compare(host: Host, options: Dict[str, Any]) -> Dict[str, Any]:
    """Returns the probes that stay `silent`, so that the controller can ask whether their Services still have endpoints."""
    record, api = load(host), options["probes"][0]
    family = "IPv6" if ":" in api["address"] else "IPv4"
    wait_until_clear(lambda: status.not_synced(host, options["mode"], options["metrics_port"], family), options["timeout"], interval=2)
    earlier = record["probes"] if record.get("run") == options["run"] else []
    wanted = [probe for probe in earlier if probe["service"] not in options["without"]] or [api]
    answering, seconds = _answering(wanted)
    if earlier and answering == wanted:
        _save(host, dict(record, after=_measurements(_answering(wanted)[1] or seconds, options["metrics_port"])))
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
