"""More of Debian's builds, for the tests of the containerd migration: 1.7, a 2.x package and a registry."""

import fcntl
import hashlib
import os
import re
import shutil
import tarfile
from pathlib import Path

from . import image
from .layout import CACHE
from .process import LabError, progress, run

_FOLDER = CACHE / ("releases-" + hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12])
_PROGRAMS = ("containerd", "containerd-shim-runc-v2", "ctr")


def build():
    """Needs the package index, so it comes before the sandbox."""
    with open(CACHE / "releases.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (_FOLDER / "complete").exists():
            progress("fetching containerd 1.7, containerd's 2.x package and a registry from Debian")
            shutil.rmtree(_FOLDER, ignore_errors=True)
            _FOLDER.mkdir()
            _fetch("bookworm", "debian-archive-keyring", "docker-registry", "busybox-static", "containerd")
            _fetch("trixie", "containerd")
            _fetch("forky", "containerd")
            _pack(_FOLDER / "trixie/usr/bin")
            (_FOLDER / "complete").touch()
    if given := os.environ.get("REFIT_LAB_CONTAINERD"):
        _adopt(Path(given))


def program(suite, name):
    return next(path for path in (_FOLDER / suite / folder / name for folder in ("usr/bin", "usr/sbin", "bin")) if path.exists())


def package(suite, name):
    return next((_FOLDER / f"{suite}-packages").glob(f"{name}_*.deb"))


def tarball_1_7():
    return next(_FOLDER.glob("containerd-1.7.*.tar.gz"))


def tarball_2():
    """REFIT_LAB_CONTAINERD names another 2.x tarball than Debian's."""
    given = os.environ.get("REFIT_LAB_CONTAINERD")
    return _FOLDER / "given" / Path(given).name if given else next(image.folder().glob("artifacts/*.tar.gz"))


def daemon_2():
    return _FOLDER / "given/bin/containerd" if os.environ.get("REFIT_LAB_CONTAINERD") else program("forky", "containerd")


def version_of(tarball):
    return re.search(r"\d+\.\d+\.\d+", tarball.name).group()


def with_checksum(path):
    path.with_name(f"{path.name}.sha256sum").write_text(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n")


def _fetch(suite, *packages):
    # Bookworm's keyring is newer than that of many hosts, and the later suites need it.
    keyring = Path("/") if suite == "bookworm" else _FOLDER / "bookworm"
    kept = _FOLDER / f"{suite}-packages"
    kept.mkdir()
    run(
        "mmdebstrap", "--variant=extract", f"--include={','.join(packages)}", f"--keyring={keyring}/usr/share/keyrings/debian-archive-keyring.gpg",
        '--aptopt=Acquire::Check-Valid-Until "false"', f'--extract-hook=cp "$1"/var/cache/apt/archives/*.deb "{kept}"', suite, _FOLDER / suite,
    )  # fmt: skip


def _pack(programs):
    version = re.search(r" v?(\d+\.\d+\.\d+)", run(programs / "containerd", "--version")).group(1)
    tarball = _FOLDER / f"containerd-{version}-linux-amd64.tar.gz"
    with tarfile.open(tarball, "w:gz", compresslevel=1) as archive:
        for name in _PROGRAMS:
            archive.add(programs / name, f"bin/{name}")
    with_checksum(tarball)


def _adopt(tarball):
    if not re.fullmatch(r"containerd-2\.\d+\.\d+-linux-amd64\.tar\.gz", tarball.name) or not tarball.is_file():
        raise LabError(f"REFIT_LAB_CONTAINERD must be a file under upstream's name, such as containerd-2.3.4-linux-amd64.tar.gz: {tarball}")
    shutil.rmtree(_FOLDER / "given", ignore_errors=True)
    (_FOLDER / "given").mkdir()
    for release in (tarball_1_7(), tarball):
        with_checksum(Path(shutil.copy(release, _FOLDER / "given")))
    run("tar", "-xzf", tarball, "-C", _FOLDER / "given")
