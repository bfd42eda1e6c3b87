"""Which files Puppet manages, by what its last run has left on the node. Only paths leave here, since a catalog holds secrets."""

import glob
import json
import os
import re
from typing import Any, Dict, List, Optional, Sequence, Tuple

from ..errors import RefitError
from ..host import Host

# Patterns for the files that it manages, and for those that it may manage.
Managed = Tuple[List[str], List[str]]

# The parameters with which other types than `file` name the file that they edit.
_PATH_PARAMETERS = ("path", "target", "incl", "context")
# Types that edit a file which they need not name.
_IMPLIED_FILES = {"kernel_parameter": "/etc/default/grub", "grub_config": "/etc/default/grub"}
# Types whose title need not tell which file they edit.
_EDITORS = ("augeas", "concat_file", "exec", "file_line", "ini_setting", "ini_subsetting", "shellvar")


def managed(host: Host, cache_folders: Sequence[str]) -> Optional[Managed]:
    """None where no run has left anything that can be read."""
    for folder in cache_folders:
        catalogs = host.glob(f"{folder}/client_data/catalog/*.json")
        try:
            if catalogs:
                newest = max(catalogs, key=lambda path: os.path.getmtime(host.locate(path)))
                return _of_catalog(json.loads(host.text(newest))["resources"])
            resources = re.findall(r"(?m)^([\w:]+)\[(.*)\]$", host.text(f"{folder}/state/resources.txt"))
        except (RefitError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        if resources:
            return _of_list([(kind.lower(), name) for kind, name in resources])
    return None


def _of_catalog(resources: List[Dict[str, Any]]) -> Managed:
    files: List[str] = []
    possible: List[str] = []
    for resource in resources:
        kind, parameters = resource["type"].lower(), resource.get("parameters") or {}
        if kind == "class" or _is(parameters.get("noop"), "true"):
            continue
        if kind in ("file", "concat_file"):
            files += _of_file(kind, _pattern(parameters.get("path") or resource["title"]), parameters)
        elif kind == "exec":
            possible += map(
                _pattern, re.findall(r"/(?:etc|boot|var/lib/kubelet)/[\w./-]+", str(parameters.get("command", resource["title"])))
            )
        elif kind in _IMPLIED_FILES:
            files.append(_IMPLIED_FILES[kind])
        elif kind in _EDITORS:
            named = [str(parameters[key]) for key in _PATH_PARAMETERS if key in parameters]
            named += re.findall(r"/files/[\w./-]+", str(parameters.get("changes", "")))
            # It sets only some lines, which may be others than refit's.
            possible += [path for name in named for path in _with_parents(re.sub("^/files/", "/", name))]
    return files, possible


def _of_file(kind: str, path: str, parameters: Dict[str, Any]) -> List[str]:
    """A resource that only sets an owner or a mode, or only creates the file, puts no text back."""
    if _is(parameters.get("recurse"), "true", "remote") and (parameters.get("source") or _is(parameters.get("purge"), "true")):
        return [f"{path}/*"]
    sets_content = kind != "file" or "content" in parameters or "source" in parameters or _is(parameters.get("ensure"), "absent", "link")
    return [path] if sets_content and not _is(parameters.get("replace"), "false", "no") else []


def _of_list(resources: List[Tuple[str, str]]) -> Managed:
    """The list has no parameters, so a folder may be managed with all that is in it."""
    files = [_pattern(name) for kind, name in resources if kind == "file"]
    if any(kind in _EDITORS or kind in _IMPLIED_FILES for kind, _name in resources):
        return files, ["*"]
    return files, [f"{path}/*" for path in files]


def _with_parents(path: str) -> List[str]:
    """An Augeas path goes on past the file's own."""
    parts = _pattern(path).split("/")
    return ["/".join(parts[:length]) for length in range(2, len(parts) + 1)]


def _pattern(path: str) -> str:
    return glob.escape(path.rstrip("/"))


def _is(value: Any, *words: str) -> bool:
    return str(value).lower() in words
