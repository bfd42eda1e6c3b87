"""Asks many kubelets at once, through the API server's proxy."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..model.nested import dig
from .client import Api
from .errors import ApiError, ApiFault, ApiSilent

ROLE = "rbac/optional/kubelets.yaml"
# How long a kubelet may be silent.
SECONDS = 10.0
# So many kubelets are asked at a time. While none of them ends, one more is asked after each pause, so the silent ones keep no place.
_AT_ONCE = 10
_PAUSE = 0.025
_LONGEST_ERROR = 400

Readers = Mapping[str, Callable[[str], Any]]


@dataclass
class Pages:
    """What a kubelet's pages have given, by their names, and why the first of the others is missing."""

    read: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


def ask(api: Api, names: Iterable[str], readers: Readers) -> dict[str, Pages]:
    """Returns what the readers make of each Node's pages. No fault is raised, and no page is kept, since they can hold secrets."""
    pages = {name: Pages() for name in names}
    if pages and (refusal := _refusal(api)):
        return {name: Pages(error=refusal) for name in pages}
    places = threading.Semaphore(_AT_ONCE)

    def ask_one(name: str, has_place: bool) -> None:
        try:
            _read(api, name, readers, pages[name])
        finally:
            if has_place:
                places.release()

    threads = []
    for name in pages:
        # A pool would wait at the exit for a kubelet that answers byte by byte.
        threads.append(threading.Thread(target=ask_one, args=(name, places.acquire(timeout=_PAUSE)), daemon=True))
        threads[-1].start()
    deadline = time.monotonic() + SECONDS
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return {name: _as_it_is_now(own, readers) for name, own in pages.items()}


def _refusal(api: Api) -> str | None:
    """Asks first, because a refused request for each Node would look like an attack in the audit log. The review is not stored."""
    review = {"spec": {"resourceAttributes": {"verb": "get", "resource": "nodes", "subresource": "proxy"}}}
    try:
        answer = api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
    except ApiFault as error:
        return f"the API does not say whether these credentials may ask the kubelets: {error}"
    return None if dig(answer, "status", "allowed") else f"these credentials may not ask the kubelets, which {ROLE} would allow"


def _read(api: Api, name: str, readers: Readers, pages: Pages) -> None:
    for page, reader in readers.items():
        try:
            pages.read[page] = reader(api.relayed(f"/api/v1/nodes/{name}/proxy/{page}", SECONDS))
        except ApiSilent:
            return
        except ApiFault as error:
            pages.error = pages.error or str(error)[:_LONGEST_ERROR]
            # A kubelet can have one page turned off. After any other fault the next page would fare no better.
            if not isinstance(error, ApiError) or error.code not in (403, 404, 405):
                return
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            # The error itself might quote the page.
            pages.error = pages.error or f"/{page} of {name} does not hold what refit looks for"


def _as_it_is_now(pages: Pages, readers: Readers) -> Pages:
    """Returns a copy, since a late answer may still come."""
    read = dict(pages.read)
    if len(read) == len(readers):
        return Pages(read)
    return Pages(read, pages.error or "no answer has come from the kubelet")
