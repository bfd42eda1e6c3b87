"""A kubeconfig's `auth-provider: oidc`. The official client would lose a rotated refresh token, and ask the issuer unverified."""

import base64
import contextlib
import fcntl
import json
import os
import time
from urllib.parse import quote_plus, urlencode

from ...module_utils.texts import decode, encode, readable
from ..formats.yaml_text import Document
from ..model.libraries import require
from ..model.nested import Json
from .errors import ApiUnreachable, BadCredentials
from .server import Server

_SPARE_SECONDS = 10


def id_token(path: str, user: str, folder: str) -> str:
    """Returns the user's ID token. One that has expired is renewed and stored in the kubeconfig, as under kubectl.

    A refresh token may work only once. So the file is locked against the run's other tasks.
    """
    if not os.access(path, os.W_OK):
        raise BadCredentials(f"the kubeconfig {path} has to be writable, since its OIDC refresh token may be replaced")
    with open(path, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        document = Document(path, decode(file.read()))
        config = next(entry for entry in document.data["users"] if entry["name"] == user)["user"]["auth-provider"]["config"]
        if _expiry(config.get("id-token") or "") < time.time() + _SPARE_SECONDS:
            tokens = _renewed(config, folder)
            config["id-token"] = tokens["id_token"]
            config["refresh-token"] = tokens.get("refresh_token") or config["refresh-token"]
            file.seek(0)
            file.write(encode(document.result()))
            file.truncate()
        return str(config["id-token"])


def _expiry(token: str) -> float:
    with contextlib.suppress(LookupError, ValueError):
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    return 0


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
    if "access_token" not in tokens and "id_token" not in tokens:
        tokens = ask(endpoint, {**form, **{key: value for key, value in client.items() if value}})
    if "id_token" not in tokens:
        raise BadCredentials(f"the OIDC issuer at {issuer} gave no new ID token ({tokens.get('error', 'no reason')}). Log in again")
    return tokens
