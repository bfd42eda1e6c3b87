"""What all four migrations cost by default on a node of a proven kind: its time out of service beside a script, and Ansible's work."""

import re
import statistics
from pathlib import Path

from lab import cluster
from lab.demo import observe
from lab.layout import state_dir
from lab.process import run, wait_until
from tests import nodes, snapshots

from . import rig
from .figures import cpu_seconds, seconds_of, show, show_median, show_ratio
from .hosts import beside_setup
from .rig import NEIGHBOUR, TIMED

PAIRS = 3
# Every module run starts the node's Python once, whatever its name is and whatever the log hides.
COUNTING_PYTHON, COUNT = "/opt/counting-python", "/opt/module-runs"


def count_runs_and_tasks() -> None:
    """Migrates the neighbour, untimed. That also leaves the second kube-proxy DaemonSet, which both sides of a pair then find."""
    wrapper = f'#!/bin/sh\necho >>{COUNT}\nexec /usr/bin/python3 "$@"\n'
    cluster.ssh(NEIGHBOUR, f"install -m 666 /dev/null {COUNT}; install -m 755 /dev/stdin {COUNTING_PYTHON}", stdin=wrapper)
    # The lab hides skipped tasks, and Ansible's default does not.
    environment = {"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}
    output = rig.migrate(NEIGHBOUR, f"--extra-vars=ansible_python_interpreter={COUNTING_PYTHON}", env=environment).output
    show("module runs on a node for all four", int(cluster.ssh(NEIGHBOUR, f"wc -l <{COUNT}")), 10, "assess and staging included")
    skipped = re.findall(r"(?m)^TASK \[.*\n(?:skipping: .*\n)+$", output)
    show("Ansible tasks in that run", len(re.findall(r"(?m)^TASK \[", output)), 30, f"{len(skipped)} of them were skipped")


def by_refit() -> tuple[float, float, dict[str, float]]:
    """Returns the seconds cordoned, the controller's CPU seconds, and the report's phases."""
    rig.reset()
    with rig.cordon_watch() as seconds_cordoned:
        cpu_before = cpu_seconds()
        roll = rig.timed(list(snapshots.ALL))
        return seconds_cordoned(), cpu_seconds() - cpu_before, rig.phases_of(roll)


def by_script() -> float:
    """Returns the seconds cordoned."""
    rig.reset()
    with rig.cordon_watch() as seconds_cordoned:
        run("bash", Path(__file__).with_name("plain.sh"), state_dir() / "ssh_config", TIMED.host, TIMED.node, TIMED.address, timeout=1800)
        seconds = seconds_cordoned()
    wait_until("the script's node to be migrated", lambda: observe(TIMED) == nodes.migrated(), 120)
    return seconds


def on_a_finished_node() -> float:
    """Returns the controller's CPU seconds for a migrate that has nothing to do."""
    assess = beside_setup("one real node", "--limit", NEIGHBOUR.host)
    cpu_before = cpu_seconds()
    show_ratio("migrate on a finished node, beside assess", seconds_of(lambda: rig.migrate(NEIGHBOUR)), assess, 1.2)
    return cpu_seconds() - cpu_before


def measure() -> None:
    rig.start()
    rig.reset()
    count_runs_and_tasks()
    idle_cpu = on_a_finished_node()
    rig.prove(list(snapshots.ALL))
    ratios, cpus = [], []
    for number in range(1, PAIRS + 1):
        refit, cpu, phases = by_refit()
        script = by_script()
        ratios.append(refit / script)
        cpus.append(cpu)
        print(
            f"  pair {number}: refit {refit:.1f} s, script {script:.1f} s, ratio {refit / script:.2f}; {cpu:.1f} CPU-s; {phases}",
            flush=True,
        )
    show_median("a node of a proven kind, cordon to uncordon, beside a plain script", ratios, 1.1)
    cpu = statistics.median(cpus)
    show(
        "the controller's CPU seconds for a node",
        cpu - idle_cpu,
        6,
        f"{cpu:.1f} for the median run, less {idle_cpu:.1f} on a finished node",
    )
