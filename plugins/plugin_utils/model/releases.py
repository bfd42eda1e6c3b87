"""Upstream facts, from data/."""

from typing import Any

from .data_files import load

_FACTS = load("releases.yml")
CONTAINERD: dict[str, Any] = _FACTS["containerd"]
CONTAINERD_KEYS = load("containerd_keys.yml")
RUNC: dict[str, Any] = _FACTS["runc"]
CGROUP: dict[str, Any] = _FACTS["cgroup"]
NFTABLES: dict[str, Any] = _FACTS["nftables"]


def containerd_as_approved(fingerprint: str | None) -> dict[str, Any] | None:
    """Returns the `default_version` and the `stops` of release 0.1.0 for one of its fingerprints, which have three parts."""
    return CONTAINERD["in_0_1_0"] if (fingerprint or "").count("-") == 2 else None
