"""Upstream facts, from data/static_pods.yml."""

from pathlib import Path

import yaml

from ..nested import Json

UPSTREAM: Json = yaml.safe_load((Path(__file__).parents[3] / "data" / "static_pods.yml").read_text(encoding="utf-8"))
