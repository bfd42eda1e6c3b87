"""An approval through the real playbooks. Each run has a report folder of its own, as an AWX job does."""

import functools

import pytest

from lab.process import wait_until
from plugins.plugin_utils.api import approvals, progress
from tests.integration.cluster import APPROVAL
from tests.playbooks import hooks, waiting_for

RAN = "the added hook has run"


@pytest.fixture
def play(site, on_site):
    site.add_node("p")
    return functools.partial(on_site, migrations="containerd")


def migrated(site):
    return [node.name for node in site.nodes if node.running["containerd"] == "2.3.7"]


def test_a_staged_plan_runs_in_parts_and_holds_a_run_without_the_variable(site, play):
    settings = {"waivers": {"drain.bare_pod": "change 4711"}}
    approved = play("refit.k8s.stage", **settings).succeeds().report["plan"]["fingerprint"]
    play("refit.k8s.migrate", "--limit", "p", approved_plan=approved, **settings).succeeds()
    assert (migrated(site), site.api.get(APPROVAL)["data"]["approved"]) == (["p"], approved)

    site.add_node("late")
    forgotten = play("refit.k8s.migrate").fails()
    assert (forgotten.findings("blocker"), migrated(site)) == ([("plan.not_approved", "cluster")], ["p"])
    run = play("refit.k8s.migrate", **settings).succeeds()
    assert (run.report["run"]["outcome"], list(run.report["plan"]["left_out"]), migrated(site)) == ("incomplete", ["late"], ["one", "p"])


def test_an_unfinished_node_is_finished_without_the_hook_that_was_added_and_a_withdrawal_frees_the_rest(site, play, tmp_path):
    folder = hooks(tmp_path / "hooks", after_verify=waiting_for(tmp_path / "go"))
    approved = play("refit.k8s.assess", hooks_dir=folder).succeeds().report["plan"]["fingerprint"]
    run = play("refit.k8s.migrate", hooks_dir=folder, approved_plan=approved)
    wait_until("the hook", lambda: not run.is_running or (progress.read(site.cluster.node("one")) or {}).get("phase") == "verify")
    run.kill()
    (tmp_path / "go").touch()
    hooks(tmp_path / "hooks", after_uncordon={"ansible.builtin.debug": {"msg": RAN}})

    run = play("refit.k8s.migrate", hooks_dir=folder, approved_plan=approved, take_over=site.lock_holder).fails()
    assert (migrated(site), site.record["phase"], site.is_cordoned, RAN in run.output) == (["one"], "done", False, False)
    assert "the hook after_uncordon is new" in run.output

    site.api.delete(APPROVAL)
    run = play("refit.k8s.migrate", hooks_dir=folder).succeeds()
    assert (migrated(site), RAN in run.output) == (["one", "p"], True)


def test_a_damaged_record_stops_a_roll_before_anything_changes(site, play):
    site.api.create(APPROVAL.rpartition("/")[0], {"metadata": {"name": approvals.NAME}, "binaryData": {"approved.json.gz": "AAAA"}})
    assert approvals.WITHDRAW in play("refit.k8s.migrate").fails().output
    assert (migrated(site), site.lock_holder) == ([], None)
