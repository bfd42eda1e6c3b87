"""An upgrade by the distribution's package, with the config kept and the old packages in the journal."""

import contextlib
import os
import shutil
import tempfile
from typing import Any, Dict, Iterator, Optional

from .. import journal
from ..errors import RefitError
from ..host import Host
from ..journal import Entry, Journal
from ..path_state import State
from . import daemon, package_locks, package_managers, staging


def stage(host: Host, folder: str, version: str) -> None:
    manager, program = package_managers.of(host), os.path.realpath(daemon.program(host)).replace(" (deleted)", "")
    package = manager.owner(program)
    if not package:
        raise RefitError(f"no package owns {program}. Use refit_containerd_source=tarball")
    new, old, tree = (f"{folder}/{name}" for name in ("new", "old", "tree"))
    for path in (new, old, tree):
        os.mkdir(path)
    manager.download(package, version, new, old)
    for package_file in [path for path in host.listing(new) if manager.name_of(path) == package]:
        manager.extract(package_file, tree)
    os.rename(tree + program, f"{folder}/containerd")
    shutil.rmtree(tree)
    staging.run_once(host, folder, version)


def install(host: Host, run: str, folder: str) -> None:
    manager, new, old = package_managers.of(host), host.listing(f"{folder}/new"), host.listing(f"{folder}/old")
    # Before the entry is made, so that a restore needs no lock if this one never comes free.
    package_locks.wait(host)
    with journal.writing(host) as log:
        entry = next((entry for entry in log.entries if entry["kind"] == "packages" and entry["run"] == run), None)
        if not entry:
            added = sorted(set(map(manager.name_of, new)) - set(map(manager.name_of, old)))
            log.record(run, "containerd", "packages", old={os.path.basename(path): log.back_up(path) for path in old}, added=added, kept={})
            entry = log.entries[-1]
        with _config_kept(log, entry):
            manager.install(new)


def wait_for_lock(host: Host, timeout: int, is_undo: bool, run: Optional[str]) -> Dict[str, Any]:
    """An undo needs the lock only if the `run` has installed a package, or any run where that is None."""
    if not is_undo or any(entry["kind"] == "packages" and run in (None, entry["run"]) for entry in Journal(host).entries):
        package_locks.wait(host, timeout)
    return {}


def is_unfinished(host: Host) -> bool:
    return any(entry.get("kept") for entry in Journal(host).entries)


def undo(log: Journal, entry: Entry) -> None:
    if not log.host.is_live:
        raise RefitError("packages cannot be installed in a mounted image")
    manager = package_managers.of(log.host)
    with tempfile.TemporaryDirectory(dir=journal.FOLDER) as folder, _config_kept(log, entry):
        for name, state in entry["old"].items():
            os.link(log.backup(state), f"{folder}/{name}")
        manager.install(log.host.listing(folder))
        if entry["added"]:
            manager.remove(entry["added"])


@contextlib.contextmanager
def _config_kept(log: Journal, entry: Entry) -> Iterator[None]:
    """A package replaces a config that nobody has edited, and Docker's turns CRI off. After a crash, `kept` is still there."""
    config = daemon.config_path(log.host)
    paths = [config + suffix for suffix in ("", ".dpkg-dist", ".rpmnew")]
    kept: Dict[str, State] = entry["kept"] or {path: log.back_up(path) for path in paths}
    entry["kept"] = kept
    log.save()
    try:
        yield
    finally:
        for path, state in kept.items():
            log.put_back(path, state)
        entry["kept"] = {}
        log.save()
