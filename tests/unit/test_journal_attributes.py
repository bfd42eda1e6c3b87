"""Extended attributes outlast every write and its undoing. These are real ones, on the file system of the test's folder."""

import errno
import json
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from plugins.module_utils import restore
from plugins.module_utils.boot import grubenv
from plugins.module_utils.errors import RefitError
from plugins.module_utils.journal import Journal
from plugins.plugin_utils.model.edits import Edit
from tests.images import Image

ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
CONFIG = "/etc/containerd/config.toml"
# Revision 2, with CAP_NET_BIND_SERVICE permitted.
CAPABILITY = struct.pack("<5I", 0x02000000, 1 << 10, 0, 0, 0)
IMA_HASH = b"\x04\x04" + bytes(32)
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root sets trusted.* and security.*")


def acl(reader: int) -> bytes:
    """user::rw- user:READER:r-- group::--- mask::r-- other::---. Without it, the mode 0640 lets the group read."""
    nobody = 0xFFFFFFFF
    entries = [(0x01, 6, nobody), (0x02, 4, reader), (0x04, 0, nobody), (0x10, 4, nobody), (0x20, 0, nobody)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


def attributes(path: Path) -> dict[str, bytes]:
    names = [name for name in os.listxattr(path, follow_symlinks=False) if name != "security.selinux"]
    return {name: os.getxattr(path, name, follow_symlinks=False) for name in names}


def give(path: Path, wanted: dict[str, bytes]) -> dict[str, bytes]:
    for name, value in wanted.items():
        try:
            os.setxattr(path, name, value, follow_symlinks=False)
        except OSError as error:
            pytest.skip(f"{name} cannot be set here: {error}")
    return wanted


def edit(image: Image, text: str = "new", migration: str = "containerd", mode: int | None = None) -> bool:
    return bool(image.apply([Edit(CONFIG, after=text.encode(), mode=mode, is_secret=True)], migration)["changed"])


def undo(image: Image, migrations: list[str] | None = None, run: str | None = None) -> None:
    restore.restore(image.host, migrations, run, check_mode=False)


def failing(number: int) -> Callable[..., None]:
    def call(*_arguments: Any, **_options: Any) -> None:
        raise OSError(number, os.strerror(number))

    return call


@pytest.fixture
def config(image: Image) -> Path:
    image.write(CONFIG, "old")
    return Path(image / CONFIG)


@pytest.mark.parametrize("run", [None, "run"], ids=["rollback", "restore"])
@pytest.mark.parametrize(
    "kept",
    [
        {ACCESS: acl(1234)},
        {"user.owner": b"\xff\0team", "user.empty": b"", "user.\udcff": b"odd name"},
        pytest.param({"trusted.note": b"1", "security.other": b"2"}, marks=needs_root),
    ],
    ids=["acl", "user", "root's"],
)
def test_an_edit_and_its_undoing_keep_them(image: Image, config: Path, kept: dict[str, bytes], run: str | None) -> None:
    give(config, kept)
    mode = config.stat().st_mode
    assert edit(image)
    assert (attributes(config), config.stat().st_mode) == (kept, mode)
    assert not edit(image)
    undo(image, run=run)
    assert (attributes(config), config.stat().st_mode, config.read_text()) == (kept, mode, "old")


def test_a_new_mode_narrows_the_acl_until_the_rollback(image: Image, config: Path) -> None:
    kept = give(config, {ACCESS: acl(1234)})
    edit(image, mode=0o600)
    assert config.stat().st_mode & 0o777 == 0o600
    assert not edit(image, mode=0o600)
    undo(image)
    assert (attributes(config), config.stat().st_mode & 0o777) == (kept, 0o640)


def test_a_folders_default_acl_reaches_only_new_files(image: Image, config: Path) -> None:
    give(config.parent, {DEFAULT: acl(1234)})
    edit(image)
    assert attributes(config) == {}
    image.apply([Edit("/etc/containerd/new.toml", after=b"new")])
    assert ACCESS in attributes(config.with_name("new.toml"))
    undo(image)
    assert attributes(config) == {}


def test_a_removed_file_and_its_folder_come_back_with_them(image: Image, config: Path) -> None:
    of_file = give(config, {"user.note": b"file"})
    of_folder = give(config.parent, {DEFAULT: acl(1234), "user.note": b"folder"})
    give(config.parent.parent, {DEFAULT: acl(4321)})
    image.apply([Edit(CONFIG, is_removal=True), Edit("/etc/containerd", is_removal=True)])
    assert not config.parent.exists()
    undo(image)
    assert (attributes(config), attributes(config.parent)) == (of_file, of_folder)


@needs_root
def test_a_removed_symlink_comes_back_with_them_and_its_owner(image: Image, config: Path) -> None:
    link = config.with_name("link")
    link.symlink_to("config.toml")
    os.lchown(link, 12, 34)
    kept = give(link, {"trusted.note": b"link"})
    image.apply([Edit("/etc/containerd/link", is_removal=True)])
    undo(image)
    assert (attributes(link), link.lstat().st_uid, link.lstat().st_gid) == (kept, 12, 34)
    assert (attributes(config), config.stat().st_uid) == ({}, 0)


def test_a_rollback_of_one_of_two_edits_keeps_them(image: Image, config: Path) -> None:
    config.write_text("1\n2\n3\n")
    kept = give(config, {ACCESS: acl(1234)})
    edit(image, "one\n2\n3\n", "containerd")
    edit(image, "one\n2\nthree\n", "cgroup")
    undo(image, ["containerd"])
    assert (attributes(config), config.read_text()) == (kept, "1\n2\nthree\n")
    undo(image)
    assert attributes(config) == kept


@needs_root
def test_those_that_vouch_for_the_content_go_and_return_with_it(image: Image, config: Path) -> None:
    kept = give(config, {"security.capability": CAPABILITY, "security.ima": IMA_HASH, "user.note": b"1"})
    assert not edit(image, "old")
    edit(image)
    assert attributes(config) == {"user.note": b"1"}
    assert not edit(image)
    undo(image)
    assert attributes(config) == kept


@needs_root
def test_grubs_environment_block_keeps_all_but_those_of_its_old_content(image: Image) -> None:
    image.write("/grubenv", grubenv.with_variable("", "a", "1"))
    give(image / "/grubenv", {"security.ima": IMA_HASH, "user.note": b"1"})
    image.apply([Edit("/grubenv", variables=(("a", "2"),))])
    assert attributes(image / "/grubenv") == {"user.note": b"1"}


@needs_root
def test_a_hash_that_the_kernel_keeps_itself_does_not_stop_a_rollback(image: Image, config: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    give(config, {"security.ima": IMA_HASH})
    edit(image)
    monkeypatch.setattr(os, "setxattr", failing(errno.EPERM))
    undo(image)
    assert config.read_text() == "old"


def test_a_file_system_without_them(image: Image, config: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    for name in ("listxattr", "getxattr", "setxattr", "removexattr"):
        monkeypatch.setattr(os, name, failing(errno.ENOTSUP))
    assert edit(image)
    undo(image)
    assert config.read_text() == "old"


def test_one_that_cannot_be_set_stops_the_edit_and_not_the_restore(image: Image, config: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    kept = give(config, {"user.note": b"hunter2"})
    monkeypatch.setattr(os, "setxattr", failing(errno.ENOSPC))
    with pytest.raises(RefitError, match=r"/config.toml cannot keep its attribute user.note: No space left on device$"):
        edit(image)
    undo(image, run="run")
    assert (attributes(config), config.read_text(), os.listdir(config.parent)) == (kept, "old", ["config.toml"])
    assert Journal(image.host).entries == []


@pytest.mark.parametrize("today", [{}, {ACCESS: acl(1234)}])
def test_a_journal_that_recorded_none_leaves_todays(image: Image, config: Path, today: dict[str, bytes]) -> None:
    edit(image)
    journal = json.loads(image.host.text("/var/lib/refit/journal.json"))
    for state in ("before", "after"):
        journal["entries"][0][state].pop("xattrs", None)
        journal["entries"][0][state]["mode"] = 0o640
    image.write("/var/lib/refit/journal.json", json.dumps(journal))
    give(config, today)
    give(config.parent, {DEFAULT: acl(4321)})
    undo(image)
    assert (attributes(config), config.read_text()) == (today, "old")
