"""A controller dies in each phase of one node's migration; then each migration is rolled back alone."""

import pytest

from lab import cluster, control_plane
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

NODE = MACHINES[1]
MOMENTS = {
    "drain": lambda _console: nodes.progress(NODE).get("phase") == "drain",
    # The node itself waits, since a new connection to so busy a node can take until after its reboot.
    "apply": lambda _console: cluster.ssh(NODE, "timeout 300 sh -c 'until ls /usr/local/bin/containerd; do sleep 0.1; done' 2>/dev/null"),
    # SSH would miss so short a reboot, since it keeps trying to connect.
    "reboot": lambda console: cluster.console(NODE) != console,
    "verify": lambda _console: nodes.progress(NODE).get("phase") == "verify",
}


@pytest.fixture(scope="module")
def start():
    fingerprint = Run("refit.k8s.assess", "--limit", NODE.host).succeeds().report["plan"]["fingerprint"]
    return {"files": nodes.files(NODE), "boots": nodes.boots(NODE), "fingerprint": fingerprint}


def resume(start):
    wait_until("SSH", lambda: cluster.answers(NODE))
    return Run("refit.k8s.migrate", "--limit", NODE.host, take_over=nodes.lock_holder(), approved_plan=start["fingerprint"])


def roll_back(migration, **variables):
    return Run("refit.k8s.rollback", "--limit", NODE.host, migrations=migration, artifact_dir=None, **variables)


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_killed_controller_leaves_the_node_cordoned_and_the_lock_held(start, moment):
    run, console = resume(start), cluster.console(NODE)
    wait_until(f"the {moment}", lambda: not run.is_running or MOMENTS[moment](console), 900, interval=0.2)
    assert run.is_running, run.output[-8000:]
    run.kill()
    assert nodes.lock_holder()
    assert cluster.get("node", NODE.node)["spec"]["unschedulable"] is True


def test_the_last_run_finishes_with_no_extra_reboot(start):
    resume(start).succeeds()
    assert observe(NODE) == nodes.migrated()
    assert nodes.boots(NODE) == start["boots"] + 1
    assert nodes.is_in_service(NODE) and nodes.boots_v2_for_good(NODE)
    assert nodes.lock_holder() is None


def test_a_file_edited_since_is_refused_before_the_drain():
    cluster.ssh(NODE, "cp -p /etc/default/grub /root/; echo '# mine' >>/etc/default/grub")
    try:
        result = roll_back("cgroup").fails().report["run"]["nodes"][NODE.node]
    finally:
        cluster.ssh(NODE, "cp -p /root/grub /etc/default/grub")
    assert result["state"] == "untouched"
    assert result["cause"].startswith("rollback.file_edited: /etc/default/grub")
    assert nodes.is_in_service(NODE)


@pytest.mark.parametrize(
    ("migration", "subject"), [("containerd", "containerd"), ("static_pods", "static Pod"), ("kube_proxy", "kube-proxy")]
)
def test_one_migration_is_rolled_back_alone(start, migration, subject):
    expected = {**observe(NODE), subject: nodes.ORIGINAL[subject]}
    roll_back(migration).succeeds()
    wait_until(f"{expected}", lambda: observe(NODE) == expected, 120)
    assert nodes.boots(NODE) == start["boots"] + 1
    assert nodes.is_in_service(NODE)


def test_cgroup_is_rolled_back_while_the_api_is_down_and_the_first_backups_were_kept(start):
    control_plane.stop_api_server(state_dir())
    try:
        assert roll_back("cgroup").fails().findings("blocker") == [("cluster.api_unreachable", "cluster")]
        roll_back("cgroup", waivers={"cluster.api_unreachable": "the API is down"}).succeeds()
    finally:
        control_plane.start_api_server(state_dir())
    wait_until("the node to run what it ran", lambda: observe(NODE) == nodes.ORIGINAL, 300)
    assert nodes.files(NODE) == start["files"]
    wait_until("the Service to answer through it", lambda: cluster.call_web(NODE), 300)
