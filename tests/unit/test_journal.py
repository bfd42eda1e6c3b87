import contextlib
import fcntl
import itertools
import json
import os
import tempfile
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils import changes, operations, restore
from plugins.module_utils.errors import RefitError, Refusal
from plugins.module_utils.journal import Journal
from plugins.plugin_utils.model.edits import Edit
from tests.images import Image


def write(image, path, text, migration="cgroup", run="run", mode=None):
    return image.apply([Edit(path, after=text.encode(), mode=mode, is_secret=True)], migration, run)


def undo(image, migrations=None, run=None, check_mode=False):
    return restore.restore(image.host, migrations, run, check_mode)


class PowerCut(BaseException):
    pass


@contextlib.contextmanager
def power_cut_after(steps):
    """From the chosen step on, nothing more reaches the disk, not even a clean-up."""
    counter = itertools.count()

    def guarded(call):
        def step(*arguments, **options):
            if next(counter) >= steps:
                raise PowerCut
            return call(*arguments, **options)

        return step

    with contextlib.ExitStack() as stack, contextlib.suppress(PowerCut):
        for name in ("rename", "unlink", "rmdir", "chmod", "mkdir"):
            stack.enter_context(mock.patch.object(os, name, guarded(getattr(os, name))))
        yield


WRITES = st.lists(
    st.tuples(
        st.sampled_from(["/etc/a", "/etc/link", "/etc/new", "/opt/deep/er/file"]),
        st.sampled_from(["a", "b", "c"]),
        st.sampled_from([None, 0o600]),
    ),
    min_size=1,
    max_size=5,
)


@settings(max_examples=300)
@given(WRITES, st.integers(0, 70), st.integers(0, 50), st.booleans())
def test_a_stop_at_any_write_or_in_the_restore_still_gives_the_original(writes, forward_steps, backward_steps, resumed):
    with tempfile.TemporaryDirectory() as root, mock.patch.object(os, "fsync"):
        image = Image(root)
        image.write("/etc/a", "a")
        image.write("/srv/target", "linked")
        (image / "/etc/a").chmod(0o640)
        (image / "/etc/link").symlink_to("/srv/target")
        original = image.tree()
        with power_cut_after(forward_steps):
            for path, text, mode in writes:
                write(image, path, text, mode=mode)
        for path, text, mode in writes * resumed:
            write(image, path, text, mode=mode)
        with power_cut_after(backward_steps):
            undo(image)
        undo(image)
        assert image.tree() == original
        assert Journal(image.host).entries == []


@pytest.fixture
def shared_file(image):
    image.write("/config", "1\n2\n3\n4\n")
    write(image, "/config", "1\npinned\n2\n3\n4\n", "containerd")
    write(image, "/config", "1\npinned\n2\n3\nsystemd\n", "cgroup")
    return image / "/config"


@pytest.mark.parametrize(("first", "between"), [("containerd", "1\n2\n3\nsystemd\n"), ("cgroup", "1\npinned\n2\n3\n4\n")])
@pytest.mark.parametrize("steps", range(0, 24, 2))
def test_either_migration_leaves_a_shared_file_alone_with_the_other_edit(image, shared_file, first, between, steps):
    with power_cut_after(steps):
        undo(image, [first])
    undo(image, [first])
    assert shared_file.read_text() == between
    undo(image)
    assert shared_file.read_text() == "1\n2\n3\n4\n"


def test_an_edit_that_builds_on_another_is_named(image):
    image.write("/config", "version = 2\n")
    write(image, "/config", "version = 2\n[runc]\n", "containerd")
    write(image, "/config", "version = 2\n[runc]\nsystemd = true\n", "cgroup")
    with pytest.raises(Refusal, match="the cgroup migration's edit of /config builds on that of containerd"):
        undo(image, ["containerd"])
    assert (image / "/config").read_text() == "version = 2\n[runc]\nsystemd = true\n"


def test_overlapping_edits_do_not_merge():
    assert restore.without_first_edit(b"a\n", b"b\n", b"c\n") is None


def test_a_file_edited_since_stops_the_whole_restore(image):
    write(image, "/one", "1")
    write(image, "/two", "2")
    image.write("/one", "mine")
    before = image.tree()
    with pytest.raises(Refusal, match=r"rollback.file_edited: /one"):
        undo(image)
    assert image.tree() == before


