"""Three kubeadm control-plane nodes behind one address, each with its etcd member and its API server, under a client that writes."""

import itertools
import time

from lab import cluster, watcher
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from plugins.plugin_utils.api import client
from plugins.plugin_utils.api.errors import ApiFault
from tests import nodes
from tests.integration.cluster import repeating
from tests.playbooks import Run

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
KUBEADMS_MARKS = ["node.kubernetes.io/exclude-from-external-load-balancers"]


class Writer:
    """Never repeats a write, so that a lost one cannot be covered up. It also notes the cordons, since no watch outlives its server."""

    def __init__(self, api):
        self._api, self._numbers = api, itertools.count()
        self.acknowledged, self.failed, self.cordoned = {}, 0, []

    def write(self):
        name = f"write-{next(self._numbers)}"
        try:
            stored = self._api.request("POST", CONFIG_MAPS, {"metadata": {"name": name}})
            self.acknowledged[stored["metadata"]["uid"]] = time.monotonic()
            rows = self._api.rows("/api/v1/nodes")
            self.cordoned.append(frozenset(row["Name"] for row in rows if "SchedulingDisabled" in row["Status"]))
        except ApiFault:
            self.failed += 1
        # The guests share two cores.
        time.sleep(0.3)


def test_each_node_goes_alone_and_no_acknowledged_write_is_lost():
    with client.connect(str(state_dir() / "super-admin.conf"), None, patience=0) as api:
        writer = Writer(api)
        with repeating(writer.write):
            run = Run("refit.k8s.migrate", batch_size="100%").succeeds()
        stored = {item["metadata"]["uid"] for item in api.with_patience(60).items(CONFIG_MAPS)}
    moments = list(writer.acknowledged.values())
    longest = max(later - earlier for earlier, later in itertools.pairwise(moments))
    print(f"{len(moments)} writes in {moments[-1] - moments[0]:.0f} s, {writer.failed} failed requests, longest pause {longest:.0f} s")
    assert set(writer.acknowledged) <= stored
    assert watcher.largest_groups(writer.cordoned) == run.report["plan"]["batches"]
    assert sorted(run.report["plan"]["batches"]) == [[machine.node] for machine in MACHINES]
    assert run.report["run"]["etcd_snapshot"]["host"] and nodes.lock_holder() is None


def test_a_node_has_all_four_done_with_one_reboot(machine):
    wait_until("all four", lambda: observe(machine) == nodes.migrated(), 60)
    assert (nodes.boots(machine), nodes.is_in_service(machine, KUBEADMS_MARKS)) == (2, True)


def test_every_member_and_every_api_server_is_back():
    def ready():
        return [cluster.is_ready(pod) for pod in cluster.get("pods", "--namespace=kube-system", "--selector=tier=control-plane")["items"]]

    assert wait_until("the control plane's Pods", lambda: ready() == [True] * 12, 120)
