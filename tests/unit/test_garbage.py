"""A window has many forks at once, so each has to keep sharing its memory with Ansible's main process."""

import subprocess
import sys

PROGRAM = """
import gc, os, re
from pathlib import Path

import plugins.action._run

def own_kib():
    return int(re.search(r"Private_Dirty: +(\\d+)", Path("/proc/self/smaps_rollup").read_text())[1])

if not os.fork():
    before = own_kib()
    gc.collect()
    print(own_kib() - before, flush=True)
    os._exit(0)
os.wait()
"""


def test_a_full_collection_in_a_fork_copies_less_than_a_megabyte():
    assert int(subprocess.check_output([sys.executable, "-c", PROGRAM], stdin=subprocess.DEVNULL)) < 1024
