"""A package of a later kernel series than the nodes', for a hook to install."""

import shutil
from pathlib import Path

from . import cache, debian
from .process import progress

SERIES = "6.12"
_FOLDER = cache.folder_for("newer-kernel", Path(__file__))
PACKAGE = _FOLDER / "kernel.deb"


def build() -> None:
    cache.build_once(_FOLDER, _build)


def _build(work: Path, result: Path) -> None:
    progress(f"fetching Linux {SERIES} from Debian")
    debian.unpack(work, "bookworm", f"linux-image-{SERIES}-cloud-amd64")
    shutil.copy(next((work / "bookworm-packages").glob(f"linux-image-{SERIES}.*.deb")), result / PACKAGE.name)
