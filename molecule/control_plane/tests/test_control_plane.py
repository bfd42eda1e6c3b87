"""A kubeadm control-plane node, whose API server goes down with it."""

from lab import cluster
from lab.demo import observe
from lab.layout import state_dir
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

(NODE,) = MACHINES
WAIVERS = {"containerd.unsupported_upgrade": "the only 2.x at hand", f"etcd.quorum_at_risk:{NODE.node}": "it is the only member"}
KUBESPRAY = f"""
[kube_control_plane]
{NODE.host} ansible_host={NODE.address} ansible_user=lab etcd_member_name=etcd1
[etcd:children]
kube_control_plane
[kube_node]
[all:vars]
containerd_version=1.7.24
kube_proxy_mode=ipvs
"""


def test_kubesprays_inventory_needs_no_kubeconfig_on_the_controller(tmp_path):
    (tmp_path / "hosts.ini").write_text(KUBESPRAY)
    admin_conf = cluster.ssh(NODE, "sed -i 's,https://[^:]*,https://127.0.0.1,' /etc/kubernetes/admin.conf; cat /etc/kubernetes/admin.conf")
    arguments = ("-i", state_dir() / "inventory.yml", "-i", tmp_path / "hosts.ini", "--limit", "kube_control_plane", "-vvvv")
    run = Run("refit.k8s.assess", *arguments, kubeconfig="", env={"KUBECONFIG": "", "HOME": str(tmp_path)}).succeeds()
    assert run.findings("blocker") == [("etcd.quorum_at_risk", NODE.node)]
    assert admin_conf.split("client-key-data: ")[1][100:140] not in run.output


def test_a_cluster_that_cannot_keep_quorum_needs_a_waiver():
    run = Run("refit.k8s.migrate", "--limit", NODE.host).fails()
    assert run.findings("blocker") == [("etcd.quorum_at_risk", NODE.node)]
    assert "etcd needs 1 of 1 members, and has 0 without this one" in run.output
    assert observe(NODE) == nodes.ORIGINAL


def test_the_node_is_migrated_after_a_snapshot():
    kubeadms_marks = ["node.kubernetes.io/exclude-from-external-load-balancers"]
    assert nodes.is_in_service(NODE, kubeadms_marks)
    run = Run("refit.k8s.migrate", "--limit", NODE.host, waivers=WAIVERS).succeeds()
    assert observe(NODE) == nodes.migrated()
    assert (nodes.boots(NODE), nodes.is_in_service(NODE, kubeadms_marks), nodes.lock_holder()) == (2, True, None)
    assert [cluster.is_ready(pod) for pod in cluster.get("pods", "--all-namespaces", "--selector=tier=control-plane")["items"]] == [
        True
    ] * 4

    path = run.report["run"]["etcd_snapshot"]["path"]
    snapshot = nodes.host_of(NODE).file(path)
    assert (snapshot.mode, snapshot.user) == (0o600, "root")
    assert nodes.host_of(NODE).run("grep -qa /registry/secrets/kube-system/agent %s", path).succeeded
    assert path in run.output
