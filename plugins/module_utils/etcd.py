"""etcd through gRPC, with the certificates of the member on this node.

A node need not have etcdctl, and a member that reads a config file has no JSON gateway unless the file asks for one.
"""

import contextlib
import hashlib
import os
import socket
import time
from typing import Any, Dict, Iterator, List, NamedTuple, Optional
from urllib.parse import urlsplit

from . import etcd_members, grpc, journal, path_state
from .distributions import distributions
from .errors import RefitError
from .host import Host
from .waiting import wait_until_clear

SNAPSHOTS = journal.FOLDER + "/etcd"
CONNECTION_OPTIONS = {
    "endpoint": {"type": "str"},
    "ca_cert": {"type": "path"},
    "client_cert": {"type": "path"},
    "client_key": {"type": "path", "no_log": False},
}
_CHECKSUM_BYTES = 32
# Members are asked one after another, so a healthy one can seem a little behind.
_MAX_LAG = 1000


class _Status(NamedTuple):
    member: int
    leader: int
    applied_index: int
    errors: List[str]


class _Voter(NamedTuple):
    id: int
    name: str
    urls: List[str]


class Etcd:
    def __init__(self, endpoint: str, ca_cert: Optional[str], client_cert: Optional[str], client_key: Optional[str]) -> None:
        self.endpoint = endpoint
        self._certificates = (ca_cert, client_cert, client_key)

    @classmethod
    def on_this_node(cls, host: Host) -> Optional["Etcd"]:
        """From the running process, whether it is a static Pod or a systemd unit."""
        member = etcd_members.on_this_node(host)
        return cls(*member) if member else None

    def health(self) -> Dict[str, Any]:
        own, voters = self._status(self.endpoint), self._voters()
        others = [voter for voter in voters if voter.id != own.member]
        return {
            "voters": len(voters),
            "other_voters": len(others),
            "is_leader": own.leader == own.member,
            "unhealthy": sorted(voter.name or str(voter.id) for voter in others if not self._is_caught_up(voter, own)),
            "errors": own.errors,
        }

    def snapshot(self, path: str) -> int:
        """Returns the size. The stream ends with a SHA-256 of all before it, which is checked on what reached the disk."""
        partial = path + ".partial"
        try:
            with open(os.open(partial, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600), "w+b") as stored:
                for message in self._stream(self.endpoint, "Maintenance/Snapshot", timeout=120):
                    stored.write(message.data(3))
                stored.flush()
                os.fsync(stored.fileno())
            if not is_whole_snapshot(partial):
                raise RefitError(f"the snapshot from {self.endpoint} does not match its checksum")
            os.rename(partial, path)
        finally:
            path_state.put(partial, path_state.ABSENT)
        return os.path.getsize(path)

    def _is_caught_up(self, voter: _Voter, own: _Status) -> bool:
        for url in voter.urls:
            with contextlib.suppress(RefitError):
                status = self._status(url)
                # k0s's members all give a loopback address, where this node's own answers.
                if status.member != voter.id:
                    continue
                return bool(status.leader) and status.applied_index >= own.applied_index - _MAX_LAG
        return False

    def _status(self, endpoint: str) -> _Status:
        answer = self._call(endpoint, "Maintenance/Status")
        return _Status(answer.message(1).number(2), answer.number(4), answer.number(7), answer.texts(8))

    def _voters(self) -> List[_Voter]:
        """Returns the members that are no learners."""
        members = self._call(self.endpoint, "Cluster/MemberList").messages(2)
        return [_Voter(member.number(1), member.text(2), member.texts(4)) for member in members if not member.number(5)]

    def _call(self, endpoint: str, method: str) -> grpc.Message:
        messages = list(self._stream(endpoint, method, timeout=10))
        if not messages:
            raise RefitError(f"etcd at {endpoint} refused {method}; its log has the cause")
        return messages[0]

    def _stream(self, endpoint: str, method: str, timeout: int) -> Iterator[grpc.Message]:
        try:
            with self._connect(endpoint, timeout) as connection:
                yield from grpc.stream(connection, f"/etcdserverpb.{method}", b"")
        except (OSError, ValueError) as error:
            raise RefitError(f"etcd at {endpoint} gave no answer to {method}: {error}") from None

    def _connect(self, endpoint: str, timeout: int) -> socket.socket:
        url = urlsplit(endpoint)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError("that is no http or https address")
        if url.scheme == "http":
            return socket.create_connection((url.hostname, url.port or 80), timeout)
        # Only etcd members need it, and every module run pays for an import.
        from . import tls

        context = tls.context(*self._certificates)
        context.set_alpn_protocols(["h2"])
        return context.wrap_socket(socket.create_connection((url.hostname, url.port or 443), timeout), server_hostname=url.hostname)


def connect(host: Host, options: Dict[str, Any]) -> Etcd:
    if options.get("endpoint"):
        return Etcd(options["endpoint"], options["ca_cert"], options["client_cert"], options["client_key"])
    member = Etcd.on_this_node(host)
    if not member:
        raise RefitError("no etcd member runs on this node")
    return member


def probe(host: Host) -> Optional[Dict[str, Any]]:
    """Says how the cluster of this node's member is. None where the node has no member."""
    try:
        member = Etcd.on_this_node(host) if host.is_live else None
        if member:
            return member.health()
    except RefitError as error:
        return {"errors": [str(error)]}
    return {"errors": ["the member on this node is not running"]} if distributions.detect(host).has_etcd() else None


def take_snapshot(host: Host, options: Dict[str, Any], check_mode: bool) -> Dict[str, Any]:
    path = options["path"] or f"{SNAPSHOTS}/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.db"
    if os.path.exists(path):
        if not is_whole_snapshot(path):
            raise RefitError(f"{path} exists, and is no whole etcd snapshot")
        return {"changed": False, "path": path, "size": os.path.getsize(path)}
    member = connect(host, options)
    result = {"changed": True, "path": path, "diff": {"prepared": f"+++ {path} (etcd snapshot)\n"}}
    if not check_mode:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        result["size"] = member.snapshot(path)
    return result


def wait_until_healthy(host: Host, options: Dict[str, Any]) -> Dict[str, Any]:
    """With `spare`, also until the others keep quorum without this member."""

    def obstacle() -> Optional[str]:
        try:
            health = connect(host, options).health()
        except RefitError as error:
            return str(error)
        return quorum_risk(health) if options["spare"] or health["errors"] else None

    wait_until_clear(obstacle, options["timeout"], interval=2)
    return {"changed": False}


def quorum_risk(health: Dict[str, Any]) -> Optional[str]:
    """Why this member cannot be spared, if it cannot."""
    if health.get("errors"):
        return "etcd reports: " + "; ".join(health["errors"])
    remaining, quorum = health["other_voters"] - len(health["unhealthy"]), health["voters"] // 2 + 1
    if remaining >= quorum:
        return None
    down = f" ({', '.join(health['unhealthy'])} down or behind)" if health["unhealthy"] else ""
    return f"etcd needs {quorum} of {health['voters']} members, and has {remaining} without this one{down}"


def is_whole_snapshot(path: str) -> bool:
    digest = hashlib.sha256()
    remaining = os.path.getsize(path) - _CHECKSUM_BYTES
    with open(path, "rb") as stored:
        while remaining > 0:
            block = stored.read(min(remaining, 1 << 20))
            digest.update(block)
            remaining -= len(block)
        return stored.read() == digest.digest()
