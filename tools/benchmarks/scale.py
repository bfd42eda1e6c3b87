"""Findings, plan and reports for a simulated fleet: copies of the lab's node, and API pages that are made up as they are asked for."""

import json
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import cast
from urllib.parse import parse_qs, urlsplit

from plugins.plugin_utils.ansible_side import garbage
from plugins.plugin_utils.api import client
from plugins.plugin_utils.api.connection import Connection
from plugins.plugin_utils.api.errors import ApiError
from plugins.plugin_utils.model.nested import Json
from plugins.plugin_utils.report import files
from plugins.plugin_utils.roll import survey
from tests import snapshots
from tests.images import Image

from .figures import PAIRS, show, show_median

PODS_PER_NODE = 30
REPLICAS = 50


class SimulatedApi(client.Api):
    def __init__(self, size: int) -> None:
        super().__init__(cast(Connection, SimpleNamespace(verifies_tls=True)), patience=0)
        self.requests, self.own_seconds, self._size = 0, 0.0, size
        pods = size * PODS_PER_NODE
        self._lists = {"nodes": (size, self._node), "pods": (pods, self._pod), "poddisruptionbudgets": (pods // REPLICAS, self._budget)}

    def _send(self, method: str, path: str, body: Json | None) -> str:
        self.requests += 1
        started, address = time.process_time(), urlsplit(path)
        query = {name: int(values[0]) for name, values in parse_qs(address.query).items() if name in ("limit", "continue")}
        if "limit" in query:
            count, make = self._lists.get(address.path.rpartition("/")[2], (0, self._node))
            end = min(query.get("continue", 0) + query["limit"], count)
            answer = {"items": list(map(make, range(query.get("continue", 0), end))), "metadata": {"continue": str(end) * (end < count)}}
        elif path in ("/version", "/apis", "/api/v1/namespaces/kube-system"):
            answer = {"gitVersion": "v1.34.3", "groups": [], "metadata": {"uid": "c"}}
        else:
            raise ApiError(path, 404, {})
        text = json.dumps(answer)
        self.own_seconds += time.process_time() - started
        return text

    def _node(self, index: int) -> Json:
        name = f"node-{index}"
        return {"metadata": {"name": name, "uid": name, "creationTimestamp": "2026-01-01T00:00:00Z"}}

    def _pod(self, index: int) -> Json:
        app = index // REPLICAS
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"app-{app}-7c9d", "controller": True}
        container = {
            "name": "main",
            "image": f"registry.example/app-{app}:1",
            "resources": {"requests": {"cpu": "10m", "memory": "8Mi"}},
            "env": [{"name": f"SETTING_{number}", "value": "x" * 40} for number in range(20)],
        }
        labels = {"app": f"app-{app}", "pod-template-hash": "7c9d"}
        return {
            "metadata": {"name": f"app-{app}-{index}", "namespace": f"team-{app // 20}", "labels": labels, "ownerReferences": [owner]},
            "spec": {"nodeName": f"node-{index * 7 % self._size}", "containers": [container]},
            "status": {"phase": "Running"},
        }

    def _budget(self, app: int) -> Json:
        return {
            "metadata": {"name": f"app-{app}", "namespace": f"team-{app // 20}"},
            "spec": {"selector": {"matchLabels": {"app": f"app-{app}"}}},
            "status": {"disruptionsAllowed": 5},
        }


def assess(size: int) -> tuple[float, float, int]:
    """Returns the CPU seconds, the GiB and the requests of a process that does what the task that plans does."""
    garbage.expect_the_whole_cluster()
    with tempfile.TemporaryDirectory() as folder:
        # Through JSON, so that the nodes share no memory.
        fleet = json.loads(json.dumps(snapshots.fleet_of(snapshots.of_two_nodes(Image.of_lab_node(Path(folder, "root"))), size)))
        api, started = SimulatedApi(size), time.process_time()
        listed = survey.of_cluster(api)
        fleet["cluster"].update({key: listed[key] for key in ("pods", "budgets", "upgrade")})
        files.write(folder, snapshots.report_of(fleet, batch_size="10%"), fleet)
        return time.process_time() - started - api.own_seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << 20), api.requests


def measure() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        pairs = [list(pool.map(assess, (500, 5000))) for _pair in range(PAIRS)]
    (little, _memory, few), (much, memory, many) = pairs[-1]
    work = f"CPU time for 5,000 Nodes and 150,000 Pods (last {much:.1f} s), beside a tenth of them ({little:.1f} s)"
    show_median(work, [large[0] / small[0] for small, large in pairs], 11)
    show("GiB of memory for the 5,000", memory, 2, f"{many} API requests, and {few} for the 500")
