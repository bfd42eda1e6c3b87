"""kube-proxy's config file, from one mode to another. Pure."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from ....module_utils import versions
from ....module_utils.proxy.status import USUAL_PORT
from ...formats.yaml_text import Document
from ...model.nested import Json, dig
from ...model.releases import NFTABLES

MODES = ("ipvs", "nftables", "iptables")
ALL_ADDRESSES = ["0.0.0.0/0", "::/0"]
_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def to_mode(text: str, mode: str, liberal_tcp: bool) -> str:
    """Carries over what the old mode read from other sections, or did by default."""
    document = Document("kube-proxy's config", text)
    config = dict(document.data)
    old = mode_of(config)
    if old == mode:
        return text
    document.set(("mode",), mode)
    # ipvs mode has no masquerade settings of its own.
    masquerade = [name.replace("ipvs", "iptables") for name in (old, mode)]
    for (source, target), keys in ((masquerade, ("masqueradeAll", "masqueradeBit")), ((old, mode), ("syncPeriod", "minSyncPeriod"))):
        for key in keys:
            value = dig(config, source, key)
            if value not in (None, "", "0s") and (value is not False or dig(config, target, key)):
                _set_in(document, target, key, value)
    if not config.get("nodePortAddresses") and "nftables" in (old, mode):
        # Left unset, it means the node's primary address in nftables mode, and all addresses in the others.
        document.set(("nodePortAddresses",), ALL_ADDRESSES if mode == "nftables" else ["primary"])
    if mode == "iptables":
        _set_in(document, "iptables", "localhostNodePorts", False)
    if mode == "nftables" and liberal_tcp:
        _set_in(document, "conntrack", "tcpBeLiberal", True)
    for key, value in longer_timeouts(config).items() if old == "ipvs" else ():
        _set_in(document, "conntrack", key, value)
    return document.result()


def needs_liberal_tcp(kernels: Iterable[str | None]) -> bool:
    return any(versions.older(kernel, NFTABLES["kernel_with_liberal_tcp"]) for kernel in kernels)


def verbosity(text: str) -> int | None:
    level: int | None = dig(Document("kube-proxy's config", text).data, "logging", "verbosity")
    return level


def with_verbosity(text: str, level: int | None) -> str:
    """None removes the setting, and its section if that has no other."""
    document = Document("kube-proxy's config", text)
    section = document.data.get("logging") or {}
    if level is not None:
        _set_in(document, "logging", "verbosity", level)
    elif "verbosity" in section:
        document.remove(("logging", "verbosity") if len(section) > 1 else ("logging",))
    return document.result()


def mode_of(config: Json) -> str:
    return str(config.get("mode") or "iptables")


def describe(config: Json) -> Json:
    _host, _colon, port = str(config.get("metricsBindAddress") or "").rpartition(":")
    return {
        "mode": mode_of(config),
        "scheduler": dig(config, "ipvs", "scheduler") or "rr",
        "excluded_ranges": dig(config, "ipvs", "excludeCIDRs", default=[]),
        "masquerade_bit_flag": config.get("masqueradeBitFlag"),
        "metrics_port": int(port) if port.isdigit() else USUAL_PORT,
        "digest": hashlib.sha256(json.dumps(config, sort_keys=True, default=str).encode()).hexdigest()[:12],
    }


def longer_timeouts(config: Json) -> Json:
    """Returns conntrack's settings that have to take over an IPVS timeout. Outside ipvs mode they decide when an idle connection is forgotten."""
    return {
        key: config["ipvs"][own]
        for own, key, default in (("tcpTimeout", "tcpEstablishedTimeout", "24h"), ("udpTimeout", "udpStreamTimeout", "120s"))
        if _seconds(dig(config, "ipvs", own)) > (_seconds(dig(config, "conntrack", key)) or _seconds(default))
    }


def _seconds(duration: Any) -> float:
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+(?:\.\d+)?)(h|ms|m|s)", str(duration)))


def _set_in(document: Document, section: str, key: str, value: Any) -> None:
    if isinstance(document.data.get(section), dict):
        document.set((section, key), value)
    else:
        document.set((section,), {key: value})
