"""What every migration that restarts containerd and the kubelet relies on."""

from collections.abc import Iterator

from ...module_utils import cri
from ..nested import Json, dig
from .target import Target


def restart_findings(target: Target) -> Iterator[Json]:
    endpoint = dig(target.facts, "kubelet", "runtime_endpoint", default=cri.SOCKET)
    if not dig(target.facts, "kubelet", "has_unit", default=True):
        yield target.finding("node.distribution_unsupported", "there is no kubelet.service")
    elif endpoint.removeprefix("unix://").removeprefix("/var") != cri.SOCKET:
        yield target.finding("node.distribution_unsupported", f"the kubelet uses {endpoint}")
    elif not target.facts["containerd"]["running"]:
        yield target.finding("containerd.not_serving", f"nothing serves CRI on {cri.SOCKET}")
