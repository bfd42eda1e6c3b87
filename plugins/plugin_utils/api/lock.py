"""The Lease that names who is rolling. Each task of a roll renews it for as long as it runs."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from ...module_utils.errors import RefitError
from ..model.nested import Json, dig
from . import objects
from .client import Api, pause_after_conflict
from .dry_runs import DryRun, rights
from .errors import ApiError, ignoring

RESOURCE, NAMESPACE = "leases.coordination.k8s.io", "kube-system"
_LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
_NAME = "refit"
_PATH = f"{_LEASES}/{_NAME}"
STOP_ANNOTATION = "refit.k8s/stop"
# Nothing renews it during a hook, or while the API is down.
SECONDS = 3600
RENEW_AFTER = 60


class LockLost(RefitError):
    """Another run is in charge of the nodes now, so this one must not even restore them."""


def status(api: Api) -> Json:
    return _status(api, api.find(_PATH))


def describe(api: Api) -> Json | None:
    """As `status`, with the seconds for which the holder has been silent. None where nobody holds the lock."""
    lease = api.find(_PATH)
    found = _status(api, lease)
    if not lease or not found["holder"]:
        return None
    silence = api.now - _renewed(lease)
    return {**found, "silent_seconds": max(round(silence.total_seconds()), 0)}


def refuse_if_held(api: Api, holder: str, take_over: str | None) -> None:
    if lease := api.find(_PATH):
        _refuse_other(api, lease, holder, take_over)


def acquire(api: Api, holder: str, seconds: int, take_over: str | None = None) -> bool:
    """False where this holder had it already."""
    refuse_if_held(api, holder, take_over)
    if _create(api, holder, seconds):
        return True
    previous: list[str | None] = []

    def take(lease: Json) -> Json:
        _refuse_other(api, lease, holder, take_over)
        previous.append(lease["spec"].get("holderIdentity"))
        # A request to stop was meant for the earlier run.
        cleared = {} if previous[-1] == holder else {STOP_ANNOTATION: None}
        return {"metadata": {"annotations": cleared}, "spec": _spec(api, holder, seconds)}

    api.modify(_PATH, take)
    return previous[-1] != holder


def renew(api: Api, holder: str) -> None:
    """Raises LockLost unless this holder has the lock. A recent renewal is left alone, so that a batch's hosts do not compete."""

    def renewal(lease: Json) -> Json | None:
        if (current := lease["spec"].get("holderIdentity")) != holder:
            raise LockLost(f"{current} has taken over the lock")
        if timedelta(seconds=SECONDS - RENEW_AFTER) < _expiry(lease) - api.now <= timedelta(seconds=SECONDS + RENEW_AFTER):
            return None
        return {"spec": _spec(api, holder, SECONDS)}

    with ignoring(404):
        api.modify(_PATH, renewal)
        return
    raise LockLost("the lock has been removed")


@contextlib.contextmanager
def kept(api: Api, holder: str, is_due: bool = True) -> Iterator[None]:
    """Renews the lock now if that is due, and then in the background. The next phase's own renewal reports a failure."""
    api, is_over = api.with_patience(0), threading.Event()

    def try_to_renew() -> None:
        with contextlib.suppress(RefitError):
            renew(api, holder)

    def keep_renewing() -> None:
        while not is_over.wait(RENEW_AFTER):
            try_to_renew()

    if is_due:
        try_to_renew()
    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def release(api: Api, holder: str) -> bool:
    """False where this holder does not have it."""
    for attempt in itertools.count(1):
        lease = api.find(_PATH)
        if not lease or lease["spec"].get("holderIdentity") != holder:
            break
        try:
            return api.delete(_PATH, preconditions={"resourceVersion": lease["metadata"]["resourceVersion"]})
        except ApiError as error:
            pause_after_conflict(error, attempt)
    return False


def dry_runs(holder: str) -> list[DryRun]:
    create = DryRun(f"Lease/{NAMESPACE}/{_NAME}", "take the lock", lambda api: _create(api, holder, SECONDS))
    return [create, *rights("patch delete", RESOURCE, NAMESPACE, _NAME)]


def request_stop(api: Api, reason: str) -> None:
    api.modify(_PATH, lambda _lease: {"metadata": {"annotations": {STOP_ANNOTATION: reason}}})


def held_by(holder: str) -> str:
    return f"{holder} holds the lock (Lease kube-system/{_NAME}). If that run is dead, take over with -e refit_take_over={holder}"


def _status(api: Api, lease: Json | None) -> Json:
    return {"holder": lease and _live_holder(api, lease), "stop_request": dig(lease, "metadata", "annotations", STOP_ANNOTATION)}


def _create(api: Api, holder: str, seconds: int) -> bool:
    return api.create(_LEASES, {"metadata": {"name": _NAME, "annotations": {"refit.k8s/format": "1"}}, "spec": _spec(api, holder, seconds)})


def _refuse_other(api: Api, lease: Json, holder: str, take_over: str | None) -> None:
    if (current := _live_holder(api, lease)) not in (None, holder, take_over):
        raise RefitError(held_by(str(current)))


def _live_holder(api: Api, lease: Json) -> str | None:
    holder = lease["spec"].get("holderIdentity")
    return holder if holder and _expiry(lease) > api.now else None


def _expiry(lease: Json) -> datetime:
    """A Lease that was made by hand may have no duration, and then holds until it is deleted or taken over."""
    seconds = lease["spec"].get("leaseDurationSeconds")
    return _renewed(lease) + timedelta(seconds=seconds) if seconds else datetime.max.replace(tzinfo=timezone.utc)


def _renewed(lease: Json) -> datetime:
    return objects.moment(lease["spec"].get("renewTime") or lease["spec"].get("acquireTime") or lease["metadata"]["creationTimestamp"])


def _spec(api: Api, holder: str, seconds: int) -> Json:
    return {"holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": f"{api.now:%Y-%m-%dT%H:%M:%S.%f}Z"}
