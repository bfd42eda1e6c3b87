"""kube-proxy, and what on the host a switch of its mode depends on."""

import re
import socket
import struct
from typing import Any, Dict, List

from ..host import Host
from ..proxy import baseline, ipvs, own_installation, status
from ..reboot import kernel
from . import cni
from .next_boot import NextBoot

_NFTABLES_CONFIGS = ("/etc/nftables.conf", "/etc/sysconfig/nftables.conf")


def probe(host: Host, manifests: List[str]) -> Dict[str, Any]:
    addresses, record = ipvs.service_addresses(host), baseline.load(host)
    nft = re.search(r"v(\d[\d.]*)", host.output("nft", "--version"))
    flushes = [
        path for path in _NFTABLES_CONFIGS if _is_enabled(host, "nftables") and re.search(r"(?m)^\s*flush\s+ruleset", host.text(path))
    ]
    is_forwarding_persisted, forwarding_undone_by = kernel.forwarding(NextBoot(host))
    return {
        "mode": status.mode(status.USUAL_PORT) if host.is_live else None,
        "own_installation": own_installation.find(host, manifests),
        "cni": cni.probe(host),
        "ipvs_interface": ipvs.has_interface(host),
        # What remains is a NodePort, or is not kube-proxy's.
        "other_virtual_servers": [server for server in ipvs.virtual_servers(host) if server["address"] not in addresses],
        "nft": nft.group(1) if nft else None,
        "has_iptables": host.has_program("iptables-save"),
        "firewalls": [name for name in ("ufw", "firewalld") if _is_firewall_on(host, name)] + _dropping_chains(host),
        "flushes_at_boot": flushes,
        "routes": _routes(host.text("/proc/self/net/route")),
        "ipv6_routes": _ipv6_routes(host.text("/proc/self/net/ipv6_route")),
        "forwarding_persisted": is_forwarding_persisted,
        "forwarding_undone_by": forwarding_undone_by,
        "last_switch": {key: record[key] for key in ("run", "before", "after")} if record else None,
    }


def files(facts: Dict[str, Any]) -> List[str]:
    own = facts["own_installation"]
    return [*own["command_files"], *own["config_files"], *filter(None, [own.get("drop_in")])] if own else []


def _is_enabled(host: Host, unit: str) -> bool:
    return bool(host.glob(f"/etc/systemd/system/*.wants/{unit}.service"))


def _is_firewall_on(host: Host, name: str) -> bool:
    """Ubuntu enables ufw's unit, and leaves the firewall off."""
    return _is_enabled(host, name) and (name != "ufw" or "ENABLED=yes" in host.text("/etc/ufw/ufw.conf"))


def _dropping_chains(host: Host) -> List[str]:
    is_legacy = "filter" in host.text("/proc/self/net/ip_tables_names")
    rules = host.output("nft", "list", "chains") + (host.output("iptables-legacy", "-S", "FORWARD") if is_legacy else "")
    return ["a forward chain with the policy drop"] * bool(re.search(r"hook forward .*policy drop|-P FORWARD DROP", rules))


def _ipv6_routes(table: str) -> List[str]:
    rows = [fields for fields in map(str.split, table.splitlines()) if fields[-1] not in ("lo", ipvs.INTERFACE)]
    return sorted({f"{socket.inet_ntop(socket.AF_INET6, bytes.fromhex(fields[0]))}/{int(fields[1], 16)}" for fields in rows})


def _routes(table: str) -> List[str]:
    def dotted(word: str) -> str:
        return socket.inet_ntoa(struct.pack("=I", int(word, 16)))

    return sorted({f"{dotted(fields[1])}/{dotted(fields[7])}" for fields in map(str.split, table.splitlines()[1:])})
