"""When a token or a client certificate ends. Only the API server can tell whether it is valid."""

import base64
import contextlib
import json
import math
from pathlib import Path

from ..model.libraries import require
from ..model.nested import Json


def of_token(token: str | None) -> float | None:
    """Returns None for one that does not say."""
    with contextlib.suppress(AttributeError, LookupError, TypeError, ValueError):
        return float(json.loads(base64.urlsafe_b64decode(str(token).split(".")[1] + "=="))["exp"])
    return None


def of_user(user: Json) -> float:
    """Returns the time until which one of the credentials of a kubeconfig's user lasts."""
    ends = []
    if user.get("token"):
        ends.append(of_token(user["token"]) or math.inf)
    if "client-certificate-data" in user:
        ends.append(_of_certificate(base64.b64decode(user["client-certificate-data"])))
    elif "client-certificate" in user:
        ends.append(_of_certificate(Path(user["client-certificate"]).read_bytes()))
    return max(ends, default=math.inf)


def _of_certificate(pem: bytes) -> float:
    """Go and OpenSSL take some certificates that this library does not."""
    with contextlib.suppress(ValueError):
        return float(require("cryptography.x509").load_pem_x509_certificate(pem).not_valid_after_utc.timestamp())
    return math.inf
