"""What every migration that restarts the runtime and the kubelet relies on."""

import re
from collections.abc import Iterator

from ...module_utils import cri
from ...module_utils.runtimes import runtimes
from ..model.facts import daemon_of
from ..model.findings import Finding
from ..model.nested import dig
from ..model.target import Target


def is_known(target: Target) -> bool:
    """Whether the runtime that the Node reports is the one that refit has found behind the kubelet's socket."""
    return target.node["runtime"].startswith(f"{target.facts['runtime']['name']}:")


def label(target: Target) -> str:
    return runtimes.BY_NAME[target.facts["runtime"]["name"]].LABEL


def restart_findings(target: Target) -> Iterator[Finding]:
    runtime, unit = target.facts["runtime"], target.facts["runtime"]["units"][-1]
    endpoint = dig(target.facts, "kubelet", "runtime_endpoint", default=cri.SOCKET)
    socket = endpoint
    if target.runs_containerd and not runtime["is_bundled"]:
        socket = dig(target.facts, "containerd", "config", "socket", default=endpoint)
    embedding = re.search(r"k3s|rke2", f"{target.node['kubelet']} {target.node['runtime']}")
    if embedding and target.facts["distribution"]["name"] == "plain":
        yield target.finding("containerd.embedded", f"the Node runs {embedding.group()}, and refit has found no systemd unit of that")
    elif not dig(target.facts, "kubelet", "has_unit", default=True):
        yield no_unit(target)
    elif _plain(endpoint) != _plain(socket):
        yield target.finding("node.distribution_unsupported", f"the kubelet uses {endpoint}, and {unit}.service listens on {socket}")
    elif not daemon_of(target.facts)["running"]:
        evidence = f"nothing serves CRI on {endpoint}; see `journalctl -u {unit}`"
        if target.runs_containerd:
            yield target.finding("containerd.not_serving", evidence)
        else:
            yield target.finding("node.runtime_not_serving", evidence)


def no_unit(target: Target) -> Finding:
    return target.finding("node.distribution_unsupported", f"there is no {target.facts['distribution']['unit']}.service")


def lone_rollback_findings(target: Target, other: str) -> Iterator[Finding]:
    """Yields the obstacles to a rollback that keeps the `other` of cgroup and containerd, and so has to edit containerd's driver."""
    if other in target.facts["journal"]["origins"] and other not in target.settings.migrations:
        yield from (item for item in target.refusals(other) if item.id == "node.flags_unknown")


def config_findings(target: Target, key: str) -> Iterator[Finding]:
    for item in dig(daemon_of(target.facts), "config", key, default=[]):
        yield target.finding(item["id"], f"{item['subject']}: {item['evidence']}")


def _plain(socket: str) -> str:
    return socket.removeprefix("unix://").removeprefix("/var")
