"""The real playbook with no inventory, for 1,000 Nodes. The API and its kubelets are one mock on loopback, which shares the cores."""

import json
import tempfile
import time
from pathlib import Path

from plugins.plugin_utils.api.errors import ApiError
from plugins.plugin_utils.model.nested import Json
from tests import kubelets
from tests.playbooks import Run

from .figures import cpu_seconds, show
from .scale import PODS_PER_NODE, SimulatedApi

NODES = 1000
_GOAL_SECONDS = 60
# About 200 kB.
_OTHER_METRICS = 'rest_client_request_duration_seconds_bucket{host="192.0.2.1:6443",verb="GET",le="0.005"} 1234\n' * 2000


class Fleet(SimulatedApi):
    def answer(self, method: str, path: str, _body: bytes, _accept: str) -> tuple[int, str]:
        if path == kubelets.REVIEW:
            return 201, json.dumps({"status": {"allowed": True}})
        try:
            return 200, self._send(method, path, None)
        except ApiError as error:
            return error.code, "{}"

    def pages(self) -> Json:
        pods = [*map(self._pod, range(PODS_PER_NODE)), kubelets.pod("agent", kubelets.WITH_A_SECRET)]
        pages = kubelets.pages(1, pods)
        return {**pages, "metrics": (200, pages["metrics"][1] + _OTHER_METRICS)}

    def _node(self, index: int) -> Json:
        info = {"bootID": str(index), "kubeletVersion": "v1.33.4", "containerRuntimeVersion": "containerd://1.7.24"}
        return {**super()._node(index), "status": {"nodeInfo": info}}


def assess(silent: int) -> None:
    """The silent kubelets are asked first, where they could hold up the most."""
    fleet = Fleet(NODES)
    names = [f"node-{index}" for index in range(NODES)]
    pages_of = {**dict.fromkeys(names, fleet.pages()), **{name: {"configz": kubelets.SILENT} for name in names[:silent]}}
    with tempfile.TemporaryDirectory() as folder, kubelets.serving(Path(folder), pages_of, fleet.answer) as (kubeconfig, _asked):
        started, cpu = time.monotonic(), cpu_seconds()
        # The lab's environment names an inventory.
        run = Run("refit.k8s.assess", env={"ANSIBLE_INVENTORY": f"{folder}/none"}, kubeconfig=kubeconfig).succeeds()
        seconds, cpu = time.monotonic() - started, cpu_seconds() - cpu
    told = sum(not node["error"] for node in run.report["uninspected"]["nodes"].values())
    detail = f"{told:,} of the other {NODES - silent:,} were read; {cpu:.1f} s of the controller's CPU time"
    show(f"Seconds for {NODES:,} Nodes from a kubeconfig, with {silent:,} silent kubelets", seconds, _GOAL_SECONDS, detail)


def measure() -> None:
    for silent in (0, 100, 900):
        assess(silent)
