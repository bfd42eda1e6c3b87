import os
import signal
import subprocess
import sys
from pathlib import Path

from lab import process, sandbox

STARTER = """
import os, pathlib, signal, sys
from lab import process
process.start(pathlib.Path(sys.argv[1]), "daemon", "sh", "-c", f"read word <{sys.argv[1]}/pipe; echo $word")
os.killpg(0, signal.SIGTERM)
"""


def test_a_daemon_outlives_the_process_group_that_started_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDWR)
    try:
        starter = subprocess.run(
            [sys.executable, "-c", STARTER, tmp_path], cwd=Path(__file__).parents[2], start_new_session=True, check=False
        )
        assert starter.returncode == -signal.SIGTERM
        os.write(pipe, b"alive\n")
        assert process.wait_until("the daemon's answer", (tmp_path / "daemon.log").read_text, 20) == "alive\n"
    finally:
        os.close(pipe)


def test_a_console_is_shown_at_its_panic_or_else_at_its_end(tmp_path, capsys):
    (tmp_path / "vm1.log").write_text("first boot\n" + "." * 5000 + "Syncing filesystems timed out")
    (tmp_path / "vm2.log").write_text("RIP: somewhere\nKernel panic - not syncing\nCall Trace:" + "." * 5000)
    sandbox.show_consoles(tmp_path)
    hung, panicked = capsys.readouterr().err.split("The console of vm2:\n")
    assert hung.startswith("The console of vm1:\n...") and hung.endswith("Syncing filesystems timed out\n")
    assert panicked.startswith("RIP: somewhere\nKernel panic - not syncing\nCall Trace:")
