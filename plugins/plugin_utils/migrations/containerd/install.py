"""Brings releases of containerd and runc to a node."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ....module_utils.containerd import package_locks
from ...model.nested import Json
from ...model.node import Node, Operation
from ...model.releases import CONTAINERD, RUNC
from ..parts import Controller
from . import artifacts, work


@dataclass(frozen=True)
class Mirror:
    """Where the controller finds the releases."""

    artifact_dir: str | None
    containerd_url: str | None
    runc_url: str | None


def operations(step: str, run: str, state: str, version: str, source: str, runc_path: str | None = None) -> list[Operation]:
    """Returns the operations that stage or install a release, and with `runc_path` the runc that goes with it."""
    seconds = package_locks.PATIENCE_SECONDS if source == "package" else 0
    found = [Operation(step, "release", {"run": run, "state": state, "version": version, "source": source}, seconds=seconds)]
    if runc_path:
        found.append(
            Operation(step, "release", {"run": run, "state": state, "version": work.advised_runc(version), "runc_path": runc_path})
        )
    return found


def with_files(node: Node, controller: Controller, mirror: Mirror, asked: Sequence[Operation], results: Sequence[Json]) -> list[Operation]:
    """Sends the files that the node lacked, and returns their operations to be run again. Check mode only finds and checks them."""
    again = []
    for operation, result in zip(asked, results, strict=True):
        if result.get("needs_file"):
            path, checksum = _find(controller, mirror, operation.arguments, result)
            if not node.check_mode:
                again.append(replace(operation, arguments={**operation.arguments, "file": node.upload(path), "sha256": checksum}))
    return again


def _find(controller: Controller, mirror: Mirror, release: Json, machine: Json) -> tuple[Path, str]:
    """Returns the release's file on the controller, and its verified checksum."""
    if "runc_path" in release:
        url, name = mirror.runc_url or RUNC["url"], artifacts.runc_name(machine["architecture"])
    else:
        name = artifacts.tarball_name(release["version"], machine["architecture"], machine["glibc"])
        url = mirror.containerd_url or CONTAINERD["url"]
    sums = artifacts.sums_name(name)
    if mirror.artifact_dir:
        folder = Path(mirror.artifact_dir).absolute()
    else:
        folder = controller.scratch / "refit-downloads"
        artifacts.download(url.replace("{version}", release["version"]), [sums, name], folder, controller.open_url)
    return folder / name, artifacts.verified_checksum(folder / name, folder / sums)
