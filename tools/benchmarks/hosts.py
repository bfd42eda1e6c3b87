"""Ansible's side of a large inventory. Its 100 hosts are all this machine, which is only read, and which has no kubelet."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import control_plane, process
from plugins.plugin_utils.api import client
from tests.integration.cluster import Cluster
from tests.playbooks import Run

from .figures import PAIRS, seconds_of, show_median


def beside_setup(work: str, *inventory: str | Path, goal: float = 1.0, **variables: object) -> float:
    """Returns the median seconds of `assess`."""
    command = ["ansible", "all", "--module-name=setup", *map(str, inventory)]
    setup, assess = [], []
    for _pair in range(PAIRS):
        setup.append(seconds_of(lambda: subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)))
        assess.append(seconds_of(lambda: Run("refit.k8s.assess", *inventory, **variables).succeeds()))
    what = f"assess of {work} ({statistics.median(assess):.1f} s), beside `ansible -m setup` ({statistics.median(setup):.1f} s)"
    show_median(what, [own / other for own, other in zip(assess, setup, strict=True)], goal)
    return statistics.median(assess)


def measure() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = f"ansible_connection=local ansible_become=false ansible_pipelining=true ansible_python_interpreter={sys.executable}"
        (folder / "hosts").write_text(f"host-[1:100] {settings}\n")
        try:
            control_plane.start(folder, "127.0.0.1")
            with client.connect(str(folder / "super-admin.conf"), None, patience=120) as api:
                Cluster(api).add_node("node", boot_id=Path("/proc/sys/kernel/random/boot_id").read_text().strip())
            beside_setup("100 hosts", "--inventory", folder / "hosts", goal=0.5, kubeconfig=str(folder / "super-admin.conf"))
        finally:
            process.stop(folder)
