"""Five real nodes in one zone get containerd 2, two at a time, in batches and as a window. One of them drains slowly."""

import json

from lab import cluster, startup
from lab.layout import BUSYBOX_IMAGE
from lab.process import wait_until
from lab.scenario import MACHINES
from tests.playbooks import Run

from .figures import seconds_of, show_ratio

# The first after the canary.
SLOW = MACHINES[1]
SLOW_SECONDS = 90


def roll(pacing: str) -> float:
    """Returns the seconds of the whole run."""
    # As its container's first process, sleep ignores SIGTERM.
    container = {"name": "slow", "image": BUSYBOX_IMAGE, "command": ["sleep", "86400"]}
    spec = {"nodeName": SLOW.node, "terminationGracePeriodSeconds": SLOW_SECONDS, "containers": [container]}
    cluster.kubectl("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "slow"}, "spec": spec}))
    wait_until("the slow Pod", lambda: cluster.is_ready(cluster.get("pod", "slow")))
    waivers = {"drain.bare_pod": "it is made for this", "containerd.unsupported_upgrade": "the lab"}
    return seconds_of(lambda: Run("refit.k8s.migrate", migrations="containerd", batch_size=2, pacing=pacing, waivers=waivers).succeeds())


def measure() -> None:
    startup.up()
    cluster.kubectl("label", "nodes", "--all", "topology.kubernetes.io/zone-")
    # So that no earlier roll decides where the budget's Pods are.
    cluster.kubectl("delete", "poddisruptionbudget", "web")
    in_batches = roll("batches")
    Run("refit.k8s.rollback", migrations="containerd", batch_size=4).succeeds()
    show_ratio("five real nodes as a window, beside batches", roll("window"), in_batches, 0.7)
