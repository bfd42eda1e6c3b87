"""Applies a migration's planned changes through the journal."""

import base64
import hashlib
import io
from typing import Any, Dict, List, Optional, Tuple

from . import journal, path_state
from .boot import grubenv, loaders
from .errors import RefitError
from .host import Host
from .path_state import State

# path, and optionally: content (base64) or source (a file on the node, with its sha256), mode, gid, label, replaces, shared.
# With neither content nor source it is a folder, or with `remove` nothing. `replaces` is the hash that the edit started from, or "absent".
# With `variables` the path is GRUB's environment block, and only those are set.
Change = Dict[str, Any]


def apply(
    host: Host,
    run: str,
    migration: str,
    changes: List[Change],
    check_mode: bool,
    origin: Optional[str] = None,
    loader: Optional[str] = None,
) -> Dict[str, Any]:
    """`origin` is what the node ran before, which a rollback has to arrive at. With `loader`, the changes are to make it boot cgroup v2."""
    regenerate = loader and host.is_live
    # A node that refit has never written to, and that needs nothing, gets no journal.
    is_writing = not check_mode and bool(regenerate or host.exists(journal.FOLDER) or _pending(host, changes))
    with journal.reading_or_writing(host, is_writing) as log:
        # Under the lock, since another writer may have changed a file while this one waited.
        pending = _pending(host, changes)
        if is_writing and (pending or regenerate):
            if origin:
                log.record(run, migration, "origin", origin=origin)
            if loader:
                # Recorded first, so that a restore, which goes backwards, comes to it last.
                log.record(run, migration, "boot", **loaders.describe_for_undo(host, loader))
            for change, path, state in pending:
                _write(log, run, migration, change, path, state)
            if loader and regenerate:
                loaders.generate_for_v2(host, loader)
    return {"changed": bool(pending or regenerate), "paths": [change["path"] for change, _path, _state in pending]}


def file_change(path: str, content: bytes) -> Change:
    return {"path": path, "content": base64.b64encode(content).decode()}


def _pending(host: Host, changes: List[Change]) -> List[Tuple[Change, str, State]]:
    """Returns the changes that are still to be made, each with its resolved path and the state that it leads to."""
    pending = []
    for change in changes:
        planned = _plan(host, change)
        if planned:
            pending.append((change, *planned))
    return pending


def _plan(host: Host, change: Change) -> Optional[Tuple[str, State]]:
    # A linked configuration file is edited where it lies. A linked program may belong to a package, so the link is replaced.
    path = host.resolve(change["path"], follow=not (change.get("source") or change.get("remove")))
    current = path_state.capture(host.locate(path, follow=False))
    if change.get("variables"):
        return None if change["variables"].items() <= grubenv.variables(host.text(path)).items() else (path, current)
    if change.get("remove"):
        return None if current["type"] == "absent" else (path, dict(path_state.ABSENT))
    if change.get("source"):
        wanted: State = {"type": "file", "mode": 0o755, "sha256": change["sha256"]}
    elif change.get("content") is not None:
        wanted = {"type": "file", "mode": 0o644, "sha256": hashlib.sha256(base64.b64decode(change["content"])).hexdigest()}
    else:
        wanted = {"type": "folder", "mode": 0o755}
    if current["type"] == wanted["type"]:
        wanted = path_state.with_content(current, wanted["sha256"]) if wanted["type"] == "file" else dict(current)
    elif current["type"] not in ("absent", "symlink"):
        raise RefitError(f"{path} is a {current['type']}, where refit has to put a {wanted['type']}")
    wanted.update({key: change[key] for key in ("mode", "gid", "label") if change.get(key) is not None})
    if wanted == current:
        return None
    if change.get("replaces") not in (None, current.get("sha256", "absent")):
        raise RefitError(f"{path} changed while refit was editing it. Nothing was written; run again")
    return path, wanted


def _write(log: journal.Journal, run: str, migration: str, change: Change, path: str, state: State) -> None:
    if change.get("variables"):
        for name, value in change["variables"].items():
            log.record(run, migration, "grubenv", file=path, name=name, was=grubenv.variables(log.host.text(path)).get(name), value=value)
            grubenv.write(log.host, path, name, value)
    elif change.get("source"):
        with open(log.host.locate(change["source"]), "rb") as source:
            log.write(run, migration, path, state, source)
    else:
        log.write(
            run,
            migration,
            path,
            state,
            io.BytesIO(base64.b64decode(change["content"])) if state["type"] == "file" else None,
            bool(change.get("shared")),
        )
