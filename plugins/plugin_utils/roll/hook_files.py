"""Finds the controller's files that a hook's task may read, without knowing any variable's value."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..model.nested import Json, dig

# By action, the option that names a file, and where Ansible also looks for it.
_NAMING = {
    "include_tasks": ("file", "tasks"),
    "import_tasks": ("file", "tasks"),
    "include_vars": ("file", "vars"),
    "script": ("cmd", "files"),
    "copy": ("src", "files"),
    "unarchive": ("src", "files"),
    "template": ("src", "templates"),
}
_LOOKUP = re.compile(r"""(?:lookup|query|q)\(\s*['"](?:ansible\.builtin\.)?(file|template)['"]\s*,\s*['"]([^'"]+)""")
# Stands for a variable in a name.
_ANY = "\0"


def action_of(key: str) -> str:
    return key.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")


def of_task(folder: Path, task: Json) -> Iterator[tuple[Path, bool]]:
    """Yields each file, and whether it holds tasks."""
    calls = list(task.items())
    for key in ("action", "local_action"):
        if isinstance(task.get(key), str):
            action, _space, arguments = task[key].partition(" ")
            calls.append((action, arguments))
    items = [item for key, value in task.items() if key == "loop" or key.startswith("with_") for item in _texts(value)]
    for key, arguments in calls:
        if action_of(key) in _NAMING:
            option, subfolder = _NAMING[action_of(key)]
            name = _name(option, arguments, task.get("args"))
            for one in items if name == _ANY else [name]:
                yield from ((path, subfolder == "tasks") for path in _matching(folder, subfolder, one))
    for text in (text for value in task.values() for text in _texts(value)):
        for kind, name in _LOOKUP.findall(text):
            yield from ((path, False) for path in _matching(folder, f"{kind}s", name))


def _texts(value: Any) -> list[str]:
    values = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return [item for item in values if isinstance(item, str)]


def _name(option: str, arguments: Any, more: Any) -> str:
    if str(dig(arguments, "remote_src") or dig(more, "remote_src")).lower() in ("true", "yes"):
        return ""
    text = dig(arguments, option) or dig(more, option) or (arguments if isinstance(arguments, str) else "")
    # The reports are new with each run.
    words = re.sub(r"\{\{.*?\}\}", lambda variable: "\1" if "report_dir" in variable[0] else _ANY, str(text)).split()
    names = [word.removeprefix(f"{option}=").strip("\"'") for word in words if word.startswith(f"{option}=") or "=" not in word]
    return "" if not names or "\1" in names[0] else names[0]


def _matching(folder: Path, subfolder: str, name: str) -> Iterator[Path]:
    """A variable stands for any text. At the start it stands for a folder, which may be the hook's own or one above it."""
    parts = name.split("/")
    endings = ["/".join(parts[start:]) for start in range(1, len(parts))] if parts[0] == _ANY else [name]
    for ending in filter(lambda ending: ending.strip(f"{_ANY}/."), endings):
        for place in (folder, folder / subfolder):
            for found in sorted(glob.glob(os.path.join(glob.escape(str(place)), glob.escape(ending).replace(_ANY, "*")))):
                within = sorted(Path(found).rglob("*")) if os.path.isdir(found) else [Path(found)]
                yield from (Path(os.path.normpath(path)) for path in within if path.is_file())
