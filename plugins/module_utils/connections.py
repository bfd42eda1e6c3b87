"""Trying an address, as a client would."""

import socket
import time
from typing import Any, Dict, Optional

from . import shapes

_SECONDS = 3
# A query for the root's name servers. Any answer will do.
_DNS_QUERY = bytes.fromhex("7265 0100 0001 0000 0000 0000 00 0002 0001")

# service, kind (ClusterIP, NodePort, DNS or Pod), address, port
Probe = Dict[str, Any]
PROBES = shapes.list_of(
    shapes.record({"service": shapes.TEXT, "kind": shapes.TEXT, "address": shapes.TEXT, "port": shapes.number_up_to(65535)})
)


def seconds_to_answer(probe: Probe) -> Optional[float]:
    """Returns None where there is no answer."""
    is_dns, started = probe["kind"] == "DNS", time.monotonic()
    try:
        with socket.socket(
            socket.AF_INET6 if ":" in probe["address"] else socket.AF_INET, socket.SOCK_DGRAM if is_dns else socket.SOCK_STREAM
        ) as link:
            link.settimeout(_SECONDS)
            link.connect((probe["address"], probe["port"]))
            if is_dns:
                link.send(_DNS_QUERY)
                link.recv(512)
    except OSError:
        return None
    return time.monotonic() - started
