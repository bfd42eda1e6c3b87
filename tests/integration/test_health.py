import itertools
from datetime import datetime, timezone

import pytest

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import health
from tests.integration.cluster import repeating

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


@pytest.fixture(autouse=True)
def node(cluster):
    cluster.add_node("one", boot_id="old")
    cluster.add(LEASES, {"metadata": {"name": "one"}, "spec": {}})


def check(cluster, timeout, **options):
    with health.HealthCheck(cluster.api, health.Expected("one", timeout, **options)) as started:
        started.wait(node=None)


def verify(cluster, timeout=120, **options):
    def renew():
        cluster.api.request("PATCH", f"{LEASES}/one", {"spec": {"renewTime": f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%f}Z"}})

    with repeating(renew):
        check(cluster, timeout, **options)


def test_a_ready_node_whose_kubelet_is_silent_is_not_healthy(cluster):
    with pytest.raises(RefitError, match="does not renew its Lease"):
        check(cluster, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boot_id": "new"}, "has not reported since the reboot"),
        ({"runtime_version": "2.3.4"}, "reports containerd://1.7.24, not 2.3.4"),
        ({"resources": {"nvidia.com/gpu": "4"}}, "has 0 of nvidia.com/gpu, and had 4"),
        ({"pods": ["static/kube-system/agent-one"]}, "agent-one has not appeared"),
        ({"probe_image": "pause"}, "a new Pod does not start"),
    ],
)
def test_what_is_missing_is_named(cluster, options, message):
    with pytest.raises(RefitError, match=message):
        verify(cluster, timeout=4, **options)


def test_a_healthy_node_passes_and_keeps_no_probe(cluster):
    cluster.add_pod("cni", "one", owner="DaemonSet")
    with cluster.kubelets(start_pods=True):
        verify(cluster, boot_id="old", runtime_version="1.7.24", pods=[f"DaemonSet/{cluster.namespace}/cni"], probe_image="pause", soak=1)
    assert all("deletionTimestamp" in pod["metadata"] for pod in cluster.api.items("/api/v1/pods", labelSelector="refit.k8s/probe"))


def test_a_kubelet_that_falls_silent_after_its_first_renewal_fails_the_soak(cluster):
    started = health.HealthCheck(cluster.api, health.Expected("one", timeout=1, soak=1))
    cluster.api.request("PATCH", f"{LEASES}/one", {"spec": {"renewTime": "2027-01-01T00:00:00.000000Z"}})
    with pytest.raises(RefitError, match="does not renew its Lease"):
        started.wait(node=None)


def test_a_restart_loop_fails_the_soak(cluster):
    cluster.add_pod("cni", "one", owner="DaemonSet")
    counts = itertools.count()

    def restart():
        cluster.report(
            f"{cluster.pods}/cni",
            containerStatuses=[{"name": "main", "ready": True, "image": "none", "imageID": "", "restartCount": next(counts)}],
        )

    with repeating(restart), pytest.raises(RefitError, match=r"container main of Pod \S+/cni keeps restarting"):
        verify(cluster, pods=[f"DaemonSet/{cluster.namespace}/cni"], soak=60)


def test_a_renewal_since_the_old_kubelets_last_counts_and_that_one_does_not(cluster):
    cluster.api.request("PATCH", f"{LEASES}/one", {"spec": {"renewTime": "2027-01-01T00:00:00.000000Z"}})
    last, expected = health.renewal(cluster.api, "one"), health.Expected("one", timeout=1)
    with pytest.raises(RefitError, match="does not renew its Lease"):
        health.HealthCheck(cluster.api, expected, last_renewal=last).wait(node=None)
    cluster.api.request("PATCH", f"{LEASES}/one", {"spec": {"renewTime": "2027-01-01T00:00:10.000000Z"}})
    health.HealthCheck(cluster.api, expected, last_renewal=last).wait(node=None)
