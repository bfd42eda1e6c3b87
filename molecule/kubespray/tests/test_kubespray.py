"""Two nodes with Kubespray's layout, on Kubernetes 1.33. One has two etcd members, of which the first holds only Events."""

from pathlib import Path

import yaml

from lab import cluster
from lab.demo import observe
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import first_answer, layouts, nodes
from tests.playbooks import Run

WITH_ETCD = MACHINES[0]
WAIVERS = {"containerd.unsupported_upgrade": "the lab", "etcd.quorum_at_risk": "it is a member of one"}


def test_the_nodes_are_laid_out_and_assessed():
    layouts.apply((Path(__file__).parents[1] / "files/layout.sh").read_text())
    layouts.add_etcd(WITH_ETCD, "etcd-events", 2383)
    layouts.add_etcd(WITH_ETCD, "etcd", 2379)
    nodes.remember("files", [nodes.files(machine) for machine in MACHINES])
    run = Run("refit.k8s.assess", waivers=WAIVERS).succeeds()
    assert run.findings("blocker") == []
    assert {"containerd.config_managed", "cgroup.v1_path"} <= {name for name, _subject in run.findings("warning")}
    variables = yaml.safe_load(next(item["snippet"] for item in run.report["remedies"] if item["title"] == "Kubespray"))
    assert (variables["containerd_version"], variables["kube_proxy_mode"]) == (nodes.migrated()["containerd"], "nftables")


def test_the_kubeconfig_alone_agrees_with_ssh_before_the_migration():
    runtime = f"containerd {layouts.ORIGINAL['containerd']}"
    assert first_answer.agreed() == [{"cgroup": "v1", "runtime": runtime, "static_pods_with_references": 1, "kube_proxy": "ipvs"}] * 2


def test_all_four_are_migrated_and_the_snapshot_is_of_the_main_member():
    run = Run("refit.k8s.migrate", waivers=WAIVERS).succeeds()
    wait_until("all four", lambda: [observe(machine) for machine in MACHINES] == [nodes.migrated()] * 2, 60)
    assert layouts.snapshot_holds(WITH_ETCD, run) == ["held-by-etcd-2379"]
    assert all(cluster.call_web(machine) for machine in MACHINES)


def test_the_kubeconfig_alone_agrees_with_ssh_after_the_migration():
    runtime = f"containerd {nodes.migrated()['containerd']}"
    assert first_answer.agreed() == [{"cgroup": "v2", "runtime": runtime, "static_pods_with_references": 0, "kube_proxy": "nftables"}] * 2


def test_a_rollback_gives_kubesprays_files_back():
    Run("refit.k8s.rollback", waivers=WAIVERS).succeeds()
    wait_until("the old state", lambda: [observe(machine) for machine in MACHINES] == [layouts.ORIGINAL] * 2, 120)
    assert [nodes.files(machine) for machine in MACHINES] == nodes.recall("files")