def test_a_damaged_backup_is_not_restored(image):
    image.write("/file", "original")
    write(image, "/file", "new")
    next((image / "/var/lib/refit/backups").iterdir()).write_text("rotten")
    with pytest.raises(Refusal, match=r"rollback.backup_damaged"):
        undo(image)
    assert (image / "/file").read_text() == "new"


def test_a_removed_file_comes_back(image):
    image.write("/state/file", "kept")
    before = image.tree()
    removals = [Edit("/state/file", is_removal=True), Edit("/state", is_removal=True)]
    assert image.apply(removals)["changed"]
    assert not (image / "/state").exists()
    assert not image.apply(removals)["changed"]
    undo(image)
    assert image.tree() == before


def test_one_run_is_undone_alone(image):
    write(image, "/file", "monday", run="first")
    write(image, "/file", "tuesday", run="second")
    undo(image, run="second")
    assert (image / "/file").read_text() == "monday"


def test_check_mode_writes_nothing_at_all(image):
    result = changes.apply(image.host, "run", "cgroup", [changes.file_change("/etc/new", b"x")], check_mode=True)
    assert result == {"changed": True, "paths": ["/etc/new"]}
    assert list(image.root.iterdir()) == []


def test_a_preview_of_a_restore_keeps_the_journal(image, shared_file):
    journal = (image / "/var/lib/refit/journal.json").read_text()
    assert undo(image, ["containerd"], check_mode=True)["paths"] == ["/config"]
    assert (image / "/var/lib/refit/journal.json").read_text() == journal
    assert "pinned" in shared_file.read_text()


def test_the_same_write_again_changes_nothing(image):
    assert write(image, "/file", "x")["changed"]
    assert not write(image, "/file", "x")["changed"]
    assert (image / "/var/lib/refit").stat().st_mode & 0o777 == 0o700


def test_a_file_that_changed_after_it_was_read_is_kept(image):
    image.write("/file", "someone else's")
    with pytest.raises(RefitError, match="changed while refit was editing it"):
        image.apply([Edit("/file", before=b"as read", after=b"edited")])


@pytest.mark.parametrize("target", ["/outside", "../../outside"])
def test_a_symlink_cannot_lead_out_of_an_image(image, target):
    (image / "/link").symlink_to(target)
    write(image, "/link", "x")
    assert (image / "/outside").read_text() == "x"
    assert (image / "/link").is_symlink()


def test_pruning_forgets_the_way_back_and_keeps_the_files(image, shared_file):
    assert restore.prune(image.host, ["cgroup", "containerd"], check_mode=False)["changed"]
    assert list((image / "/var/lib/refit/backups").iterdir()) == []
    with pytest.raises(Refusal, match=r"rollback.backups_pruned"):
        undo(image)
    assert "systemd" in shared_file.read_text()


@pytest.mark.parametrize(("text", "message"), [(json.dumps({"format": 2}), "has format 2"), ("{", "is damaged")])
def test_a_journal_that_cannot_be_read_is_never_overwritten(image, text, message):
    image.write("/var/lib/refit/journal.json", text)
    with pytest.raises(RefitError, match=message):
        write(image, "/file", "x")
    assert (image / "/var/lib/refit/journal.json").read_text() == text


def test_a_write_that_waited_for_the_lock_sees_what_the_other_writer_did(image, monkeypatch):
    image.write("/etc/file", "as read")
    edit, flock = Edit("/etc/file", b"as read", b"mine"), fcntl.flock

    def wait_for_another_writer(*arguments):
        image.write("/etc/file", "the other's")
        flock(*arguments)

    monkeypatch.setattr(fcntl, "flock", wait_for_another_writer)
    with pytest.raises(RefitError, match="changed while refit was editing it"):
        image.apply([edit])
    assert (image / "/etc/file").read_text() == "the other's"


def test_no_other_visit_gets_between_the_operations_of_one(image, monkeypatch):
    image.write("/run/refit.lock", "")
    image.host.is_live, attempts = True, []

    def try_to_visit(_host):
        with open(image / "/run/refit.lock") as lock, pytest.raises(BlockingIOError):
            attempts.append("refused")
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return {}

    monkeypatch.setattr(operations, "Host", lambda _root: image.host)
    monkeypatch.setitem(operations.WITHOUT_CHECK_MODE, "try", try_to_visit)
    operations.visit(str(image.root), [{"name": "try", "arguments": {}, "check_mode": False}] * 2)
    assert attempts == ["refused"] * 2
