"""The lab for the timed runs. All of them change one node, and each starts from the same disk and the same cluster."""

import contextlib
import functools
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lab import cluster, releases, startup
from lab.demo import observe
from lab.layout import SOURCE, Machine, state_dir
from lab.process import LabError, run, wait_until
from lab.scenario import MACHINES
from plugins.plugin_utils.api import progress
from plugins.plugin_utils.model.progress import Progress
from tests import nodes
from tests.playbooks import Run

# The neighbour takes the evicted Pod.
TIMED, NEIGHBOUR = MACHINES[:2]
_SAVED_DISK = "saved-disk"


@functools.cache
def start() -> None:
    startup.up()
    # Its Pods would move from node to node, and give each measured drain other work.
    cluster.kubectl("delete", "--filename", SOURCE / "dns.yaml")
    cluster.copy_to(TIMED, releases.tarball_2(), "/root/containerd.tar.gz")
    cluster.kubectl("drain", TIMED.node, "--ignore-daemonsets")
    cluster.ssh(TIMED, "systemctl stop kubelet containerd; sync")
    cluster.power_off(TIMED)
    run("cp", "--sparse=always", cluster.disk_of(TIMED), state_dir() / _SAVED_DISK)


def reset() -> None:
    """Boots the timed node from the saved disk, which undoes refit and the script alike."""
    cluster.power_off(TIMED)
    cluster.kubectl("label", "node", TIMED.node, "refit.k8s/kube-proxy-")
    _keep_only_proofs()
    cluster.kubectl("cordon", TIMED.node)
    cluster.kubectl("delete", "pods", "--all-namespaces", f"--field-selector=spec.nodeName={TIMED.node}", "--force")
    run("cp", "--sparse=always", state_dir() / _SAVED_DISK, cluster.disk_of(TIMED))
    # Otherwise the copy would be written out during a timed run.
    run("sync", cluster.disk_of(TIMED))
    cluster.power_on(TIMED)
    boot_id = wait_until("SSH", lambda: cluster.ssh(TIMED, "cat /proc/sys/kernel/random/boot_id").strip())
    wait_until("the kubelet", lambda: cluster.get("node", TIMED.node)["status"]["nodeInfo"]["bootID"] == boot_id)
    wait_until("the node to run what it ran", lambda: observe(TIMED) == nodes.ORIGINAL)
    cluster.kubectl("uncordon", TIMED.node)
    wait_until(
        "the node to be in service", lambda: nodes.is_in_service(TIMED) and not cluster.get("node", TIMED.node)["spec"].get("taints")
    )
    spread_web_pods()
    wait_until("the Service to answer through it", lambda: cluster.call_web(TIMED))


def _keep_only_proofs() -> None:
    """What the node has proven stands in for a canary of its kind."""
    record = progress.read(cluster.get("node", TIMED.node)) or {}
    proofs = Progress("done", proven=record.get("proven", {})).as_json()
    cluster.kubectl("annotate", "node", TIMED.node, "--overwrite", f"{progress.ANNOTATION}={json.dumps(proofs)}")


def spread_web_pods() -> None:
    """So that each measured drain evicts one Pod."""

    def settled() -> list[Any] | None:
        pods = nodes.web_pods()
        return pods if [cluster.is_ready(pod) for pod in pods] == [True, True] else None

    first, second = wait_until("two web Pods", settled)
    if first["spec"]["nodeName"] == second["spec"]["nodeName"]:
        cluster.kubectl("delete", "pod", first["metadata"]["name"])
        wait_until("a web Pod on each node", lambda: len({pod["spec"]["nodeName"] for pod in settled() or []}) == 2)


def migrate(machine: Machine, *arguments: str, **options: object) -> Any:
    """With the default soak, which an empty value gives in the place of the lab's own."""
    return Run("refit.k8s.migrate", "--limit", machine.host, *arguments, soak_time="", **options).succeeds()


def prove(migrations: list[str]) -> None:
    """Rolls the timed node as the canary of its kind, untimed and with no soak."""
    Run("refit.k8s.migrate", "--limit", TIMED.host, soak_time=0, migrations=migrations).succeeds()


def timed(migrations: list[str], **options: object) -> Any:
    """Rolls the timed node, which has to be of a proven kind."""
    roll = migrate(TIMED, migrations=migrations, **options)
    if roll.report["plan"]["canaries"]:
        raise LabError(f"{TIMED.node} was a canary, so its time is not that of a proven kind")
    return roll


def phases_of(roll: Any) -> dict[str, float]:
    return {phase["phase"]: phase["seconds"] for phase in roll.report["run"]["nodes"][TIMED.node]["phases"]}


@contextlib.contextmanager
def cordon_watch() -> Iterator[Callable[[], float]]:
    """Gives a function for the seconds from the timed node's cordon to its uncordon, as a watch on the API saw them."""
    command = ["kubectl", "get", "node", TIMED.node, "--watch", '--output=jsonpath={.spec.unschedulable}{"\\n"}']
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch, ThreadPoolExecutor(1) as in_order:

        def moment_of(value: str) -> float:
            for line in watch.stdout or ():
                if line.strip() == value:
                    return time.monotonic()
            raise LabError(f"the watch on {TIMED.node} ended too soon")

        try:
            # The first line shows that the watch has begun.
            moment_of("")
            cordon, uncordon = in_order.submit(moment_of, "true"), in_order.submit(moment_of, "")
            yield lambda: uncordon.result(60) - cordon.result()
        finally:
            watch.kill()
