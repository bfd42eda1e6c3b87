"""Which runtime the kubelet uses, and what that says of itself."""

import contextlib
import posixpath
from typing import Any, Dict, List, Type

from .. import cri
from ..distributions import distributions
from ..errors import RefitError
from ..host import Host, remembered
from ..probes import kubelet
from . import containerd, crio, docker
from .runtime import Runtime

BY_NAME: Dict[str, Type[Runtime]] = {kind.NAME: kind for kind in (containerd.Containerd, crio.Crio, docker.Docker)}


def detect(host: Host) -> Runtime:
    return _behind(_socket(host))(host)


def client(host: Host) -> cri.Runtime:
    socket = _socket(host)
    return cri.Runtime(socket, _behind(socket).NAME)


def image_client(host: Host) -> cri.Runtime:
    """Returns what the kubelet pulls through. sealos puts a shim there, which rewrites the images' names."""
    socket = kubelet.image_socket(host)
    return cri.Runtime(socket) if socket else client(host)


def needed_units(host: Host) -> List[str]:
    """Returns the units without which the node runs no Pod, the kubelet's first."""
    return list(dict.fromkeys([distributions.detect(host).unit, *detect(host).units()]))


def probe(host: Host) -> Dict[str, Any]:
    """model/facts.py has the fields."""
    runtime = detect(host)
    is_bundled = bool(distributions.detect(host).containerd())
    facts: Dict[str, Any] = {"name": runtime.NAME, "units": runtime.units(), "is_bundled": is_bundled, "pause_images": []}
    facts.update(running=None, config=None, config_path=None)
    daemon = client(host)
    version = daemon.version() if host.is_live else None
    if version:
        facts["running"] = {"version": version, "cgroup_driver": daemon.cgroup_driver(), "sandbox_image": None}
        with contextlib.suppress(RefitError):
            facts["pause_images"] = daemon.pause_images()
        with contextlib.suppress(RefitError):
            facts["running"]["sandbox_image"] = daemon.configuration().get("sandboxImage")
    return facts


@remembered
def _socket(host: Host) -> str:
    return kubelet.runtime_socket(host, kubelet.probe(host))


def _behind(socket: str) -> Type[Runtime]:
    """containerd's socket can have any name, and it then has to answer as containerd."""
    return next((kind for kind in BY_NAME.values() if posixpath.basename(socket) == kind.SOCKET), containerd.Containerd)
