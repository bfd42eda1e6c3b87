"""A node is done only when it has been seen so, and refit looks again before it harms. The real runner, on an image node."""

import json
import shlex
import time
from unittest import mock

import pytest

from lab import control_plane
from plugins.module_utils.boot import debian, trial
from plugins.module_utils.errors import RefitError
from plugins.module_utils.probes.system import REBOOT_FILE
from plugins.plugin_utils.api import lock, nodes, progress
from plugins.plugin_utils.api.errors import BadCredentials
from plugins.plugin_utils.migrations.kube_proxy import daemon_sets
from plugins.plugin_utils.model.node import Unreachable
from plugins.plugin_utils.plan import node_facts
from plugins.plugin_utils.roll import calls, sealed, status
from plugins.plugin_utils.roll.runner import Runner
from tests.integration.cluster import LOCK
from tests.rolls import MIGRATED, ORIGINAL, Killed

NODE, PROXY = "/api/v1/nodes/one", f"{daemon_sets.DAEMON_SETS}/{daemon_sets.ORIGINAL}"
CONFIG = "/etc/containerd/config.toml"
HEALTH = "Wait until the node is healthy, and stays so"
STOP = "Stop the kubelet and remove all Pods"


def annotate(site, path, name, text):
    site.api.request("PATCH", path, {"metadata": {"annotations": {name: text}}})


def status_of(site):
    lines = []
    status.show({"refit_kubeconfig": site.variables["kubeconfig"], "refit_report_dir": str(site.folder / "status")}, lines.append)
    return json.loads((site.folder / "status/status.json").read_text()), "\n".join(lines)


def test_a_hook_that_uses_up_the_trial_boot_fails_its_node(site):
    failed = site.roll(hooks={"after_verify": site.node.ask_to_reboot})
    assert (failed.ended_in, failed.has_failed) == ("restored", True)
    assert failed.state.failure.cause == "the node has booted with the v1 hierarchy, not v2"
    site.assert_runs(ORIGINAL)


def test_a_node_that_a_hook_reboots_and_that_stays_migrated_is_checked_again(site):
    assert site.roll(hooks={"after_verify": site.node.ask_to_reboot}, trial_boot=False).completes().steps.count(HEALTH) == 2
    site.assert_runs(MIGRATED)


def test_a_node_that_a_hook_has_just_rebooted_gets_time_to_start_its_runtime(site, monkeypatch):
    def reboot_and_return_early():
        site.node.ask_to_reboot()
        inspect = node_facts.inspect

        def without_a_runtime(*arguments):
            monkeypatch.setattr(node_facts, "inspect", inspect)
            reading, facts = inspect(*arguments)
            return reading, {**facts, "containerd": {**facts["containerd"], "running": None}}

        monkeypatch.setattr(node_facts, "inspect", without_a_runtime)

    site.roll(hooks={"after_verify": reboot_and_return_early}, migrations="containerd").completes()


def test_a_finished_node_that_is_dead_at_the_end_fails_the_run(site, monkeypatch):
    def die():
        monkeypatch.setattr(site.node, "send", mock.Mock(side_effect=Unreachable("no route to host")))
        monkeypatch.setattr(site.node, "sync", lambda: None)
        site.cluster.report("/api/v1/nodes/one", conditions=[{"type": "Ready", "status": "Unknown"}])

    failed = site.roll(faults={"Look at the node once more": die}, migrations="containerd", verify_timeout=3)
    assert (failed.has_failed, failed.ended_in) == (True, "in_service") and "not Ready" in failed.state.failure.cause


def test_a_fault_of_the_api_in_the_last_look_fails_the_run_and_not_its_finished_nodes(site, monkeypatch):
    def expire():
        monkeypatch.setattr(nodes, "require", mock.Mock(side_effect=BadCredentials("the token has expired")))

    failed = site.roll(faults={"Look at the node once more": expire}, migrations="containerd")
    assert (failed.has_failed, failed.report["run"]["nodes"]["one"]["result"]) == (True, "finished")


def test_damage_to_the_split_during_a_nodes_change_undoes_nothing(site):
    split = []

    def damage():
        split.append(site.api.get(PROXY)["metadata"]["annotations"][daemon_sets.SPLIT_ANNOTATION])
        annotate(site, PROXY, daemon_sets.SPLIT_ANNOTATION, None)

    failed = site.roll(faults={"Reboot": damage})
    annotate(site, PROXY, daemon_sets.SPLIT_ANNOTATION, split[0])
    assert failed.ended_in == "kept"
    site.roll().completes()


def test_an_exception_in_a_restore_ends_the_nodes_attempt(site):
    failed = site.roll(faults={HEALTH: RefitError("broken"), "Wait for the node": KeyError("unforeseen")}, max_restored=1)
    assert (failed.ended_in, failed.outcome["outcome"], site.is_cordoned) == ("restore_failed", "failed", True)


