"""What the runner computes from its one read, and the faults that this layer has had."""

import re

import pytest

from lab.process import wait_until
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import lock
from plugins.plugin_utils.model.node import Operation
from plugins.plugin_utils.roll import calls
from tests.integration.cluster import LOCK
from tests.rolls import MIGRATED, ORIGINAL, SECRET, Killed

FLAGS = "/etc/default/kubelet"
UNIT = "/etc/systemd/system/kube-proxy.service"


def patched(files, diff):
    """Applies a diff without context lines. Returns the texts of the files that it shows."""
    texts = {}
    for path, hunks in re.findall(r"(?m)^--- \S+\n\+\+\+ (\S+)\n((?:@@ .*\n(?:[-+](?!--? /|\+\+ /).*\n)*)+)", diff):
        lines = texts.get(path, (files.get(path, (0, b""))[1]).decode()).splitlines()
        for start, body in re.findall(r"(?m)^@@ \S+ \+(\d+(?:,0)?)\S* @@\n((?:[-+].*\n)*)", hunks):
            old, new = ([line[1:] for line in body.splitlines() if line[0] == sign] for sign in "-+")
            index = int(start.removesuffix(",0")) - bool(new)
            assert lines[index : index + len(old)] == old, path
            lines[index : index + len(old)] = new
        texts[path] = "".join(f"{line}\n" for line in lines)
    return texts


@pytest.mark.short
def test_a_preview_shows_the_files_that_result_and_changes_nothing(site):
    files = site.node.files()
    diff = site.roll(check_mode=True, containerd_config_version=3).completes().diff
    assert (site.node.files(), site.record, site.lock_holder) == (files, {}, None)
    assert SECRET.decode() not in diff and not (site.node.image / "/var/lib/refit").exists()
    # Its own edit, the cgroup migration's and the raised version all go into this file.
    assert diff.count("+++ /etc/containerd/config.toml") == 3

    made = site.roll(containerd_config_version=3).completes().diff
    assert made.count("+++ /etc/containerd/config.toml") == 3 and made.count("+++ /etc/default/grub\n") == 1
    previewed = patched(files, diff.partition("DaemonSet kube-system/")[0])
    assert {"/etc/containerd/config.toml", "/var/lib/kubelet/config.yaml", "/etc/default/grub"} <= set(previewed)
    assert previewed == {path: site.node.image.host.text(path) for path in previewed}


@pytest.mark.parametrize("undo", ["rollback", "restore"])
def test_two_migrations_edit_one_line_of_flags_and_are_undone(site, undo):
    site.node.image.write(
        FLAGS, 'KUBELET_EXTRA_ARGS="--cgroup-driver=cgroupfs --feature-gates=PreventStaticPodAPIReferences=false --v=2"\n'
    )
    files, flags = site.node.files(), []

    def fail():
        flags.append(site.node.image.host.text(FLAGS))
        if undo == "restore":
            raise RefitError("a simulated failure")

    migrated = site.roll(faults={"Verify what the node runs": fail})
    assert flags == ['KUBELET_EXTRA_ARGS="--v=2"\n']
    assert migrated.ended_in == "restored" if undo == "restore" else site.roll("rollback").completes()
    site.assert_runs(ORIGINAL)
    assert (site.node.files(), site.is_cordoned) == (files, False)


def test_a_node_whose_edits_are_no_longer_the_planned_ones_is_refused_before_the_cordon(site):
    def edit():
        site.node.image.write("/etc/default/grub.d/50-mine.cfg", 'GRUB_CMDLINE_LINUX="systemd.unified_cgroup_hierarchy=0"\n')

    refused = site.roll(faults={"Take the baselines": edit})
    assert (refused.ended_in, site.record) == ("untouched", {})
    assert refused.state.failure.cause.startswith("plan.not_approved: the node has changed since the plan was made, and cgroup would")


def test_an_edit_that_has_only_moved_to_another_line_is_the_planned_one(site):
    config = site.node.image / "/var/lib/kubelet/config.yaml"
    site.roll(faults={"Take the baselines": lambda: config.write_text(f"# mine\n{config.read_text()}")}).completes()
    assert config.read_text().startswith("# mine\n") and "cgroupDriver: systemd" in config.read_text()


