"""Folders of the cache that are built once."""

import fcntl
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from .layout import CACHE


def folder_for(name: str, *recipe: Path) -> Path:
    """Returns a folder that is named for the recipe's files, so that a changed recipe is built again."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()
    return CACHE / f"{name}-{digest[:12]}"


def build_once(folder: Path, build: Callable[[Path, Path], None]) -> None:
    """Calls `build` with a folder to work in and one for its result. `folder` appears only when the result is whole."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "building.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.exists():
            return
        work = CACHE / "building"
        shutil.rmtree(work, ignore_errors=True)
        (work / "result").mkdir(parents=True)
        build(work, work / "result")
        (work / "result").rename(folder)
        shutil.rmtree(work)
