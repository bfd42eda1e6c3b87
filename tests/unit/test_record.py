"""What a change board is shown: interrupted nodes, the record of the migration, and every change of the plan."""

import copy
import json
import shlex

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils.model.history import History
from plugins.plugin_utils.model.invocation import Invocation
from plugins.plugin_utils.model.releases import DATA
from plugins.plugin_utils.report import files, html, markdown, terminal, views
from tests.snapshots import INTERRUPTED, MIGRATED, POD, at, found, history_of, put, report_after, report_of, turn_of

SCHEMA = json.loads((DATA / "schemas" / "report.schema.json").read_text())
REBOOTED = {"host.system.cgroup_mode": "v2", "host.system.command_line": ["systemd.unified_cgroup_hierarchy=1"]}
PHASES = [{"phase": "verify", "start": at(30), "seconds": 20}]


@pytest.mark.parametrize("is_reachable", [True, False])
def test_an_interrupted_node_comes_first_in_every_report(snapshot, is_reachable):
    put(snapshot, {**INTERRUPTED, "cluster.nodes.b.cordoned": True})
    if not is_reachable:
        snapshot["hosts"]["host-a"] = {"error": "no route to host"}
    report = report_of(snapshot)
    jsonschema.validate(report, SCHEMA)
    said = f"A migrate has not come past the phase apply, which began at {at(1)}. It is cordoned and has no kube-proxy."
    lines = terminal.render(report, "folder").splitlines()
    assert lines[:2] == [f"INTERRUPTED: a: {said}", "CORDONED: b: It is cordoned. refit leaves a cordon that is not its own."]
    assert views.alike_nodes(report)[0] == (["a"], ["interrupted"] * 4)
    assert markdown.render(report).split("\n\n")[1] == f"**Interrupted: a.** {said}"
    page = html.render(report)
    assert page.index(said) < page.index("<h1>")
    assert "1 interrupted" in report["verdict"]["migration_summary"]
    assert [item["subject"] for item in found(report, "node.interrupted")] == ["a"]


def test_the_plan_counts_only_the_reboots_that_are_still_owed(snapshot):
    assert report_of(put(snapshot, INTERRUPTED))["plan"]["reboots"] == 2
    assert report_of(put(snapshot, REBOOTED))["plan"]["reboots"] == 1


@pytest.mark.parametrize("has_history", [True, False])
def test_a_resumed_node_shows_what_it_ran_before_the_interrupted_run(snapshot, has_history):
    put(snapshot, {**INTERRUPTED, **REBOOTED, "host.containerd.running.version": "2.3.7", "host.kubelet.cgroup_driver": "systemd"})
    if not has_history:
        put(snapshot, {"node.history": None})
    after = put(copy.deepcopy(snapshot), {**MIGRATED, "node.progress": None})
    before = report_after(snapshot, after, {"a": PHASES})["run"]["nodes"]["a"]["before"]["runs"]
    assert (before["cgroup"], before["containerd"], before["kube_proxy"]) == ("hybrid", "1.7.24", "ipvs")
    assert "cgroup_driver" not in before


def test_the_record_joins_the_runs_of_several_controllers(snapshot):
    first = turn_of(phases=("drain", "apply"), waivers={"drain.bare_pod": "change 4711"}, approved_plan="the-plan")
    failed = turn_of("second", 30, ("drain",)).failing("Drain", "a budget", "kept", at(40))
    report = report_of(put(snapshot, {**MIGRATED, "node.history": history_of(first, failed, turn_of("third", 60))}))
    jsonschema.validate(report, SCHEMA)
    node = report["record"]["nodes"]["a"]
    assert list(report["record"]["nodes"]) == ["a"]
    assert (node["before"]["cgroup"], node["after"]["cgroup"], node["retries"]) == ("hybrid", "v2", 2)
    assert [turn["result"] for turn in node["turns"]] == ["unfinished", "failed", "finished"]
    assert node["back_out"] == "ansible-playbook refit.k8s.rollback --limit host-a"
    for text in (markdown.render(report), html.render(report).replace("&#39;", "'")):
        for part in ("ops@first", "ops@third", "change 4711", "the-plan", "failed after 10 min at the step 'Drain' (kept): a budget"):
            assert part in text


