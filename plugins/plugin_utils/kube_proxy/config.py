"""kube-proxy's config file, from ipvs mode to nftables mode. Pure."""

from typing import Any

from ..nested import Json, dig
from ..yaml_text import Document


def to_nftables(text: str, liberal_tcp: bool) -> str:
    """Carries over what ipvs mode read from other sections, or did by default."""
    document = Document("kube-proxy's config", text)
    config = document.data
    document.set(("mode",), "nftables")
    if dig(config, "iptables", "masqueradeAll"):
        _set_in(document, "nftables", "masqueradeAll", True)
    if (bit := dig(config, "iptables", "masqueradeBit")) is not None:
        _set_in(document, "nftables", "masqueradeBit", bit)
    for key in ("syncPeriod", "minSyncPeriod"):
        if (period := dig(config, "ipvs", key)) not in (None, "", "0s"):
            _set_in(document, "nftables", key, period)
    if not config.get("nodePortAddresses"):
        # Left unset, NodePorts would answer only on the node's primary address.
        document.set(("nodePortAddresses",), ["0.0.0.0/0", "::/0"])
    if liberal_tcp:
        _set_in(document, "conntrack", "tcpBeLiberal", True)
    return document.result()


def _set_in(document: Document, section: str, key: str, value: Any) -> None:
    if isinstance(document.data.get(section), dict):
        document.set((section, key), value)
    else:
        document.set((section,), {key: value})


def metrics_port(config: Json) -> int:
    _host, _colon, port = str(config.get("metricsBindAddress") or "").rpartition(":")
    return int(port) if port.isdigit() else 10249
