"""A migrated node comes undone in three ways. Each fails the gate, and migrate repairs it."""

import json

from lab import cluster
from lab.demo import observe
from lab.scenario import MACHINES
from tests import nodes
from tests.leaks import all_text, leaks
from tests.playbooks import Run

NODE = MACHINES[0]
MANIFEST = "/etc/kubernetes/manifests/agent.yaml"
CONFIG = "/etc/containerd/config.toml"
WAIVERS = {"containerd.unsupported_upgrade": "Debian has no other 2.x release", "upgrade.not_checked": "the other node only takes the Pods"}
VARIABLES = {"migrations": "cgroup,containerd,static_pods", "target_kubernetes": "1.35", "waivers": WAIVERS}


def gate():
    return Run("refit.k8s.assess", "--limit", NODE.host, fail_on_blockers=True, **VARIABLES)


def drift():
    """Returns the evidence for which the gate fails."""
    run = gate().fails()
    assert (run.findings("blocker"), run.findings("blocker", "upgrade")) == ([], [])
    assert "refit.k8s.migrate" in run.report["verdict"]["command"]
    assert not leaks(all_text(run.report_dir.parent), b"lab-marker")
    return " ".join(item["evidence"] for item in run.report["findings"] if item.get("is_drift") and item["subject"] == NODE.node)


def migrate():
    Run("refit.k8s.migrate", "--limit", NODE.host, **VARIABLES).succeeds()
    assert (observe(NODE), nodes.is_in_service(NODE)) == ({**nodes.migrated(), "kube-proxy": "ipvs"}, True)
    gate().succeeds()


def test_a_migrated_node_passes_the_gate_also_after_harmless_edits():
    cluster.ssh(NODE, f"cp {CONFIG} /root/config.toml.before && cp /etc/default/grub /root/grub.before")
    migrate()
    cluster.ssh(NODE, f"for file in /etc/default/grub {CONFIG} {MANIFEST} /var/lib/kubelet/config.yaml; do echo '# Seen.' >>$file; done")
    gate().succeeds()


def test_a_next_boot_on_v1():
    cluster.ssh(NODE, "cp /root/grub.before /etc/default/grub && rm /etc/default/grub.d/zz-refit-*.cfg && update-grub")
    assert not nodes.boots_v2_for_good(NODE)
    evidence = drift()
    assert any(path in evidence for path in ("/etc/default/grub", "/boot/grub/grub.cfg")), evidence
    migrate()
    assert nodes.boots_v2_for_good(NODE)


def test_a_next_start_of_containerd_1_6():
    """The old config names no pause image, and the node lacks the default of the 2.x that runs."""
    folder = "/etc/systemd/system/containerd.service.d"
    cluster.ssh(NODE, f"cp /root/config.toml.before {CONFIG} && rm {folder}/zz-refit.conf && systemctl daemon-reload")
    evidence = drift()
    assert any(path in evidence for path in ("containerd.service", "/usr/bin/containerd")), evidence
    migrate()
    assert "path=/usr/local/bin/containerd" in cluster.ssh(NODE, "systemctl show --property=ExecStart containerd")
    assert nodes.run_pod(NODE, "after-the-repair", "echo started").strip() == "started"


def test_a_stale_copy_of_a_secret():
    cluster.kubectl("patch", "secret", "--namespace=kube-system", "agent", "--patch", json.dumps({"stringData": {"token": "lab-marker-2"}}))
    assert MANIFEST in drift()
    migrate()
    assert cluster.kubectl("exec", "--namespace=kube-system", f"agent-{NODE.node}", "--", "cat", "/credentials/token") == "lab-marker-2"
