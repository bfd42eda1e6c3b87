import os
import signal
import subprocess
import sys
from pathlib import Path

from lab import process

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
