"""Kubernetes and etcd, from conda-forge. Needs no root."""

import asyncio
import functools

import rattler

from .layout import CACHE, KUBERNETES_VERSION
from .process import progress


@functools.cache
def binary(name):
    prefix = CACHE / f"kubernetes-{KUBERNETES_VERSION}"
    if not (prefix / "complete").exists():
        progress(f"fetching Kubernetes {KUBERNETES_VERSION} and etcd")
        asyncio.run(_install(prefix))
        (prefix / "complete").touch()
    return prefix / "bin" / name


async def _install(prefix):
    wanted = [f"kubernetes-{part} =={KUBERNETES_VERSION}" for part in ("server", "node", "client")] + ["etcd"]
    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=CACHE / "conda", show_progress=False)
