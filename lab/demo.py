"""The whole job, as an operator would run it."""

import functools
import re
import subprocess

from . import cluster, startup
from .layout import Machine
from .process import LabError, progress, wait_until
from .scenario import MACHINES


def observe(machine: Machine) -> dict[str, str]:
    """What a node runs, read without refit's help."""
    filesystem, proxy_mode = cluster.ssh(machine, "stat -fc %T /sys/fs/cgroup; curl -s 127.0.0.1:10249/proxyMode || echo none").split()
    agents = cluster.get("pods", "--namespace=kube-system", f"--field-selector=metadata.name=agent-{machine.node}")["items"]
    return {
        "cgroup": "v2" if filesystem == "cgroup2fs" else "v1",
        "containerd": re.findall(r"[\d.]+", cluster.get("node", machine.node)["status"]["nodeInfo"]["containerRuntimeVersion"])[0],
        "static Pod": "running" if agents and cluster.is_ready(agents[0]) else "absent",
        "kube-proxy": proxy_mode,
    }


def _observe_all() -> dict[Machine, dict[str, str]]:
    return {machine: wait_until(f"SSH on {machine.host}", functools.partial(observe, machine)) for machine in MACHINES}


def run() -> None:
    startup.up()
    before = _observe_all()
    for playbook in ("assess", "migrate", "finalize"):
        progress(f"ansible-playbook refit.k8s.{playbook}")
        if subprocess.run(["ansible-playbook", f"refit.k8s.{playbook}"], stdin=subprocess.DEVNULL, check=False).returncode:
            raise LabError(f"refit.k8s.{playbook} failed")
    progress("done")
    print(f"\n{'':22}{'before':10}after")
    for machine, subjects in _observe_all().items():
        for subject, after in subjects.items():
            print(f"{machine.node:10}{subject:12}{before[machine][subject]:10}{after}")
    for machine in MACHINES:
        print(f"The web Service, through {machine.node}: {cluster.call_web(machine)}")
    print("kube-proxy DaemonSets:", *cluster.kubectl("get", "daemonsets", "--namespace=kube-system", "-o", "name").split())
