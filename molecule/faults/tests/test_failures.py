"""Every failure ends in a known state."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests import mirror, nodes
from tests.lab import cluster, releases
from tests.lab.demo import observe
from tests.lab.layout import MACHINES
from tests.lab.process import wait_until
from tests.playbooks import Run

NODE, OTHER = MACHINES
CONFIG = "/etc/containerd/config.toml"


def migrate(**variables):
    return Run("refit.k8s.migrate", "--limit", NODE.host, **variables)


def failure(run):
    run.fails()
    assert run.report["run"]["outcome"] == "failed"
    assert nodes.lock_holder() is None
    print(*run.report["run"]["messages"])
    return run.report["run"]["nodes"][NODE.node]


@pytest.fixture
def back_as_it_was():
    files, running = nodes.files(NODE), observe(NODE)
    yield
    staged = "/usr/local/lib/refit"
    assert [line for line in nodes.files(NODE) if staged not in line] == [line for line in files if staged not in line]
    wait_until("the node to run what it ran", lambda: observe(NODE) == running, 120)
    assert nodes.is_in_service(NODE)
    wait_until("the Service to answer through it", lambda: cluster.call_web(NODE), 120)


def test_a_full_disk_at_staging_stops_the_run_before_any_drain(back_as_it_was):
    cluster.ssh(NODE, "mount -t tmpfs -o size=5m full /usr/local/lib")
    try:
        result = failure(migrate())
    finally:
        cluster.ssh(NODE, "umount /usr/local/lib")
    assert (result["step"], result["state"]) == ("Stage containerd", "untouched")
    assert "No space left on device" in result["cause"]
    assert nodes.progress(NODE) == {}


def test_a_damaged_download_reaches_no_node_and_a_whole_one_is_staged(back_as_it_was, tmp_path):
    version = releases.version_of(releases.tarball_2())
    folder = shutil.copytree(releases.tarball_2().parent, tmp_path / f"v{version}")
    Path(folder, releases.tarball_2().name).write_bytes(releases.tarball_2().read_bytes()[:-1])
    with mirror.serving(tmp_path) as (url, _asked):
        task = {"refit.k8s.containerd_install": {"state": "staged", "version": version, "url": url + "/v{version}"}}
        (tmp_path / "play.yml").write_text(json.dumps([{"hosts": NODE.host, "gather_facts": False, "become": True, "tasks": [task]}]))
        assert f"{releases.tarball_2().name} has the checksum" in Run(tmp_path / "play.yml").fails().output
        assert cluster.ssh(NODE, "find /usr/local/lib -name containerd -type f") == ""
        shutil.copy(releases.tarball_2(), folder)
        Run(tmp_path / "play.yml").succeeds()
    assert version in cluster.ssh(NODE, "find /usr/local/lib -name containerd -type f -exec {} --version ';'")


def test_a_budget_that_never_clears_is_named_and_no_later_batch_starts(back_as_it_was):
    cluster.kubectl("patch", "pdb", "web", "--patch", '{"spec": {"minAvailable": 2}}')
    try:
        run = Run("refit.k8s.migrate", migrations="kube_proxy", drain_timeout=5)
        result = failure(run)
    finally:
        cluster.kubectl("patch", "pdb", "web", "--patch", '{"spec": {"minAvailable": 1}}')
    assert (result["step"], result["state"]) == ("Drain", "untouched")
    assert re.search(r"Pod default/web-\S+ cannot be evicted: The disruption budget web needs 2", result["cause"])
    assert run.report["run"]["nodes"][OTHER.node]["result"] == "not_started"
    assert nodes.progress(OTHER) == {}


def test_a_containerd_that_starts_with_cri_broken_is_restored(back_as_it_was):
    # 1.6 ignores this table. 2.x dumps it, starts, answers ctr, and cannot load CRI.
    cluster.ssh(
        NODE,
        f"cp -p {CONFIG} /root/; cat >>{CONFIG}",
        stdin='[plugins."io.containerd.cri.v1.runtime"]\ndrain_exec_sync_io_timeout = "soon"\n',
    )
    try:
        result = failure(migrate(migrations="containerd", verify_timeout=90))
    finally:
        cluster.ssh(NODE, f"cp -p /root/config.toml {CONFIG}")
    assert result["state"] == "restored"
    assert "containerd does not serve CRI" in result["cause"]


def test_a_failing_hook_restores_the_node(back_as_it_was, tmp_path):
    (tmp_path / "after_verify.yml").write_text("- name: My own check\n  ansible.builtin.fail:\n    msg: '{{ node_name }} is too slow'\n")
    result = failure(migrate(migrations="static_pods,kube_proxy", hooks_dir=str(tmp_path)))
    assert (result["step"], result["cause"], result["state"]) == ("My own check", "worker-1 is too slow", "restored")


def test_by_choice_a_failed_node_is_kept_cordoned_until_it_is_rolled_back(back_as_it_was, tmp_path):
    (tmp_path / "after_verify.yml").write_text("- ansible.builtin.fail:\n")
    result = failure(migrate(migrations="kube_proxy", hooks_dir=str(tmp_path), on_failure="keep"))
    assert (result["step"], result["state"], observe(NODE)["kube-proxy"]) == ("ansible.builtin.fail", "kept", "nftables")
    assert f"refit.k8s.rollback --limit {NODE.host}" in result["message"]
    assert cluster.get("node", NODE.node)["spec"]["unschedulable"] is True
    Run("refit.k8s.rollback", "--limit", NODE.host).succeeds()


def test_a_power_cut_during_apply_is_restored(back_as_it_was):
    run = migrate()
    wait_until("half of the edits", lambda: not run.is_running or cluster.ssh(NODE, f"grep 'SystemdCgroup = true' {CONFIG}"), 900)
    cluster.power_off(NODE)
    cluster.power_on(NODE)
    result = failure(run)
    assert result["state"] == "restored"
    assert "cannot be reached" in result["cause"]


def test_a_second_run_is_refused_and_the_first_stops_on_request(tmp_path):
    trace, go = tmp_path / "trace", tmp_path / "go"
    for hook in ("before_drain", "after_verify", "after_uncordon", "after_report"):
        tasks = [
            {"ansible.builtin.lineinfile": {"path": str(trace), "line": hook, "create": True}, "delegate_to": "localhost", "become": False}
        ]
        tasks += [{"ansible.builtin.wait_for": {"path": str(go), "timeout": 900}, "delegate_to": "localhost", "become": False}]
        (tmp_path / f"{hook}.yml").write_text(json.dumps(tasks))
    first = Run("refit.k8s.migrate", migrations="static_pods", hooks_dir=str(tmp_path))
    wait_until("the first run to reach its hook", lambda: trace.exists() or not first.is_running)
    holder = nodes.lock_holder()

    second = Run("refit.k8s.migrate").fails()
    assert f"-e refit_take_over={holder}" in second.output
    assert nodes.lock_holder() == holder

    cluster.kubectl("annotate", "--namespace=kube-system", "lease", "refit", "refit.k8s/stop=the window is over")
    go.touch()
    outcome = first.succeeds().report["run"]
    assert (outcome["outcome"], outcome["messages"]) == (
        "stopped",
        ["Stopped before the next batch: a stop was requested: the window is over."],
    )
    assert trace.read_text().split() == ["before_drain", "after_verify", "after_uncordon", "after_report"]
    assert (observe(NODE)["static Pod"], observe(OTHER)["static Pod"]) == ("running", "absent")
    assert ": Drain]" not in first.output
    assert nodes.lock_holder() is None


def test_a_cordoned_node_uses_up_the_budget_and_stays_cordoned(tmp_path):
    cluster.kubectl("cordon", NODE.node)
    assert ("plan.budget_used", "cluster") in Run("refit.k8s.migrate").fails().findings("blocker")

    play = tmp_path / "play.yml"
    play.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "become": True, "roles": ["refit.k8s.kube_proxy"]}]))
    assert ("plan.batch_not_allowed", "cluster") in Run(play).fails().findings("blocker")
    boots = nodes.boots(NODE)
    Run(play, "--limit", NODE.host).succeeds()
    assert (observe(NODE)["kube-proxy"], observe(OTHER)["kube-proxy"], nodes.boots(NODE)) == ("nftables", "ipvs", boots)
    assert cluster.get("node", NODE.node)["spec"]["unschedulable"] is True
    cluster.kubectl("uncordon", NODE.node)
    assert nodes.is_in_service(NODE)


def test_a_node_that_never_returns_stays_cordoned_and_stops_later_runs():
    # Its next reboot ends with the power off.
    folder = "/run/systemd/system/systemd-reboot.service.d"
    cluster.ssh(NODE, f"mkdir {folder}; cat >{folder}/lab.conf; systemctl daemon-reload", stdin="[Unit]\nSuccessAction=poweroff-force\n")
    run = migrate(migrations="cgroup", reboot_timeout=100)
    result = failure(run)
    assert (result["step"], result["state"]) == ("Reboot", "restore_failed")
    assert "systemd.unified_cgroup_hierarchy=0" in result["message"]
    assert run.report["nodes"][NODE.node] == {"cgroup": "unknown"}
    assert cluster.get("node", NODE.node)["spec"]["unschedulable"] is True

    assert ("host.unreachable", NODE.host) in Run("refit.k8s.migrate").fails().findings("blocker")
    assert nodes.is_in_service(OTHER)


def test_the_node_is_finished_once_it_is_back():
    cluster.power_off(NODE)
    cluster.power_on(NODE)
    wait_until("SSH", lambda: cluster.answers(NODE))
    boots = nodes.boots(NODE)
    migrate(migrations="cgroup").succeeds()
    assert (observe(NODE)["cgroup"], nodes.boots(NODE), nodes.is_in_service(NODE)) == ("v2", boots, True)
    assert nodes.boots_v2_for_good(NODE)
