"""One node's time out of service on the lab: all four at once, by a plain script, and one migration after another."""

from pathlib import Path
from typing import Any

from lab import cluster, releases, startup
from lab.demo import observe
from lab.layout import SOURCE, state_dir
from lab.process import run, wait_until
from lab.scenario import MACHINES
from tests import nodes, snapshots
from tests.playbooks import Run

from .figures import seconds_of, show, show_ratio
from .hosts import beside_setup

BY_REFIT, BY_SCRIPT = MACHINES
ONE_NODE = ("--limit", BY_REFIT.host)


def spread_web_pods() -> None:
    """So that each measured drain evicts one Pod."""

    def settled() -> list[Any] | None:
        pods = cluster.get("pods", "--selector=app=web")["items"]
        return pods if [cluster.is_ready(pod) for pod in pods] == [True, True] else None

    first, second = wait_until("two web Pods", settled)
    if first["spec"]["nodeName"] == second["spec"]["nodeName"]:
        cluster.kubectl("delete", "pod", first["metadata"]["name"])
        wait_until("a web Pod on each node", lambda: len({pod["spec"]["nodeName"] for pod in settled() or []}) == 2)


def migrate(*arguments: str, **variables: object) -> tuple[float, str]:
    """Returns the seconds from cordon to uncordon, and the output."""
    spread_web_pods()
    roll = Run("refit.k8s.migrate", *ONE_NODE, *arguments, soak_time=0, **variables).succeeds()
    phases = {phase["phase"]: phase["seconds"] for phase in roll.report["run"]["nodes"][BY_REFIT.node]["phases"]}
    print(f"  {variables.get('migrations', 'all four')}: {phases}", flush=True)
    return sum(seconds for phase, seconds in phases.items() if phase != "settle"), roll.output


def measure() -> None:
    startup.up()
    # Its Pods would move from node to node, and give each measured drain other work.
    cluster.kubectl("delete", "--filename", SOURCE / "dns.yaml")
    together, output = migrate("-vvv")
    show("module runs on a node for all four", output.count("Using module file"), 15, "assess and staging included")

    cluster.copy_to(BY_SCRIPT, releases.tarball_2(), "/root/containerd.tar.gz")
    command = ("bash", Path(__file__).with_name("plain.sh"), state_dir() / "ssh_config", BY_SCRIPT.host, BY_SCRIPT.node, BY_SCRIPT.address)
    spread_web_pods()
    script = seconds_of(lambda: run(*command, timeout=1800))
    wait_until("the script's node to be migrated", lambda: observe(BY_SCRIPT) == nodes.migrated(), 120)
    show_ratio("one node, cordon to uncordon, beside a plain script", together, script, 1.2)

    assess = beside_setup("one real node", *ONE_NODE)
    show_ratio("migrate on a finished node, beside assess", seconds_of(lambda: Run("refit.k8s.migrate", *ONE_NODE).succeeds()), assess, 1.2)

    Run("refit.k8s.rollback", *ONE_NODE).succeeds()
    apart = sum(migrate(migrations=migration)[0] for migration in snapshots.ALL)
    show_ratio("all four at once, beside one after another", together, apart, 0.5)
