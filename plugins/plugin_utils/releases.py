"""Upstream facts, from data/."""

from pathlib import Path
from typing import Any

import yaml


def _load(name: str) -> dict[str, Any]:
    return dict(yaml.load((Path(__file__).parents[2] / "data" / name).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


_FACTS = _load("releases.yml")
CONTAINERD: dict[str, Any] = _FACTS["containerd"]
CONTAINERD_KEYS = _load("containerd_keys.yml")
RUNC: dict[str, Any] = _FACTS["runc"]
CGROUP: dict[str, Any] = _FACTS["cgroup"]
NFTABLES: dict[str, Any] = _FACTS["nftables"]
