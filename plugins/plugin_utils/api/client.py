"""The Kubernetes API as plain JSON. The official client supplies credentials and TLS; its models are too slow."""

import contextlib
import copy
import itertools
import json
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlencode

from ...module_utils.errors import RefitError
from ..model.libraries import require
from ..model.nested import Json, dig
from . import credentials

_PAGE_SIZE = 500
_CONFLICT_RETRIES = 30
_LONGEST_CONFLICT_PAUSE = 3


class ApiError(RefitError):
    def __init__(self, request: str, code: int, status: Json) -> None:
        super().__init__(f"{request} got {code}: {status.get('message', 'no message')}")
        self.code = code
        self.status = status


class ApiUnreachable(RefitError):
    pass


class Api:
    """`patience` is how long an outage is waited out, in seconds."""

    def __init__(self, configuration: Any, patience: float) -> None:
        self.patience = patience
        self.verifies_tls = bool(configuration.verify_ssl)
        self.server_time: datetime | None = None
        self._configuration = configuration
        self._urllib3 = require("urllib3")
        self._pool = require("kubernetes.client.rest").RESTClientObject(configuration).pool_manager
        self._saw_outage_until = 0.0

    def get(self, path: str, **query: Any) -> Json:
        return self.request("GET", path, query=query)

    def find(self, path: str) -> Json | None:
        return self._unless_missing("GET", path)

    def delete(self, path: str, **options: Any) -> bool:
        return self._unless_missing("DELETE", path, options) is not None

    def items(self, path: str, **query: Any) -> Iterator[Json]:
        query["limit"] = _PAGE_SIZE
        while True:
            page = self.get(path, **query)
            yield from page.get("items") or []
            if not (token := dig(page, "metadata", "continue")):
                return
            query["continue"] = token

    def create(self, collection: str, body: Json) -> bool:
        """False where it exists already."""
        try:
            self.request("POST", collection, body)
        except ApiError as error:
            if error.code != 409:
                raise
            return False
        return True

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

    def request(self, method: str, path: str, body: Json | None = None, query: Json | None = None) -> Json:
        return dict(json.loads(self.text(method, path, body, query)))

    def text(self, method: str, path: str, body: Json | None = None, query: Json | None = None) -> str:
        deadline = time.monotonic() + self.patience
        while True:
            try:
                return self._send(method, path + ("?" + urlencode(query) if query else ""), body)
            except ApiUnreachable:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(1)

    def _unless_missing(self, method: str, path: str, body: Json | None = None) -> Json | None:
        try:
            return self.request(method, path, body)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def _send(self, method: str, path: str, body: Json | None) -> str:
        host = self._configuration.host.rstrip("/")
        headers = {entry["key"]: entry["value"] for entry in self._configuration.auth_settings().values() if entry["value"]}
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        errors = self._urllib3.exceptions
        try:
            answer = self._pool.request(
                method,
                host + path,
                body=json.dumps(body) if body else None,
                headers=headers,
                retries=False,
                timeout=self._urllib3.Timeout(5, read=60),
            )
        except errors.HTTPError as error:
            if isinstance(error, errors.SSLError) and "CERTIFICATE" in str(error):
                raise RefitError(f"the API server at {host} and these credentials do not trust each other: {error}") from None
            self._saw_outage_until = time.monotonic() + 30
            raise ApiUnreachable(f"the API server at {host} does not answer: {error}") from None
        text: str = answer.data.decode("utf-8", "replace")
        if "Date" in answer.headers:
            self.server_time = parsedate_to_datetime(answer.headers["Date"])
        if answer.status < 300:
            return text
        status = _status(text)
        failure = ApiError(f"{method} {path.partition('?')[0]}", answer.status, status)
        # A Pod's log comes from its kubelet, whose errors say nothing about the API server.
        if self._is_passing(answer.status, status) and "/log?" not in path:
            raise ApiUnreachable(str(failure))
        raise failure

    def _is_passing(self, code: int, status: Json) -> bool:
        if code in (401, 403):
            # A server that has just started refuses everyone until it has read its RBAC rules.
            return time.monotonic() < self._saw_outage_until
        # An eviction uses both codes for answers of its own.
        if code in (429, 500):
            return "disruptionbudget" not in json.dumps(status).lower().replace(" ", "")
        return code in (502, 503, 504)


def pause_after_conflict(error: ApiError, attempt: int) -> None:
    """Waits a random, growing time, so that writers who met do not meet again. Raises any other error, and the last conflict."""
    if error.code != 409 or attempt >= _CONFLICT_RETRIES:
        raise error
    time.sleep(random.uniform(0, min(0.02 * 2**attempt, _LONGEST_CONFLICT_PAUSE)))


def _status(text: str) -> Json:
    with contextlib.suppress(ValueError, TypeError):
        return dict(json.loads(text))
    return {"message": "; ".join(line for line in text.splitlines() if not line.startswith("[+]"))[:300]}


@contextlib.contextmanager
def connect(kubeconfig: str | None, context: str | None, patience: float, scratch: str | None = None) -> Iterator[Api]:
    """The client writes private keys to files, so it gets a folder that goes away."""
    with tempfile.TemporaryDirectory(prefix="refit-", dir=scratch) as folder:
        yield Api(_configuration(kubeconfig, context, folder, os.environ), patience)


def _configuration(kubeconfig: str | None, context: str | None, folder: str, environment: Mapping[str, str]) -> Any:
    configuration = require("kubernetes.client").Configuration()
    if not kubeconfig and not context and environment.get("K8S_AUTH_HOST"):
        host = environment["K8S_AUTH_HOST"]
        configuration.host = host if "://" in host else f"https://{host}"
        # The client's releases disagree on the name.
        configuration.api_key = dict.fromkeys(("authorization", "BearerToken"), f"Bearer {environment.get('K8S_AUTH_API_KEY', '')}")
        configuration.verify_ssl = environment.get("K8S_AUTH_VERIFY_SSL", "true").lower() not in ("false", "no", "0")
        configuration.ssl_ca_cert = environment.get("K8S_AUTH_SSL_CA_CERT") or None
        return configuration
    if not credentials.exists(path := credentials.kubeconfig_path(kubeconfig, environment)):
        raise RefitError(f"there is no kubeconfig at {path}. Set refit_kubeconfig, KUBECONFIG or the K8S_AUTH_* variables")
    loader = require("kubernetes.config")
    try:
        loader.load_kube_config(
            path, context or environment.get("K8S_AUTH_CONTEXT"), configuration, persist_config=False, temp_file_path=folder
        )
    except loader.ConfigException as error:
        raise RefitError(f"the kubeconfig {path} cannot be used: {error}") from None
    except Exception as error:
        # A parser's message quotes the file, which holds keys.
        raise RefitError(f"the kubeconfig {path} cannot be read ({type(error).__name__})") from None
    return configuration
