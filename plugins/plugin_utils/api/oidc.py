"""A kubeconfig's `auth-provider: oidc`. The official client would lose a rotated refresh token, and ask the issuer unverified."""

import contextlib
import fcntl
import json
import os
import time
from pathlib import Path
from urllib.parse import quote_plus, urlencode

from ...module_utils.texts import decode, encode, readable
from ..formats.yaml_text import Document
from ..model.libraries import require
from ..model.nested import Json
from . import lifetimes
from .errors import ApiUnreachable, BadCredentials
from .server import Server

_SPARE_SECONDS = 10
_TOKENS = {"access_token", "id_token", "refresh_token"}


def id_token(config: Json, path: str, user: str, folder: str) -> str:
    """Returns the provider's ID token. One that has expired is renewed and stored in the user's kubeconfig, as under kubectl.

    A refresh token may work only once, so the file is locked against the run's other tasks.
    """
    if not _is_due(config):
        return str(config["id-token"])
    if not os.access(path, os.W_OK):
        raise BadCredentials(f"the OIDC token has expired, and the kubeconfig {path} has to be writable to take the next one")
    with open(path, "r+b") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        config = _stored(path, user)[1]
        if _is_due(config):
            tokens = _renewed(config, folder)
            # kubectl or an editor may have written the file meanwhile.
            document, config = _stored(path, user)
            config["id-token"] = tokens.get("id_token", "")
            config["refresh-token"] = tokens.get("refresh_token") or config["refresh-token"]
            content = encode(document.result())
            with open(path, "r+b") as file:
                file.write(content)
                file.truncate()
    if not config["id-token"]:
        raise BadCredentials(f"the OIDC issuer at {config['idp-issuer-url']} renews no ID token. Log in again")
    return str(config["id-token"])


def _stored(path: str, user: str) -> tuple[Document, Json]:
    document = Document(path, decode(Path(path).read_bytes()))
    return document, next(entry for entry in document.data["users"] if entry.get("name") == user)["user"]["auth-provider"]["config"]


def _is_due(config: Json) -> bool:
    expiry = lifetimes.of_token(config.get("id-token")) or 0
    return bool(config.get("refresh-token")) and expiry < time.time() + _SPARE_SECONDS


def _renewed(config: Json, folder: str) -> Json:
    issuer = config["idp-issuer-url"].rstrip("/")
    trust = {key.removeprefix("idp-"): value for key, value in config.items() if key.startswith("idp-certificate-authority") and value}

    def ask(url: str, form: Json | None = None, login: str | None = None) -> Json:
        headers = {"Content-Type": "application/x-www-form-urlencoded", **require("urllib3").make_headers(basic_auth=login)}
        server = Server("the OIDC issuer", {"server": url, **trust}, {}, folder)
        answer = server.request("POST" if form else "GET", url, headers, urlencode(form) if form else None)
        if answer.status >= 500 or answer.status == 429:
            raise ApiUnreachable(f"the OIDC issuer at {url} answers with {answer.status}")
        with contextlib.suppress(TypeError, ValueError):
            return dict(json.loads(readable(answer.data)))
        return {}

    if not (endpoint := ask(f"{issuer}/.well-known/openid-configuration").get("token_endpoint")):
        raise BadCredentials(f"the OIDC issuer at {issuer} names no token_endpoint. Check idp-issuer-url")
    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    client = {"client_id": config["client-id"], "client_secret": config.get("client-secret") or ""}
    # An issuer wants the client's login either in a header or in the form.
    tokens = ask(endpoint, form, ":".join(map(quote_plus, client.values())))
    if not tokens.keys() & _TOKENS:
        tokens = ask(endpoint, {**form, **{key: value for key, value in client.items() if value}})
    if not tokens.keys() & _TOKENS:
        raise BadCredentials(
            f"the OIDC issuer at {issuer} has refused the refresh token ({tokens.get('error', 'no reason')}). Log in again"
        )
    return tokens
