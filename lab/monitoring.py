"""Debian's Prometheus and Alertmanager, for the tests of the example hooks."""

from pathlib import Path

from . import cache, debian
from .process import progress

_FOLDER = cache.folder_for("monitoring", Path(__file__))


def build() -> None:
    """Needs the package index, so it comes before the sandbox."""
    cache.build_once(_FOLDER, _build)


def command(name: str) -> list[str | Path]:
    """Debian's builds read their templates from /usr/share, so each gets its own in a mount namespace."""
    root = _FOLDER / "bookworm"
    return ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /usr/share && exec "$@"', root / "usr/share", root / "usr/bin" / name]


def _build(_work: Path, result: Path) -> None:
    progress("fetching Prometheus and Alertmanager from Debian")
    debian.unpack(result, "bookworm", "prometheus", "prometheus-alertmanager")
