"""HTTPS to the API server. The official client supplies credentials and TLS; its models are too slow."""

import json
import os
from collections.abc import Mapping
from typing import Any

from ..model.libraries import require
from ..model.nested import Json
from . import credentials
from .errors import ApiSilent, BadCredentials


class Connection:
    """The client writes private keys to files, which go in `folder`."""

    def __init__(self, kubeconfig: str | None, context: str | None, folder: str) -> None:
        self._source = (kubeconfig, context, folder)
        self._urllib3 = require("urllib3")
        self.load_credentials()

    def load_credentials(self) -> None:
        """Reads the kubeconfig, and runs its exec plugin if it has one."""
        configuration = _configuration(*self._source, os.environ)
        self._pool = require("kubernetes.client.rest").RESTClientObject(configuration).pool_manager
        self._configuration = configuration
        self.host: str = configuration.host.rstrip("/")
        self.verifies_tls = bool(configuration.verify_ssl)

    def send(self, method: str, path: str, body: Json | None, accept: str) -> Any:
        """Returns urllib3's response, whatever its status."""
        headers = {entry["key"]: entry["value"] for entry in self._configuration.auth_settings().values() if entry["value"]}
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers.update({"Accept": accept, "Accept-Encoding": "gzip"})
        errors, timeout = self._urllib3.exceptions, self._urllib3.Timeout(5, read=60)
        try:
            return self._pool.request(
                method, self.host + path, body=json.dumps(body) if body else None, headers=headers, retries=False, timeout=timeout
            )
        except errors.HTTPError as error:
            if isinstance(error, errors.SSLError) and "CERTIFICATE" in str(error):
                raise BadCredentials(f"the API server at {self.host} and these credentials do not trust each other: {error}") from None
            raise ApiSilent(f"the API server at {self.host} does not answer: {error}") from None

    def retry_after(self, response: Any) -> float:
        """Returns the seconds in the header Retry-After, or 0."""
        try:
            return float(self._urllib3.Retry().get_retry_after(response) or 0)
        except self._urllib3.exceptions.InvalidHeader:
            return 0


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
        raise BadCredentials(f"there is no kubeconfig at {path}. Set refit_kubeconfig, KUBECONFIG or the K8S_AUTH_* variables")
    loader = require("kubernetes.config")
    try:
        loader.load_kube_config(
            path, context or environment.get("K8S_AUTH_CONTEXT"), configuration, persist_config=False, temp_file_path=folder
        )
    except loader.ConfigException as error:
        raise BadCredentials(f"the kubeconfig {path} cannot be used: {error}") from None
    except Exception as error:
        # A parser's message quotes the file, which holds keys.
        raise BadCredentials(f"the kubeconfig {path} cannot be read ({type(error).__name__})") from None
    return configuration
