"""Real locks, held by another process on files in an image."""

import contextlib
import subprocess
import sys
import threading
from unittest import mock

import pytest

from plugins.module_utils import journal
from plugins.module_utils.containerd import package_locks, package_managers, packages
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.migrations.containerd.migration import Containerd
from plugins.plugin_utils.migrations.parts import Job
from tests.snapshots import run, settings_of

DPKG = "/var/lib/dpkg/lock-frontend"
HOLDER = "import fcntl, sys; lock = open(sys.argv[1], 'w'); fcntl.lockf(lock, fcntl.LOCK_EX); print(flush=True); sys.stdin.read()"


@contextlib.contextmanager
def held(image, path):
    """Closing the holder's input lets the lock go."""
    image.write(path, "")
    with subprocess.Popen([sys.executable, "-c", HOLDER, image / path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        yield holder


@pytest.mark.parametrize("path", [DPKG, "/var/lib/dpkg/lock", "/var/lib/rpm/.rpm.lock", "/run/dnf/rpmtransaction.lock"])
def test_a_held_lock_is_named_with_its_holder_and_its_file_alone_is_no_obstacle(image, path):
    with held(image, path) as holder, pytest.raises(RefitError, match=f"{holder.pid}.*{path}"):
        package_locks.wait(image.host, 0)
    package_locks.wait(image.host, 0)


def test_dnfs_file_counts_only_while_dnf_runs(image):
    image.write("/var/lib/dnf/rpmdb_lock.pid", "77")
    package_locks.wait(image.host, 0)
    image.write("/proc/77/comm", "dnf-automatic\n")
    with pytest.raises(RefitError, match="dnf-automatic"):
        package_locks.wait(image.host, 0)


@pytest.mark.parametrize(("manager", "path"), [(package_managers.Apt, DPKG), (package_managers.Dnf, "/var/lib/rpm/.rpm.lock")])
def test_an_install_starts_once_the_lock_is_free(image, monkeypatch, manager, path):
    with held(image, path) as holder:

        def command(*words, **_options):
            assert holder.stdin.closed or words[0] == "apt-mark"
            return ""

        monkeypatch.setattr(image.host, "run", command)
        threading.Timer(0.2, holder.stdin.close).start()
        manager(image.host).install(["/containerd_2.3.7-1.x"])


def test_only_a_command_that_lost_the_race_for_the_lock_is_repeated(image, monkeypatch):
    errors = [RefitError("dpkg: error: dpkg frontend lock was locked by another process with pid 7"), RefitError("no space left")]
    monkeypatch.setattr(image.host, "run", mock.Mock(side_effect=errors))
    with pytest.raises(RefitError, match="no space"):
        package_locks.run(image.host, "dpkg")


def test_an_undo_waits_only_if_it_has_a_package_to_install(image):
    with journal.writing(image.host) as log:
        log.record("first", "containerd", "packages", old={}, added=[], kept={})
    with held(image, DPKG):
        packages.wait_for_lock(image.host, 0, is_undo=True, run="second")
        for name in ("first", None):
            with pytest.raises(RefitError, match=DPKG):
                packages.wait_for_lock(image.host, 0, is_undo=True, run=name)


@pytest.mark.parametrize(
    ("source", "direction", "waits"),
    [("package", "migrate", True), ("package", "restore", True), ("tarball", "rollback", True), ("tarball", "migrate", False)],
)
def test_the_wait_comes_before_the_cordon_and_before_the_stop(snapshot, lab_node, source, direction, waits):
    variables = {"migrations": "containerd", "containerd_source": source}
    work = run(snapshot, **variables).work["host-a"]
    job = Job(work, work.changes[0], direction, settings_of(**variables), None)
    for parts in (Containerd().preparation(job).checks, Containerd().parts(job, lab_node.read()).drained):
        assert ("package_lock_wait" in [part.name for part in parts]) == waits
