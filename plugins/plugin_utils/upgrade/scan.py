"""Searches folders on the controller for outdated kubectl calls. It keeps no text, since a script can hold secrets."""

import os
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.texts import readable
from ..model.nested import Json
from . import kubectl_calls

_SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".venv", ".tox", ".terraform", "node_modules", "__pycache__"}
_PROSE = (".txt", ".rst", ".adoc", ".html", ".log")
_LARGEST_BYTES = 10 << 20


def of(paths: list[str], report_dir: str) -> Json:
    calls, unread, count = [], dict[str, str](), 0
    for path in sorted({file for top in paths for file in _files(top, report_dir, unread)}):
        try:
            with open(path, "rb") as file:
                content = file.read(_LARGEST_BYTES + 1)
        except OSError as error:
            unread[_shown(path)] = f"the file cannot be read: {error.strerror}"
            continue
        text = readable(content)
        if "\0".join("kubectl") in text.lower():
            unread[_shown(path)] = "the file names kubectl, and is not UTF-8"
        if "\0" in text:
            continue
        if len(content) > _LARGEST_BYTES:
            unread[_shown(path)] = f"the file is larger than {_LARGEST_BYTES >> 20} MiB"
            continue
        count += 1
        if "kubectl" in text.lower():
            calls += [{"path": _shown(path), "line": line, "verb": verb} for line, verb in kubectl_calls.find(path, text)]
    return {"files": count, "calls": calls, "unread": unread}


def _files(top: str, report_dir: str, unread: dict[str, str]) -> Iterator[str]:
    def note(error: OSError) -> None:
        unread[_shown(error.filename)] = f"the folder cannot be read: {error.strerror}"

    if os.path.isfile(top):
        yield top
        return
    for folder, subfolders, names in os.walk(top, onerror=note):
        subfolders[:] = [name for name in subfolders if name not in _SKIPPED_FOLDERS and os.path.join(folder, name) != report_dir]
        paths = (os.path.join(folder, name) for name in names if not name.lower().endswith(_PROSE))
        yield from filter(os.path.isfile, paths)


def _shown(path: str) -> str:
    """Relative where it can be, so that a waiver holds in any checkout."""
    return os.path.relpath(path) if Path(path).is_relative_to(Path.cwd()) else path
