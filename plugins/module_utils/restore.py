"""Puts back what the journal holds, newest write first."""

import difflib
import hashlib
import io
from typing import Any, Callable, Dict, List, Optional, Tuple

from . import journal, path_state, selinux
from .boot import entry_files, grubenv, loaders, trial
from .containerd import packages, staging
from .errors import Refusal
from .host import Host
from .journal import Entry, Journal
from .path_state import State

_Chooser = Callable[[Entry], bool]


def restore(host: Host, migrations: Optional[List[str]], run: Optional[str], check_mode: bool) -> Dict[str, Any]:
    """Undoes these migrations, or only one run's share of them. None stands for all."""
    with journal.reading_or_writing(host, not check_mode and host.exists(journal.FOLDER)) as log:
        return _restore(log, migrations, run, check_mode)


def _restore(log: Journal, migrations: Optional[List[str]], run: Optional[str], check_mode: bool) -> Dict[str, Any]:
    host = log.host
    _refuse_pruned(log, migrations, run)
    keeps = None if run else _runtime_migration_kept(log, migrations)
    has_containerd = any(entry["migration"] == "containerd" for entry in log.entries)
    # A run's own restore takes its floor away too.
    above = log.entries if run else log.above_floors()
    staying = [entry for entry in log.entries if not any(entry is other for other in above)]

    def is_chosen(entry: Entry) -> bool:
        if any(entry is other for other in staying):
            return False
        if keeps and entry.get("shared"):
            return keeps == "cgroup" and has_containerd
        return (migrations is None or entry["migration"] in migrations) and run in (None, entry["run"])

    chosen = [entry for entry in log.entries if is_chosen(entry)]
    if check_mode:
        _prepare(log, is_chosen)
    elif chosen:
        for entry in log.entries:
            if keeps == "containerd" and entry.get("shared"):
                entry["migration"] = keeps
        for content in _prepare(log, is_chosen).values():
            log.keep_backup(_state_of(content), io.BytesIO(content))
        if not run:
            # These were written again after any pruning. Their rollback has to be repeatable once it has emptied the journal.
            log.forget_pruning({entry["migration"] for entry in chosen} - {keeps})
        log.save()
        for entry in [entry for entry in reversed(log.entries) if is_chosen(entry)]:
            _undo(log, entry)
            log.forget(entry)
        log.drop_unused_backups()
        if any(entry["migration"] == "containerd" for entry in chosen):
            staging.remove(host)
    commands = [loaders.SUPPORTED[entry["loader"]].command(entry["arguments"]) for entry in chosen if entry["kind"] == "boot"]
    paths = sorted({entry["path"] for entry in chosen if entry["kind"] == "path"})
    return {
        "changed": bool(chosen),
        # A backup may hold a password, so only the names are shown.
        "diff": {"prepared": "".join(f"restore {path}\n" for path in paths)},
        "migrations": sorted({entry["migration"] for entry in chosen} - {keeps}),
        "keeps": keeps,
        "paths": paths,
        "restart_required": any(entry["migration"] in ("cgroup", "containerd") for entry in chosen),
        "reboot_required": any(entry["kind"] in ("boot", "grubenv") for entry in chosen),
        "commands": [] if host.is_live else [loaders.shown(command) for command in commands[:1] if command],
    }


def put_back(host: Host, run: str) -> Dict[str, Any]:
    """Returns the files that this run has changed, and that are as they were before it. The trial entry is meant to go."""
    before: Dict[str, State] = {}
    after: Dict[str, State] = {}
    for entry in Journal(host).entries:
        if entry["kind"] == "path" and entry["run"] == run and entry["path"] not in (entry_files.TRIAL_ENTRY, trial.CUSTOM):
            before.setdefault(entry["path"], entry["before"])
            after[entry["path"]] = entry["after"]
    changed = [path for path in sorted(before) if not path_state.same_content(before[path], after[path])]
    return {"files": [path for path in changed if path_state.is_as(host.locate(path, follow=False), before[path])]}


