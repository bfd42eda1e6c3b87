"""A malformed journal is named, with its entry, before anything changes."""

import copy
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from plugins.module_utils import changes, operations
from plugins.module_utils.errors import RefitError
from plugins.module_utils.journal import Journal
from tests.images import Image

FILE = "/var/lib/refit/journal.json"
RELEASED = json.loads((Path(__file__).parents[1] / "releases/0.1.0/journal.json").read_text())
A_FILE = {"type": "file", "mode": 0o644, "sha256": "0" * 64, "uid": 0, "gid": 0, "label": None, "xattrs": {"user.a": "YQ=="}}
COMMON = {"run": "run", "migration": "cgroup"}
WRITE = {**COMMON, "kind": "path", "path": "/a", "before": A_FILE, "after": {"type": "symlink", "target": "b"}, "shared": True}
BOOT = {**COMMON, "kind": "boot", "loader": "bls", "arguments": ["a"], "entries": ["/a"]}
PACKAGES = {**COMMON, "kind": "packages", "old": {"a.deb": A_FILE}, "added": ["b"], "kept": {"/a": {"type": "absent"}}}
WHOLE = {
    "format": 1,
    "node": RELEASED["node"],
    "undoing": {"boot_id": "b", "goal": {"cgroup": "v1"}},
    "pruned": {"containerd": ["run"]},
    "entries": [
        WRITE,
        BOOT,
        PACKAGES,
        {**COMMON, "kind": "grubenv", "file": "/a", "name": "a", "value": "b", "was": None},
        {**COMMON, "kind": "origin", "origin": "v1"},
        {**COMMON, "kind": "selinux-rule"},
    ],
}


def places(data: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    if isinstance(data, (dict, list)):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield (*path, key)
            yield from places(data[key], (*path, key))


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("hunter2", "entry 2 is not a mapping"),
        ({"kind": "origin", "run": "run", "origin": "v1"}, "entry 2 lacks migration"),
        ({**COMMON, "kind": "hunter2"}, "entry 2: kind is not one of"),
        ({**WRITE, "path": "etc/hunter2"}, "entry 2: path is not an absolute path"),
        ({**WRITE, "path": "/a\0"}, "entry 2: path is not an absolute path"),
        ({**WRITE, "path": "/\ud800"}, "entry 2: path is not an absolute path"),
        ({**WRITE, "before": {"type": "file", "mode": 0o644}}, "entry 2: before lacks sha256"),
        ({**WRITE, "before": {**A_FILE, "sha256": "../journal.json"}}, "entry 2: before: sha256 is not a SHA-256"),
        ({**WRITE, "before": {**A_FILE, "mode": "0644"}}, "entry 2: before: mode is not a number"),
        ({**WRITE, "before": {**A_FILE, "uid": 1 << 40}}, "entry 2: before: uid is not a number"),
        ({**WRITE, "before": {**A_FILE, "xattrs": {"user.a": "hunter2"}}}, "entry 2: before: xattrs: a value is not base64"),
        ({**WRITE, "old": 1}, "entry 2 has old, which belongs to another kind"),
        ({**BOOT, "loader": "lilo"}, "entry 2: loader is not one of"),
        ({**PACKAGES, "old": {"../a": A_FILE}}, "entry 2: old: a key is not a file name"),
        ({**PACKAGES, "old": {"a": {"type": "absent"}}}, "entry 2: old: a value: type is not one of file"),
    ],
)
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("read", {"subjects": [], "paths": []}),
        ("write", {"run": "run", "migration": "cgroup", "changes": [changes.file_change("/new", b"x")]}),
        ("restore", {"migrations": None, "run": None}),
        ("prune", {"migrations": ["cgroup"]}),
    ],
)
def test_an_entry_is_named_and_nothing_changes(image: Image, entry: Any, problem: str, name: str, arguments: dict[str, Any]) -> None:
    text = json.dumps({**WHOLE, "entries": [WRITE, entry]})
    image.write(FILE, text)
    result = operations.visit(str(image.root), [{"name": name, "arguments": arguments, "check_mode": False}])
    assert result["error"]["msg"].startswith(f"{FILE} is damaged: {problem}")
    assert "hunter2" not in result["error"]["msg"]
    assert (image.tree(), image.host.text(FILE)) == ({}, text)


def test_a_wrong_type_anywhere_is_named(image: Image) -> None:
    image.write(FILE, json.dumps(WHOLE))
    assert Journal(image.host).entries == WHOLE["entries"]
    for *parents, key in places(WHOLE):
        for wrong in (1.5, [[]], {"a": [[]]}):
            place = damaged = copy.deepcopy(WHOLE)
            for parent in parents:
                place = place[parent]
            place[key] = wrong
            image.write(FILE, json.dumps(damaged))
            with pytest.raises(RefitError, match=f"{FILE} is damaged: "):
                Journal(image.host)


@pytest.mark.parametrize("content", [b"[]", b"null", b"{}", b"\xff", b"[" * 100_000, b'{"format": 1}'], ids=range(6))
def test_a_file_that_is_no_journal(image: Image, content: bytes) -> None:
    image.write(FILE, content)
    with pytest.raises(RefitError, match=f"{FILE} is damaged: "):
        Journal(image.host)


def test_an_entry_that_could_not_be_read_again_is_not_written(image: Image) -> None:
    with pytest.raises(RefitError, match="the new entry: after: mode is not a number"):
        changes.apply(image.host, "run", "cgroup", [{**changes.file_change("/new", b"x"), "mode": "0644"}], check_mode=False)
    assert Journal(image.host).entries == []
