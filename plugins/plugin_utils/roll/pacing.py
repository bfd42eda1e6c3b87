"""What has to hold, in the live cluster, before a batch starts."""

import json
import re
from datetime import datetime, timedelta, timezone

from ...module_utils.waiting import wait_until_clear
from ..api import facts, lock, objects
from ..api.client import Api
from ..model.findings import waiver_for
from ..model.nested import Json, dig
from ..plan import batches

_KURED_LOCK = "weave.works/kured-node-lock"


def reason_to_stop(api: Api, settings: Json, batch_number: int) -> str | None:
    """A clean stop that the operator asked for."""
    if (request := lock.status(api)["stop_request"]) is not None:
        return f"a stop was requested: {request}"
    if settings["max_batches"] and batch_number > settings["max_batches"]:
        return f"refit_max_batches is {settings['max_batches']}"
    if settings["deadline"] and datetime.now(timezone.utc) >= datetime.fromisoformat(settings["deadline"]):
        return f"the deadline, {settings['deadline']}, has passed"
    return None


def wait_until_open(api: Api, batch: list[str], earlier: list[str], limit: int | None, settings: Json) -> None:
    """`limit` is how many Nodes may be out of service at once; None for a batch that takes none out."""

    def obstacle() -> str | None:
        api.text("GET", "/readyz")
        nodes = facts.nodes(api)
        if down := [name for name in earlier if name in nodes and not nodes[name]["ready"]]:
            return f"{', '.join(down)}, from an earlier batch, is not Ready"
        if limit is None:
            return None
        unavailable = batches.unavailable(nodes)
        added = set(batch) - unavailable
        if added and len(unavailable | added) > limit and not waiver_for("plan.budget_used", "cluster", settings["waivers"]):
            return f"{', '.join(sorted(unavailable))} down or cordoned, and refit_batch_size lets only {limit} be out of service"
        return _kured_is_rebooting(api)

    wait_until_clear(obstacle, settings["verify_timeout"], interval=2)


def _kured_is_rebooting(api: Api) -> str | None:
    for daemon_set in api.items("/apis/apps/v1/daemonsets"):
        text = dig(daemon_set, "metadata", "annotations", _KURED_LOCK)
        if text and holds_kured_lock(text, api.server_time or datetime.now(timezone.utc)):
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
