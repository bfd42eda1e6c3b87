"""How long each playbook, role and public module takes, from the start of `ansible-playbook` to its end, for few nodes and for more.

The API server and Ansible are real. The nodes are image folders, so no figure holds the time of a reboot, a runtime or SSH.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from lab import control_plane, process
from plugins.plugin_utils.api import client
from plugins.plugin_utils.model.nested import Json
from tests.images import Image
from tests.integration.cluster import Cluster, repeating
from tests.playbooks import Run
from tests.rolls import MIGRATED, ORIGINAL, Site

from .figures import seconds_of

SIZES = (2, 7)
ROLES = ("assess", "static_pods", "containerd_v2", "cgroup_v2", "kube_proxy")
_ROOT = {"root": "{{ image_root }}"}
_NODE = {"node": "{{ inventory_hostname }}"}
# In an order in which each has work to do. These run as real modules, each on its own image folder.
_ON_FILES: list[tuple[str, Json]] = [
    ("node_info", _ROOT),
    ("cgroup_mode", _ROOT),
    ("containerd_config", {**_ROOT, "target_version": "2.3.7"}),
    ("static_pod", {**_ROOT, "path": "/etc/kubernetes/manifests/agent.yaml"}),
    ("node_restore", _ROOT),
]
_ON_NODES: list[tuple[str, Json]] = [
    ("node_health", _NODE),
    ("node_drain", _NODE),
    ("kube_proxy_mode", {**_NODE, "mode": "ipvs"}),
]
_ON_THE_CLUSTER: list[tuple[str, Json]] = [("cluster_info", {}), ("cluster_lock", {"holder": "benchmark"})]
_NOTES = """The soak is 0 s, and the timeouts for the drain and the checks are 120 s. All other settings are the defaults.
finalize leaves out kube-proxy, whose log an image node lacks. etcd_snapshot and containerd_install need a running node."""

# A name, and the function that starts its run. What a generator of these does between two of them is not timed.
Timed = tuple[str, Callable[[], Run]]


def playbooks(site: Site) -> Iterator[Timed]:
    for name in ("assess", "stage", "migrate", "status"):
        yield f"playbook {name}", partial(site.play, f"refit.k8s.{name}")
    _require(site, MIGRATED)
    site.api.request("PATCH", "/api/v1/namespaces/kube-system/secrets/agent", {"stringData": {"token": "rotated"}})
    yield "playbook migrate, for a rotated Secret", partial(site.play, "refit.k8s.migrate")
    for node in site.nodes:
        if (node.image / "/var/lib/refit-static-pods/kube-system_agent/credentials/token").read_text() != "rotated":
            raise process.LabError(f"{node.name} does not have the rotated Secret")
    yield "playbook finalize", partial(site.play, "refit.k8s.finalize", migrations=["cgroup", "containerd", "static_pods"])
    yield "playbook rollback", partial(site.play, "refit.k8s.rollback")
    _require(site, ORIGINAL)


def roles(site: Site) -> Iterator[Timed]:
    for name in ROLES:
        yield f"role {name}, with serial: 1", partial(site.play, _play(site, serial=1, roles=[f"refit.k8s.{name}"]))
    _require(site, MIGRATED)


def modules(site: Site) -> Iterator[Timed]:
    hosts = {node.name: {"image_root": str(Image.of_lab_node(site.folder / f"files-{node.name}").root)} for node in site.nodes}
    local = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
    inventory = site.folder / "files.json"
    inventory.write_text(json.dumps({"all": {"hosts": hosts, "vars": local}}))
    for name, options in _ON_FILES:
        yield f"module {name}", partial(Run, _play(site, tasks=[{f"refit.k8s.{name}": options}]), "--inventory", inventory)
    for node in site.nodes:
        site.cluster.add_pod(f"last-{node.name}", node.name)
    for name, options in _ON_NODES:
        yield f"module {name}", partial(site.play, _play(site, tasks=[{f"refit.k8s.{name}": options}]))
    for name, options in _ON_THE_CLUSTER:
        yield f"module {name}", partial(site.play, _play(site, tasks=[{f"refit.k8s.{name}": options, "run_once": True}]))


def _play(site: Site, **keywords: object) -> Path:
    defaults = {"group/refit.k8s.api": {"kubeconfig": site.variables["kubeconfig"]}}
    path = Path(site.folder, "play.yml")
    path.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "module_defaults": defaults, **keywords}]))
    return path


def _require(site: Site, state: Json) -> None:
    for node in site.nodes:
        site.assert_runs(state, node)


def _seconds_until_done(start: Callable[[], Run]) -> float:
    return seconds_of(lambda: start().succeeds())


def _time_each(site: Site, size: int) -> None:
    site.variables.update(verify_timeout=120, drain_timeout=120)
    for number in range(1, size):
        site.add_node(f"node-{number}")
    for node in site.nodes:
        site.cluster.add_pod(f"work-{node.name}", node.name)
    with repeating(lambda: [node.sync() for node in site.nodes]):
        for interface in (playbooks, roles, modules):
            for name, start in interface(site):
                print(f"{name}, {size} nodes: {_seconds_until_done(start):.1f} s", flush=True)


def at_size(size: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kubeconfig = str(folder / "super-admin.conf")
        try:
            control_plane.start(folder, "127.0.0.1")
            with client.connect(kubeconfig, None, patience=120) as api:
                _time_each(Site(Cluster(api), kubeconfig, folder), size)
        finally:
            process.stop(folder)


def measure() -> None:
    print(_NOTES, flush=True)
    for size in SIZES:
        at_size(size)
