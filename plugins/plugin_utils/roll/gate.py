"""What has to hold, in the live cluster, before nodes start."""

import json
import re
from datetime import datetime, timedelta, timezone

from ...module_utils.errors import Refusal
from ...module_utils.waiting import wait_until_clear
from ..api import lock, nodes, objects, symptoms, workloads
from ..api.client import Api
from ..model.findings import blockers, waiver_for
from ..model.nested import dig
from ..model.settings import Settings
from ..model.wording import duration
from ..model.work import NodeWork
from ..plan import batches, watch
from .ledger import Ledger
from .redundancy import Look
from .run import Run

_MOST_NAMED = 5
_KURED_LOCK = "weave.works/kured-node-lock"


def reason_to_stop(api: Api, settings: Settings, seconds_needed: float) -> str | None:
    """Returns a clean stop that the operator has asked for. `seconds_needed` is how long the next nodes may take."""
    if (request := lock.status(api)["stop_request"]) is not None:
        return f"a stop was requested: {request}"
    if not settings.deadline:
        return None
    left = (datetime.fromisoformat(settings.deadline) - datetime.now(timezone.utc)).total_seconds()
    if left <= 0:
        return f"the deadline, {settings.deadline}, has passed"
    if settings.finish_by_deadline and seconds_needed > left:
        return f"the next node may take {duration(seconds_needed)}, and would not end by the deadline, {settings.deadline}"
    return None


def reason_to_end(run: Run, api: Api, remark: str = "") -> str | None:
    """Says why a wait before a cordon is in vain: the run has failed, or is to stop. The `remark` follows a stop's reason in the report."""
    if run.has_failed:
        return "the run has failed"
    if reason := run.ledger.stop_reason or reason_to_stop(api, run.settings, 0):
        run.stop(reason + remark)
    return reason


def wait_for_storage(run: Run, api: Api, batch: list[NodeWork]) -> bool:
    """Returns whether it had to wait. That harms nobody and a rebuild can take hours, so only the end of the run limits it."""
    has_waited = False

    def obstacle() -> str | None:
        nonlocal has_waited
        if not (found := Look(run, api).unhealthy_storage(batch, run.ledger)):
            return None
        has_waited = True
        lock.renew(api, run.holder)
        return None if reason_to_end(run, api, f", while {found}") else found

    wait_until_clear(obstacle, timeout=float("inf"), interval=10)
    return has_waited


def room(
    api: Api, batch: list[NodeWork], ledger: Ledger, limit: int, settings: Settings, states: dict[str, nodes.Availability]
) -> tuple[list[str], str | None]:
    """Returns the nodes of the batch that may start now, or else why none may. `limit` is how many Nodes may be out of service at once."""
    api.text("GET", "/readyz")
    if down := [name for name in ledger.finished if name in states and not states[name]["ready"]]:
        return [], f"{', '.join(down)}, from an earlier batch, is not Ready"
    unavailable = batches.unavailable(states)
    # The waiver lets the roll go on, one node at a time.
    most = max(limit, len(unavailable - set(ledger.out)) + 1) if waiver_for("plan.budget_used", "cluster", settings.waivers) else limit
    taking = [work.node for work in batch if work.evicts and work.node not in unavailable]
    waiting = taking[max(most - len(unavailable), 0) :]
    if len(waiting) == len(batch):
        return [], f"{', '.join(sorted(unavailable))} down or cordoned, and refit_batch_size lets only {limit} be out of service"
    if any(work.evicts for work in batch) and (obstacle := _kured_is_rebooting(api)):
        return [], obstacle
    return [work.node for work in batch if work.node not in waiting], None


def wait_for_room(api: Api, batch: list[NodeWork], ledger: Ledger, limit: int, settings: Settings) -> list[str]:
    """Returns the nodes that may start, once there are any."""
    fitting: list[str] = []

    def obstacle() -> str | None:
        fitting[:], found = room(api, batch, ledger, limit, settings, nodes.own_availability(api))
        return found

    wait_until_clear(obstacle, settings.verify_timeout, interval=5)
    return fitting


def look_at_workloads(run: Run, api: Api, starting: int) -> None:
    """Reads the Pods of a few migrated nodes, and the whole cluster only if one of them has a new symptom."""
    with run.editing_ledger() as ledger:
        sample, excused = ledger.lookout.sample(starting), ledger.lookout.excused
    census = symptoms.by_node((pod for name in sample for pod in workloads.pods_on(api, name)), api.now)
    for node, workload, symptom in ((node, *entry) for node, of_node in census.items() for entry in of_node.items()):
        if symptom and symptom not in excused and not waiver_for(symptoms.UNWELL, workload, run.waivers_of(node)):
            excused = wait_for_workloads(run, api)
            with run.editing_ledger() as ledger:
                ledger.lookout.excused = excused
            return


def wait_for_workloads(run: Run, api: Api) -> set[str]:
    """Refuses to go on while a workload that was well is unwell on a migrated node. Returns the symptoms that are of no such kind.

    A loop or a failed pull gets time to pass.
    """
    census: dict[str, dict[str, str | None]] = {}

    def obstacle() -> str | None:
        nonlocal census
        census = symptoms.by_node(api.items("/api/v1/pods"), api.now)
        found = watch.findings(nodes.describe_all(api), census, run.waivers_of)
        unwell = {item.subject: item.evidence for item in blockers(found)}
        text = "; ".join(f"{workload}: {evidence}" for workload, evidence in list(unwell.items())[:_MOST_NAMED])
        if any(evidence.endswith(symptoms.OOM_KILLED) for evidence in unwell.values()):
            raise Refusal(symptoms.UNWELL, text)
        return text

    wait_until_clear(obstacle, run.settings.verify_timeout, interval=15, finding=symptoms.UNWELL)
    return {symptom for of_node in census.values() for symptom in of_node.values() if symptom}


def _kured_is_rebooting(api: Api) -> str | None:
    for daemon_set in api.items("/apis/apps/v1/daemonsets"):
        text = dig(daemon_set, "metadata", "annotations", _KURED_LOCK)
        if text and holds_kured_lock(text, api.now):
            return f"kured holds its lock, on DaemonSet {objects.full_name(daemon_set)}"
    return None


def holds_kured_lock(text: str, now: datetime) -> bool:
    """A lock that cannot be read, such as one set by hand, counts as held."""
    try:
        record = json.loads(text)
        for entry in (record["locks"] or []) if "locks" in record else [record]:
            if not entry.get("TTL"):
                return True
            created = datetime.fromisoformat(re.sub(r"\.\d+", "", entry["created"]).replace("Z", "+00:00"))
            if created + timedelta(seconds=entry["TTL"] / 1e9) > now:
                return True
    except (ValueError, KeyError, TypeError, AttributeError):
        return True
    return False
