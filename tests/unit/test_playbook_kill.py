"""The tests' own way to lose a controller. A worker that outlives it could still change the cluster."""

import fcntl
import os
import sys

from lab.process import wait_until
from tests.playbooks import Run

# Its memory makes each fork slow, so a kill mostly meets one. A worker that is missed holds the lock until it ends by itself.
FORKING = """
import fcntl, os, time
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
memory = b"x" * 2**29
print("forking", flush=True)
for _ in range(200):
    if not os.fork():
        time.sleep(5)
        open("survived", "w")
        os._exit(0)
"""


def test_a_worker_that_is_being_forked_is_killed_too(tmp_path):
    program = tmp_path / "ansible-playbook"
    program.write_text(f"#!{sys.executable}{FORKING}")
    program.chmod(0o755)
    run = Run("any", cwd=tmp_path, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    wait_until("the forks to start", lambda: "forking" in run.output)
    run.kill()
    with open(tmp_path / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
    assert not (tmp_path / "survived").exists()
