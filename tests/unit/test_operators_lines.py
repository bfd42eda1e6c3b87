"""What the screen puts first, and what it tells the operator to do next."""

import json

import pytest

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.model.findings import finding
from plugins.plugin_utils.plan import snapshots
from plugins.plugin_utils.plan.approval import Kept
from plugins.plugin_utils.report import model, terminal
from plugins.plugin_utils.roll import opening
from plugins.plugin_utils.roll.run import Run
from tests.snapshots import ALL, POD, fleet_of, judge, put, report_of, run, settings_of


def next_after(snapshot, command, kept=None, is_preview=False, **variables):
    is_bound = command == "migrate" or (command == "stage" and "approved_plan" in variables)
    result = judge(snapshot, kept=kept, is_bound=is_bound, **variables).result
    report = model.build(command, snapshot, result, settings_of(**variables), "run")
    if command != "assess":
        ended = {"outcome": "completed", "messages": [], "nodes": {}, "holder": "me", "check_mode": is_preview, "etcd_snapshot": None}
        report = model.after_run(report, report, ended, {})
    return report["verdict"]["command"].removeprefix("ansible-playbook refit.k8s.")


def test_the_next_command_follows_the_runbook_up_to_the_canaries(snapshot):
    plan = judge(snapshot).own
    canaries = f"migrate -e refit_approved_plan={plan.fingerprint} -e refit_stop_after_canaries=true"
    assert next_after(snapshot, "assess") == "migrate --check --diff"
    assert next_after(snapshot, "migrate", is_preview=True) == "stage"
    assert next_after(snapshot, "stage") == next_after(snapshot, "stage", Kept(staged=plan)) == "assess"
    assert next_after(snapshot, "assess", Kept(staged=plan)) == canaries
    assert next_after(snapshot, "stage", approved_plan=plan.fingerprint) == canaries
    assert next_after(snapshot, "migrate", Kept(standing=plan), is_preview=True) == canaries


@pytest.mark.parametrize(
    ("fault", "offers_a_waiver"),
    [({"cluster.pods": {"a": [{**POD, "managed": False}]}}, True), ({"top.hosts.host-a": {"error": "no route"}}, False)],
)
def test_a_waiver_is_offered_only_where_it_would_help(snapshot, fault, offers_a_waiver):
    verdict = report_of(put(snapshot, fault))["verdict"]
    assert (verdict["migration"], "waive" in verdict["advice"]) == ("blocked", offers_a_waiver)


def test_the_costliest_warnings_come_first_and_in_words(snapshot):
    result = run(snapshot)
    cheap = ["cluster.tls_unverified", "containerd.runc_old", "containerd.target_ended", "drain.single_replica", "plan.batch_capped"]
    costly = ["storage.unhealthy", "kube_proxy.calico_needs_proxy", "drain.budget_closed"]
    result.findings = [finding(name, "a", f"the words of {name}") for name in sorted(cheap + costly)]
    lines = terminal.render(model.build("assess", snapshot, result, settings_of(), "run"), ".").splitlines()
    assert [line.split()[-1] for line in lines if "the words of" in line] == costly


def test_the_plan_gives_finalize_its_time_by_the_batches_that_it_needs(snapshot):
    fleet = fleet_of(snapshot, 20)
    one, five = (report_of(fleet, batch_size=size)["plan"]["finalize_seconds"] for size in (1, 5))
    assert (one, report_of(fleet, migrations="cgroup")["plan"]["finalize_seconds"]) == (5 * five, 0)
    assert five > 0 and "finalize takes about 20 min" in terminal.render(report_of(fleet), ".")


def test_an_oversized_snapshot_is_refused_unread(tmp_path):
    with open(tmp_path / "snapshot.json", "wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(RefitError, match=r"snapshot\.json holds more than 1 GiB"):
        snapshots.load(str(tmp_path / "snapshot.json"), ALL)


@pytest.mark.parametrize(
    "damage",
    [
        {"top.settings": "x"},
        {"top.host_settings": {"host-a": {"no_such_setting": 1}}},
        {"host.unread_manifests": [1]},
        {"host.journal.pruned": 5},
        {"cluster.nodes": [1]},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_a_damaged_snapshot_is_named_wherever_the_damage_shows(snapshot, tmp_path, damage):
    (path := tmp_path / "damaged.json").write_text(json.dumps(put(snapshot, damage)))
    with pytest.raises(RefitError, match=r"damaged\.json has a field of the wrong kind"):
        given = settings_of(snapshot=str(path), report_dir=str(tmp_path / "report"))
        settings = snapshots.with_fixed_settings(snapshots.load(str(path), ALL), given, [])
        opening.plan(Run(tmp_path, "id", "holder", "assess", settings, [], 5), print)
