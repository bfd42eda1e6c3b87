"""Debian's Prometheus and Alertmanager, for the tests of the example hooks."""

from pathlib import Path

from . import cache, debian
from .process import progress

_FOLDER = cache.folder_for("monitoring", Path(__file__))


def build() -> None:
    """Needs the package index, so it comes before the sandbox."""
    cache.build_once(_FOLDER, _build)


def program(name: str) -> Path:
    return _FOLDER / "bookworm/usr/bin" / name


def _build(_work: Path, result: Path) -> None:
    progress("fetching Prometheus and Alertmanager from Debian")
    debian.unpack(result, "bookworm", "prometheus", "prometheus-alertmanager")
