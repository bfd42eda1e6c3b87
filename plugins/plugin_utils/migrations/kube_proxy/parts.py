"""The parts that switch one node's kube-proxy, whether a DaemonSet runs it or the node itself."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from ....module_utils.errors import RefitError
from ....module_utils.reboot.kernel import FORWARDING_FILE
from ...api import endpoints
from ...api.client import Api
from ...model.edits import Edit
from ...model.facts import HostFacts
from ...model.nested import Json
from ...model.node import Node, Operation
from ...model.reading import Reading
from ..parts import Call, Job, Part, Parts, Preparation, Session
from . import config, host_files, switch
from .daemon_sets import NO_PROXY

FORWARDING = Edit(
    FORWARDING_FILE,
    after=b"# Written by refit.k8s. kube-proxy sets this only in ipvs mode.\nnet.ipv4.ip_forward = 1\n",
)
_COMPARE = "Wait until Services answer as before"


@dataclass(frozen=True)
class Details:
    # daemon_set, unit, static_pod or distribution
    kind: str | None
    metrics_port: int | None
    # The mode that the journal has yet to note as the end of a rollback.
    floor: str | None = None
    # Whether Calico's Felix changes its own mode after kube-proxy's.
    felix_follows: bool = False


def preparation(job: Job) -> Preparation:
    def baselines() -> list[Part]:
        probes = endpoints.of_services(job.api, job.work.node)
        arguments = {"run": job.work.run, "probes": probes, "metrics_port": job.change.details.metrics_port}
        return [Operation("Note which Services answer", "proxy_baseline", arguments)]

    return Preparation(baselines=baselines)


def of_switch(job: Job, reading: Reading) -> Parts:
    details: Details = job.change.details
    work, timeout, is_own = job.work, job.settings.verify_timeout, details.kind != "daemon_set"
    drained: list[Part] = []
    if not is_own and work.starts_with_the_drain and work.is_ready:
        # Otherwise the old kube-proxy would start once more after the restart.
        drained.append(Call("Take kube-proxy off the node", partial(_switch, work.node, NO_PROXY, timeout)))
    start: Part = Operation("Start the node's own kube-proxy", "proxy_start", {"kind": details.kind})
    if not is_own:
        start = Call(f"Switch kube-proxy to {job.goal}", partial(_switch, work.node, str(job.goal), timeout), has_check_mode=True)
    edits = [] if job.is_undo else _edits(job, reading, is_own)
    return Parts(drained, _before_edits(job, is_own), edits, [start], [] if job.is_preview else _checks(job))


def verify(job: Job, facts: HostFacts) -> Iterator[str]:
    if (seen := facts["proxy"]["mode"]) not in (None, job.goal):
        yield f"kube-proxy runs in {seen} mode, not {job.goal}"
    if job.change.details.kind == "daemon_set":
        yield from switch.verify(job.api, job.work.node, str(job.goal))


def clean_up(api: Api, node: Node, timeout: int) -> None:
    node.visit([Operation("Remove the old mode's rules", "proxy_clean_up", {"node_ports": node_ports(api), "timeout": timeout})])


def _before_edits(job: Job, is_own: bool) -> list[Part]:
    details: Details = job.change.details
    parts: list[Part] = []
    if details.floor and job.direction != "restore":
        arguments: Json = {"run": job.work.run, "migration": job.change.migration, "origin": details.floor, "is_floor": True}
        parts.append(Operation("Note kube-proxy's finalized mode", "note_origin", arguments))
    if is_own:
        arguments = {"kind": details.kind, "metrics_port": details.metrics_port, "mode": job.goal, "timeout": job.settings.verify_timeout}
        arguments["node_ports"] = node_ports(job.api)
        parts.append(Operation("Stop the node's own kube-proxy", "proxy_stop", arguments, seconds=job.work.stop_seconds))
    return parts


def _edits(job: Job, reading: Reading, is_own: bool) -> list[Part]:
    parts: list[Part] = []
    if job.change.before:
        arguments = {"run": job.work.run, "migration": job.change.migration, "origin": job.change.before}
        parts.append(Operation("Note kube-proxy's old mode", "note_origin", arguments))
    if not reading.facts["proxy"]["forwarding_persisted"]:
        parts += job.writing("Keep IP forwarding on", [FORWARDING])
    if is_own:
        liberal_tcp = config.needs_liberal_tcp([reading.facts["system"]["kernel"]])
        parts += job.writing("Set the mode in kube-proxy's files", host_files.edits(reading, str(job.goal), liberal_tcp))
    return parts


def _checks(job: Job) -> list[Part]:
    details: Details = job.change.details
    wait = {"mode": job.goal, "timeout": job.settings.verify_timeout}
    arguments: Json = {"run": job.work.run, "api": endpoints.api_probe(job.api), "metrics_port": details.metrics_port, "without": []}
    compare = Operation(_COMPARE, "proxy_compare", {**wait, **arguments})
    parts: list[Part] = [compare, Call(_COMPARE, partial(_compare_again, compare), is_quiet=True)]
    return [Operation("Wait until Calico has followed", "felix_wait", wait), *parts] if details.felix_follows else parts


def _switch(name: str, mode: str, timeout: int, session: Session) -> Json:
    cleaner = None if mode == NO_PROXY else partial(clean_up, session.api, session.node, timeout)
    return switch.switch(session.api, name, mode, timeout, session.node.check_mode, cleaner)


def _compare_again(compare: Operation, session: Session) -> None:
    """Goes on while a Service is silent. One that has lost its endpoints meanwhile says nothing about the proxy."""
    timeout, silent = compare.arguments["timeout"], session.results["proxy_compare"]["silent"]
    deadline = time.monotonic() + timeout
    without: set[str] = set()
    while silent:
        gone = {name for name in {probe["service"] for probe in silent} if not endpoints.has_endpoints(session.api, name)}
        if time.monotonic() >= deadline and gone <= without:
            raise RefitError(f"after {timeout} s, these do not answer from the node as they did: {endpoints.named(silent)}")
        without |= gone
        silent = session.node.visit([replace(compare, arguments={**compare.arguments, "without": sorted(without)})])[0]["silent"]


def node_ports(api: Api) -> list[int]:
    """Reads one short row for each Service, in which a port looks like 80:30080/TCP."""
    rows = endpoints.of_exposed(partial(api.rows, "/api/v1/services"))
    return sorted({int(port) for row in rows for port in re.findall(r":(\d+)/", row["Port(s)"])})
