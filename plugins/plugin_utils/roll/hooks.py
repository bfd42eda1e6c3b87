"""The user's hooks: which task files a folder holds, and whether a window can run them."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ...module_utils.errors import RefitError
from ..model.nested import Json

NAMES = ("before_drain", "after_verify", "after_uncordon", "after_failure", "after_report")
# Under any strategy but the linear one these end the whole playbook, past every rescue.
_ONLY_IN_BATCHES = ("pause", "add_host")


def in_folder(folder: str | None, pacing: str) -> Json:
    """Returns the settings `hooks` and `hooks_digest`."""
    hooks = {hook: f"{folder}/{hook}.yml" for hook in NAMES if folder and os.path.isfile(f"{folder}/{hook}.yml")}
    try:
        contents = [(hook, Path(path).read_bytes()) for hook, path in hooks.items()]
    except OSError as error:
        raise RefitError(f"a hook in refit_hooks_dir cannot be read: {error}") from None
    for hook, content in contents:
        if pacing == "window" and hook != "after_report":
            _refuse_for_a_window(hooks[hook], content)
    return {"hooks": hooks, "hooks_digest": hashlib.sha256(repr(contents).encode()).hexdigest()[:12] if hooks else None}


def _refuse_for_a_window(path: str, content: bytes) -> None:
    try:
        tasks = yaml.load(content, yaml.BaseLoader)
    except yaml.YAMLError:
        # Ansible parses each hook before the lock, and says what is wrong.
        return
    for key in _keys(tasks):
        if key.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.") in _ONLY_IN_BATCHES:
            raise RefitError(f"{path} uses {key}, which Ansible cannot run with refit_pacing=window. For a delay, use wait_for")


def _keys(tasks: Any) -> Iterator[str]:
    for task in tasks if isinstance(tasks, list) else []:
        if isinstance(task, dict):
            yield from task
            yield from (key for part in ("block", "rescue", "always") for key in _keys(task.get(part)))