def prune(host: Host, migrations: List[str], check_mode: bool) -> Dict[str, Any]:
    """Gives up the way back: forgets these migrations' writes and deletes the backups."""
    has_staged = "containerd" in migrations and host.exists(staging.FOLDER)
    changed = has_staged or any(entry["migration"] in migrations for entry in Journal(host).entries)
    if changed and not check_mode:
        with journal.writing(host) as log:
            log.prune(migrations)
            log.drop_unused_backups()
        if has_staged:
            staging.remove(host)
    return {"changed": changed}


def _refuse_pruned(log: Journal, migrations: Optional[List[str]], run: Optional[str]) -> None:
    pruned = log.pruned_of_run(run) if run else log.summary()["pruned"]
    lost = [name for name in pruned if migrations is None or name in migrations]
    if lost:
        raise Refusal("rollback.backups_pruned", f"the backups of {', '.join(lost)} have been pruned, so there is nothing to put back")


def _runtime_migration_kept(log: Journal, migrations: Optional[List[str]]) -> Optional[str]:
    """Where only one of cgroup and containerd is undone, the other.

    Both rewrite containerd's config, so its lines cannot be told apart. For 1.x the original comes back, and for 2.x today's file stays.
    The controller then sets the driver in it.
    """
    others = {"cgroup", "containerd"} - set(migrations or ("cgroup", "containerd"))
    return next((entry["migration"] for entry in log.entries if {entry["migration"]} == others), None)


def _prepare(log: Journal, is_chosen: _Chooser) -> Dict[str, bytes]:
    """Refuses, or rewrites the entries in memory so that the chosen ones can simply be undone. Returns the new backups, by hash."""
    contents: Dict[str, bytes] = {}
    for entry in [entry for entry in log.entries if entry["kind"] == "grubenv" and is_chosen(entry) and entry["value"] != trial.ENTRY_ID]:
        if _variable(log, entry) not in (entry["value"], entry["was"]):
            raise Refusal("rollback.file_edited", f"{entry['name']} in {entry['file']} has changed since refit wrote it")
    for entry in [entry for entry in log.entries if entry["kind"] == "packages" and is_chosen(entry)]:
        for name, state in entry["old"].items():
            _check_backup(log, name, state)
    paths = {entry["path"] for entry in log.entries if entry["kind"] == "path" and is_chosen(entry)}
    for path in sorted(path for path in paths if not (_went_with_its_kernel(log, path) or _is_only_the_trial_entry(log, path))):
        writes = [entry for entry in log.entries if entry.get("path") == path]
        writes = writes[next(index for index, entry in enumerate(writes) if is_chosen(entry)) :]
        made = _writes_made(log, path, writes)
        if not all(is_chosen(entry) for entry in writes) and any(entry["after"]["type"] == "file" for entry in writes):
            _move_chosen_last(log, path, writes, made, is_chosen, contents)
    return contents


def _writes_made(log: Journal, path: str, writes: List[Entry]) -> List[Entry]:
    """Leaves out those that were recorded and never made, or are undone already."""
    made: List[Entry] = []
    current = path_state.capture(log.host.locate(path, follow=False))
    for index, entry in reversed(list(enumerate(writes))):
        if path_state.same_content(current, entry["after"]) or _was_repaired(writes[: index + 1], made):
            made.insert(0, entry)
            current = entry["before"]
        elif not any(path_state.same_content(current, earlier["before"]) for earlier in writes[: index + 1]):
            raise Refusal("rollback.file_edited", f"{path} has changed since refit wrote it, and restoring it would lose that change")
        _check_backup(log, path, entry["before"])
    return made


def _was_repaired(earlier: List[Entry], later: List[Entry]) -> bool:
    """Whether a later run has migrated containerd's file again. What it found there was drift, and is not the origin."""
    first, again = ({entry["run"] for entry in part if entry["migration"] == "containerd"} for part in (earlier, later))
    return bool(first and again - first)


def _check_backup(log: Journal, name: str, state: State) -> None:
    if state["type"] == "file" and not path_state.same_content(path_state.capture(log.backup(state)), state):
        raise Refusal("rollback.backup_damaged", f"the backup of {name}, {log.backup(state)}, is missing or altered")


