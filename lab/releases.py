"""Debian's builds of containerd 1.6, 1.7 and 2.x as programs, packages and tarballs, and of a registry and etcd 3.5."""

import hashlib
import os
import re
import shutil
import tarfile
from pathlib import Path

from . import cache, debian
from .process import LabError, progress, run

_FOLDER = cache.folder_for("releases", Path(__file__))
_PROGRAMS = ("containerd", "containerd-shim-runc-v2", "ctr")


def build() -> None:
    """Needs the package index, so it comes before the sandbox."""
    cache.build_once(_FOLDER, _build)
    if given := os.environ.get("REFIT_LAB_CONTAINERD"):
        _adopt(Path(given))


def program(suite: str, name: str) -> Path:
    return next(path for path in (_FOLDER / suite / folder / name for folder in ("usr/bin", "usr/sbin", "bin")) if path.exists())


def package(suite: str, name: str) -> Path:
    return next((_FOLDER / f"{suite}-packages").glob(f"{name}_*.deb"))


def tarball_1_7() -> Path:
    return next(_FOLDER.glob("1.7/*.tar.gz"))


def tarball_2() -> Path:
    """REFIT_LAB_CONTAINERD names another 2.x tarball than Debian's."""
    given = os.environ.get("REFIT_LAB_CONTAINERD")
    return _FOLDER / "given" / Path(given).name if given else next(_FOLDER.glob("2/*.tar.gz"))


def daemon_2() -> Path:
    return _FOLDER / "given/bin/containerd" if os.environ.get("REFIT_LAB_CONTAINERD") else program("forky", "containerd")


def version_of(tarball: Path) -> str:
    return _version_in(tarball.name)


def with_checksum(path: Path) -> None:
    path.with_name(f"{path.name}.sha256sum").write_text(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n")


def _build(_work: Path, result: Path) -> None:
    progress("fetching containerd's releases, a registry and etcd from Debian")
    debian.unpack(result, "bookworm", "docker-registry", "busybox-static", "containerd")
    _pack(debian.unpack(result, "trixie", "containerd", "etcd-server") / "usr/bin", result / "1.7")
    _pack(debian.unpack(result, "forky", "containerd") / "usr/bin", result / "2")


def _version_in(text: str) -> str:
    return str(re.findall(r"\d+\.\d+\.\d+", text)[0])


def _pack(programs: Path, folder: Path) -> None:
    """Leaves a tarball under upstream's name, alone in its folder."""
    folder.mkdir()
    tarball = folder / f"containerd-{_version_in(run(programs / 'containerd', '--version'))}-linux-amd64.tar.gz"
    with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
        for name in _PROGRAMS:
            archive.add(programs / name, f"bin/{name}")
    with_checksum(tarball)


def _adopt(tarball: Path) -> None:
    if not re.fullmatch(r"containerd-2\.\d+\.\d+-linux-amd64\.tar\.gz", tarball.name) or not tarball.is_file():
        raise LabError(f"REFIT_LAB_CONTAINERD must be a file under upstream's name, such as containerd-2.3.4-linux-amd64.tar.gz: {tarball}")
    shutil.rmtree(_FOLDER / "given", ignore_errors=True)
    (_FOLDER / "given").mkdir()
    for release in (tarball_1_7(), tarball):
        with_checksum(Path(shutil.copy(release, _FOLDER / "given")))
    run("tar", "-xzf", tarball, "-C", _FOLDER / "given")
