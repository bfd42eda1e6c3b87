"""Which Services answered from this node before its kube-proxy was switched, and whether they do again."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Dict, List, Tuple

from .. import baselines, shapes
from ..connections import PROBES, Probe, seconds_to_answer
from ..host import Host
from ..waiting import wait_until_clear
from . import cleanup, status

_NAME = "proxy"
_MEASURED = shapes.mapping_of(shapes.TEXT, shapes.satisfying("a number", lambda value: isinstance(value, (int, float))))
_RECORD = shapes.record({"run": shapes.TEXT, "probes": PROBES, "before": _MEASURED, "after": _MEASURED})
_RETRY_SECONDS = 10


def take(host: Host, run: str, probes: List[Probe], metrics_port: int) -> Dict[str, Any]:
    """Keeps the probes that answer twice. A resumed run keeps its first baseline."""
    if load(host).get("run") == run:
        return {"changed": False}
    # Rules that the host cannot read would stop the clean-up, when the node has lost its proxy.
    cleanup.removal_scripts(host)
    for _round in range(2):
        probes, seconds = _answering(probes)
    before = _measurements(seconds, metrics_port)
    baselines.save(host, _NAME, {"run": run, "probes": probes, "before": before, "after": {}})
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
        baselines.save(host, _NAME, dict(record, after=_measurements(_answering(wanted)[1] or seconds, metrics_port)))
    return {"changed": False, "silent": [probe for probe in wanted if probe not in answering]}


def load(host: Host) -> Dict[str, Any]:
    return baselines.load(host, _NAME, _RECORD)


def _answering(probes: List[Probe]) -> Tuple[List[Probe], List[float]]:
    with ThreadPoolExecutor(8) as pool:
        times = list(pool.map(seconds_to_answer, probes))
    return [probe for probe, seconds in zip(probes, times) if seconds is not None], sorted(
        seconds for seconds in times if seconds is not None
    )


def _measurements(seconds: List[float], metrics_port: int) -> Dict[str, float]:
    latency = {"service_connect_ms": round(1000 * seconds[len(seconds) // 2], 2)} if seconds else {}
    return {"service_probes_answered": len(seconds), **latency, **status.sync_time(metrics_port)}
