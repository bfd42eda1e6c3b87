"""The lab's first commands on a guest, through a stand-in for ssh that runs them here and loses its first connections."""

import os

import pytest

from lab import cluster
from lab.layout import Machine
from lab.process import LabError

# The first connection is refused. The second is lost while its command goes on.
SSH = """#!/bin/sh
cd "$REFIT_LAB"
shift 4
command=$(printf %s "$*" | sed "s,/run/,$PWD/,g")
echo >>connections
case $(wc -l <connections) in
1) exit 255 ;;
2) sh -c "$command" >/dev/null 2>&1 & read _ <started; exit 255 ;;
*) echo >reconnected & exec sh -c "$command" ;;
esac
"""
SLOW = "echo ran >>runs; echo >started; read _ <reconnected; cat runs"


@pytest.fixture(autouse=True)
def lossy_ssh(tmp_path, monkeypatch):
    (tmp_path / "ssh").write_text(SSH)
    (tmp_path / "ssh").chmod(0o755)
    for name in ("started", "reconnected"):
        os.mkfifo(tmp_path / name)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("REFIT_LAB", str(tmp_path))


def test_a_script_runs_once_and_its_output_is_collected():
    assert cluster.ssh_until_done(Machine(1), SLOW) == "ran\n"


@pytest.mark.parametrize("status", [1, 255])
def test_a_failing_script_is_not_taken_for_a_lost_connection(status, tmp_path):
    with pytest.raises(LabError, match="failed on vm1:\nran\nthe cause"):
        cluster.ssh_until_done(Machine(1), f"{SLOW}; echo the cause >&2; exit {status}")
    assert (tmp_path / "connections").read_text() == "\n" * 3
