"""The order in which a node's Pods stop: by what the others need them for, and then by priority."""

import enum
import re
from typing import Dict, List, Tuple

from . import cri

# The CNI's folders, and the lock of those that write iptables rules.
_NETWORK_PATH = re.compile(r"/(cni|net\.d|xtables\.lock)(/|$)")
# Where a CSI node plugin registers with the kubelet.
_STORAGE_PATH = re.compile(r"/plugins_registry(/|$)")
_SYSTEM_NODE_CRITICAL = 2000001000
_DAEMON_SET_LABEL = "pod-template-generation"


class _Role(enum.IntEnum):
    """Releasing a Pod's address may need all from NETWORK on, so only Pods on the node's network have those roles."""

    OTHER = 0
    STORAGE = 1
    NETWORK = 2
    CONTROL_PLANE = 3
    ETCD = 4


def groups(runtime: cri.Runtime, sandboxes: List[cri.Sandbox], priorities: Dict[str, int]) -> List[List[cri.Sandbox]]:
    """Returns the Pods that stop together, the first to stop first. `priorities` is by NAMESPACE/NAME, and may lack any."""
    containers = runtime.containers()
    ranked: Dict[Tuple[_Role, int], List[cri.Sandbox]] = {}
    for sandbox in sandboxes:
        role = _role(runtime, sandbox, [container for container in containers if container.sandbox == sandbox.id])
        priority = priorities.get(sandbox.pod, 0 if role == _Role.OTHER else _SYSTEM_NODE_CRITICAL)
        ranked.setdefault((role, priority), []).append(sandbox)
    return [ranked[rank] for rank in sorted(ranked)]


def outlasts_a_drain(sandbox: cri.Sandbox) -> bool:
    return _is_static(sandbox) or _DAEMON_SET_LABEL in sandbox.labels


def _is_static(sandbox: cri.Sandbox) -> bool:
    return sandbox.annotations.get("kubernetes.io/config.source", "api") != "api"


def _role(runtime: cri.Runtime, sandbox: cri.Sandbox, containers: List[cri.Container]) -> _Role:
    """Containers that have ended count too, since often only an init container mounts the CNI's folders."""
    names = [container.name for container in containers]
    is_on_the_nodes_network = runtime.network(sandbox.id).is_the_nodes
    if is_on_the_nodes_network and _is_static(sandbox):
        return _Role.ETCD if "etcd" in names else _Role.CONTROL_PLANE
    paths = [path for container in containers for path in runtime.host_paths(container.id)]
    if is_on_the_nodes_network and ("kube-proxy" in names or any(map(_NETWORK_PATH.search, paths))):
        return _Role.NETWORK
    if any(map(_STORAGE_PATH.search, paths)):
        return _Role.STORAGE
    return _Role.OTHER
