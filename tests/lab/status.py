"""What each node runs, read without refit's help."""

from .cluster import get, is_ready, ssh
from .layout import MACHINES


def observe(machine):
    filesystem, proxy_mode = ssh(machine, "stat -fc %T /sys/fs/cgroup; curl -s 127.0.0.1:10249/proxyMode || echo none").split()
    agents = get("pods", "--namespace=kube-system", f"--field-selector=metadata.name=agent-{machine.node}")["items"]
    return {
        "node": machine.node,
        "cgroup": "v2" if filesystem == "cgroup2fs" else "v1",
        "runtime": get("node", machine.node)["status"]["nodeInfo"]["containerRuntimeVersion"],
        "static Pod": "running" if agents and is_ready(agents[0]) else "not running",
        "kube-proxy": proxy_mode,
    }


def show():
    rows = [observe(machine) for machine in MACHINES]
    for cells in [rows[0].keys(), *(row.values() for row in rows)]:
        print("".join(cell.ljust(width) for cell, width in zip(cells, (11, 9, 30, 14, 0), strict=True)))
