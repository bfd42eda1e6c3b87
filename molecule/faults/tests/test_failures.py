"""Every failure ends in a known state."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from lab import cluster, newer_kernel, releases
from lab.demo import observe
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import mirror, nodes
from tests.playbooks import Run, hooks

NODE, OTHER = MACHINES
CONFIG = "/etc/containerd/config.toml"
FIRST_EDIT = "/etc/sysctl.d/zz-refit-ip-forward.conf"


def migrate(**variables):
    return Run("refit.k8s.migrate", "--limit", NODE.host, **variables)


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
        result = nodes.failure(NODE, migrate())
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


def test_a_budget_that_never_clears_blocks_and_under_a_waiver_is_named_by_the_drain(back_as_it_was):
    cluster.kubectl("patch", "pdb", "web", "--patch", '{"spec": {"minAvailable": 2}}')
    try:
        wait_until("the budget to close", lambda: cluster.get("pdb", "web")["status"]["desiredHealthy"] == 2)
        blocked = Run("refit.k8s.migrate", migrations="kube_proxy").fails()
        assert blocked.findings("blocker") == [("drain.budget_never_opens", "default/web")]
        run = Run("refit.k8s.migrate", migrations="kube_proxy", drain_timeout=5, waivers={"drain.budget_never_opens": "to see the drain"})
        result = nodes.failure(NODE, run)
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
        result = nodes.failure(NODE, migrate(migrations="containerd", verify_timeout=90))
    finally:
        cluster.ssh(NODE, f"cp -p /root/config.toml {CONFIG}")
    assert result["state"] == "restored"
    assert "containerd does not serve CRI" in result["cause"]


def test_a_failing_hook_restores_the_node(back_as_it_was, tmp_path):
    (tmp_path / "after_verify.yml").write_text("- name: My own check\n  ansible.builtin.fail:\n    msg: '{{ node_name }} is too slow'\n")
    result = nodes.failure(NODE, migrate(migrations="static_pods,kube_proxy", hooks_dir=str(tmp_path)))
    assert (result["step"], result["cause"], result["state"]) == ("My own check", "worker-1 is too slow", "restored")


def test_a_hook_that_reboots_and_so_uses_up_the_trial_entry_fails_the_node(back_as_it_was, tmp_path):
    run = migrate(migrations="cgroup", hooks_dir=hooks(tmp_path, after_verify={"ansible.builtin.reboot": {}}))
    result = nodes.failure(NODE, run)
    assert (result["step"], result["state"]) == ("Verify the node again", "restored")
    assert "hierarchy, not v2" in result["cause"] and ": Done" not in run.output


def test_by_choice_a_failed_node_is_kept_cordoned_until_it_is_rolled_back(back_as_it_was, tmp_path):
    (tmp_path / "after_verify.yml").write_text("- ansible.builtin.fail:\n")
    result = nodes.failure(NODE, migrate(migrations="kube_proxy", hooks_dir=str(tmp_path), on_failure="keep"))
    assert (result["step"], result["state"], observe(NODE)["kube-proxy"]) == ("ansible.builtin.fail", "kept", "nftables")
    assert cluster.get("node", NODE.node)["spec"]["unschedulable"] is True
    _program, playbook, *arguments = shlex.split(result["message"].partition("or go back: ")[2])
    assert (playbook, arguments[arguments.index("--limit") + 1]) == ("refit.k8s.rollback", NODE.host)
    # The command repeats the hooks' folder, and that hook would fail the rollback too.
    (tmp_path / "after_verify.yml").unlink()
    Run(playbook, *arguments).succeeds()


def test_a_power_cut_during_apply_is_restored(back_as_it_was):
    # All edits take one short visit. This holds it up at the install, which asks the old program for its version, until the power is cut.
    stalling = f'#!/bin/sh\ntest -e {FIRST_EDIT} && touch /run/stalled && sleep infinity\nexec /root/containerd "$@"\n'
    setup = "cp /usr/bin/containerd /root/; install /dev/stdin /root/stalling; mount --bind /root/stalling /usr/bin/containerd"
    cluster.ssh(NODE, setup, stdin=stalling)
    run = migrate()
    wait_until("half of the edits", lambda: not run.is_running or cluster.ssh(NODE, "ls /run/stalled"), 900)
    cluster.power_off(NODE)
    cluster.power_on(NODE)
    wait_until("the node to boot", lambda: cluster.answers(NODE), 120)
    result = nodes.failure(NODE, run)
    assert result["state"] == "restored"
    assert "cannot be reached" in result["cause"]


def test_the_example_hooks_new_kernel_shares_the_one_reboot_and_is_the_one_that_is_tried():
    cluster.copy_to(OTHER, newer_kernel.PACKAGE, "/root/kernel.deb")
    boots, examples = nodes.boots(OTHER), Path(__file__).parents[3] / "examples/hooks"
    own = json.dumps({"hook_maintenance_command": "dpkg --install /root/kernel.deb", "ansible_pipelining": False})
    run = Run("refit.k8s.migrate", "--limit", OTHER.host, "-e", own, migrations="cgroup", hooks_dir=str(examples)).succeeds()
    kernel = cluster.ssh(OTHER, "uname -r").strip()
    assert kernel.startswith(f"{newer_kernel.SERIES}.") and run.report["run"]["nodes"][OTHER.node]["after"]["runs"]["kernel"] == kernel
    # Only the trial entry has this argument.
    assert "panic=10" in cluster.ssh(OTHER, "cat /proc/cmdline").split()
    assert (observe(OTHER)["cgroup"], nodes.boots(OTHER)) == ("v2", boots + 1)
    assert nodes.is_in_service(OTHER) and nodes.boots_v2_for_good(OTHER)
