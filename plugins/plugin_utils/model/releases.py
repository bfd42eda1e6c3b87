"""Upstream facts, from data/."""

from typing import Any

from .data_files import load

_FACTS = load("releases.yml")
CONTAINERD: dict[str, Any] = _FACTS["containerd"]
CONTAINERD_KEYS = load("containerd_keys.yml")
RUNC: dict[str, Any] = _FACTS["runc"]
CGROUP: dict[str, Any] = _FACTS["cgroup"]
NFTABLES: dict[str, Any] = _FACTS["nftables"]