def _move_chosen_last(
    log: Journal, path: str, writes: List[Entry], made: List[Entry], is_chosen: _Chooser, contents: Dict[str, bytes]
) -> None:
    """Replays the edits that stay on the original, and leaves one chosen entry that leads from there to today's file."""
    chosen = next(entry for entry in writes if is_chosen(entry))
    today = path_state.capture(log.host.locate(path))
    state, replayed = writes[0]["before"], []
    for entry in made:
        if not is_chosen(entry):
            texts = _texts(log, path, contents, (state, entry["before"], entry["after"]))
            merged = texts and without_first_edit(*texts)
            if not merged:
                raise Refusal(
                    "rollback.shared_file", f"the {entry['migration']} migration's edit of {path} builds on that of {chosen['migration']}"
                )
            after = path_state.with_content(entry["after"], _state_of(merged)["sha256"])
            contents[after["sha256"]] = merged
            replayed.append((entry, dict(entry, before=state, after=after)))
            state = after
    kept = {id(old): new for old, new in replayed}
    log.entries = [kept.get(id(entry), entry) for entry in log.entries if id(entry) in kept or not any(entry is write for write in writes)]
    log.entries.append(dict(chosen, before=state, after=today))


def without_first_edit(original: bytes, after_first: bytes, after_second: bytes) -> Optional[bytes]:
    """A three-way merge of lines: the original with only the second edit, or None where that edit may depend on the first."""
    base = after_first.splitlines(True)
    undo, keep = _hunks(base, original.splitlines(True)), _hunks(base, after_second.splitlines(True))
    for undo_start, undo_end, _lines in undo:
        for start, end, _kept in keep:
            # Lines added right below the first edit may belong to a table that it opened.
            if (start < undo_end and undo_start < end) or start == end == undo_end:
                return None
    for start, end, lines in sorted(undo + keep, reverse=True):
        base[start:end] = lines
    return b"".join(base)


def _hunks(base: List[bytes], other: List[bytes]) -> List[Tuple[int, int, List[bytes]]]:
    operations = difflib.SequenceMatcher(None, base, other, autojunk=False).get_opcodes()
    return [(start, end, other[other_start:other_end]) for tag, start, end, other_start, other_end in operations if tag != "equal"]


def _texts(log: Journal, path: str, contents: Dict[str, bytes], states: Tuple[State, ...]) -> Optional[List[bytes]]:
    if any(state["type"] != "file" for state in states):
        return None
    today = log.host.read(path) or b""
    known = dict(contents, **{_state_of(today)["sha256"]: today})
    return [known[state["sha256"]] if state["sha256"] in known else log.read_backup(state) for state in states]


def _state_of(content: bytes) -> State:
    return {"type": "file", "sha256": hashlib.sha256(content).hexdigest()}


def _variable(log: Journal, entry: Entry) -> Optional[str]:
    return grubenv.variables(log.host.text(entry["file"])).get(entry["name"])


def _is_only_the_trial_entry(log: Journal, path: str) -> bool:
    """Someone may have changed it at the console, to make it boot. It is still refit's to remove."""
    if path == entry_files.TRIAL_ENTRY:
        return True
    return path == trial.CUSTOM and log.host.exists(path) and not trial.without_entry(log.host.text(path))


def _went_with_its_kernel(log: Journal, path: str) -> bool:
    return path.startswith(entry_files.FOLDERS) and not log.host.exists(path)


def _undo(log: Journal, entry: Entry) -> None:
    if entry["kind"] == "boot":
        loaders.undo(log.host, entry)
    elif entry["kind"] == "grubenv":
        # GRUB empties next_entry when it boots it.
        if _variable(log, entry) in (entry["value"], ""):
            grubenv.write(log.host, entry["file"], entry["name"], entry["was"])
    elif entry["kind"] == "selinux-rule" and log.host.is_live:
        selinux.remove_rule(log.host)
    elif entry["kind"] == "packages":
        packages.undo(log, entry)
    elif entry["kind"] == "path" and not _went_with_its_kernel(log, entry["path"]):
        log.put_back(entry["path"], entry["before"])
