"""Finds a release of containerd or runc on the controller, or downloads it once per run, and checks it."""

import fcntl
import functools
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from ....module_utils import versions
from ....module_utils.errors import RefitError, Refusal
from ....module_utils.texts import readable
from ...model.releases import CONTAINERD


def check_target(version: str) -> None:
    if not re.fullmatch(r"2\.\d+\.\d+", version):
        raise RefitError(f"the containerd version must be a full 2.x version such as {CONTAINERD['default_version']}, not {version!r}")
    if versions.line(version) not in CONTAINERD["target_lines"]:
        raise Refusal(
            "containerd.target_unsupported", f"{version} is not in a line that this release knows: {', '.join(CONTAINERD['target_lines'])}"
        )
    if is_too_early(version):
        oldest = CONTAINERD["oldest_patches"][versions.line(version)]
        raise Refusal(
            "containerd.target_unsupported", f"{version} can hang the shims that it inherits; {oldest} is the first that does not"
        )


def is_too_early(version: str) -> bool:
    return versions.older(version, CONTAINERD["oldest_patches"].get(versions.line(version), "0"))


def check_release(version: str) -> None:
    """A stop on the way may be a 1.x."""
    if not re.fullmatch(r"1\.[67]\.\d+", version):
        check_target(version)


def tarball_name(version: str, machine: str, glibc: str) -> str:
    return f"containerd{'-static' if _needs_static(version, glibc) else ''}-{version}-linux-{_architecture(machine)}.tar.gz"


def _needs_static(version: str, glibc: str) -> bool:
    return not glibc or versions.older(glibc, CONTAINERD["glibc"][versions.line(version)])


def published_stops(glibc: str) -> list[str]:
    """The releases on the way that upstream offers for such a node."""
    return [version for version in CONTAINERD["stops"] if not (version in CONTAINERD["only_dynamic"] and _needs_static(version, glibc))]


def runc_name(machine: str) -> str:
    return f"runc.{_architecture(machine)}"


def releases_among(names: list[str], machine: str, glibc: str) -> list[str]:
    """The versions that these files hold for such a node."""
    found = {version for name in names for version in re.findall(r"\d+\.\d+\.\d+", name) if versions.line(version) in CONTAINERD["glibc"]}
    return sorted(version for version in found if machine in CONTAINERD["architectures"] and tarball_name(version, machine, glibc) in names)


def download(base_url: str, names: list[str], folder: Path, open_url: Callable[[str], BinaryIO]) -> None:
    """The forks of one run share the folder: the first downloads, and the others wait."""
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for file_name in names:
            if (folder / file_name).exists():
                continue
            url = f"{base_url.rstrip('/')}/{file_name}"
            try:
                with open_url(url) as answer, open(folder / "partial", "wb") as partial:
                    shutil.copyfileobj(answer, partial)
            except Exception as error:
                message = f"{url} could not be downloaded: {error}. Without internet access, set refit_artifact_dir"
                raise RefitError(re.sub(r"//[^/@\s]+@", "//********@", message)) from None
            os.rename(folder / "partial", folder / file_name)


def verified_checksum(release: Path, sums: Path) -> str:
    for path in (release, sums):
        if not path.is_file():
            raise RefitError(f"{path} is missing. refit needs upstream's file and its .sha256sum file, under their own names")
    if not (expected := _listed(release.name, sums)):
        raise RefitError(f"{sums} has no SHA-256 checksum for {release.name}")
    actual = hashlib.sha256(release.read_bytes()).hexdigest()
    if actual != expected:
        raise RefitError(f"{release} has the checksum {actual}, and {sums.name} says {expected}")
    return actual


def sums_name(release: str) -> str:
    return "runc.sha256sum" if release.startswith("runc.") else f"{release}.sha256sum"


@functools.cache
def stated_checksum(folder: str, release: str) -> str | None:
    """Returns the checksum that the release will be held to, if the folder has it."""
    try:
        return _listed(release, Path(folder, sums_name(release)))
    except OSError:
        return None


def _listed(release: str, sums: Path) -> str | None:
    """Reads the forms that sha256sum writes with and without --tag, and OpenSSL's."""
    text = readable(sums.read_bytes())
    rows = re.findall(r"(?im)^\s*([0-9a-f]{64})\b[ \t*]*(\S*)", text)
    rows += [(checksum, name) for name, checksum in re.findall(r"(?im)^\s*SHA(?:2-)?256 ?\((.*)\) ?= ?([0-9a-f]{64})\b", text)]
    return next((checksum.lower() for checksum, name in rows if os.path.basename(name) in (release, "")), None)


def _architecture(machine: str) -> str:
    if machine not in CONTAINERD["architectures"]:
        raise Refusal("containerd.architecture_unsupported", f"upstream has no build for {machine}")
    return str(CONTAINERD["architectures"][machine])
