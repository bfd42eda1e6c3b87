"""Stages a release of containerd or runc, and switches to it."""

import difflib
import os
from typing import Any, Dict, List, Optional

from .. import changes, path_state, versions
from ..errors import RefitError
from ..host import Host
from ..probes import system
from ..runtimes import runtimes
from ..runtimes.containerd import UNIT
from ..units import Service
from . import daemon, next_start, packages, staging, unit

_NOTHING_TO_DO = {"changed": False, "restart_required": False}


def ensure(host: Host, options: Dict[str, Any], check_mode: bool) -> Dict[str, Any]:
    """Returns `needs_file` where the controller has to send the release and call again, or fails there if it `must_be_staged`."""
    options = {"file": None, "runc_path": None, "must_be_staged": False, **options}
    if options["file"] and path_state.capture(options["file"]).get("sha256") != options["sha256"]:
        raise RefitError("the release was damaged on its way to the node")
    result = _ensure_runc(host, options, check_mode) if options["runc_path"] else _ensure_containerd(host, options, check_mode)
    if result.get("needs_file") and options["must_be_staged"] and not check_mode:
        raise RefitError(f"the staged release {options['version']} is no longer whole in {staging.FOLDER}")
    return result


def staged_name(version: str, source: str) -> str:
    return f"containerd-{version}" + "-package" * (source == "package")


def _ensure_containerd(host: Host, options: Dict[str, Any], check_mode: bool) -> Dict[str, Any]:
    version, from_tarball, name = options["version"], options["source"] == "tarball", staged_name(options["version"], options["source"])
    runtime = runtimes.client(host)
    running, hashes = runtime.version(), staging.hashes(host, name)
    installed = daemon.version_of(host, daemon.started_by(Service(host, UNIT)))
    is_installed = installed == version
    if versions.older(version, running or "") or (is_installed and running == version and not hashes):
        return dict(_NOTHING_TO_DO)
    unit.drop_in(host, None, from_tarball)
    was_staged = bool(hashes)
    if not hashes and not check_mode and (options["file"] or not from_tarball):
        with staging.filling(host, name) as folder:
            staging.unpack_tarball(host, folder, options["file"], version) if from_tarball else packages.stage(host, folder, version)
        hashes = staging.hashes(host, name)
    is_repair = running == version and not staging.note(host, staging.OPEN_FILES)
    # Measured while Pods still run. By the time of the install there are none.
    measured = daemon.open_files(host, runtime) if versions.older(running, "2") or is_repair else None
    if hashes and measured and not check_mode:
        staging.write_note(host, staging.OPEN_FILES, measured)
    result = _staged(was_staged, needs_file=from_tarball and not hashes)
    if options["state"] == "installed":
        drop_in = unit.drop_in(host, measured or staging.note(host, staging.OPEN_FILES) or unit.own_limit(host), from_tarball)
        # A package's own programs stay in /usr/bin, so its updates cannot mix versions.
        planned = [_program(f"{unit.INSTALL_FOLDER}/{program}", name, hashes) for program in staging.PROGRAMS * from_tarball]
        files = {unit.DROP_IN: drop_in, **(unit.path_files(host) if from_tarball else {})}
        planned += [changes.file_change(path, text.encode()) for path, text in files.items()]
        if versions.older(running, "2") and hashes and not check_mode:
            next_start.note_defaults(host, runtime.configuration())
        # Undoing a repair starts what the node would have started.
        origin = installed if versions.older(installed, "2") and not versions.older(running, "2") else running
        applied = changes.apply(host, options["run"], "containerd", planned, check_mode or not hashes, origin=origin)
        by_package = not from_tarball and (not is_installed or packages.is_unfinished(host))
        if by_package and not check_mode:
            packages.install(host, options["run"], staging.folder_of(name))
        result.update(applied, changed=not was_staged or applied["changed"] or by_package, restart_required=running != version)
        diff = _diff(applied["paths"], drop_in)
        if by_package:
            diff += f"+++ the package of containerd {version}\n"
        result["diff"] = {"prepared": diff}
    return result


def _ensure_runc(host: Host, options: Dict[str, Any], check_mode: bool) -> Dict[str, Any]:
    """`version` is the oldest that will do."""
    path, hashes = options["runc_path"], staging.hashes(host, "runc")
    if not hashes and versions.parse(host.output(path, "--version")) >= versions.parse(options["version"]):
        return dict(_NOTHING_TO_DO)
    was_staged = bool(hashes)
    if options["file"]:
        with staging.filling(host, "runc") as folder:
            staging.copy_program(options["file"], f"{folder}/runc")
            found = versions.plain(host.run(f"{folder}/runc", "--version"))
            if versions.parse(found) < versions.parse(options["version"]):
                raise RefitError(f"it is {found}, and {options['version']} or later is wanted")
        hashes = staging.hashes(host, "runc")
    result = _staged(was_staged, needs_file=not hashes)
    if options["state"] == "installed":
        applied = changes.apply(host, options["run"], "containerd", [_program(path, "runc", hashes)], check_mode or not hashes)
        result.update(applied, changed=not was_staged or applied["changed"], diff={"prepared": _diff(applied["paths"], "")})
    return result


def _diff(paths: List[str], drop_in: str) -> str:
    lines = []
    for path in paths:
        if path == unit.DROP_IN:
            lines += list(difflib.unified_diff([], drop_in.splitlines(True), "/dev/null", path))
        else:
            lines.append(f"+++ {path} (a new release)\n")
    return "".join(lines)


def _staged(was_staged: bool, needs_file: bool) -> Dict[str, Any]:
    machine = {"architecture": os.uname().machine, "glibc": system.glibc_version()}
    return {"changed": not was_staged, "restart_required": False, "needs_file": needs_file, **machine}


def _program(path: str, name: str, hashes: Optional[Dict[str, str]]) -> changes.Change:
    source = f"{staging.folder_of(name)}/{os.path.basename(path)}"
    return {"path": path, "source": source, "sha256": (hashes or {}).get(source)}
