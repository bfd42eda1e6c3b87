"""What every migration that restarts containerd and the kubelet relies on."""

import re
from collections.abc import Iterator

from ....module_utils import cri
from ...model.findings import Finding
from ...model.nested import dig
from ...model.target import Target


def restart_findings(target: Target) -> Iterator[Finding]:
    endpoint = dig(target.facts, "kubelet", "runtime_endpoint", default=cri.SOCKET)
    socket = dig(target.facts, "containerd", "config", "socket", default=endpoint)
    if embedding := re.search(r"k3s|rke2", f"{target.node['kubelet']} {target.node['runtime']}"):
        yield target.finding("containerd.embedded", f"{embedding.group()} brings its own containerd and kubelet")
    elif not dig(target.facts, "kubelet", "has_unit", default=True):
        yield target.finding("node.distribution_unsupported", "there is no kubelet.service")
    elif _plain(endpoint) != _plain(socket):
        yield target.finding("node.distribution_unsupported", f"the kubelet uses {endpoint}, and containerd.service listens on {socket}")
    elif not target.facts["containerd"]["running"]:
        yield target.finding("containerd.not_serving", f"nothing serves CRI on {endpoint}")


def lone_rollback_findings(target: Target, other: str) -> Iterator[Finding]:
    """Yields the obstacles to a rollback that keeps the `other` of cgroup and containerd, and so has to edit containerd's driver."""
    if other in target.facts["journal"]["origins"] and other not in target.settings.migrations:
        yield from (item for item in target.refusals(other) if item.id == "node.flags_unknown")


def config_findings(target: Target, key: str) -> Iterator[Finding]:
    for item in dig(target.facts, "containerd", "config", key, default=[]):
        yield target.finding(item["id"], f"{item['subject']}: {item['evidence']}")


def _plain(socket: str) -> str:
    return socket.removeprefix("unix://").removeprefix("/var")
