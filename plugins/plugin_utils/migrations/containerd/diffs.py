"""What the containerd migration changes besides the config: its programs, with their checksums, and its unit."""

import posixpath

from ....module_utils import versions
from ....module_utils.containerd import release, staging, unit
from ...model.edits import Edit
from ...model.releases import CONTAINERD
from ...model.target import Target
from ...model.work import Change
from . import artifacts, work
from .work import Details


def of_programs_and_unit(target: Target, change: Change) -> list[str]:
    details: Details = change.details
    goal, source = str(change.goal), target.settings.containerd_source
    if details.is_repair and work.has_release(target, goal) and not details.runc_path:
        return []
    diffs = [_tarball(target, stop, f"containerd {stop}, started once on the way") for stop in details.stops]
    if source == "tarball":
        diffs.append(_tarball(target, goal, f"containerd {goal}"))
    else:
        diffs.append(_shown(f"the package of containerd {goal}", None, _staged(target, release.staged_name(goal, source)), target))
    if details.runc_path:
        machine = target.facts["system"]["architecture"]
        title = f"{details.runc_path} (runc {work.advised_runc(goal)} or later)"
        diffs.append(_shown(title, artifacts.runc_name(machine), _staged(target, "runc"), target))
    if (drop_in := target.facts["containerd"]["drop_ins"].get(source)) is None:
        return [*diffs, f"+++ {unit.DROP_IN} (content not known)\n"]
    files = {unit.DROP_IN: drop_in, **(target.facts["containerd"]["path_files"] if source == "tarball" else {})}
    return [*diffs, *(Edit(path, None, text.encode()).diff() for path, text in files.items())]


def _tarball(target: Target, version: str, what: str) -> str:
    system = target.facts["system"]
    is_built = system["architecture"] in CONTAINERD["architectures"] and versions.line(version) in CONTAINERD["glibc"]
    name = artifacts.tarball_name(version, system["architecture"], system["glibc"]) if is_built else None
    title = f"{', '.join(f'{unit.INSTALL_FOLDER}/{program}' for program in staging.PROGRAMS)} ({what})"
    return _shown(title, name, _staged(target, release.staged_name(version, "tarball")), target)


def _staged(target: Target, name: str) -> dict[str, str]:
    hashes: dict[str, str] = target.facts["containerd"]["staged"].get(name, {})
    return {posixpath.relpath(path, staging.folder_of(name)): checksum for path, checksum in sorted(hashes.items())}


def _shown(title: str, file: str | None, staged: dict[str, str], target: Target) -> str:
    lines = [f"{name} has the SHA-256 {checksum}" for name, checksum in staged.items()]
    if checksum := file and target.settings.artifact_dir and artifacts.stated_checksum(target.settings.artifact_dir, file):
        lines.insert(0, f"from {file}, which has the SHA-256 {checksum}")
    elif file:
        lines.insert(0, f"from {file}")
    if not staged and not checksum:
        lines.append("The checksums are shown once refit.k8s.stage has run.")
    return "".join([f"+++ {title}\n", *(f"+{line}\n" for line in lines)])
