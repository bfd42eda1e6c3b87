"""The collection's data folder."""

from pathlib import Path

import yaml

from .nested import Json

DATA = Path(__file__).parents[3] / "data"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def load(name: str | Path) -> Json:
    return dict(yaml.load((DATA / name).read_bytes(), _LOADER))
