"""What has to hold, in the live cluster, before a batch starts."""

import json
import re
import time
from collections.abc import Callable
from datetime import datetime, timedelta, timezone

from ...module_utils.errors import Refusal
from ...module_utils.waiting import wait_until_clear
from ..api import lock, objects, symptoms
from ..api.client import Api
from ..api.nodes import describe_all
from ..model.findings import apply_waivers, blockers, waiver_for
from ..model.nested import Json, dig
from ..model.settings import Settings
from ..plan import batches, watch
from ..report import estimate, terminal, timeline
from .run import Run

_MOST_NAMED = 5
_KURED_LOCK = "weave.works/kured-node-lock"


def admit(run: Run, hosts: list[str], say: Callable[[str], None]) -> Json:
    """Waits until the batch of these hosts may start. Returns whether it may `go`."""
    with run.recording_errors():
        return {"go": not run.has_failed and _wait_for_batch(run, hosts, say)}


def _wait_for_batch(run: Run, hosts: list[str], say: Callable[[str], None]) -> bool:
    planned = [host for host in hosts if host in run.node_of]
    if not planned or not run.is_online or run.check_mode:
        return True
    index = next(index for index, batch in enumerate(run.batches) if run.node_of[planned[0]] in batch)
    with run.api(run.settings.verify_timeout) as api, run.keeping_lock(api):
        lock.renew(api, run.holder)
        run.stop_reason = reason_to_stop(api, run.settings, index + 1)
        if not run.stop_reason:
            jobs = [work for host in planned if (work := run.state_of(host).work)]
            takes_nodes_out = any(work.evicts for work in jobs)
            # The plan has just looked at the workloads. An unfinished node goes on whatever they do.
            if index and run.command == "migrate" and not all(work.is_resumed for work in jobs):
                wait_for_workloads(api, run.settings)
            earlier = [node for batch in run.batches[:index] for node in batch]
            wait_for_room(api, run.batches[index], earlier, run.batch_size if takes_nodes_out else None, run.settings)
            run.stop_reason = reason_to_stop(api, run.settings, index + 1)
    if run.stop_reason:
        return False
    started = timeline.first_moment(run.timeline)
    say(terminal.batch_line(run.batches, index, estimate.time_left(run.batch_seconds, index, started and time.time() - started)))
    return True


def reason_to_stop(api: Api, settings: Settings, batch_number: int) -> str | None:
    """A clean stop that the operator asked for."""
    if (request := lock.status(api)["stop_request"]) is not None:
        return f"a stop was requested: {request}"
    if settings.max_batches and batch_number > settings.max_batches:
        return f"refit_max_batches is {settings.max_batches}"
    if settings.deadline and datetime.now(timezone.utc) >= datetime.fromisoformat(settings.deadline):
        return f"the deadline, {settings.deadline}, has passed"
    return None


def wait_for_room(api: Api, batch: list[str], earlier: list[str], limit: int | None, settings: Settings) -> None:
    """`limit` is how many Nodes may be out of service at once; None for a batch that takes none out."""

    def obstacle() -> str | None:
        api.text("GET", "/readyz")
        nodes = describe_all(api)
        if down := [name for name in earlier if name in nodes and not nodes[name]["ready"]]:
            return f"{', '.join(down)}, from an earlier batch, is not Ready"
        if limit is None:
            return None
        unavailable = batches.unavailable(nodes)
        added = set(batch) - unavailable
        if added and len(unavailable | added) > limit and not waiver_for("plan.budget_used", "cluster", settings.waivers):
            return f"{', '.join(sorted(unavailable))} down or cordoned, and refit_batch_size lets only {limit} be out of service"
        return _kured_is_rebooting(api)

    wait_until_clear(obstacle, settings.verify_timeout, interval=2)


def wait_for_workloads(api: Api, settings: Settings) -> None:
    """Refuses to go on while a workload that was well is unwell on a migrated node. A loop or a failed pull gets time to pass."""

    def obstacle() -> str | None:
        found = watch.findings(describe_all(api), symptoms.by_node(api.items("/api/v1/pods"), api.now))
        unwell = {item.subject: item.evidence for item in blockers(apply_waivers(found, settings.waivers))}
        text = "; ".join(f"{workload}: {evidence}" for workload, evidence in list(unwell.items())[:_MOST_NAMED])
        if any(evidence.endswith(symptoms.OOM_KILLED) for evidence in unwell.values()):
            raise Refusal(symptoms.UNWELL, text)
        return text

    wait_until_clear(obstacle, settings.verify_timeout, interval=15, finding=symptoms.UNWELL)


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
