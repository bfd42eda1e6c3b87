"""kube-proxy, judged by the kernel's state and by real connections."""

import posixpath
import re
import socket
import struct
from typing import Any, Dict, List, Optional

from ..host import Host
from ..waiting import wait_until_clear

_IPVS_INTERFACE = "kube-ipvs0"
_USUAL_METRICS_PORT = 10249
_SYSCTL_FOLDERS = ("/usr/lib/sysctl.d", "/lib/sysctl.d", "/usr/local/lib/sysctl.d", "/etc/sysctl.d")


def probe(host: Host) -> Dict[str, Any]:
    has_interface = _has_ipvs_interface(host)
    addresses = re.findall(r"inet6? ([^/\s]+)", host.output("ip", "-o", "address", "show", "dev", _IPVS_INTERFACE)) if has_interface else []
    nft = re.search(r"v(\d[\d.]*)", host.output("nft", "--version"))
    return {
        "mode": _fetch(_USUAL_METRICS_PORT, "/proxyMode") if host.is_live else None,
        "ipvs_interface": has_interface,
        # What remains is a NodePort, or is not kube-proxy's.
        "other_virtual_servers": [
            server for server in virtual_servers(host.text("/proc/self/net/ip_vs")) if server["address"] not in addresses
        ],
        "nft": nft.group(1) if nft else None,
        "routes": _routes(host.text("/proc/self/net/route")),
        "forwarding_persisted": _forwarding_persisted(host),
    }


def wait_until_serving(host: Host, mode: str, proxy: Dict[str, Any], timeout: int) -> Dict[str, Any]:
    wait_until_clear(
        lambda: _not_serving(host, mode, int(proxy["metrics_port"]), proxy["address"], int(proxy["port"])), timeout, interval=2
    )
    return {"changed": False}


def _not_serving(host: Host, mode: str, metrics_port: int, service_address: str, service_port: int) -> Optional[str]:
    """A kube-proxy Pod is Ready, and /healthz answers, long before the first sync."""
    reported = _fetch(metrics_port, "/proxyMode")
    if reported != mode:
        return f"kube-proxy reports mode {reported}, not {mode}" if reported else f"kube-proxy does not answer on 127.0.0.1:{metrics_port}"
    syncs = re.findall(r"^kubeproxy_sync_proxy_rules_last_timestamp_seconds\S* (\S+)", _fetch(metrics_port, "/metrics") or "", re.MULTILINE)
    if not any(float(timestamp) for timestamp in syncs):
        return "kube-proxy has not finished a sync"
    if _has_ipvs_interface(host) != (mode == "ipvs"):
        return f"{_IPVS_INTERFACE} is {'missing' if mode == 'ipvs' else 'still there'}"
    try:
        socket.create_connection((service_address, service_port), timeout=5).close()
    except OSError as error:
        return f"the kubernetes Service at {service_address} cannot be reached: {error}"
    return None


def virtual_servers(table: str) -> List[Dict[str, Any]]:
    servers: List[Dict[str, Any]] = [
        {"address": f"fwmark {int(mark, 16)}", "port": 0} for mark in re.findall(r"^FWM\s+(\w+)", table, re.MULTILINE)
    ]
    for address, port in re.findall(r"^(?:TCP|UDP|SCTP)\s+\[?([0-9A-Fa-f:]+)\]?:([0-9A-F]{4})\s", table, re.MULTILINE):
        packed = bytes.fromhex(address.replace(":", ""))
        servers.append(
            {"address": socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed), "port": int(port, 16)}
        )
    return servers


def _has_ipvs_interface(host: Host) -> bool:
    return host.exists(f"/sys/class/net/{_IPVS_INTERFACE}")


def _routes(table: str) -> List[str]:
    def dotted(word: str) -> str:
        return socket.inet_ntoa(struct.pack("=I", int(word, 16)))

    return sorted({f"{dotted(fields[1])}/{dotted(fields[7])}" for fields in map(str.split, table.splitlines()[1:])})


def _forwarding_persisted(host: Host) -> bool:
    by_name = {posixpath.basename(path): path for folder in _SYSCTL_FOLDERS for path in host.listing(folder, ".conf")}
    texts = "\n".join(host.text(by_name[name]) for name in sorted(by_name))
    return re.findall(r"^\s*net[./]ipv4[./]ip_forward\s*=\s*(\d)", texts, re.MULTILINE)[-1:] == ["1"]


def _fetch(port: int, path: str) -> Optional[str]:
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=10) as connection, connection.makefile("rb") as answer:
            connection.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
            head, _blank, body = answer.read().decode("utf-8", "replace").partition("\r\n\r\n")
    except OSError:
        return None
    return body.strip() if head.split()[1:2] == ["200"] else None
