"""Upstream facts, from data/."""

from pathlib import Path

import yaml

from .nested import Json

DATA = Path(__file__).parents[3] / "data"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def load(name: str | Path) -> Json:
    return dict(yaml.load((DATA / name).read_bytes(), _LOADER))


_FACTS = load("releases.yml")
CONTAINERD: Json = _FACTS["containerd"]
CONTAINERD_KEYS = load("containerd_keys.yml")
RUNC: Json = _FACTS["runc"]
CGROUP: Json = _FACTS["cgroup"]
NFTABLES: Json = _FACTS["nftables"]
STATIC_PODS = load("static_pods.yml")
OPERATORS = load("operators.yml")
