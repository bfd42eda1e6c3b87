"""A server and an agent of an imitation of RKE2: one unit writes the configs, and runs the kubelet and containerd as its children."""

import json
from pathlib import Path

from lab import cluster, rke2
from lab.binaries import binary
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import KUBERNETES_VERSION, MACHINES
from tests import layouts, nodes
from tests.playbooks import Run

SERVER = MACHINES[0]
WAIVERS = {"etcd.quorum_at_risk": "it is a member of one"}
SWITCHED = {**layouts.ORIGINAL, "kube-proxy": "iptables"}


def files(machine):
    return [*nodes.files(machine), cluster.ssh(machine, f"md5sum {rke2.DATA}/agent/pod-manifests/*")]


def flushes(machine):
    return cluster.ssh(machine, "cat /var/lib/flusher/log 2>/dev/null || true").count("flushed")


def wait_for(state):
    wait_until(str(state), lambda: all(observe(machine) == state and nodes.is_in_service(machine) for machine in MACHINES), 120)
    wait_until("the Service", lambda: all(map(cluster.call_web, MACHINES)), 120)


def test_the_nodes_are_laid_out_and_assess_says_that_it_knows_only_an_imitation():
    cluster.kubectl("delete", "daemonset", "kube-proxy", "--namespace=kube-system", "--cascade=foreground")
    cluster.copy_to(SERVER, binary("etcd"), f"{rke2.DATA}/bin/etcd")
    for machine in MACHINES:
        cluster.copy_to(machine, state_dir() / "super-admin.conf", f"{rke2.DATA}/agent/kubeproxy.kubeconfig")
        cluster.ssh(machine, "cat >/usr/local/bin/rke2", stdin="#!/usr/bin/python3\n" + Path(rke2.__file__).read_text())
        cluster.ssh(machine, f"mkdir -p {rke2.SHARE}; echo registry.k8s.io/kube-proxy:v{KUBERNETES_VERSION} >{rke2.SHARE}/proxy-image")
    layouts.apply((Path(__file__).parents[1] / "files/layout.sh").read_text())
    nodes.remember("files", [files(machine) for machine in MACHINES])
    run = Run("refit.k8s.assess", waivers=WAIVERS).succeeds()
    assert run.findings("blocker") == []
    for name in ("node.distribution_untried", "containerd.bundled"):
        assert [subject for found, subject in run.findings("warning") if found == name] == [machine.node for machine in MACHINES]
    assert "only on an imitation" in json.dumps(run.report)
    assert not [path for path in run.report_dir.rglob("*") if path.is_file() and b"lab-token-5d2f" in path.read_bytes()]


def test_kube_proxy_alone_is_switched_with_no_reboot_and_other_pods_outlive_the_unit():
    boots = list(map(nodes.boots, MACHINES))
    Run("refit.k8s.migrate", migrations="kube_proxy", waivers=WAIVERS).succeeds()
    wait_for(SWITCHED)
    assert list(map(nodes.boots, MACHINES)) == boots
    for machine in MACHINES:
        assert (nodes.has_ipvs_interface(machine), flushes(machine)) == (False, 0)
        assert cluster.ssh(machine, "cat /proc/sys/net/netfilter/nf_conntrack_udp_timeout_stream") == "600\n"


def test_the_rest_is_migrated_with_a_graceful_stop_and_a_snapshot_of_the_servers_member():
    run = Run("refit.k8s.migrate", waivers=WAIVERS).succeeds()
    wait_for({**SWITCHED, "cgroup": "v2", "static Pod": "running"})
    assert list(map(flushes, MACHINES)) == [1, 1]
    assert layouts.snapshot_holds(SERVER, run) == ["held-by-server-2379"]


def test_a_rollback_gives_the_files_back():
    Run("refit.k8s.rollback", waivers=WAIVERS).succeeds()
    wait_for(layouts.ORIGINAL)
    assert [files(machine) for machine in MACHINES] == nodes.recall("files")
