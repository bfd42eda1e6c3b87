import base64
import re

import pytest

from lab import client
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run


@pytest.fixture(scope="module")
def untouched():
    """Returns a check that nothing has changed since the lab came up."""
    objects, files = nodes.cluster_objects(), {machine.node: nodes.files(machine) for machine in MACHINES}
    nodes.remember("files", files)

    def check():
        assert nodes.cluster_objects() == objects
        for machine in MACHINES:
            assert nodes.files(machine) == files[machine.node]
            assert not nodes.host_of(machine).file("/var/lib/refit").exists

    return check


def test_the_node_starts_with_all_four_problems(machine, guest):
    assert observe(machine) == nodes.ORIGINAL
    assert nodes.has_ipvs_interface(machine)
    assert guest.file("/var/lib/kubelet/config.yaml").contains("^cgroupDriver: cgroupfs")
    assert "static pods may not reference secrets" in guest.check_output(
        "journalctl --unit kubelet --output cat | grep --max-count=1 agent.yaml"
    )
    assert nodes.boots(machine) == 1


def test_assess_finds_all_four_ready_and_changes_nothing(untouched):
    run = Run("refit.k8s.assess").succeeds()
    ready = dict.fromkeys(["cgroup", "containerd", "static_pods", "kube_proxy"], "ready")
    assert run.report["nodes"] == {"worker-1": ready, "worker-2": ready}
    assert run.report["plan"]["batches"] == [["worker-1"], ["worker-2"]]
    assert run.findings("blocker") == []
    assert re.findall(r"changed=(\d+)", run.output) == ["0", "0"]
    nodes.remember("fingerprint", run.report["plan"]["fingerprint"])
    untouched()


def test_the_role_for_assess_sees_the_same_plan_without_the_secret():
    run = Run("refit.k8s.assess", kubeconfig=str(state_dir() / "assess.conf")).succeeds()
    assert run.report["nodes"]["worker-1"] == {"cgroup": "ready", "containerd": "ready", "static_pods": "unknown", "kube_proxy": "ready"}
    assert run.findings("blocker") == [("static_pods.source_forbidden", machine.node) for machine in MACHINES]
    assert run.report["plan"]["fingerprint"] == nodes.recall("fingerprint")


def test_check_mode_shows_the_edits_and_no_secret_and_changes_nothing(untouched):
    run = Run("refit.k8s.migrate", "--check", "--diff", "-vvvv", "--limit", MACHINES[0].host).succeeds()
    lines = run.output.splitlines()
    for line in (
        '+GRUB_CMDLINE_LINUX="console=ttyS0 mitigations=off"',
        '+GRUB_CMDLINE_LINUX="${GRUB_CMDLINE_LINUX} systemd.unified_cgroup_hierarchy=1"',
        "+cgroupDriver: systemd",
        "+      SystemdCgroup = true",
        "+ExecStart=/usr/local/bin/containerd",
        "+        path: /var/lib/refit-static-pods/kube-system_agent/credentials",
        "+mode: nftables",
    ):
        assert lines.count(line) == 1, line
    everything = run.output + "".join(path.read_text() for path in run.report_dir.rglob("*") if path.is_file())
    assert "lab-marker" not in everything
    assert base64.b64encode(nodes.SECRET).decode() not in everything
    untouched()


def test_the_service_answers_a_client_that_stays_for_the_roll():
    nodes.let_leaving_web_pods_serve_for(30)
    client.start()
    wait_until("a call through each node", lambda: len({call["node"] for call in client.calls()}) == 2)
    assert [call for call in client.calls() if "error" in call] == []
