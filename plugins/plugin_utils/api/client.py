"""The Kubernetes API as plain JSON."""

import contextlib
import copy
import itertools
import json
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlencode

from ...module_utils import waiting
from ...module_utils.texts import readable
from ..model.nested import Json, dig
from .connection import Connection
from .errors import ApiError, ApiFault, ApiSilent, ApiUnreachable, BadCredentials, ignoring

_PAGE_SIZE = 500
_LIST_RESTARTS = 3
_CONFLICT_RETRIES = 30
_LONGEST_CONFLICT_PAUSE = 3
# A Retry-After up to this many seconds is waited out, however little patience the caller has.
_SHORT_RETRY_AFTER = 60


class Api:
    """`patience` is how long an outage is waited out, in seconds."""

    def __init__(self, connection: Connection, patience: float) -> None:
        self.connection, self.patience = connection, patience
        self._server_time: datetime | None = None
        self.is_dry_run = False
        self._accept = "application/json, */*"
        self._saw_outage_until = 0.0

    @property
    def now(self) -> datetime:
        """By the API server's clock, which two controllers agree on."""
        return self._server_time or datetime.now(timezone.utc)

    @property
    def seconds_left(self) -> float:
        """Until the credentials end for good, by the clock that judges them."""
        return self.connection.end - self.now.timestamp()

    def get(self, path: str, **query: Any) -> Json:
        return self.request("GET", path, query=query)

    def find(self, path: str) -> Json | None:
        return self._unless_missing("GET", path)

    def delete(self, path: str, **options: Any) -> bool:
        return self._unless_missing("DELETE", path, options) is not None

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        """Yields each object of a list once. A list that the server has forgotten halfway starts again."""
        seen: set[tuple[str, str]] = set()
        for restarts in itertools.count():
            try:
                for item in self._pages(path, {**query, "limit": _PAGE_SIZE}):
                    if (key := (dig(item, "metadata", "namespace"), dig(item, "metadata", "name"))) not in seen:
                        seen.add(key)
                        yield item
                return
            except ApiError as error:
                if error.code != 410 or restarts == _LIST_RESTARTS:
                    raise

    def rows(self, path: str, **selectors: Any) -> list[Json]:
        """Returns what `kubectl get` would print of a list, each row by its columns' names. It is a small part of the objects' size."""
        other = copy.copy(self)
        other._accept = "application/json;as=Table;v=v1;g=meta.k8s.io"
        table = other.get(path, includeObject="None", **selectors)
        columns = [column["name"] for column in table["columnDefinitions"]]
        return [dict(zip(columns, row["cells"], strict=True)) for row in table["rows"] or []]

    def create(self, collection: str, body: Json) -> bool:
        """False where it exists already."""
        with ignoring(409):
            self.request("POST", collection, body)
            return True
        return False

    def modify(self, path: str, patch_for: Callable[[Json], Json | None]) -> Json | None:
        """Applies the merge patch that a function makes from the object, unless the object has changed meanwhile."""
        for attempt in itertools.count(1):
            current = self.get(path)
            if not (patch := patch_for(current)):
                break
            metadata = {**patch.get("metadata", {}), "resourceVersion": current["metadata"]["resourceVersion"]}
            try:
                return self.request("PATCH", path, {**patch, "metadata": metadata})
            except ApiError as error:
                pause_after_conflict(error, attempt)
        return None

    def with_patience(self, patience: float) -> "Api":
        """Returns a client on the same connections that waits out an outage for another time."""
        other = copy.copy(self)
        other.patience = patience
        return other

    def as_dry_run(self) -> "Api":
        """Returns a client whose writes pass authorization and admission, and are not stored."""
        other = copy.copy(self)
        other.is_dry_run = True
        return other

    def request(self, method: str, path: str, body: Json | None = None, query: Json | None = None) -> Json:
        text = self.text(method, path, body, query)
        if (answer := _json_object(text)) is None:
            raise ApiUnreachable(f"the reply to {method} {path} is no JSON object. Is {self.connection.host} a proxy or a login page?")
        return answer

    def text(self, method: str, path: str, body: Json | None = None, query: Json | None = None) -> str:
        if self.is_dry_run and method != "GET":
            query = {**(query or {}), "dryRun": "All"}
            # The server ignores the query of a DELETE that has a body.
            body = {**(body or {}), "dryRun": ["All"]} if method == "DELETE" else body
        deadline = time.monotonic() + self.patience
        while True:
            try:
                return self._send(method, path + ("?" + urlencode(query) if query else ""), body)
            except ApiUnreachable as error:
                time_left = deadline - time.monotonic()
                if time_left <= 0 or error.retry_after > max(time_left, _SHORT_RETRY_AFTER):
                    raise
                waiting.tell(str(error))
                time.sleep(error.retry_after or 1)

    def relayed(self, path: str, seconds: float) -> str:
        """Tries once for a page that the server fetches from elsewhere. A refusal says nothing of the server or of these credentials."""
        answer = self.connection.send("GET", path, None, self._accept, seconds)
        text = readable(answer.data)
        if answer.status != 200:
            raise ApiError(f"GET {path}", answer.status, _status(text))
        return text

    def _pages(self, path: str, query: Json) -> Iterator[Json]:
        while True:
            page = self.get(path, **query)
            yield from page.get("items") or []
            if not (token := dig(page, "metadata", "continue")):
                return
            query["continue"] = token

    def _unless_missing(self, method: str, path: str, body: Json | None = None) -> Json | None:
        with ignoring(404):
            return self.request(method, path, body)
        return None

    def _send(self, method: str, path: str, body: Json | None) -> str:
        try:
            answer = self.connection.send(method, path, body, self._accept)
            if _is_unauthenticated(answer):
                # An exec plugin, or whoever keeps the kubeconfig, may have a newer token.
                self.connection.forget_credentials()
                answer = self.connection.send(method, path, body, self._accept)
        except ApiSilent:
            self._saw_outage_until = time.monotonic() + 30
            raise
        text = readable(answer.data)
        if "Date" in answer.headers:
            self._server_time = parsedate_to_datetime(answer.headers["Date"])
        if answer.status < 300:
            return text
        refusal = ApiError(f"{method} {path.partition('?')[0]}", answer.status, _status(text))
        error: ApiFault = refusal
        if self._is_passing(answer.status, path):
            error = ApiSilent(str(refusal)) if answer.status > 500 else ApiUnreachable(str(refusal))
        elif _is_unauthenticated(answer):
            error = BadCredentials(f"the API server does not accept these credentials ({refusal}). Renew them")
        error.retry_after = self.connection.retry_after(answer)
        raise error

    def _is_passing(self, code: int, path: str) -> bool:
        if code in (401, 403):
            # A server that has just started refuses everyone until it has read its RBAC rules.
            return time.monotonic() < self._saw_outage_until
        # These errors are about one Pod: they come from its kubelet, its budget or a webhook.
        if "/pods/" in path and path.partition("?")[0].endswith(("/log", "/eviction")):
            return False
        return code in (429, 500, 502, 503, 504)


def pause_after_conflict(error: ApiError, attempt: int) -> None:
    """Waits a random, growing time, so that writers who met do not meet again. Raises any other error, and the last conflict."""
    if error.code != 409 or attempt >= _CONFLICT_RETRIES:
        raise error
    time.sleep(random.uniform(0, min(0.02 * 2**attempt, _LONGEST_CONFLICT_PAUSE)))


def _is_unauthenticated(answer: Any) -> bool:
    """A request without any credentials gets a 403."""
    return bool(answer.status == 401 or (answer.status == 403 and b"system:anonymous" in answer.data))


def _json_object(text: str) -> Json | None:
    try:
        parsed = json.loads(text)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None


def _status(text: str) -> Json:
    return _json_object(text) or {"message": "; ".join(line for line in text.splitlines() if not line.startswith("[+]"))[:300]}


@contextlib.contextmanager
def connect(
    kubeconfig: str | None, context: str | None, patience: float, scratch: str | None = None, borrowed: str | None = None
) -> Iterator[Api]:
    """`borrowed` is the text of a kubeconfig that is no file."""
    with tempfile.TemporaryDirectory(prefix="refit-", dir=scratch) as folder:
        yield Api(Connection(kubeconfig, context, folder, borrowed), patience)
