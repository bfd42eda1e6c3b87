"""Kubernetes, etcd, CoreDNS, runc and other Pythons, from conda-forge. Needs no root."""

import asyncio
import fcntl
import functools
from pathlib import Path

import rattler

from .layout import CACHE
from .process import progress
from .scenario import KUBERNETES_VERSION


def binary(name: str) -> Path:
    wanted = (*(f"kubernetes-{part} =={KUBERNETES_VERSION}" for part in ("server", "node", "client")), "etcd")
    return _installed(f"kubernetes-{KUBERNETES_VERSION}", wanted) / "bin" / name


def coredns() -> Path:
    return _installed("coredns-1.8.4", ("coredns ==1.8.4",)) / "bin/coredns"


def oldest_python() -> Path:
    return _installed("python-3.6", ("python 3.6.*",)) / "bin/python"


def newer_python() -> Path:
    return _installed("python-3.13", ("python 3.13.*",)) / "bin/python"


def newer_runc() -> Path:
    """Debian's needs a newer glibc than the guests have."""
    return _installed("runc-1.4.1", ("runc ==1.4.1",)) / "bin/runc"


@functools.cache
def _installed(name: str, wanted: tuple[str, ...]) -> Path:
    prefix = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    # Tests run side by side.
    with open(CACHE / "fetching.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            progress(f"fetching {name}")
            asyncio.run(_install(prefix, list(wanted)))
            (prefix / "complete").touch()
    return prefix


async def _install(prefix: Path, wanted: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=CACHE / "conda", show_progress=False)
