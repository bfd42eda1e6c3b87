"""Says where a configuration agent would put back a file that a migration edits, and what that file has to become. Pure."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from ..migrations.registry import REPORT_PARTS
from ..model.edits import Edit
from ..model.findings import Finding
from ..model.nested import Json
from ..model.target import Target
from ..model.work import Change, NodeWork


def claims(agents: list[Json], edit: Edit) -> list[Json]:
    """Returns the agents that manage the file, or may. One that managed a file which is not there would have made it."""
    found = []
    for agent in agents:
        is_certain = _matches(edit.path, agent["files"])
        if is_certain or (edit.before is not None and _matches(edit.path, agent["possible_files"])):
            found.append({"name": agent["name"], "started_by": agent["started_by"], "source": agent["source"], "is_certain": is_certain})
    return found


def findings(target: Target, work: NodeWork, migration: str) -> Iterator[Finding]:
    for file in [file for change in work.changes if change.migration == migration for file in _edited(target, change)]:
        for agent in file["agents"]:
            rest = f"{file['path']}, and is run by {', '.join(agent['started_by'])}. The change belongs in {agent['source']}"
            if agent["is_certain"]:
                yield target.finding("file.owned", f"{agent['name']} manages {rest}")
            else:
                yield target.finding("file.may_be_owned", f"{agent['name']} may manage {rest}")


def finished_files(target: Target, work: NodeWork) -> list[Json]:
    """Returns each owned file that the work edits, with its `text` or else its diffs."""
    found: dict[str, Json] = {}
    for file in [file for change in work.changes for file in _edited(target, change)]:
        path, text = file["path"], file["text"]
        if not file["is_whole"] and path in found and text not in found[path]["text"]:
            text = found[path]["text"] + text
        found[path] = {"path": path, "agents": [agent["name"] for agent in file["agents"]], "text": text, "is_whole": file["is_whole"]}
    return list(found.values())


def _edited(target: Target, change: Change) -> list[Json]:
    part = REPORT_PARTS.get(change.migration)
    occasions = [None, *(part.occasions(change) if part else [])]
    return [file for file in target.facts["owned_files"] if file["migration"] == change.migration and file["occasion"] in occasions]


def _matches(path: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns)
