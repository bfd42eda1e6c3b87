"""A snapshot of two nodes for tests of the checks, and ways to change and assess it."""

import copy
import json

from plugins.plugin_utils import node_facts, settings
from plugins.plugin_utils.assessment import Request, assess

ALL = ["cgroup", "containerd", "static_pods", "kube_proxy"]
POD = {"name": "default/p", "resident": None, "managed": True, "empty_dirs": [], "budgets": [], "awx": False, "cpu": 0, "memory": 0}


def of_two_nodes(lab_node):
    """Two nodes with the lab's files. What only a live node or the API can say is filled in."""
    facts = node_facts.describe(lab_node.read())
    facts["system"].update(kernel="6.1.0-40", architecture="x86_64", glibc="2.36", systemd=252, cgroup_mode="hybrid")
    facts["containerd"]["running"] = {"version": "1.7.24", "cgroup_driver": "cgroupfs", "sandbox_image": "pause:3.8"}
    facts["proxy"].update(mode="ipvs", ipvs_interface=True, nft="1.0.6", routes=["0.0.0.0/0.0.0.0"])
    node = {
        "labels": {},
        "kernel": "6.1.0-40",
        "kubelet": "v1.34.3",
        "runtime": "containerd://1.7.24",
        "extended_resources": {},
        "progress": None,
    }
    node.update(ready=True, cordoned=False, tainted=False, control_plane=False, cpu=2, memory=1 << 30)
    cluster = {
        "uid": "c",
        "version": "v1.34.3",
        "verifies_tls": True,
        "lock": None,
        "pods": {},
        "budgets": {},
        "node_ports": [30080],
        "daemon_sets": [],
    }
    cluster["api_service"] = {"address": "10.96.0.1", "port": 443}
    cluster["kube_proxy"] = {
        "unsupported": None,
        "mode": "ipvs",
        "split": None,
        "owner": None,
        "version": "1.34.3",
        "scheduler": "rr",
        "digest": "d",
    }
    cluster["sources"] = {"Secret/kube-system/agent": ["token"], "ConfigMap/kube-system/agent": ["agent.conf"]}
    cluster["nodes"] = {name: {**node, "uid": f"uid-{name}", "boot_id": f"boot-{name}"} for name in "ab"}
    hosts = {f"host-{name}": {**facts, "system": {**facts["system"], "boot_id": f"boot-{name}"}} for name in "ab"}
    return json.loads(json.dumps({"controller_boot_id": "elsewhere", "hosts": hosts, "cluster": cluster}))


def put(snapshot, changes):
    roots = {
        "host": snapshot["hosts"]["host-a"],
        "node": snapshot["cluster"]["nodes"]["a"],
        "cluster": snapshot["cluster"],
        "top": snapshot,
    }
    for path, value in changes.items():
        first, *middle, last = path.split(".")
        place = roots[first]
        for key in middle:
            place = place[key]
        place[last] = copy.deepcopy(value)
    return snapshot


def run(snapshot, action="migrate", **variables):
    return assess(
        snapshot, Request(action, settings.parse({f"refit_{name}": value for name, value in variables.items()}), "run", 5, needs_lock=True)
    )


def ids(result, severity="blocker"):
    return sorted({item["id"] for item in result.findings if item["severity"] == severity})


MIGRATED = {
    "host.system.cgroup_mode": "v2",
    "host.kubelet.cgroup_driver": "systemd",
    "host.containerd.config.cgroup_driver": "systemd",
    "host.containerd.running": {"version": "2.3.4", "cgroup_driver": "systemd"},
    "host.static_pods": [{"references": [], "sources": [], "converted": True, "namespace": "kube-system", "name": "agent"}],
    "host.proxy.mode": "nftables",
    "host.diffs": {"cgroup": [], "containerd": [], "static_pods": []},
    "host.journal.origins": {"cgroup": "hybrid", "containerd": "1.7.24", "static_pods": None},
    "node.labels": {"refit.k8s/kube-proxy": "nftables"},
}