def test_a_host_that_was_not_read_shows_only_what_was_verified(snapshot):
    snapshot["hosts"]["host-a"] = {"error": "no route to host"}
    node = report_of(put_on_node(snapshot, turn_of()))["record"]["nodes"]["a"]
    assert (node["after"]["cgroup"], node["is_observed"], node["host"]) == ("v2", False, "host-a")
    halfway = turn_of("second", 30, ("drain", "apply"), action="rollback")
    assert "cgroup" not in report_of(put_on_node(snapshot, turn_of(), halfway))["record"]["nodes"]["a"]["after"]


def put_on_node(snapshot, *turns):
    return put(snapshot, {"node.history": history_of(*turns)})


def test_a_node_that_the_first_release_migrated_has_its_origins_from_the_journal(snapshot):
    report = report_of(put(snapshot, MIGRATED))
    assert report["record"]["nodes"]["a"]["before"] == {"cgroup": "hybrid", "containerd": "1.7.24"}
    assert "the times are unknown" in markdown.render(report)


def test_the_command_that_backs_out_leaves_pruned_migrations_alone(snapshot):
    put(snapshot, {**MIGRATED, "host.journal.pruned": ["kube_proxy"], "host.journal.origins": {"cgroup": "hybrid"}})
    assert report_of(snapshot)["record"]["nodes"]["a"]["back_out"].endswith("--limit host-a -e refit_migrations=cgroup")
    assert report_of(put(snapshot, {"host.journal.origins": {}}))["record"]["nodes"]["a"]["back_out"] is None


@pytest.mark.parametrize(
    "text",
    ["{", "[]", '{"format": 2, "turns": []}', '{"format": 1, "turns": [{"run": "r", "holder": "h", "action": "a", "start": "noon"}]}'],
)
def test_a_history_that_cannot_be_read_is_said_to_be_unknown(snapshot, text):
    report = report_of(put(snapshot, {"node.history": History.from_text(text).as_json()}))
    assert "Its history cannot be read" in markdown.render(report)


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 5000)), min_size=1, max_size=30))
def test_a_history_stays_small_and_keeps_its_first_and_last_turn(sizes):
    history = History()
    for number, (waivers, cause) in enumerate(sizes):
        turn = turn_of(str(number)).with_waivers({f"drain.bare_pod:{index}": "a reason" for index in range(waivers)})
        assert len(turn.waivers) + turn.more_waivers == waivers
        history = History.from_text(json.dumps(history.with_turn(turn.failing("Drain", "x" * cause, "kept", at(9))).as_json()))
    assert len(json.dumps(history.as_json())) <= 32 << 10
    assert (history.turns[0].run, history.last.run, len(history.turns) + history.dropped) == ("0", str(len(sizes) - 1), len(sizes))


def test_a_history_holds_no_password():
    turn = turn_of(waivers={"drain.bare_pod": "see https://me:hunter2@wiki"}).failing(
        "Reboot", "x" * 985 + " rootpw=hunter2", "kept", at(9)
    )
    assert "hunter" not in json.dumps(history_of(turn))


