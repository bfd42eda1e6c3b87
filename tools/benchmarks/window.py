"""Five real nodes in one zone go to cgroup v2, two at a time, in batches and as a window. One of them drains slowly."""

import json
from datetime import datetime
from typing import Any

from lab import cluster, startup
from lab.layout import BUSYBOX_IMAGE
from lab.process import wait_until
from lab.scenario import MACHINES
from tests.playbooks import Run

from .figures import show_ratio

CANARY, SLOW = MACHINES[:2]
SLOW_SECONDS = 120


def roll(pacing: str) -> float:
    """Returns the seconds from the first drain after the canary to the last node's end. A canary goes alone either way."""
    # As its container's first process, sleep ignores SIGTERM.
    container = {"name": "slow", "image": BUSYBOX_IMAGE, "command": ["sleep", "86400"]}
    spec = {"nodeName": SLOW.node, "terminationGracePeriodSeconds": SLOW_SECONDS, "containers": [container]}
    cluster.kubectl("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "slow"}, "spec": spec}))
    wait_until("the slow Pod", lambda: cluster.is_ready(cluster.get("pod", "slow")))
    run = Run("refit.k8s.migrate", migrations="cgroup", batch_size=2, pacing=pacing, waivers={"drain.bare_pod": "it is made for this"})
    turns = {name: _span(node["phases"]) for name, node in run.succeeds().report["run"]["nodes"].items() if name != CANARY.node}
    first = min(start for start, _end in turns.values())
    print(f"{pacing}:", ", ".join(f"{name} from {start - first:.0f} to {end - first:.0f} s" for name, (start, end) in turns.items()))
    return max(end for _start, end in turns.values()) - first


def _span(phases: list[dict[str, Any]]) -> tuple[float, float]:
    start = datetime.fromisoformat(phases[0]["start"]).timestamp()
    return start, start + sum(phase["seconds"] for phase in phases)


def measure() -> None:
    startup.up()
    cluster.kubectl("label", "nodes", "--all", "topology.kubernetes.io/zone-")
    # The nodes share the host's cores, and moving these Pods would take so much of them that no two turns were alike.
    cluster.kubectl("delete", "deployment", "web", "--cascade=foreground")
    in_batches = roll("batches")
    Run("refit.k8s.rollback", migrations="cgroup", batch_size=4).succeeds()
    show_ratio("five real nodes as a window, beside batches", roll("window"), in_batches, 0.7)
