"""Releases that are unpacked on the node, and not yet in use."""

import contextlib
import io
import json
import os
import re
import shutil
from typing import Any, Dict, Iterator, Optional

from .. import path_state
from ..errors import RefitError
from ..host import Host
from . import daemon, unit

# On the filesystem of the final place, which /var may not be, and /var may be noexec.
FOLDER = "/usr/local/lib/refit"
PROGRAMS = (unit.SHIM, "ctr", "containerd")
PROOF = "proven"
OPEN_FILES = "open-files"
_RECORD = "sha256.json"
_PROGRAM: path_state.State = {"type": "file", "mode": 0o755}


def folder_of(name: str) -> str:
    return f"{FOLDER}/{name}"


def hashes(host: Host, name: str) -> Optional[Dict[str, str]]:
    """By file. None unless staging finished and the files are still what they were."""
    found = _found(host, name)
    return found if found and _recorded(host, name) == found else None


def releases(host: Host) -> Dict[str, Dict[str, str]]:
    """By name, the checksums that each staged release had when it was unpacked."""
    names = [os.path.basename(os.path.dirname(path)) for path in host.glob(f"{FOLDER}/*/{_RECORD}")]
    return {name: _recorded(host, name) for name in names}


@contextlib.contextmanager
def filling(host: Host, name: str) -> Iterator[str]:
    """Leaves a whole release, or nothing staged at all."""
    folder = host.locate(folder_of(name))
    shutil.rmtree(folder, ignore_errors=True)
    try:
        os.makedirs(folder, 0o755)
        yield folder
        write_note(host, f"{name}/{_RECORD}", json.dumps(_found(host, name)))
    except (OSError, EOFError, RefitError) as error:
        remove(host)
        raise RefitError(f"{name} could not be staged in {FOLDER}: {error}") from None


def unpack_tarball(host: Host, folder: str, archive: str, version: str) -> None:
    import tarfile  # Only this step needs it, and every module run pays for an import.

    try:
        with tarfile.open(archive, "r|*") as tarball:
            for member in tarball:
                name = re.sub(r"^(\./)?bin/", "", member.name)
                if member.isfile() and name in PROGRAMS:
                    path_state.put(f"{folder}/{name}", _PROGRAM, tarball.extractfile(member))  # type: ignore[arg-type]
    except tarfile.TarError as error:
        raise RefitError(str(error)) from None
    for name in PROGRAMS:
        if not os.path.exists(f"{folder}/{name}"):
            raise RefitError(f"the tarball has no bin/{name}")
    run_once(host, folder, version)


def copy_program(source: str, destination: str) -> None:
    with open(source, "rb") as content:
        path_state.put(destination, _PROGRAM, content)


def run_once(host: Host, folder: str, version: str) -> None:
    found = daemon.version_of(host, f"{folder}/containerd") or host.run(f"{folder}/containerd", "--version").strip()
    if found != version:
        raise RefitError(f"it holds another version: {found}")


def note(host: Host, name: str) -> Optional[str]:
    return host.text(folder_of(name)) or None


def write_note(host: Host, name: str, text: str) -> None:
    path_state.put(host.locate(folder_of(name)), {"type": "file", "mode": 0o644}, io.BytesIO(text.encode()))


def remove(host: Host) -> None:
    shutil.rmtree(host.locate(FOLDER), ignore_errors=True)


def unstage(host: Host, check_mode: bool) -> Dict[str, Any]:
    """A rollback needs none of it, since the journal has the old programs and packages."""
    is_there = host.exists(FOLDER)
    if is_there and not check_mode:
        remove(host)
    return {"changed": is_there, "diff": {"prepared": f"--- {FOLDER} (removed)\n" if is_there else ""}}


def _recorded(host: Host, name: str) -> Dict[str, str]:
    try:
        recorded = json.loads(host.text(f"{folder_of(name)}/{_RECORD}"))
    except (ValueError, RecursionError):
        return {}
    return recorded if isinstance(recorded, dict) else {}


def _found(host: Host, name: str) -> Dict[str, str]:
    paths = [path for path in host.glob(f"{folder_of(name)}/*") + host.glob(f"{folder_of(name)}/*/*") if not path.endswith(_RECORD)]
    return {path: path_state.capture(host.locate(path))["sha256"] for path in paths}
