"""The playbook `finalize` on two real nodes, beside one `kubectl rollout restart` of kube-proxy. Both take one node at a time.

It leaves kube-proxy in nftables mode, so it comes after the other parts that use the lab's nodes.
"""

import statistics

from lab import cluster
from lab.demo import observe
from lab.layout import state_dir
from lab.process import LabError, wait_until
from plugins.plugin_utils.api import client, objects
from plugins.plugin_utils.migrations.kube_proxy import daemon_sets, switch
from plugins.plugin_utils.model.nested import Json
from tests.playbooks import Run

from . import rig
from .figures import seconds_of, show_median

PAIRS = 3
MODE = "nftables"
_MACHINES = (rig.TIMED, rig.NEIGHBOUR)
_DAEMON_SET = (f"daemonset/{daemon_sets.ORIGINAL}", "--namespace=kube-system")


def play(name: str) -> None:
    Run(f"refit.k8s.{name}", migrations="kube_proxy").succeeds()


def restart() -> None:
    cluster.kubectl("rollout", "restart", *_DAEMON_SET)
    cluster.kubectl("rollout", "status", *_DAEMON_SET, "--timeout=600s")


def split_again(api: client.Api, old_config: Json) -> None:
    """Puts the API's objects back as `migrate` left them. The nodes stay in the new mode throughout, so they need no drain."""
    api.request("PATCH", f"{daemon_sets.CONFIG_MAPS}/{daemon_sets.ORIGINAL}", {"data": old_config})
    for machine in _MACHINES:
        switch.switch(api, machine.node, MODE, 300, check_mode=False)


def wait_until_served(api: client.Api) -> None:
    """So that no timed run meets a kube-proxy that is still starting."""

    def is_served() -> bool:
        return all(
            [objects.is_ready(pod) for pod in daemon_sets.pods_on(api, machine.node)] == [True]
            and observe(machine)["kube-proxy"] == MODE
            and cluster.call_web(machine)
            for machine in _MACHINES
        )

    wait_until(f"kube-proxy in {MODE} mode on both nodes", is_served)


def pair(api: client.Api, number: int) -> tuple[float, float]:
    """Returns the ratio, and the same without the time of `assess`, which stands for Ansible's start, the inspection and the report."""
    wait_until_served(api)
    assess = seconds_of(lambda: play("assess"))
    finalize = seconds_of(lambda: play("finalize"))
    if daemon_sets.find_second(api):
        raise LabError("finalize has left the second DaemonSet")
    wait_until_served(api)
    beside = seconds_of(restart)
    wait_until_served(api)
    print(
        f"  pair {number}: finalize {finalize:.1f} s, restart {beside:.1f} s, ratio {finalize / beside:.2f}; assess {assess:.1f} s",
        flush=True,
    )
    return finalize / beside, (finalize - assess) / beside


def measure() -> None:
    rig.start()
    rig.reset()
    # This run is not timed.
    Run("refit.k8s.migrate", migrations="kube_proxy", kube_proxy_mode=MODE, soak_time=0).succeeds()
    with client.connect(str(state_dir() / "super-admin.conf"), None, patience=120) as api:
        old_config = api.get(f"{daemon_sets.CONFIG_MAPS}/{daemon_sets.ORIGINAL}")["data"]
        pairs = [pair(api, 1)]
        for number in range(2, PAIRS + 1):
            split_again(api, old_config)
            pairs.append(pair(api, number))
    show_median("finalize with refit_migrations=kube_proxy, beside `kubectl rollout restart`", [whole for whole, _rest in pairs], 1.5)
    print(f"  without the time of assess: {statistics.median(rest for _whole, rest in pairs):.3g}", flush=True)
