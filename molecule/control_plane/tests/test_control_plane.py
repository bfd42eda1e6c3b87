"""A kubeadm control-plane node, whose API server goes down with it."""

from tests import nodes
from tests.lab import cluster
from tests.lab.demo import observe
from tests.lab.layout import MACHINES
from tests.playbooks import Run

NODE = MACHINES[0]
WAIVERS = {"containerd.unsupported_upgrade": "the only 2.x at hand", f"etcd.quorum_at_risk:{NODE.node}": "it is the only member"}


def test_a_cluster_that_cannot_keep_quorum_needs_a_waiver():
    run = Run("refit.k8s.migrate", "--limit", NODE.host).fails()
    assert run.findings("blocker") == [("etcd.quorum_at_risk", NODE.node)]
    assert "etcd needs 1 of 1 members, and has 0 without this one" in run.output
    assert observe(NODE) == nodes.ORIGINAL


def test_the_node_is_migrated_after_a_snapshot():
    run = Run("refit.k8s.migrate", "--limit", NODE.host, waivers=WAIVERS).succeeds()
    assert observe(NODE) == nodes.migrated()
    assert (nodes.boots(NODE), nodes.is_in_service(NODE), nodes.lock_holder()) == (2, True, None)
    assert [cluster.is_ready(pod) for pod in cluster.get("pods", "--all-namespaces", "--selector=tier=control-plane")["items"]] == [
        True
    ] * 4

    path = run.report["run"]["etcd_snapshot"]["path"]
    snapshot = nodes.host_of(NODE).file(path)
    assert (snapshot.mode, snapshot.user) == (0o600, "root")
    assert nodes.host_of(NODE).run("grep -qa /registry/secrets/kube-system/agent %s", path).succeeded
    assert path in run.output
