"""The user's hooks: which task files a folder holds, what those take in, and whether a roll can run them."""

import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ...module_utils.errors import RefitError
from ...module_utils.path_state import sha256_of
from ..model.nested import Json
from . import hook_files

NAMES = ("before_drain", "after_drain", "after_verify", "after_uncordon", "after_failure", "after_report")
# Under any strategy but the linear one these end the whole playbook, past every rescue.
_ONLY_IN_BATCHES = ("pause", "add_host")
# These would take the node out of the play, with no rescue.
_ENDINGS = ("end_host", "end_role", "end_batch", "end_play")
_MAX_BYTES = 256 << 10


def in_folder(folder: str | None, pacing: str) -> Json:
    """Returns the settings `hooks` and `hook_digests`."""
    hooks = {hook: f"{folder}/{hook}.yml" for hook in NAMES if folder and os.path.lexists(f"{folder}/{hook}.yml")}
    hook_digests = {}
    for hook, path in hooks.items():
        digests: dict[Path, str] = {}
        try:
            _take_in(Path(os.path.normpath(path)), None if hook == "after_report" else pacing, digests)
        except OSError as error:
            raise RefitError(f"a hook in refit_hooks_dir cannot be read: {error}") from None
        hook_digests[hook] = {os.path.relpath(file, folder): digest for file, digest in digests.items()}
    return {"hooks": hooks, "hook_digests": hook_digests}


def misnamed(folder: str) -> Iterator[tuple[str, str]]:
    """Yields each file that seems meant as a hook, with that hook. One beside that hook, or one that a hook names, is a helper."""
    files = sorted(name for name in os.listdir(folder) if not os.path.isdir(f"{folder}/{name}"))
    readable = [path for hook in NAMES if os.path.isfile(path := f"{folder}/{hook}.yml") and os.access(path, os.R_OK)]
    for name in files:
        hook = _meant_by(name)
        if hook and f"{hook}.yml" not in files and not any(os.fsencode(name) in Path(path).read_bytes() for path in readable):
            yield name, hook


def _meant_by(name: str) -> str | None:
    """Returns the hook that a file is nearly named after. A name such as after_verify.yml.bak is out of the way on purpose."""
    stem, _dot, extension = name.strip().lower().partition(".")
    if extension not in ("", "yml", "yaml", "yml.yml", "yml.txt"):
        return None
    stem = re.sub("^post", "after", re.sub("^pre", "before", stem.lstrip("0123456789-_")))
    near = difflib.get_close_matches(stem, NAMES, n=1, cutoff=0.8)
    return near[0] if near else None


def _take_in(path: Path, pacing: str | None, digests: dict[Path, str]) -> None:
    """Checks a file of tasks, and adds its digest and those of the files that it names. Without a pacing, it may end the play."""
    digests[path] = _digest(path)
    if path.stat().st_size > _MAX_BYTES:
        raise RefitError(f"{path} holds more than {_MAX_BYTES >> 10} KiB, the most that refit reads of a hook's tasks")
    try:
        tasks = list(_tasks(yaml.load(path.read_bytes(), yaml.BaseLoader), set()))
    except yaml.YAMLError:
        # Ansible parses each hook before the lock, and says what is wrong.
        return
    except RecursionError:
        raise RefitError(f"{path} is nested too deeply to be a file of tasks") from None
    for task in tasks:
        for key, value in task.items():
            if hook_files.action_of(key) in _ONLY_IN_BATCHES and pacing == "window":
                raise RefitError(f"{path} uses {key}, which Ansible cannot run with refit_pacing=window. For a delay, use wait_for")
            if hook_files.action_of(key) == "meta" and value in _ENDINGS and pacing:
                raise RefitError(f"{path} uses meta: {value}, which would leave the node halfway. To stop at a node, use fail")
        for named, has_tasks in hook_files.of_task(path.parent, task):
            if named not in digests and has_tasks:
                _take_in(named, pacing, digests)
            elif named not in digests:
                digests[named] = _digest(named)


def _digest(path: Path) -> str:
    if not path.is_file():
        raise RefitError(f"a hook in refit_hooks_dir cannot be read: {path} is no file")
    with path.open("rb") as file:
        return sha256_of(file)


def _tasks(tasks: Any, seen: set[int]) -> Iterator[Json]:
    """Yields a task once, however many aliases it has."""
    for task in tasks if isinstance(tasks, list) else []:
        if isinstance(task, dict) and id(task) not in seen:
            seen.add(id(task))
            yield task
            yield from (inner for part in ("block", "rescue", "always") for inner in _tasks(task.get(part), seen))
