"""What a node costs the controller and the API server, in a roll of 30 and in one of 300.

The playbook and the API server are real, and the nodes are image folders. All four migrations go as a window of 10%,
with twice as many forks. The other settings are the defaults.
"""

import contextlib
import json
import os
import re
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from lab import control_plane, process, releases
from plugins.plugin_utils.api import client
from plugins.plugin_utils.model.nested import Json
from tests.integration.cluster import Cluster, repeating
from tests.playbooks import family
from tests.rolls import Site

from . import kubelets
from .figures import PAIRS, show_median

_PLUGINS = [Path(__file__).parents[2] / "tests/integration/callback_plugins", Path(__file__).with_name("callback_plugins")]


@dataclass
class Cost:
    """CPU seconds and API bytes are for one node. `rolling` has only the play after the canary, since fixed costs favour a large fleet."""

    cpu: float
    api_bytes: float
    rolling_cpu: float
    rolling_api_bytes: float
    peak_gib: float


def roll(size: int, window: int, **variables: object) -> tuple[list[Json], float]:
    """Returns the meter's entries, and the peak memory in GiB."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            # On an etcd before 3.5.13, the API server reads every Pod for the list of one Node's.
            control_plane.start(folder, "127.0.0.1", releases.program("trixie", "etcd"))
            with client.connect(str(folder / "super-admin.conf"), None, patience=120) as api:
                site = Site(Cluster(api), str(folder / "super-admin.conf"), folder)
                site.variables = {name: site.variables[name] for name in ("kubeconfig", "artifact_dir")}
                for number in range(1, size):
                    site.add_node(f"worker-{number:03}")
                for node in site.nodes:
                    site.cluster.add_pod(f"work-{node.name}", node.name)
                peak = _play(site, window, variables)
        finally:
            process.stop(folder)
        return [json.loads(line) for line in (folder / "meter").read_text().splitlines()], peak


def _play(site: Site, window: int, variables: Json) -> float:
    environment = {"METER": str(site.folder / "meter"), "ANSIBLE_CALLBACK_PLUGINS": os.pathsep.join(map(str, _PLUGINS))}
    samples = []
    with kubelets.of(site):
        run = site.play("refit.k8s.migrate", f"--forks={2 * window}", env=environment, pacing="window", batch_size=window, **variables)
        try:
            with repeating(lambda: samples.append(_pss_gib(run.pid)), interval=1):
                run.succeeds()
        finally:
            run.kill()
    results = [node["result"] for node in run.report["run"]["nodes"].values()]
    assert results == ["finished"] * len(site.nodes), run.output[-8000:]
    return max(samples)


def _pss_gib(pid: int) -> float:
    """Of a process and all below it. PSS counts a page that they share once."""
    kib = 0
    for member in family(pid):
        with contextlib.suppress(OSError):
            kib += sum(map(int, re.findall(r"^Pss: +(\d+)", Path(f"/proc/{member}/smaps_rollup").read_text(), re.MULTILINE)))
    return kib / (1 << 20)


def cost_of(entries: list[Json], peak_gib: float, size: int) -> Cost:
    def spent(part: list[Json], nodes: int) -> tuple[float, float]:
        cpu = part[-1]["cpu"] - part[0]["cpu"] - sum(entry.get("simulated", 0) for entry in part)
        return cpu / nodes, sum(entry.get("bytes", 0) for entry in part) / nodes

    marks = [index for index, entry in enumerate(entries) if "cpu" in entry]
    return Cost(*spent(entries[marks[0] : marks[-1] + 1], size), *spent(entries[marks[-3] : marks[-2] + 1], size - 1), peak_gib)


def measure() -> None:
    pairs = [[cost_of(*roll(size, size // 10), size) for size in (30, 300)] for _pair in range(PAIRS)]
    for field, what in (
        ("cpu", "CPU seconds for a node"),
        ("api_bytes", "API bytes for a node"),
        ("rolling_cpu", "CPU seconds for a node, from the canary's end to the last node's"),
        ("rolling_api_bytes", "API bytes for a node, from the canary's end to the last node's"),
    ):
        small, large = ([getattr(cost, field) for cost in costs] for costs in zip(*pairs, strict=True))
        work = f"{what}, in a roll of 300 ({statistics.median(large):,.2f}) beside one of 30 ({statistics.median(small):,.2f})"
        show_median(work, [much / little for little, much in zip(small, large, strict=True)], 1.1)
    show_median("GiB of memory for a window of 30, with 60 forks", [large.peak_gib for _small, large in pairs], 0.9)
