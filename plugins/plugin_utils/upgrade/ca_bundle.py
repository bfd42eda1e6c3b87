"""A webhook's caBundle, judged as the API server does: one certificate that parses is enough."""

import base64
import contextlib
import re
import ssl

from ...module_utils.texts import readable

_CERTIFICATE = re.compile(r"^-----BEGIN CERTIFICATE-----[\0-\x7f]+?^-----END CERTIFICATE-----", re.MULTILINE)


def fault(encoded: str) -> str | None:
    """An empty bundle is valid: it means the system's own CAs."""
    text = readable(base64.b64decode(encoded))
    for block in _CERTIFICATE.findall(text):
        with contextlib.suppress(ssl.SSLError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=block)
            return None
    if not encoded:
        return None
    return "holds only white space" if text.isspace() else "holds no certificate"
