"""The user's hooks: which task files a folder holds, what those take in, and whether a roll can run them."""

import difflib
import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ...module_utils.errors import RefitError
from ...module_utils.path_state import sha256_of
from ..model.nested import Json

NAMES = ("before_drain", "after_drain", "after_verify", "after_uncordon", "after_failure", "after_report")
# Under any strategy but the linear one these end the whole playbook, past every rescue.
_ONLY_IN_BATCHES = ("pause", "add_host")
# These would take the node out of the play, with no rescue.
_ENDINGS = ("end_host", "end_role", "end_batch", "end_play")
# By action, the option that names a file on the controller, and where Ansible also looks for it.
_NAMING = {
    "include_tasks": ("file", "tasks"),
    "import_tasks": ("file", "tasks"),
    "include_vars": ("file", "vars"),
    "script": ("cmd", "files"),
    "copy": ("src", "files"),
    "unarchive": ("src", "files"),
    "template": ("src", "templates"),
}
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
        entries = list(_entries(yaml.load(path.read_bytes(), yaml.BaseLoader), set()))
    except yaml.YAMLError:
        # Ansible parses each hook before the lock, and says what is wrong.
        return
    except RecursionError:
        raise RefitError(f"{path} is nested too deeply to be a file of tasks") from None
    for key, value in entries:
        action = key.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")
        if action in _ONLY_IN_BATCHES and pacing == "window":
            raise RefitError(f"{path} uses {key}, which Ansible cannot run with refit_pacing=window. For a delay, use wait_for")
        if action == "meta" and value in _ENDINGS and pacing:
            raise RefitError(f"{path} uses meta: {value}, which would leave the node halfway. To stop at a node, use fail")
        for named in _named_files(path.parent, action, value):
            if named in digests:
                continue
            if action.endswith("_tasks"):
                _take_in(named, pacing, digests)
            else:
                digests[named] = _digest(named)


def _named_files(folder: Path, action: str, arguments: Any) -> Iterator[Path]:
    """Yields the controller's files that a task may read. A variable in a name stands for any text, and at its start for the folder."""
    if action not in _NAMING:
        return
    option, subfolder = _NAMING[action]
    if isinstance(arguments, dict) and str(arguments.get("remote_src")).lower() in ("true", "yes"):
        return
    text = str(arguments.get(option, "") if isinstance(arguments, dict) else arguments)
    words = re.sub(r"\{\{.*?\}\}", "\0", text).split()
    names = [word.removeprefix(f"{option}=").strip("\"'") for word in words if word.startswith(f"{option}=") or "=" not in word]
    name = names[0].removeprefix("\0/") if names else ""
    # The reports are new with each run.
    if not name.strip("\0") or "report_dir" in text:
        return
    for place in (folder, folder / subfolder):
        pattern = os.path.join(glob.escape(str(place)), glob.escape(name).replace("\0", "*"))
        yield from (Path(os.path.normpath(found)) for found in sorted(glob.glob(pattern)) if os.path.isfile(found))


def _digest(path: Path) -> str:
    if not path.is_file():
        raise RefitError(f"a hook in refit_hooks_dir cannot be read: {path} is no file")
    with path.open("rb") as file:
        return sha256_of(file)


def _entries(tasks: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Yields a task once, however many aliases it has."""
    for task in tasks if isinstance(tasks, list) else []:
        if isinstance(task, dict) and id(task) not in seen:
            seen.add(id(task))
            yield from task.items()
            yield from (entry for part in ("block", "rescue", "always") for entry in _entries(task.get(part), seen))
