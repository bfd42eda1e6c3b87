"""kube-proxy's config file, from ipvs mode to nftables mode. Pure."""

import copy

import yaml

from ..nested import Json, dig

_UNSET = (None, "", "0s", [], False)


def to_nftables(config: Json, liberal_tcp: bool) -> str:
    """Carries over what ipvs mode read from other sections, or did by default."""
    converted = {**copy.deepcopy(config), "mode": "nftables"}
    carried = {key: dig(config, "iptables", key) for key in ("masqueradeAll", "masqueradeBit")}
    carried |= {key: dig(config, "ipvs", key) for key in ("syncPeriod", "minSyncPeriod")}
    # Bit 0 is a value, although it equals False.
    carried = {key: value for key, value in carried.items() if value not in _UNSET or (key == "masqueradeBit" and value is not None)}
    converted["nftables"] = {**dig(converted, "nftables", default={}), **carried}
    # Left unset, NodePorts would answer only on the node's primary address.
    converted["nodePortAddresses"] = config.get("nodePortAddresses") or ["0.0.0.0/0", "::/0"]
    if liberal_tcp:
        converted["conntrack"] = {**dig(converted, "conntrack", default={}), "tcpBeLiberal": True}
    return yaml.safe_dump(converted, sort_keys=False)


def metrics_port(config: Json) -> int:
    _host, _colon, port = str(config.get("metricsBindAddress") or "").rpartition(":")
    return int(port) if port.isdigit() else 10249
