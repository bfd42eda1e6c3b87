"""finalize beside Nodes that are not refit's or are waived, against the real DaemonSet controller. The kubelets are simulated."""

import pytest

from lab.process import wait_until
from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.api import nodes
from plugins.plugin_utils.migrations.kube_proxy import daemon_sets
from plugins.plugin_utils.migrations.kube_proxy.daemon_sets import DAEMON_SETS, ORIGINAL, PODS
from tests.integration.test_handover import fleet, refit  # noqa: F401  # pylint: disable=unused-import
from tests.integration.test_kube_proxy import SECOND, runs

NOT_READY = [{"type": "Ready", "status": "False"}]


def waiver(name):
    return {f"finalize.node_not_done:{name}": "it will never be reached"}


def label(cluster, name, labels):
    cluster.api.request("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"labels": labels}})


def test_the_roll_counts_only_linux_hosts(cluster, api):
    for name, labels in {"one": {}, "windows": {"kubernetes.io/os": "windows"}, "virtual": {"type": "virtual-kubelet"}}.items():
        cluster.add_node(name)
        label(cluster, name, labels)
    cluster.report("/api/v1/nodes/virtual", nodeInfo={"kernelVersion": "4.14.0"})
    assert (list(nodes.own_availability(api)), nodes.kernels(api)) == (["one"], {"6.1.0"})


def test_a_virtual_node_whose_proxy_never_runs_holds_nothing_up(fleet, cluster):  # noqa: F811
    cluster.add_node("virtual")
    label(cluster, "virtual", {"type": "virtual-kubelet"})
    runs(fleet.api, "virtual", ORIGINAL)
    fleet.never_syncs = {"virtual"}
    assert fleet.finalize(3, timeout=30)
    fleet.assert_merged(["a", "b", "c", "virtual"])


def test_a_waived_node_gets_the_new_mode_if_its_kernel_can_run_that(fleet, cluster):  # noqa: F811
    cluster.add_node("far")
    old = runs(fleet.api, "far", ORIGINAL)
    with pytest.raises(Refusal, match="far not on"):
        fleet.finalize(waivers=waiver("another"))
    cluster.report("/api/v1/nodes/far", nodeInfo={"kernelVersion": "5.4.0"})
    with pytest.raises(Refusal, match=r"5\.4\.0"):
        fleet.finalize(waivers=waiver("far"))
    assert daemon_sets.load(fleet.api).mode == "ipvs"
    cluster.report("/api/v1/nodes/far", nodeInfo={"kernelVersion": "6.1.0"})
    assert fleet.finalize(3, waivers=waiver("far"))
    fleet.assert_merged(["a", "b", "c", "far"])
    assert runs(fleet.api, "far", ORIGINAL) != old


def test_a_waived_node_that_is_down_does_not_keep_the_second_daemon_set(fleet, cluster):  # noqa: F811
    (pod,) = daemon_sets.pods_on(fleet.api, "a")
    path = f"{PODS}/{pod['metadata']['name']}"
    # As with a kubelet that is down, the Pod's object outlasts its deletion.
    fleet.api.request("PATCH", path, {"metadata": {"finalizers": ["example.org/held"]}})
    cluster.report("/api/v1/nodes/a", conditions=NOT_READY)
    try:
        assert fleet.finalize(3, timeout=30, waivers=waiver("a"))
        assert not fleet.api.find(f"{DAEMON_SETS}/{SECOND}") and fleet.labels("a") == {}
        wait_until("its Pod to be told to end", lambda: "deletionTimestamp" in fleet.api.get(path)["metadata"], 60)
    finally:
        fleet.api.request("PATCH", path, {"metadata": {"finalizers": None}})
    fleet.assert_merged()


def test_the_playbooks_pass_over_a_windows_node_that_is_down_and_whose_host_is_in_the_inventory(site, on_site, cluster):
    cluster.add_node("win-1", boot_id="17")
    label(cluster, "win-1", {"kubernetes.io/os": "windows"})
    cluster.report("/api/v1/nodes/win-1", conditions=NOT_READY)
    (site.folder / "windows.ini").write_text(f"win-1 image_root={site.node.image.root} failing_step='Read the node'\n")
    for playbook in ("migrate", "finalize"):
        run = on_site(f"refit.k8s.{playbook}", "-i", site.folder / "windows.ini", migrations="cgroup").succeeds()
    assert run.report["nodes"] == {"one": {"cgroup": "done"}, "win-1": {"cgroup": "not_applicable"}}
    assert ("host.not_a_node", "win-1") in run.findings("info")