@pytest.mark.parametrize("migrations", ["containerd", "cgroup"])
def test_a_config_that_an_agent_puts_back_during_the_verify_fails_the_node(site, migrations):
    original = site.node.image.host.read(CONFIG)
    failed = site.roll(faults={HEALTH: lambda: site.node.image.write(CONFIG, original)}, migrations=migrations, containerd_config_version=3)
    assert failed.ended_in == "restored" and f"something has put back {CONFIG}" in failed.state.failure.cause


def test_a_verified_node_that_has_waited_for_its_batch_is_read_again_before_the_uncordon(site, monkeypatch):
    monkeypatch.setattr(calls, "_FRESH", 0)
    failed = site.roll(faults={calls.look_again_if_it_has_waited.step: site.node.ask_to_reboot})
    assert failed.ended_in == "restored" and "Uncordon" not in failed.steps


@pytest.mark.parametrize("is_freed", [True, False])
@pytest.mark.parametrize("step", [HEALTH, "Install containerd"])
def test_a_failure_that_cannot_be_saved_keeps_the_node_cordoned_and_the_next_run_verifies_it(site, step, is_freed):
    full = mock.patch.object(sealed, "os", mock.Mock(**{"replace.side_effect": OSError(28, "No space left on device")}))

    def break_the_node_and_fill_the_folder():
        full.start()
        raise RefitError("the node is broken")

    def free_it(runner, *arguments):
        if is_freed:
            full.stop()
        try:
            return recover(runner, *arguments)
        finally:
            full.stop()

    recover = Runner.recover
    with mock.patch.object(Runner, "recover", free_it):
        failed = site.roll(faults={step: break_the_node_and_fill_the_folder})
    assert (failed.has_failed, failed.ended_in, site.is_cordoned) == (True, "kept", True)
    assert HEALTH in site.roll().completes().steps


def test_an_exception_on_the_controller_undoes_nothing(site):
    failed = site.roll(faults={HEALTH: KeyError("split")}, max_restored=5)
    assert (failed.has_failed, failed.ended_in, site.node.running["cgroup"]) == (True, "kept", "v2")
    assert "the controller has met an error, KeyError" in failed.outcome["messages"][0]
    site.roll().completes()
    assert site.node.running["boots"] == 2


def test_a_pod_whose_budget_is_closed_holds_up_the_stop_of_a_node_that_someone_has_uncordoned(site):
    def uncordon():
        site.api.request("PATCH", NODE, {"spec": {"unschedulable": None}})
        site.cluster.add_pod("precious", "one", labels={"app": "precious"})
        site.cluster.add_budget("precious", {"app": "precious"}, 1)

    failed = site.roll(faults={calls.still_drained.step: uncordon}, drain_timeout=1)
    assert (failed.ended_in, site.is_cordoned, site.cluster.pod_names()) == ("untouched", False, ["precious"])
    assert STOP not in failed.steps and "disruption budget" in failed.state.failure.cause


def test_a_restore_drains_a_node_that_someone_has_uncordoned(site):
    def uncordon_and_fail():
        site.api.request("PATCH", NODE, {"spec": {"unschedulable": None}})
        site.add_workload()
        raise RefitError("broken")

    assert site.roll(faults={HEALTH: uncordon_and_fail}).ended_in == "restored"
    assert (site.cluster.pod_names(), site.is_cordoned) == ([], False)


def test_a_node_that_is_put_off_for_good_runs_the_hook_that_undoes_before_drain(site):
    stopped = site.roll(hooks={"before_drain": lambda: lock.request_stop(site.api, "alerts"), "after_failure": None})
    assert (stopped.outcome["outcome"], stopped.report["run"]["nodes"]["one"]["result"], site.record) == ("stopped", "not_started", {})
    (told,) = stopped.recoveries
    assert (told["hook"].endswith("after_failure.yml"), told["failure"]["state"]) == (True, "untouched")


def test_a_causes_control_characters_cannot_forge_a_line(site):
    failed = site.roll(faults={"Drain": RefitError("no\x1b[2J\nNext: rm -rf /\r")})
    texts = [*failed.outcome["messages"], *failed.recoveries[0]["failure"].values(), status_of(site)[0]["nodes"]["one"]["failure"]["cause"]]
    assert all(text.isprintable() for text in texts)


def test_a_clock_that_steps_back_stores_no_negative_time(site):
    with mock.patch.object(time, "time", side_effect=range(2_000_000_000, 0, -3600)):
        phases = site.roll(migrations="static_pods").completes().report["run"]["nodes"]["one"]["phases"]
    assert site.record["took"]["seconds"] >= 0 and all(phase["seconds"] >= 0 for phase in phases)


