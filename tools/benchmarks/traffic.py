"""What one node's turn costs the API server and the controller, in a cluster of 100 Nodes and in one of 1,000.

The API server and the playbook are real. The rolled nodes are image folders, and the other Nodes are only objects.
"""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import control_plane, process
from plugins.plugin_utils.api import client
from plugins.plugin_utils.model.nested import Json
from tests.integration.cluster import READY, Cluster, repeating
from tests.rolls import Site

from .figures import show

ROLLED = 4
PODS_PER_NODE = 5
NODES_PER_TEAM = 10
_PLUGINS = [Path(__file__).parents[2] / "tests/integration/callback_plugins", Path(__file__).with_name("callback_plugins")]


def add_team(api: client.Api, number: int) -> None:
    """Adds a namespace with ten Nodes. For each of them it has a workload with a Service and a budget, and an attached volume."""
    team = f"team-{number}"
    api.create("/api/v1/namespaces", {"metadata": {"name": team}})
    api.create(f"/api/v1/namespaces/{team}/serviceaccounts", {"metadata": {"name": "default"}})
    images = [{"names": [f"registry.example/app-{index}@sha256:{index:064}"], "sizeBytes": 1 << 27} for index in range(40)]
    for index in range(NODES_PER_TEAM):
        name = f"{team}-{index}"
        labels, info = (
            {"app": name},
            {"kernelVersion": "6.1.0-40-amd64", "kubeletVersion": "v1.34.3", "osImage": "Debian GNU/Linux 12 (bookworm)"},
        )
        status = {"conditions": READY, "images": images, "nodeInfo": {**info, "containerRuntimeVersion": "containerd://1.7.24"}}
        api.create("/api/v1/nodes", {"metadata": {"name": name}, "status": status})
        service = {"selector": labels, "ports": [{"port": 80}], "type": "ClusterIP" if index else "NodePort"}
        budget = {"maxUnavailable": 1, "selector": {"matchLabels": labels}}
        attachment = {"attacher": "csi.example.org", "nodeName": name, "source": {"persistentVolumeName": name}}
        for path, spec in (
            (f"/api/v1/namespaces/{team}/services", service),
            (f"/apis/policy/v1/namespaces/{team}/poddisruptionbudgets", budget),
            ("/apis/storage.k8s.io/v1/volumeattachments", attachment),
        ):
            api.create(path, {"metadata": {"name": name}, "spec": spec})
        for replica in range(PODS_PER_NODE):
            pod = {"nodeName": name, "containers": [{"name": "main", "image": "none"}]}
            api.create(f"/api/v1/namespaces/{team}/pods", {"metadata": {"name": f"{name}-{replica}", "labels": labels}, "spec": pod})


def cost_of_a_node(size: int) -> tuple[float, float]:
    """Returns the bytes and the CPU seconds of the plays that roll, for each node. The surveys before and after are left out."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            control_plane.start(folder, "127.0.0.1")
            with client.connect(str(folder / "super-admin.conf"), None, patience=120) as api, ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda number: add_team(api, number), range(size // NODES_PER_TEAM)))
                entries = _metered_roll(Site(Cluster(api), str(folder / "super-admin.conf"), folder))
        finally:
            process.stop(folder)
    plays = [index for index, entry in enumerate(entries) if "play" in entry]
    roll = entries[plays[1] : plays[-1] + 1]
    cpu = roll[-1]["cpu"] - roll[0]["cpu"] - sum(entry.get("simulated", 0) for entry in roll)
    return sum(entry.get("bytes", 0) for entry in roll) / ROLLED, cpu / ROLLED


def _metered_roll(site: Site) -> list[Json]:
    for number in range(1, ROLLED):
        site.add_node(f"rolled-{number}")
    for node in site.nodes:
        site.cluster.add_pod(f"work-{node.name}", node.name)
    environment = {"METER": str(site.folder / "meter"), "ANSIBLE_CALLBACK_PLUGINS": os.pathsep.join(map(str, _PLUGINS))}
    with repeating(lambda: [node.sync() for node in site.nodes]):
        site.play("refit.k8s.migrate", env=environment, verify_timeout=120).succeeds()
    return [json.loads(line) for line in (site.folder / "meter").read_text().splitlines()]


def measure() -> None:
    (few_bytes, little_cpu), (many_bytes, much_cpu) = cost_of_a_node(100), cost_of_a_node(1000)
    show(
        "API bytes for a node at 1,000 Nodes, beside 100",
        many_bytes / few_bytes,
        1.5,
        f"{many_bytes / 1000:.0f} and {few_bytes / 1000:.0f} kB",
    )
    show("the controller's CPU for it", much_cpu / little_cpu, 1.5, f"{much_cpu:.2f} and {little_cpu:.2f} s")
