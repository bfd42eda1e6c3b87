"""Checks from inside the probe Pod that a Service, cluster DNS and a Pod on another node answer as they did before the drain."""

from ...module_utils.errors import RefitError
from ...module_utils.waiting import wait_until_clear
from ..api import endpoints, objects
from ..api.client import Api
from ..api.probe import ProbePod
from ..migrations.parts import Session
from ..model.nested import Json
from ..model.node import Operation
from ..model.settings import Settings
from ..model.work import NodeWork

COMPARE = "Check what a Pod can reach"
# A rollback may be for a node that starts no Pods.
_ROLLBACK_SECONDS = 30


def probe_pod(api: Api, work: NodeWork, settings: Settings) -> ProbePod:
    return ProbePod(api, work.node, str(work.probe_image), settings.probe_namespace, settings.probe_patch)


def baseline(api: Api, probe: ProbePod, work: NodeWork, timeout: int) -> Operation:
    """Starts the probe Pod, and returns the step that takes the baseline in it. Without the Pod, the baseline is empty."""

    def still_starting() -> str | None:
        obstacle = probe.not_running()
        return None if probe.found_no_room else obstacle

    try:
        probe.start()
        wait_until_clear(still_starting, timeout if work.action == "migrate" else min(timeout, _ROLLBACK_SECONDS))
    except RefitError:
        if work.action == "migrate":
            raise
    arguments = _arguments(api, probe) if objects.is_ready(probe.pod) else {"pod": "", "probes": []}
    return Operation("Note what a Pod can reach", "pod_network_baseline", arguments)


def comparison(api: Api, probe: ProbePod) -> Operation:
    return Operation(COMPARE, "pod_network_compare", _arguments(api, probe))


def wait(session: Session, probe: ProbePod, timeout: int) -> list[str]:
    """Goes on from the comparison that has run, until it finds nothing wrong. Returns notes on what could not be proven."""
    result, is_stale = session.results["pod_network_compare"], False

    def obstacle() -> str | None:
        nonlocal result, is_stale
        if is_stale:
            result = session.node.visit([comparison(session.api, probe)])[0]
        is_stale = True
        return _problem(session.api, result)

    wait_until_clear(obstacle, timeout, interval=5)
    return [
        f"That a Pod reaches {target} was not proven, since none answered before the drain or none is left."
        for target in result["unproven"]
    ]


def _arguments(api: Api, probe: ProbePod) -> Json:
    node = probe.pod["spec"]["nodeName"]
    services = [entry for entry in endpoints.of_services(api, node) if entry["kind"] != "NodePort"]
    return {"pod": probe.pod["metadata"]["uid"], "probes": services + endpoints.of_other_pods(api, node)}


def _problem(api: Api, result: Json) -> str | None:
    if result["lost"]:
        return (
            f"net.bridge.{result['lost'][0]} is no longer 1, so a Pod would not reach a Service on its own node. Load br_netfilter at boot"
        )
    # A Service that has lost its endpoints, perhaps in this very drain, says nothing about the node.
    silent = [entry for entry in result["silent"] if entry["kind"] == "Pod" or endpoints.has_endpoints(api, entry["service"])]
    return f"these do not answer a Pod on the node as they did: {endpoints.named(silent)}" if silent else None