class TestAfterDrain:
    def test_the_trial_entry_is_for_the_kernel_that_it_installs(self, site):
        def install():
            assert site.is_cordoned and not site.cluster.pod_names() and site.node.files() == files
            site.node.image.write(debian.MENU, site.node.image.host.text(debian.MENU).replace("6.1.0-40", "6.12.9"))

        entries = []
        site.add_workload()
        site.roll("stage")
        files = site.node.files()
        site.roll(
            hooks={"after_drain": install}, faults={"Reboot": lambda: entries.append(site.node.image.host.text(trial.CUSTOM))}
        ).completes()
        assert ("vmlinuz-6.12.9" in entries[0], site.node.running["boots"]) == (True, 2)

    @pytest.mark.parametrize("migrations", ["kube_proxy", "containerd", "cgroup,containerd,static_pods,kube_proxy"])
    @pytest.mark.parametrize("kill", [None, STOP, "Enter the verify phase"])
    def test_the_reboot_that_it_asks_for_is_the_nodes_only_one_also_through_a_kill(self, site, migrations, kill):
        hooks = {"after_drain": lambda: site.node.image.write(REBOOT_FILE, "")}
        if kill:
            assert site.roll(hooks=hooks, migrations=migrations, faults={kill: Killed()}).is_killed
        site.roll(hooks=hooks, migrations=migrations).completes()
        assert (site.node.running["boots"], site.is_cordoned) == (2, False)

    def test_it_costs_no_reboot_unless_it_asks_and_runs_neither_without_a_drain_nor_in_a_rollback(self, site):
        hook = mock.Mock()
        for command, migrations in (("migrate", "static_pods"), ("migrate", "containerd"), ("rollback", "containerd")):
            site.roll(command, hooks={"after_drain": hook}, migrations=migrations).completes()
        assert (hook.call_count, site.node.running["boots"]) == (1, 1)

    def test_other_edits_than_the_approved_ones_are_refused_and_the_hooks_work_stays(self, site):
        path, text = "/etc/default/grub.d/50-mine.cfg", 'GRUB_CMDLINE_LINUX="systemd.unified_cgroup_hierarchy=0"\n'
        failed = site.roll(hooks={"after_drain": lambda: site.node.image.write(path, text)})
        assert (failed.ended_in, failed.state.failure.cause.partition(":")[0]) == ("restored", "plan.not_approved")
        assert site.node.image.host.text(path) == text and HEALTH in failed.steps
        site.assert_runs(ORIGINAL)


class TestDamage:
    @pytest.mark.parametrize(
        "text",
        ["{", "[]", '{"format": 2}', '{"format": 1}', '{"format": 1, "phase": "apply"}', '{"format": 1, "phase": "done", "took": 5}'],
    )
    def test_another_nodes_progress_stops_neither_status_nor_a_rollback(self, site, text):
        site.roll(migrations="static_pods").completes()
        site.cluster.add_node("other")
        annotate(site, "/api/v1/nodes/other", progress.ANNOTATION, text)
        shown, screen = status_of(site)
        assert shown["nodes"]["other"]["state"] == "unknown" and "On other, the annotation refit.k8s/progress cannot be read" in screen
        site.roll("rollback").completes()
        assert site.cluster.node("other")["metadata"]["annotations"][progress.ANNOTATION] == text

    def test_a_nodes_own_progress_blocks_it_before_any_change(self, site):
        annotate(site, NODE, progress.ANNOTATION, "{")
        with pytest.raises(RefitError, match=r"Nothing was changed. node.progress_damaged on one: .* it is not JSON"):
            site.roll()

    @pytest.mark.parametrize("spec", [{}, {"holderIdentity": "me"}, {"holderIdentity": "me", "leaseDurationSeconds": 600}])
    def test_a_lease_made_by_hand_is_a_lock_if_it_has_a_holder(self, site, spec):
        site.api.create(LOCK.rpartition("/")[0], {"metadata": {"name": "refit"}, "spec": spec})
        assert (status_of(site)[0]["lock"] or {}).get("holder") == spec.get("holderIdentity")
        if spec:
            with pytest.raises(RefitError, match="me holds the lock"):
                site.roll("rollback", take_over=None)
        site.roll("rollback").completes()
        assert site.api.find(LOCK) is None

    @pytest.mark.parametrize("text", [None, "{", '{"format": 1}'])
    def test_a_lost_record_of_the_split_blocks_before_the_drain_and_its_command_mends_it(self, site, control_plane_dir, text):
        spec = site.api.get(PROXY)["spec"]
        site.roll(migrations="kube_proxy").completes()
        annotate(site, PROXY, daemon_sets.SPLIT_ANNOTATION, text)
        assert "kube-proxy's state is unknown" in status_of(site)[1]
        for command in ("migrate", "rollback"):
            with pytest.raises(RefitError, match=r"Nothing was changed. kube_proxy.split_damaged") as refusal:
                site.roll(command)
        control_plane.kubectl(control_plane_dir, *shlex.split(str(refusal.value).partition("This puts one back: kubectl")[2]))
        site.roll("rollback").completes()
        assert site.api.get(PROXY)["spec"] == spec
