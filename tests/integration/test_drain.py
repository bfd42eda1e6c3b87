import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import control_plane
from lab.process import wait_until
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.roll import drain

WEB = {"app": "web"}


@pytest.fixture(autouse=True)
def nodes(cluster):
    cluster.add_node("one")
    cluster.add_node("other")


def run(cluster, timeout=120, waivers=None, check_mode=False):
    with cluster.kubelets():
        return drain.drain(cluster.api, "one", waivers or {}, timeout, check_mode)


@pytest.mark.short
def test_only_the_nodes_movable_pods_are_evicted(cluster):
    cluster.add_pod("a", "one")
    cluster.add_pod("agent", "one", owner="DaemonSet", volumes=[{"name": "tmp", "emptyDir": {}}])
    cluster.add_pod("elsewhere", "other")
    assert run(cluster, check_mode=True) == {"changed": True, "evicted": [f"{cluster.namespace}/a"]}
    assert not cluster.node("one")["spec"].get("unschedulable")
    assert run(cluster) == {"changed": True, "evicted": [f"{cluster.namespace}/a"]}
    assert cluster.pod_names() == ["agent", "elsewhere"]
    assert cluster.node("one")["spec"]["unschedulable"]
    assert run(cluster) == {"changed": False, "evicted": []}


def test_a_budget_that_never_clears_is_named_and_holds_up_no_other_pod(cluster):
    cluster.add_pod("a-web", "one", labels=WEB)
    cluster.add_pod("b-free", "one")
    cluster.add_budget("strict", WEB, 1)
    with pytest.raises(RefitError, match=r"a-web cannot be evicted: The disruption budget strict needs 1"):
        run(cluster, timeout=1)
    assert [pod["metadata"]["name"] for pod in cluster.api.items(cluster.pods) if "deletionTimestamp" not in pod["metadata"]] == ["a-web"]


def test_a_pod_under_two_budgets_is_refused_before_the_cordon(cluster):
    cluster.add_pod("web", "one", labels=WEB)
    cluster.add_budget("first", WEB, 0)
    cluster.add_budget("second", WEB, 0)
    with pytest.raises(RefitError, match=r"drain.several_budgets: .*/first and .*/second"):
        run(cluster)
    assert not cluster.node("one")["spec"].get("unschedulable")


@pytest.mark.parametrize(
    ("pod", "finding"), [({"owner": None}, "drain.bare_pod"), ({"volumes": [{"name": "v", "emptyDir": {}}]}, "drain.empty_dir")]
)
def test_losing_a_pod_or_its_data_needs_a_waiver(cluster, pod, finding):
    cluster.add_pod("precious", "one", **pod)
    with pytest.raises(RefitError, match=finding):
        run(cluster)
    assert cluster.pod_names() == ["precious"]
    run(cluster, waivers={f"{finding}:{cluster.namespace}/precious": "it can go"})
    assert cluster.pod_names() == []


def test_a_drain_outlasts_thirty_seconds_without_the_api_and_sees_a_late_pod(cluster, control_plane_dir):
    cluster.add_pod("web", "one", labels=WEB)
    cluster.add_budget("web", WEB, 1)
    with ThreadPoolExecutor() as pool:
        draining = pool.submit(run, cluster, timeout=600)
        wait_until("the cordon", lambda: cluster.node("one")["spec"].get("unschedulable"))
        control_plane.stop_api_server(control_plane_dir)
        time.sleep(30)  # The outage's length is the fault under test.
        control_plane.start_api_server(control_plane_dir)
        cluster.add_pod("late", "one")
        cluster.add_pod("web-replacement", "other", labels=WEB)
        assert draining.result()["evicted"] == [f"{cluster.namespace}/late", f"{cluster.namespace}/web"]


def test_a_drain_waits_until_the_volumes_that_the_real_controller_has_attached_are_detached(cluster):
    api, attachments = cluster.api, "/apis/storage.k8s.io/v1/volumeattachments"
    size = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    volume = {**size, "capacity": {"storage": "1Gi"}, "csi": {"driver": "csi.example.org", "volumeHandle": "pool/disk-1"}}
    cluster.add("/api/v1/persistentvolumes", {"metadata": {"name": "data"}, "spec": volume})
    claim = {**size, "volumeName": "data", "resources": {"requests": {"storage": "1Gi"}}}
    claims = f"/api/v1/namespaces/{cluster.namespace}/persistentvolumeclaims"
    cluster.add(claims, {"metadata": {"name": "data"}, "spec": claim})
    wait_until("the claim", lambda: api.get(f"{claims}/data")["status"]["phase"] == "Bound", 60)
    cluster.add_pod("db", "one", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    managed = {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
    api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"annotations": managed}})

    def attachment():
        # If the Pod reaches the controller before its Node or its claim, the next look is in three minutes, or at the Pod's next change.
        api.request("PATCH", f"{cluster.pods}/db", {"metadata": {"annotations": {"example.org/seen": str(time.time())}}})
        return next(api.items(attachments), None)

    # The test is the CSI attacher.
    path = f"{attachments}/{wait_until('the attachment', attachment)['metadata']['name']}"
    api.request("PATCH", path, {"metadata": {"finalizers": ["example.org/attacher"]}})
    cluster.report(path, attached=True)
    wait_until("the Node to show it", lambda: cluster.node("one")["status"].get("volumesAttached"), 60)
    try:
        with pytest.raises(RefitError, match="the volumes data are still attached"):
            run(cluster, timeout=5)
    finally:
        api.request("PATCH", path, {"metadata": {"finalizers": None}})
    assert run(cluster)["evicted"] == []


def test_a_dead_kubelet_is_not_waited_for(cluster):
    cluster.add_pod("a", "one")
    cluster.report("/api/v1/nodes/one", conditions=[{"type": "Ready", "status": "Unknown"}])
    assert drain.drain(cluster.api, "one", {}, 120, False)["evicted"] == [f"{cluster.namespace}/a"]
    assert "deletionTimestamp" in cluster.api.get(f"{cluster.pods}/a")["metadata"]
