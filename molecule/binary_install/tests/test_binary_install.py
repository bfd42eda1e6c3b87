"""Two nodes with their own PATH, the kubelet behind a script and kube-proxy as a unit. One has an etcd that reads a config file."""

from pathlib import Path

from lab import cluster
from lab.binaries import binary
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import layouts, nodes
from tests.playbooks import Run

WITH_ETCD = MACHINES[0]
WAIVERS = {"containerd.unsupported_upgrade": "the lab", "etcd.quorum_at_risk": "it is a member of one"}
BY_HAND = "/proc/sys/vm/max_map_count"


def test_the_nodes_are_laid_out_and_assessed():
    cluster.kubectl("delete", "daemonset", "kube-proxy", "--namespace=kube-system", "--cascade=foreground")
    for machine in MACHINES:
        cluster.copy_to(machine, binary("kube-proxy"), "/srv/cluster/bin/kube-proxy")
        cluster.copy_to(machine, state_dir() / "super-admin.conf", "/srv/cluster/proxy.conf")
    layouts.apply((Path(__file__).parents[1] / "files/layout.sh").read_text())
    layouts.add_etcd(WITH_ETCD, "etcd", 12379, "--config-file=/etc/etcd.yml")
    nodes.remember("files", nodes.files(WITH_ETCD))
    cluster.ssh(MACHINES[1], f"echo 262144 >{BY_HAND}")
    run = Run("refit.k8s.assess", waivers=WAIVERS).succeeds()
    assert run.findings("blocker") == []
    assert [subject for name, subject in run.findings("info") if name == "cgroup.kept_for_boot"] == [MACHINES[1].node]


def test_all_four_are_migrated_and_the_snapshot_is_of_that_member():
    run = Run("refit.k8s.migrate", waivers=WAIVERS).succeeds()
    wait_until("all four", lambda: [observe(machine) for machine in MACHINES] == [nodes.migrated()] * 2, 60)
    assert layouts.snapshot_holds(WITH_ETCD, run) == ["held-by-etcd-12379"]


def test_a_node_runs_the_new_shim_and_keeps_its_timeout(machine):
    shims = cluster.ssh(machine, "for pid in $(pgrep containerd-shim); do readlink /proc/$pid/exe; done | sort -u").split()
    assert shims == ["/usr/local/bin/containerd-shim-runc-v2"]
    assert cluster.ssh(machine, "cat /proc/sys/net/netfilter/nf_conntrack_udp_timeout_stream") == "600\n"


def test_a_rollback_gives_the_files_back_and_what_was_set_by_hand_outlasts_both_reboots():
    Run("refit.k8s.rollback", waivers=WAIVERS).succeeds()
    wait_until("the old state", lambda: [observe(machine) for machine in MACHINES] == [layouts.ORIGINAL] * 2, 120)
    assert nodes.files(WITH_ETCD) == nodes.recall("files")
    assert cluster.ssh(MACHINES[1], f"cat {BY_HAND}") == "262144\n"
