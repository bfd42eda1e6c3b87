"""Finds a containerd tarball on the controller, or downloads it once per run, and checks it."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from ...module_utils import versions
from ...module_utils.errors import RefitError, Refusal
from ..releases import CONTAINERD


def check_target(version: str) -> None:
    if not re.fullmatch(r"2\.\d+\.\d+", version):
        raise RefitError(f"the containerd version must be a full 2.x version such as {CONTAINERD['default_version']}, not {version!r}")
    if versions.line(version) not in CONTAINERD["target_lines"]:
        raise Refusal(
            "containerd.target_unsupported", f"{version} is not in a line that this release knows: {', '.join(CONTAINERD['target_lines'])}"
        )


def tarball_name(version: str, machine: str, glibc: str) -> str:
    if machine not in CONTAINERD["architectures"]:
        raise Refusal("containerd.architecture_unsupported", f"upstream has no build for {machine}")
    is_static = not glibc or versions.older(glibc, CONTAINERD["glibc"][versions.line(version)])
    return f"containerd{'-static' if is_static else ''}-{version}-linux-{CONTAINERD['architectures'][machine]}.tar.gz"


def download(base_url: str, name: str, folder: Path, open_url: Callable[[str], BinaryIO]) -> None:
    """The forks of one run share the folder: the first downloads, and the others wait."""
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for file_name in (f"{name}.sha256sum", name):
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


def verified_checksum(tarball: Path) -> str:
    sums = tarball.with_name(f"{tarball.name}.sha256sum")
    for path in (tarball, sums):
        if not path.is_file():
            raise RefitError(f"{path} is missing. refit needs upstream's tarball and its .sha256sum file, under their own names")
    expected = re.match(r"\s*([0-9a-f]{64})\b", sums.read_text(encoding="utf-8-sig", errors="replace").lower())
    if not expected:
        raise RefitError(f"{sums} does not start with a SHA-256 checksum")
    actual = hashlib.sha256(tarball.read_bytes()).hexdigest()
    if actual != expected.group(1):
        raise RefitError(f"{tarball} has the checksum {actual}, and {sums.name} says {expected.group(1)}")
    return actual
