"""Which distribution a node runs."""

import fnmatch
from typing import Any, Dict, Iterable, List, Tuple, Type

from .. import units
from ..host import Host, remembered
from . import k0s, microk8s, plain, rancher
from .distribution import Distribution

BY_NAME: Dict[str, Type[Distribution]] = {kind.NAME: kind for kind in (plain.Plain, rancher.K3s, rancher.Rke2, k0s.K0s, microk8s.MicroK8s)}
Candidate = Tuple[Type[Distribution], str]
_PLAIN: Candidate = (plain.Plain, plain.UNIT)


def detect(host: Host) -> Distribution:
    """The unit that runs decides, and otherwise the files. A package may have left a kubelet.service, and RKE2 installs two units."""
    found = _candidates(host)
    running = [pair for pair in [*found, _PLAIN] if units.is_running(host, pair[1])] if found else []
    kind, name = running[0] if running else _by_the_files(host, found)
    return kind(host, name)


def probe(host: Host) -> Dict[str, Any]:
    """model/facts.py has the fields."""
    distribution, found = detect(host), _candidates(host)
    others = {name for _kind, name in found if units.is_enabled(host, name)} | {_by_the_files(host, found)[1]}
    return {
        "name": distribution.NAME,
        "unit": distribution.unit,
        "other_units": sorted(others - {distribution.unit}),
        "is_server": distribution.is_server(),
        "stale_files": distribution.stale_containerd_files(),
    }


@remembered
def _candidates(host: Host) -> List[Candidate]:
    names = units.services(host)
    found = [(kind, name) for kind in BY_NAME.values() for name in _matching(names, kind.UNITS)]
    # A unit of the operator's, such as k3s-backup, can fit a pattern too.
    return [(kind, name) for kind, name in found if name in kind.UNITS or {"server", "agent"} & set(units.Service(host, name).command())]


def _by_the_files(host: Host, found: List[Candidate]) -> Candidate:
    enabled = [pair for pair in found if units.is_enabled(host, pair[1])]
    if enabled:
        return enabled[0]
    return found[0] if found and plain.UNIT not in units.services(host) else _PLAIN


def _matching(names: List[str], patterns: Iterable[str]) -> List[str]:
    matches = {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
    return [name for name in names if name in matches]
