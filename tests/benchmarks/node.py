"""One node's time out of service on the lab: all four at once, by a plain script, and one migration after another."""

import subprocess
from pathlib import Path

from tests import nodes, snapshots
from tests.lab import cluster, releases
from tests.lab.demo import observe
from tests.lab.layout import MACHINES, state_dir
from tests.lab.process import wait_until
from tests.playbooks import Run

from .figures import seconds_of, show, show_ratio
from .hosts import beside_setup

BY_REFIT, BY_SCRIPT = MACHINES


def migrate(*arguments, **variables):
    """Returns the seconds from cordon to uncordon, and the output."""
    run = Run("refit.k8s.migrate", "--limit", BY_REFIT.host, *arguments, soak_time=0, **variables).succeeds()
    phases = run.report["run"]["nodes"][BY_REFIT.node]["phases"]
    return sum(phase["seconds"] for phase in phases if phase["phase"] != "settle"), run.output


def measure():
    cluster.up()
    together, output = migrate("-vvv")
    show("module runs on a node for all four", output.count("Using module file"), 15, "assess and staging included")

    cluster.copy_to(BY_SCRIPT, releases.tarball_2(), "/root/containerd.tar.gz")
    command = ["bash", Path(__file__).with_name("plain.sh"), state_dir() / "ssh_config", BY_SCRIPT.host, BY_SCRIPT.node, BY_SCRIPT.address]
    script = seconds_of(lambda: subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=1800))
    wait_until("the script's node to be migrated", lambda: observe(BY_SCRIPT) == nodes.migrated(), 120)
    show_ratio("one node, cordon to uncordon, beside a plain script", together, script, 1.2)

    assess = beside_setup("the lab's two nodes")
    show_ratio("migrate on a finished fleet, beside assess", seconds_of(lambda: Run("refit.k8s.migrate").succeeds()), assess, 1.2)

    Run("refit.k8s.rollback", "--limit", BY_REFIT.host).succeeds()
    apart = sum(migrate(migrations=migration)[0] for migration in snapshots.ALL)
    show_ratio("all four at once, beside one after another", together, apart, 0.5)
