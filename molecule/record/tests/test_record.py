"""A controller dies during a reboot. Others, each in an empty folder, find out, resume, finalize and show the record."""

import re
import shlex

import pytest

from lab import cluster, control_plane
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

FIRST = MACHINES[0]
WAIVERS = {"containerd.unsupported_upgrade": "accepted in change 4711", "drain.bare_pod": "accepted too"}
LATER_WAIVERS = {"containerd.unsupported_upgrade": "accepted again"}


def status_in(folder):
    run = Run("refit.k8s.status", cwd=folder, env={"ANSIBLE_INVENTORY": "localhost,"}, kubeconfig=str(state_dir() / "assess.conf"))
    print(run.succeeds().output)
    return run.status


@pytest.fixture(scope="module")
def killed():
    control_plane.grant_refits_roles(state_dir())
    console = cluster.console(FIRST)
    run = Run("refit.k8s.migrate", waivers=WAIVERS, kubeconfig=str(state_dir() / "migrate.conf"))
    wait_until("the order to reboot", lambda: not run.is_running or f"{FIRST.node}: Reboot" in run.output, 900, interval=0.1)
    # SSH would miss so short a reboot, since it keeps trying to connect.
    wait_until("the boot", lambda: not run.is_running or cluster.console(FIRST) != console, 300, interval=0.1)
    assert run.is_running, run.output[-8000:]
    run.kill()
    return run


def test_status_tells_the_truth(killed, tmp_path):
    status = status_in(tmp_path)
    node = status["nodes"][FIRST.node]
    assert (status["lock"]["holder"], status["counts"]) == (nodes.lock_holder(), {"out_of_service": 1, "waiting": 1})
    assert (node["phase"], {"is cordoned", "has no kube-proxy"} <= set(node["gaps"])) == (nodes.progress(FIRST)["phase"], True)
    assert status["time_left"]["seconds"] > 0


def test_an_assessment_shows_the_node_as_interrupted_and_owes_it_no_reboot(killed):
    wait_until("SSH", lambda: cluster.answers(FIRST))
    run = Run("refit.k8s.assess").succeeds()
    assert f"INTERRUPTED: {FIRST.node}: " in run.output
    assert run.report["plan"]["reboots"] == 1


def test_the_command_that_status_gives_resumes_the_roll(killed, tmp_path):
    step = status_in(tmp_path)["next"]
    _program, playbook, *arguments = shlex.split(step["if_dead"] or step["command"])
    # Without the first run's waivers, so that only the cluster can have kept them.
    run = Run(playbook, *arguments, cwd=tmp_path, env={"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}, waivers=LATER_WAIVERS).succeeds()
    print(run.output)
    assert [observe(machine) for machine in MACHINES] == [nodes.migrated()] * 2
    assert run.report["run"]["nodes"][FIRST.node]["before"]["runs"]["containerd"] == nodes.ORIGINAL["containerd"]
    second = run.output[run.output.rindex("PLAY [Roll in batches]") : run.output.index("PLAY [Roll as a window]")]
    assert len([line for line in second.splitlines() if ":   waiting (" not in line]) <= 60
    described = cluster.kubectl("describe", "node", MACHINES[1].node)
    assert re.findall(r"Normal +Refit(\w+)", described) == ["Drain", "Apply", "Verify", "Settle", "Done"]
    assert "refit.k8s.finalize" in status_in(tmp_path)["next"]["command"]


def test_the_record_outlasts_finalize(killed, tmp_path):
    Run("refit.k8s.finalize", cwd=tmp_path, waivers={}).succeeds()
    assert not any(nodes.host_of(machine).file("/usr/local/lib/refit").exists for machine in MACHINES)
    run = Run("refit.k8s.assess").succeeds()
    record = run.report["record"]
    print((run.report_dir / "report.md").read_text())
    for node in (record["nodes"][machine.node] for machine in MACHINES):
        assert (node["before"]["cgroup"], node["before"]["containerd"]) == ("hybrid", nodes.ORIGINAL["containerd"])
        assert (node["after"]["cgroup"], node["after"]["containerd"]) == ("v2", nodes.migrated()["containerd"])
    assert [(item["action"], item["waivers"]) for item in record["runs"]] == [
        ("migrate", WAIVERS),
        ("migrate", LATER_WAIVERS),
        ("finalize", {}),
    ]
    assert record["nodes"][FIRST.node]["retries"] == 1
    assert status_in(tmp_path)["counts"] == {"done": 2}


def test_the_records_command_backs_a_node_out(killed, tmp_path):
    _program, playbook, *arguments = shlex.split(Run("refit.k8s.assess").succeeds().report["record"]["nodes"][FIRST.node]["back_out"])
    Run(playbook, *arguments, cwd=tmp_path).succeeds()
    wait_until("the node to run what it ran", lambda: observe(FIRST) == nodes.ORIGINAL, 300)
