"""Upstream facts, from data/releases.yml."""

from pathlib import Path
from typing import Any

import yaml

_FACTS: dict[str, dict[str, Any]] = yaml.safe_load((Path(__file__).parents[2] / "data" / "releases.yml").read_text(encoding="utf-8"))
CONTAINERD = _FACTS["containerd"]
CGROUP = _FACTS["cgroup"]
NFTABLES = _FACTS["nftables"]