def test_the_plan_shows_the_drop_in_the_programs_and_kube_proxys_config(snapshot, tmp_path):
    name = "containerd-2.3.7-linux-amd64.tar.gz"
    (tmp_path / name).touch()
    (tmp_path / f"{name}.sha256sum").write_text(f"{'a' * 64}  {name}\n")
    staged = {"containerd-2.3.7": {"/usr/local/lib/refit/containerd-2.3.7/ctr": "b" * 64}}
    put(
        snapshot,
        {"host.containerd.staged": staged, "cluster.kube_proxy.config_map": "kube-proxy", "cluster.kube_proxy.config_text": "mode: ipvs\n"},
    )
    report = report_of(snapshot, artifact_dir=str(tmp_path))
    text = markdown.render(report)
    for once in ("+ExecStart=/usr/local/bin/containerd", "+mode: nftables", f"+ctr has the SHA-256 {'b' * 64}", "+cgroupDriver: systemd"):
        assert text.count(once) == 1, once
    assert f"+from {name}, which has the SHA-256 {'a' * 64}" in text
    assert [nodes for nodes, _text in views.alike_edits(report)] == [["a", "b"], ["a"], ["b"]]
    assert "once refit.k8s.stage has run" in markdown.render(report_of(snapshot))


def test_the_plan_lists_the_workloads_that_move_or_are_down(snapshot):
    pods = [{**POD, "name": f"shop/{name}-1", "workload": f"Deployment/shop/{name}"} for name in ("web", "db", "cart")]
    pods.append({**POD, "name": "kube-system/cni-1", "resident": "DaemonSet/kube-system/cni"})
    costs = [
        {"pod": "shop/db-1", "workload": "Deployment/shop/db", "kind": kind, "detail": "its volume"}
        for kind in ("single_replica", "pinned")
    ]
    costs.append({"pod": "shop/cart-1", "workload": "Deployment/shop/cart", "kind": "single_replica", "detail": None})
    put(snapshot, {"cluster.pods": {"a": pods, "b": [{**pods[0], "name": "shop/web-2"}]}, "cluster.drain_costs": {"a": costs}})
    assert [tuple(item.values())[:4] for item in report_of(snapshot)["plan"]["workloads"]] == [
        ("Deployment/shop/db", "pinned", 1, ["a"]),
        ("Deployment/shop/cart", "single_replica", 1, ["a"]),
        ("DaemonSet/kube-system/cni", "restarts", 1, ["a"]),
        ("Deployment/shop/web", "moves", 2, ["a", "b"]),
    ]
    assert report_of(snapshot, migrations="static_pods")["plan"]["workloads"] == []


def test_no_fix_and_no_evidence_is_cut_off(snapshot):
    holder = "ops@" + "a-long-name-" * 10
    report = report_of(put(snapshot, {"cluster.lock": holder}))
    screen = terminal.render(report, "folder")
    for item in (item for item in report["findings"] if item["severity"] == "blocker" and item["subject"] != "b"):
        assert f"  Fix: {item['fix']}\n" in screen
        assert f"  {item['evidence']}" in screen
    assert screen.endswith(f"Next: ansible-playbook refit.k8s.assess -e refit_take_over={holder}")


@given(st.text(), st.dictionaries(st.text(), st.text(), min_size=1))
def test_a_command_gives_the_shell_its_values_as_they_were(limit, waivers):
    words = shlex.split(Invocation(["-i", "my hosts"], f"x{limit}", {"refit_waivers": waivers, "refit_leave_out": True}).command("migrate"))
    assert words[:6] == ["ansible-playbook", "refit.k8s.migrate", "-i", "my hosts", "--limit", f"x{limit}"]
    assert (json.loads(words[7]), words[9]) == ({"refit_waivers": waivers}, "refit_leave_out=true")


def test_each_runs_reports_are_also_kept_under_its_id(snapshot, tmp_path):
    for run_id in ("first", "second"):
        files.write(str(tmp_path), {**report_of(snapshot), "id": run_id}, snapshot)
    kept = {str(path.relative_to(tmp_path)): json.loads(path.read_text())["id"] for path in tmp_path.rglob("report.json")}
    assert kept == {"report.json": "second", "runs/first/report.json": "first", "runs/second/report.json": "second"}
    assert len(list((tmp_path / "runs/first").iterdir())) == 4
