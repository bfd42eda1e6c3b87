"""What each Kubernetes release takes away, from data/kubernetes.yml. A release is handled as its minor number."""

from ...module_utils import versions
from ..model.releases import load

KUBERNETES = load("kubernetes.yml")
RELEASES = KUBERNETES["releases"]
CHANGES: dict[str, str] = KUBERNETES["changes"]


def minor(version: str | None) -> int | None:
    """None for a version that is not Kubernetes' own, such as an image's `latest`."""
    parts = versions.parse(version)
    return parts[1] if len(parts) > 1 and parts[0] == 1 else None


def number(release: str) -> int:
    return versions.parse(release)[1]


def name(minor_number: int) -> str:
    return f"1.{minor_number}"


def is_provisional(release: str) -> bool:
    return number(release) > number(RELEASES["newest"])


TARGETS = [name(index) for index in range(number(RELEASES["oldest"]), number(RELEASES["newest"]) + 1)] + RELEASES["provisional"]
