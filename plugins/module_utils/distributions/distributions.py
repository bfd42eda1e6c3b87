"""Which distribution a node runs."""

import fnmatch
from typing import Any, Dict, Iterable, List, Type

from .. import units
from ..host import Host
from . import k0s, microk8s, plain, rancher
from .distribution import Distribution

BY_NAME: Dict[str, Type[Distribution]] = {kind.NAME: kind for kind in (plain.Plain, rancher.K3s, rancher.Rke2, k0s.K0s, microk8s.MicroK8s)}


def detect(host: Host) -> Distribution:
    """A distribution's unit that is in use comes before a kubelet.service, which a package may have left. RKE2 installs two units."""
    names = units.services(host)
    found = [(kind, name) for kind in BY_NAME.values() for name in _matching(names, kind.UNITS)]
    # A unit of the operator's, such as k3s-backup, can fit a pattern too.
    found = [(kind, name) for kind, name in found if name in kind.UNITS or {"server", "agent"} & set(units.Service(host, name).command())]
    in_use = [pair for pair in found if units.is_running(host, pair[1])] or [pair for pair in found if units.is_enabled(host, pair[1])]
    if in_use or (found and plain.UNIT not in names):
        kind, name = (in_use or found)[0]
        return kind(host, name)
    return plain.Plain(host, plain.UNIT)


def probe(host: Host) -> Dict[str, Any]:
    """model/facts.py has the fields."""
    found = detect(host)
    return {"name": found.NAME, "unit": found.unit, "is_server": found.is_server(), "stale_files": found.stale_containerd_files()}


def _matching(names: List[str], patterns: Iterable[str]) -> List[str]:
    matches = {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
    return [name for name in names if name in matches]
