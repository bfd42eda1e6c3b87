"""The node's journal. Every write is recorded durably before it is made; docs/state.md has the format."""

import contextlib
import fcntl
import io
import json
import os
import posixpath
from typing import Any, BinaryIO, Dict, Iterator, List, Optional, Set

from . import journal_format, labels, path_state
from .errors import RefitError
from .host import Host
from .journal_format import FORMAT
from .path_state import State
from .shapes import Mismatch

FOLDER = "/var/lib/refit"
# In the place of a migration, for the writes that keep what a reboot would lose. No rollback undoes them.
KEPT = "reboot"
_FILE = FOLDER + "/journal.json"
_BACKUPS = FOLDER + "/backups"
_PRIVATE_FILE: State = {"type": "file", "mode": 0o600}
# Files that only release 0.1.0's migrations wrote, and that their rollback removes.
_TRACES = {
    "cgroup": "/etc/default/grub.d/zz-refit-cgroup-v2.cfg",
    "containerd": "/etc/systemd/system/containerd.service.d/zz-refit.conf",
    "kube_proxy": "/etc/sysctl.d/zz-refit-ip-forward.conf",
    "static_pods": "/var/lib/refit-static-pods/_records/*.json",
}

Entry = Dict[str, Any]


class Journal:
    def __init__(self, host: Host) -> None:
        self.host = host
        stored = _load(host)
        self.node: Optional[Dict[str, str]] = stored["node"]
        self.undoing: Optional[Dict[str, Any]] = stored["undoing"]
        self.entries: List[Entry] = stored["entries"]
        # The runs whose entries were pruned, by migration.
        self._pruned: Dict[str, List[str]] = stored["pruned"] if "pruned" in stored else _pruned_without_a_record(host, self.entries)

    def summary(self) -> Dict[str, Any]:
        """Names each migration that can be rolled back, with what the node ran before it, and each that cannot since it was pruned."""
        origins: Dict[str, Optional[str]] = {}
        for entry in self.above_floors():
            origins[entry["migration"]] = origins.get(entry["migration"]) or entry.get("origin")
        if self.undoing and self.undoing["boot_id"] == self.host.boot_id():
            origins.update({name: goal for name, goal in self.undoing["goal"].items() if name not in origins})
        pruned = sorted(set(self._pruned) - set(origins))
        floors = {entry["migration"]: entry["origin"] for entry in self.entries if _is_floor(entry)}
        last = {entry["migration"]: entry for entry in self.entries}
        finalized = sorted(name for name, entry in last.items() if entry["kind"] == "origin" and entry["origin"] is None)
        return {"format": FORMAT, "node": self.node, "origins": origins, "pruned": pruned, "floors": floors, "finalized": finalized}

    def above_floors(self) -> List[Entry]:
        """Returns the entries that a rollback undoes: those that follow their migration's last floor, or all where it has none."""
        floors = {entry["migration"]: index for index, entry in enumerate(self.entries) if _is_floor(entry)}
        floors[KEPT] = len(self.entries)
        return [entry for index, entry in enumerate(self.entries) if index > floors.get(entry["migration"], -1)]

    def pruned_of_run(self, run: str) -> List[str]:
        """Names the migrations whose share of that run was pruned, unless a later run of the same name has written."""
        written = {entry["migration"] for entry in self.entries if entry["run"] == run}
        return sorted(name for name, runs in self._pruned.items() if run in runs and name not in written)

    def prune(self, migrations: List[str]) -> None:
        """Forgets these migrations' entries, and remembers that it has."""
        for entry in self.entries:
            if entry["migration"] in migrations:
                self._pruned[entry["migration"]] = sorted({entry["run"], *self._pruned.get(entry["migration"], [])})
        self.entries = [entry for entry in self.entries if entry["migration"] not in migrations]
        self.save()

    def forget_pruning(self, migrations: Set[str]) -> None:
        """Takes effect with the next save."""
        self._pruned = {name: runs for name, runs in self._pruned.items() if name not in migrations}

    def record(self, run: str, migration: str, kind: str, **details: Any) -> None:
        entry = dict(details, run=run, migration=migration, kind=kind)
        journal_format.check_entry(entry, f"{_FILE} cannot take the new entry")
        # A repeated file write keeps its place in the order; a repeated note adds nothing.
        if kind == "path" or entry not in self.entries:
            self.entries.append(entry)
            self.save()

    def write(self, run: str, migration: str, path: str, state: State, content: Optional[BinaryIO] = None, shared: bool = False) -> None:
        """Puts the state at a resolved path, after any missing parent folders. `shared` marks containerd's config."""
        parent = posixpath.dirname(path)
        if not self.host.exists(parent):
            self.write(run, migration, parent, {"type": "folder", "mode": 0o755}, shared=shared)
        located = self.host.locate(path, follow=False)
        state = labels.with_default(self.host, path, state)
        before = self.back_up(located)
        self.record(run, migration, "path", path=path, before=before, after=state, **({"shared": True} if shared else {}))
        path_state.put(located, state, content)

    def put_back(self, path: str, state: State) -> None:
        located = self.host.locate(path, follow=False)
        today = path_state.capture(located)
        if "xattrs" not in state and state["type"] != "absent":
            # Release 0.1.0 recorded none, so those that the path has now are the best that is known.
            kept = path_state.with_content(today, state.get("sha256", ""))["xattrs"] if today["type"] == state["type"] else {}
            state = dict(state, xattrs=kept)
        if state == today:
            # Whatever stopped the write would stop its undoing too.
            path_state.leave(located)
        elif state["type"] == "file":
            with open(self.backup(state), "rb") as original:
                path_state.put(located, state, original)
        else:
            path_state.put(located, state)

    def forget(self, entry: Entry) -> None:
        self.entries = [other for other in self.entries if other is not entry]
        self.save()

    def backup(self, state: State) -> str:
        return self.host.locate(f"{_BACKUPS}/{state['sha256']}")

    def back_up(self, located: str) -> State:
        """Returns what is at the path, and keeps a file's content."""
        state = path_state.capture(located)
        if state["type"] == "file":
            with open(located, "rb") as content:
                self.keep_backup(state, content)
        return state

    def keep_backup(self, state: State, content: BinaryIO) -> None:
        path_state.put(self.backup(state), _PRIVATE_FILE, content)

    def read_backup(self, state: State) -> bytes:
        with open(self.backup(state), "rb") as backup:
            return backup.read()

    def drop_unused_backups(self) -> None:
        used = {entry["before"].get("sha256") for entry in self.entries if entry["kind"] == "path"}
        used |= {state.get("sha256") for entry in self.entries for key in ("old", "kept") for state in entry.get(key, {}).values()}
        for path in self.host.listing(_BACKUPS):
            if posixpath.basename(path) not in used:
                os.unlink(self.host.locate(path))

    def save(self) -> None:
        stored = {"format": FORMAT, "node": self.node, "undoing": self.undoing, "entries": self.entries, "pruned": self._pruned}
        text = json.dumps(stored, indent=1, sort_keys=True)
        path_state.put(self.host.locate(_FILE), _PRIVATE_FILE, io.BytesIO(text.encode()))


