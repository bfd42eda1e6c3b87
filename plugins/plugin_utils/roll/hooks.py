"""The user's hooks: which task files a folder holds, and whether a roll can run them."""

import difflib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ...module_utils.errors import RefitError
from ..model.nested import Json

NAMES = ("before_drain", "after_drain", "after_verify", "after_uncordon", "after_failure", "after_report")
# Under any strategy but the linear one these end the whole playbook, past every rescue.
_ONLY_IN_BATCHES = ("pause", "add_host")
# These would take the node out of the play, with no rescue.
_ENDINGS = ("end_host", "end_role", "end_batch", "end_play")


def in_folder(folder: str | None, pacing: str) -> Json:
    """Returns the settings `hooks` and `hooks_digest`."""
    hooks = {hook: f"{folder}/{hook}.yml" for hook in NAMES if folder and os.path.lexists(f"{folder}/{hook}.yml")}
    try:
        contents = [(hook, Path(path).read_bytes()) for hook, path in hooks.items()]
        for hook, path in hooks.items():
            if hook != "after_report":
                _refuse_what_ends_the_play(Path(path), pacing, set())
    except OSError as error:
        raise RefitError(f"a hook in refit_hooks_dir cannot be read: {error}") from None
    return {"hooks": hooks, "hooks_digest": hashlib.sha256(repr(contents).encode()).hexdigest()[:12] if hooks else None}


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


def _refuse_what_ends_the_play(path: Path, pacing: str, seen: set[Path]) -> None:
    """Follows the includes whose file is named outright."""
    seen.add(path.resolve())
    try:
        tasks = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError:
        # Ansible parses each hook before the lock, and says what is wrong.
        return
    for key, value in _entries(tasks):
        action = key.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")
        if action in _ONLY_IN_BATCHES and pacing == "window":
            raise RefitError(f"{path} uses {key}, which Ansible cannot run with refit_pacing=window. For a delay, use wait_for")
        if action == "meta" and value in _ENDINGS:
            raise RefitError(f"{path} uses meta: {value}, which would leave the node halfway. To stop at a node, use fail")
        if action in ("include_tasks", "import_tasks"):
            included = path.parent / str(value.get("file") if isinstance(value, dict) else value)
            if os.path.isfile(included) and included.resolve() not in seen:
                _refuse_what_ends_the_play(included, pacing, seen)


def _entries(tasks: Any) -> Iterator[tuple[str, Any]]:
    for task in tasks if isinstance(tasks, list) else []:
        if isinstance(task, dict):
            yield from task.items()
            yield from (entry for part in ("block", "rescue", "always") for entry in _entries(task.get(part)))
