"""Kubernetes Events on a Node, so that `kubectl describe node` tells what refit did."""

import contextlib
import time

from ..model.masking import masked
from ..model.nested import dig
from ..model.progress import Phase
from ..model.work import Failure, NodeWork
from .client import Api
from .errors import ApiFault

# A Node has no namespace, and the API server wants the Events of such an object in this one.
_EVENTS = "/api/v1/namespaces/default/events"
_LONGEST_MESSAGE = 1024
_PHASES: dict[Phase, str] = {
    "drain": "starts on this node",
    "apply": "changes the node",
    "verify": "verifies the node",
    "restore": "undoes its changes",
    "settle": "puts the node back in service, and waits for the evicted workloads",
    "done": "has ended on this node",
}


def of_phase(api: Api, work: NodeWork, phase: Phase) -> None:
    _send(api, work, "Normal", f"Refit{phase.capitalize()}", _PHASES[phase])


def of_failure(api: Api, work: NodeWork, failure: Failure) -> None:
    if failure.restore_cause:
        _send(
            api,
            work,
            "Warning",
            "RefitRestoreFailed",
            f"failed to restore it at the step '{failure.restore_step}': {failure.restore_cause}",
        )
    else:
        _send(api, work, "Warning", "RefitFailed", f"failed at the step '{failure.step}': {failure.cause}")


def _send(api: Api, work: NodeWork, kind: str, reason: str, text: str) -> None:
    """Tries once. No roll waits or fails for an Event, since the credentials need not have the right."""
    now, holder = f"{api.now:%Y-%m-%dT%H:%M:%SZ}", work.turn.holder if work.turn else work.run
    event = {
        # Within one second, kubectl shows Events in the order of their names.
        "metadata": {"generateName": f"refit-{time.time_ns():x}-"},
        "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": work.node, "uid": dig(work.identity, "uid")},
        "type": kind,
        "reason": reason,
        "message": masked(f"The {work.action} of {', '.join(work.migrations)} by {holder} {text}")[:_LONGEST_MESSAGE],
        "source": {"component": "refit.k8s"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    with contextlib.suppress(ApiFault):
        api.with_patience(0).request("POST", _EVENTS, event)
