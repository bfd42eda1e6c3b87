"""The releases that a node goes through on its way to the target."""

import itertools

from ....module_utils import versions
from ...model.releases import CONTAINERD
from .artifacts import is_too_early


def path(current: str, target: str, offered: list[str]) -> list[str]:
    """Ends with the target. The stops are among the `offered` releases.

    It is the shortest path that upstream supports. Where there is none, it skips as few lines as it can.
    """
    usable = [version for version in offered if version not in CONTAINERD["broken_with_mirrors"] and not is_too_early(version)]
    newest = {versions.line(version): version for version in sorted(usable, key=versions.parse)}
    between = [version for line, version in newest.items() if _rank(current) < _rank(line) < _rank(target)]
    paths = ([*stops, target] for count in range(len(between) + 1) for stops in itertools.combinations(between, count))
    return min(paths, key=lambda hops: sum(_rank(new) - _rank(old) for old, new in unsupported(current, hops)))


def unsupported(current: str, hops: list[str]) -> list[tuple[str, str]]:
    steps = [(old, new) for old, new in zip([current, *hops], hops, strict=False) if versions.line(old) != versions.line(new)]
    return [(old, new) for old, new in steps if versions.line(new) not in CONTAINERD["supported_upgrades"].get(versions.line(old), [])]


def _rank(version: str) -> int:
    """Counts lines; 2.0 follows 1.7."""
    major, minor = (*versions.parse(version), 0, 0)[:2]
    return minor + 8 * (major > 1)
