"""The connection to the API server, with credentials that are renewed when they end."""

import json
import math
import os
import threading
import time
from typing import Any
from urllib.parse import quote

from ...module_utils.errors import Refusal
from ..model.libraries import require
from ..model.nested import Json
from . import credentials, lifetimes
from .errors import BadCredentials
from .server import SILENCE_SECONDS, Server


class Connection:
    """It loads its credentials with the first request, so that an outage of their issuer is waited out like any other."""

    def __init__(self, path: str | None, context: str | None, folder: str, borrowed: str | None = None) -> None:
        self._path, self._context, self._folder, self._borrowed = path, context, folder, borrowed
        self._unusable = require("kubernetes.config").ConfigException
        self._urllib3 = require("urllib3")
        self._loading = threading.Lock()
        self.forget_credentials()

    def forget_credentials(self) -> None:
        self._expiry = 0.0

    @property
    def end(self) -> float:
        """When the credentials end for good, as far as they say."""
        self._keep_credentials()
        return self._end

    def send(self, method: str, path: str, body: Json | None, accept: str, seconds: float = SILENCE_SECONDS) -> Any:
        """Returns urllib3's response, whatever its status."""
        self._keep_credentials()
        headers = self._urllib3.HTTPHeaderDict(self._identity)
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers.update({"Accept": accept, "Accept-Encoding": "gzip"})
        return self._server.request(method, self.host + path, headers, json.dumps(body) if body else None, seconds)

    def retry_after(self, response: Any) -> float:
        """Returns the seconds in the header Retry-After, or 0."""
        try:
            return float(self._urllib3.Retry().get_retry_after(response) or 0)
        except self._urllib3.exceptions.InvalidHeader:
            return 0

    def _keep_credentials(self) -> None:
        with self._loading:
            if self._expiry <= time.time():
                self._load_credentials()

    def _load_credentials(self) -> None:
        try:
            context = self._chosen_context()
            server = context.cluster["server"].rstrip("/")
            self.host: str = server if "://" in server else f"https://{server}"
            self.verifies_tls = not context.cluster.get("insecure-skip-tls-verify")
            self._server = Server("the API server", {**context.cluster, "server": self.host}, context.user, self._folder)
            self._identity = _identity(context.user, self._server.authorization)
            self._end = math.inf if context.is_renewed else lifetimes.of_user(context.user)
        except (self._unusable, OSError, Refusal) as error:
            raise BadCredentials(f"the credentials cannot be used: {error}") from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # Any other message might quote a key or a password.
            cause = f"lacks the field {error}" if isinstance(error, KeyError) else "has a field of the wrong kind"
            raise BadCredentials(f"the kubeconfig {credentials.kubeconfig_path(self._path, os.environ)} {cause}") from None
        self._expiry = context.expiry

    def _chosen_context(self) -> credentials.Context:
        if self._borrowed:
            return credentials.load({credentials.ADMIN_CONF: self._borrowed}, None, self._folder)
        if not self._path and not self._context and (host := os.environ.get("K8S_AUTH_HOST")):
            cluster: Json = {"server": host}
            cluster["insecure-skip-tls-verify"] = os.environ.get("K8S_AUTH_VERIFY_SSL", "").lower() in ("false", "no", "0")
            if authority := os.environ.get("K8S_AUTH_SSL_CA_CERT"):
                cluster["certificate-authority"] = authority
            return credentials.Context(cluster, {"token": os.environ.get("K8S_AUTH_API_KEY", "")})
        if not (files := credentials.files(path := credentials.kubeconfig_path(self._path, os.environ))):
            raise BadCredentials(f"there is no kubeconfig at {path}. Set refit_kubeconfig, KUBECONFIG or the K8S_AUTH_* variables")
        return credentials.load(credentials.texts(files), self._context or os.environ.get("K8S_AUTH_CONTEXT"), self._folder)


def _identity(user: Json, authorization: str | None) -> list[tuple[str, str]]:
    """Returns the headers that say who asks, and as whom."""
    headers = [("Authorization", authorization), ("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups", [])]
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    # Python sends a header as Latin-1, and the server reads UTF-8.
    return [(name, value.strip().encode().decode("latin-1")) for name, value in headers if value]
