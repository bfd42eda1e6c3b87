"""TLS to the API server and to etcd."""

import ssl
from typing import Optional

# OpenSSL's X509_V_FLAG_PARTIAL_CHAIN, which Python names only from 3.10 on.
_PARTIAL_CHAIN = 0x80000


def context(ca_cert: Optional[str], client_cert: Optional[str], client_key: Optional[str]) -> ssl.SSLContext:
    """Verifies as Go's clients do. They trust an intermediate CA, and old certificates without key usage or key identifiers."""
    verifying = ssl.create_default_context(cafile=ca_cert)
    verifying.verify_flags = ssl.VerifyFlags((verifying.verify_flags | _PARTIAL_CHAIN) & ~int(ssl.VERIFY_X509_STRICT))
    if client_cert:
        # Without a password, OpenSSL would ask the terminal for one.
        verifying.load_cert_chain(client_cert, client_key, password="")
    return verifying
