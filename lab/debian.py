"""Debian's packages: installed on this machine, or unpacked from any suite."""

import os
import shutil
from pathlib import Path

from .process import progress, run

KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"


def missing(package_of: dict[str, str]) -> list[str]:
    """Returns the packages whose program or file this machine lacks."""
    return [package for path, package in package_of.items() if not (shutil.which(path) or (os.path.isabs(path) and os.path.exists(path)))]


def install(package_of: dict[str, str]) -> None:
    if packages := missing(package_of):
        progress(f"installing {', '.join(packages)}")
        run("apt-get", "update")
        run("apt-get", "install", "--yes", "--no-install-recommends", *packages, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})


def unpack(folder: Path, suite: str, *packages: str) -> Path:
    """Unpacks the packages to `folder/suite` and returns that. Their .deb files are kept in `folder/suite-packages`."""
    keyring = Path("/", KEYRING)
    if suite != "bookworm":
        # Bookworm's keyring is newer than that of many hosts, and the later suites need it.
        keyring = folder / "keys/bookworm" / KEYRING
        if not keyring.exists():
            unpack(folder / "keys", "bookworm", "debian-archive-keyring")
    kept = folder / f"{suite}-packages"
    kept.mkdir(parents=True)
    run(
        "mmdebstrap", "--variant=extract", f"--include={','.join(packages)}", f"--keyring={keyring}",
        # Forky's index expires in a week, so a lagging mirror serves an old, signed one.
        '--aptopt=Acquire::Check-Valid-Until "false"',
        f'--extract-hook=cp "$1"/var/cache/apt/archives/*.deb "{kept}"', suite, folder / suite,
    )  # fmt: skip
    return folder / suite