def test_a_file_that_changes_during_the_drain_is_noticed_before_the_kubelet_stops_and_is_kept(site):
    config = site.node.image / "/var/lib/kubelet/config.yaml"
    failed = site.roll(faults={"Drain": lambda: config.write_text(f"{config.read_text()}maxPods: 50\n")})
    assert (failed.state.failure.step, failed.ended_in) == ("Check that the files are as they were read", "restored")
    assert failed.steps.index("Enter the restore phase") < failed.steps.index("Stop the kubelet and remove all Pods")
    assert config.read_text().endswith("maxPods: 50\n")


@pytest.mark.parametrize("migrations", ["kube_proxy", "cgroup,containerd,static_pods,kube_proxy"])
def test_a_kube_proxy_of_the_nodes_own_is_not_stopped_by_stage_and_goes_there_and_back(site, migrations):
    site.node.image.write(UNIT, "[Service]\nExecStart=/usr/bin/kube-proxy --proxy-mode=ipvs\n")
    site.node._do_proxy_start("unit")
    site.assert_runs(ORIGINAL)
    files = site.node.files()
    staged = site.roll("stage", migrations=migrations).completes()
    assert "Set the mode in kube-proxy's files" in staged.steps
    assert (site.node.observed(), site.node.files(), site.record) == (ORIGINAL, files, {})

    steps = site.roll(migrations=migrations).completes().steps
    assert steps.index("Stop the node's own kube-proxy") < steps.index("Set the mode in kube-proxy's files")
    assert site.node.observed()["kube-proxy"] == "nftables"
    site.roll("rollback").completes()
    site.assert_runs(ORIGINAL)
    assert site.node.files() == files


def test_the_lock_is_renewed_for_as_long_as_a_step_takes(site, monkeypatch):
    monkeypatch.setattr(lock, "SECONDS", 2)
    monkeypatch.setattr(lock, "RENEW_AFTER", 0.2)

    def outlast_the_lease():
        renewals = set()
        wait_until(
            "renewals over more than its duration", lambda: renewals.add(site.api.get(LOCK)["spec"]["renewTime"]) or len(renewals) > 3, 60
        )

    site.roll(migrations="static_pods", faults={"Wait until the node is healthy, and stays so": outlast_the_lease}).completes()


def test_a_run_that_has_lost_its_lock_leaves_the_node_alone(site):
    lost = site.roll(faults={"Reboot": lambda: lock.acquire(site.api, "other", 600, take_over=site.lock_holder)})
    assert (lost.state.failure.step, lost.ended_in) == (calls.still_ours.step, "lock_lost")
    assert (site.lock_holder, site.is_cordoned, site.node.observed()["cgroup"]) == ("other", True, "v2")


def test_by_choice_a_failed_node_is_kept_and_can_go_on(site):
    kept = site.roll(faults={"Install containerd": RefitError("no room")}, on_failure="keep")
    assert (kept.ended_in, site.is_cordoned) == ("kept", True)
    assert "refit.k8s.rollback --limit host" in kept.report["run"]["messages"][0]
    site.roll().completes()
    site.assert_runs(MIGRATED)


def test_a_kubelet_whose_files_a_killed_run_has_changed_is_restarted(site):
    site.node.image.write(FLAGS, "KUBELET_EXTRA_ARGS=--feature-gates=PreventStaticPodAPIReferences=false\n")
    for restarts, command in enumerate(["migrate", "rollback"], 1):
        assert site.roll(command, {"Restart the kubelet": Killed()}, migrations="static_pods").is_killed
        site.roll(command, migrations="static_pods").completes()
        assert site.node.running["kubelet_restarts"] == restarts
    assert site.node.running["boots"] == 1


@pytest.mark.parametrize(
    ("migration", "undone"), [("containerd", {"containerd": "1.7.24"}), ("cgroup", {"cgroup": "v1", "driver": "cgroupfs"})]
)
def test_containerd_or_cgroup_is_rolled_back_alone(site, migration, undone):
    site.roll().completes()
    site.roll("rollback", migrations=migration).completes()
    site.assert_runs({**MIGRATED, **undone})


def test_a_rollback_after_pruning_is_refused(site):
    site.roll().completes()
    site.node.visit([Operation("Delete the backups", "prune", {"migrations": ["containerd"]})])
    with pytest.raises(RefitError, match=r"Nothing was changed. rollback.backups_pruned on one: .* the backups of containerd$"):
        site.roll("rollback")
    site.assert_runs(MIGRATED)
    site.roll("rollback", migrations="static_pods").completes()
