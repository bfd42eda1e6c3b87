"""IPVS virtual servers and ipsets, through the kernel's own interfaces. A node need not have ipvsadm or ipset."""

import errno
import os
import re
import socket
import struct
from typing import Any, Dict, List

from ..host import Host

INTERFACE = "kube-ipvs0"
_PROTOCOLS = {"TCP": 6, "UDP": 17, "SCTP": 132}
_NETLINK_NETFILTER, _NETLINK_GENERIC = 12, 16
_REQUEST_WITH_ACK, _ERROR = 5, 2
_CONTROLLER, _GET_FAMILY, _FAMILY_NAME, _FAMILY_ID = 16, 3, 2, 1
_DELETE_SERVICE = 3
_DESTROY_IPSET, _IPSET_PROTOCOL = 6 << 8 | 3, 6
_IPSET_NAME_LENGTH, _IPSET_BUSY = 31, 4100


def virtual_servers(host: Host) -> List[Dict[str, Any]]:
    """`may_be_node_port` says that ipvs mode has run, and that the address is the node's own."""
    table = host.text("/proc/self/net/ip_vs")
    own = _addresses(host) if has_interface(host) else []
    servers: List[Dict[str, Any]] = [{"address": f"fwmark {int(mark, 16)}", "port": 0} for mark in re.findall(r"(?m)^FWM\s+(\w+)", table)]
    for protocol, address, port in re.findall(r"(?m)^(TCP|UDP|SCTP)\s+\[?([0-9A-Fa-f:]+)\]?:([0-9A-F]{4})\s", table):
        packed = bytes.fromhex(address.replace(":", ""))
        text = socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)
        servers.append({"address": text, "port": int(port, 16), "protocol": protocol, "may_be_node_port": text in own})
    return servers


def is_node_port(server: Dict[str, Any], node_ports: List[int]) -> bool:
    return server["port"] in node_ports and server["may_be_node_port"]


def has_interface(host: Host) -> bool:
    return host.exists(f"/sys/class/net/{INTERFACE}")


def service_addresses(host: Host) -> List[str]:
    return _addresses(host, "dev", INTERFACE) if has_interface(host) else []


def delete_virtual_server(server: Dict[str, Any]) -> None:
    answer = _request(_NETLINK_GENERIC, _CONTROLLER, struct.pack("=BBH", _GET_FAMILY, 1, 0) + _attribute(_FAMILY_NAME, b"IPVS\0"))
    family = socket.AF_INET6 if ":" in server["address"] else socket.AF_INET
    fields = [
        struct.pack("=H", family),
        struct.pack("=H", _PROTOCOLS[server["protocol"]]),
        socket.inet_pton(family, server["address"]).ljust(16, b"\0"),
        struct.pack("!H", server["port"]),
    ]
    service = _attribute(1, b"".join(_attribute(number, field) for number, field in enumerate(fields, 1)))
    _request(_NETLINK_GENERIC, _number(answer[4:], _FAMILY_ID), struct.pack("=BBH", _DELETE_SERVICE, 1, 0) + service)


def destroy_ipset(name: str) -> bool:
    """False while a rule still uses it."""
    attributes = _attribute(1, bytes([_IPSET_PROTOCOL])) + _attribute(2, name[:_IPSET_NAME_LENGTH].encode() + b"\0")
    try:
        _request(_NETLINK_NETFILTER, _DESTROY_IPSET, struct.pack("=BBH", socket.AF_INET, 0, 0) + attributes)
    except OSError as error:
        # ipset's own errors have numbers from 4096 on.
        if error.errno not in (errno.ENOENT, errno.EINVAL, errno.EOPNOTSUPP, errno.EPROTONOSUPPORT) and (error.errno or 0) < 4096:
            raise
        return error.errno != _IPSET_BUSY
    return True


def _addresses(host: Host, *selection: str) -> List[str]:
    return re.findall(r"inet6? ([^/\s]+)", host.output("ip", "-o", "address", "show", *selection))


def _request(protocol: int, kind: int, payload: bytes) -> bytes:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, protocol) as link:
        link.settimeout(60)
        link.send(struct.pack("=IHHII", 16 + len(payload), kind, _REQUEST_WITH_ACK, 1, 0) + payload)
        answer = link.recv(1 << 16)
    code = -struct.unpack_from("=i", answer, 16)[0] if struct.unpack_from("=H", answer, 4)[0] == _ERROR else 0
    if code:
        raise OSError(code, os.strerror(code))
    return answer[16:]


def _attribute(number: int, value: bytes) -> bytes:
    return struct.pack("=HH", 4 + len(value), number) + value + b"\0" * (-len(value) % 4)


def _number(attributes: bytes, wanted: int) -> int:
    length, number, value = struct.unpack_from("=HHH", attributes)
    return int(value) if number == wanted else _number(attributes[length + -length % 4 :], wanted)