def _is_floor(entry: Entry) -> bool:
    return entry["kind"] == "origin" and bool(entry.get("floor"))


def _load(host: Host) -> Dict[str, Any]:
    content = host.read(_FILE)
    if content is None:
        return {"node": None, "undoing": None, "entries": [], "pruned": {}}
    try:
        return journal_format.parse(_FILE, content)
    except Mismatch as error:
        raise RefitError(f"{_FILE} is damaged: {error}. Repair it, or put back a copy. The original files are in {_BACKUPS}") from None


def _pruned_without_a_record(host: Host, entries: List[Entry]) -> Dict[str, List[str]]:
    """Finds the migrations that have left a file and no entry. Release 0.1.0 left the same journal after pruning as after a rollback."""
    written = {entry["migration"] for entry in entries}
    return {name: [] for name, pattern in _TRACES.items() if name not in written and host.glob(pattern)}


@contextlib.contextmanager
def writing(host: Host) -> Iterator[Journal]:
    """Waits for other writers: a module may outlive the controller that started it."""
    for folder in (FOLDER, _BACKUPS):
        os.makedirs(host.locate(folder), 0o700, exist_ok=True)
    os.chmod(host.locate(FOLDER), 0o700)
    with open(host.locate(FOLDER + "/lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Journal(host)


@contextlib.contextmanager
def reading_or_writing(host: Host, is_writing: bool) -> Iterator[Journal]:
    """Locks the journal only for a writer, since locking creates its folder."""
    if is_writing:
        with writing(host) as log:
            yield log
    else:
        yield Journal(host)


def note_origin(host: Host, run: str, migration: str, origin: Optional[str], is_floor: bool = False) -> Dict[str, Any]:
    """Records what the node ran before a migration that may write no file. None records that the migration is finalized."""
    with writing(host) as log:
        log.record(run, migration, "origin", origin=origin, **({"floor": True} if is_floor else {}))
    return {}
