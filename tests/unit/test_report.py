import copy
import json
import re
from unittest import mock

import jsonschema
import pytest
import yaml

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.model import wording
from plugins.plugin_utils.model.releases import DATA
from plugins.plugin_utils.model.settings import Settings
from plugins.plugin_utils.model.work import Failure
from plugins.plugin_utils.plan import snapshots
from plugins.plugin_utils.report import html, markdown, model, terminal, timeline, verdict, views
from tests.snapshots import MIGRATED, fleet_of, put, report_after, report_of, run

SCHEMA = json.loads((DATA / "schemas" / "report.schema.json").read_text())
PHASES = [
    {"phase": "drain", "start": "2027-01-09T01:00:00+00:00", "seconds": 20},
    {"phase": "apply", "start": "2027-01-09T01:00:20+00:00", "seconds": 150},
]
FAILURE = Failure("Reboot", "it did not come back", "kept")


@pytest.fixture
def reports(snapshot):
    put(snapshot, {"host.measurements": {"oom_kills": 3, "cpu_throttled_percent": 1.25}})
    migrated = put(copy.deepcopy(snapshot), {**MIGRATED, "host.measurements": {"oom_kills": 0, "open_files": 1024}})
    lost = put(copy.deepcopy(snapshot), {"top.hosts": {**snapshot["hosts"], "host-a": {"error": "no route to host"}}})
    return {
        "assess": report_of(snapshot),
        "migrate": report_after(snapshot, migrated, {"a": PHASES}),
        "failed": report_after(snapshot, lost, {"a": PHASES}, failures={"a": FAILURE}),
        "rollback": report_after(migrated, snapshot, {"a": PHASES}, "rollback"),
        "no API": report_of({**snapshot, "cluster": {"error": "no answer"}}),
        "rollback without the API": report_of({**migrated, "cluster": {"error": "no answer"}}, "rollback"),
    }


def texts(report):
    return terminal.render(report, "folder"), markdown.render(report), html.render(report)


def test_every_kind_of_run_fits_the_schema_and_starts_with_the_verdict(reports):
    for report in reports.values():
        jsonschema.validate(report, SCHEMA)
        assert set(report) == set(SCHEMA["properties"])
        screen, document, page = texts(report)
        summary = report["verdict"]["upgrade_summary"]
        assert screen.startswith(summary[:60])
        assert document.split("\n\n")[1].startswith(f"**{summary}**")
        assert summary.startswith(re.search("<h[1-3]>([^<]+)", page).group(1))


def test_text_from_the_cluster_stays_text(snapshot):
    put(snapshot, {"cluster.kube_proxy.owner": "<img src=x>|\x1b[2J\n# [a](b) {{ 7*7 }}", "host.diffs.cgroup": ["+```\n+</pre>\x1b\n"]})
    screen, document, page = texts(report_of(snapshot))
    assert "\x1b" not in screen + document
    assert r"\<img src=x>\| \[2J # \[a\](b) {{ 7\*7 }}" in document
    assert "````diff\n+```\n" in document
    assert ("<img" in page, "+</pre>" in page, "{{ 7*7 }}" in page) == (False, False, True)


def test_the_screen_has_the_table_the_blockers_and_the_next_command(reports):
    lines = terminal.render(reports["assess"], "folder").splitlines()
    assert lines[:2] == [
        "2 things stop this cluster from reaching Kubernetes 1.37.",
        "Path: 1.34 -> 1.35 blocked -> 1.36 clear -> 1.37 clear",
    ]
    assert ["a,", "b", "ready", "ready", "ready", "ready"] in [line.split() for line in lines]
    assert "BLOCKS THE UPGRADE: upgrade.cgroup_v1 on a, b" in lines
    (plan,) = [line for line in lines if line.startswith("Plan: ")]
    assert plan.startswith("Plan: 2 batches, 2 drains, 2 reboots; about 30 min, from assumed times; 1 change window of 4 h")
    assert lines[-1] == "Next: ansible-playbook refit.k8s.migrate --check --diff"


def test_a_large_fleet_still_fits_one_screen(snapshot):
    report = report_of(fleet_of(snapshot, 600), batch_size=5)
    lines = terminal.render(report, "folder").splitlines()
    assert len(lines) <= 48
    assert max(len(line) for line in lines if not line.startswith("  ")) <= 120
    assert sorted(name for names, _cells in views.alike_nodes(report) for name in names) == sorted(report["nodes"])
    assert lines.index(next(line for line in lines if "THE MIGRATION" in line)) < lines.index(
        next(line for line in lines if "THE UPGRADE" in line)
    )


def test_a_waivers_reason_reaches_the_board_also_after_the_run(snapshot):
    waivers = {"upgrade.cgroup_v1": "accepted in change 4711"}
    opening, closing = report_of(snapshot, waivers=waivers), report_of(put(snapshot, MIGRATED), waivers=waivers)
    ended = {"outcome": "completed", "messages": [], "nodes": {}, "holder": "me", "check_mode": False, "etcd_snapshot": None}
    report = model.after_run(opening, closing, ended, {})
    assert [item["subject"] for item in report["findings"] if "waiver" in item] == ["a", "b"]
    assert all("accepted in change 4711" in text for text in texts(report)[1:])


def test_a_rolled_node_shows_what_it_ran_and_every_measurement_before_and_after(reports):
    report = reports["migrate"]
    assert list(views.rolled_nodes(report)) == ["a"]
    document = markdown.render(report)
    for row in (
        "cgroup | hybrid | v2",
        "containerd | 1.7.24 | 2.3.7",
        "kube-proxy | ipvs | nftables",
        "static Pods with API references | 1 | 0",
        "oom kills | 3 | 0",
        "cpu throttled percent | 1.25 | not seen",
        "open files | not seen | 1024",
    ):
        assert f"| {row} |" in document
    assert "drain 20 s, apply 2 min" in document
    assert (report["run"]["nodes"]["b"]["before"], reports["failed"]["run"]["nodes"]["a"]["after"]) == (None, None)


def test_phases_last_until_the_next_and_an_unfinished_one_until_now(tmp_path):
    path = tmp_path / "timeline"
    assert timeline.read(path, 0) == {}
    for node, phase, now in (("a", "drain", 10), ("b", "drain", 11), ("a", "apply", 30), ("a", "done", 100)):
        timeline.record(path, node, phase, now)
    phases = timeline.read(path, 500)
    assert {node: [(item["phase"], item["seconds"]) for item in items] for node, items in phases.items()} == {
        "a": [("drain", 20), ("apply", 70)],
        "b": [("drain", 489)],
    }
    assert phases["a"][1]["start"] == "1970-01-01T00:00:30+00:00"


def test_the_estimate_counts_only_the_steps_that_are_needed(snapshot):
    seconds = [
        report_of(snapshot, migrations=names)["plan"]["seconds"][0] for names in ("static_pods", "kube_proxy", "containerd", "cgroup")
    ]
    assert seconds == [180, 540, 600, 900]
    assert report_of(put(snapshot, {"host.system.cgroup_mode": "v2"}))["plan"]["reboots"] == 1


def test_the_time_left_says_what_it_rests_on():
    batches = [["a"], ["b", "c"], ["d"]]
    assert terminal.batch_line(batches, 0, 2700, 0, terminal.counts(4, 0, 1, 0)) == (
        "Batch 1 of 3: a. About 45 min left, from assumed times. Nodes: 0 done, 1 out, 3 waiting."
    )
    assert terminal.batch_line(batches, 1, 480, 1, terminal.counts(5, 1, 2, 1)) == (
        "Batch 2 of 3: b, c. About 8 min left, from the times of 1 finished node. Nodes: 1 done, 2 out, 1 waiting, 1 failed."
    )


@pytest.mark.parametrize(("seconds", "text"), [(0, "0 s"), (119, "119 s"), (150, "2 min"), (3599, "1 h"), (4_500_060, "1,250 h 1 min")])
def test_durations(seconds, text):
    assert wording.duration(seconds) == text


def test_the_report_ends_with_what_would_undo_the_work(snapshot):
    changes = {
        "host.system.glibc": "2.28",
        "host.containerd.written_by": "Kubespray",
        "node.labels": {"karpenter.sh/nodepool": "gpu"},
    }
    report = report_of(put(snapshot, changes))
    kubespray, kubeadm, images = report["remedies"]
    assert yaml.safe_load(kubespray["snippet"]) == {
        "containerd_version": "2.3.7",
        "containerd_download_url": mock.ANY,
        "containerd_archive_checksum": mock.ANY,
        "containerd_use_systemd_cgroup": True,
        "kubelet_cgroup_driver": "systemd",
        "kube_proxy_mode": "nftables",
        "kube_proxy_nodeport_addresses": ["0.0.0.0/0", "::/0"],
        "calico_nftable_mode": "Auto",
    }
    assert kubespray["evidence"] == "Its files are on 1 node."
    assert [item.get("cgroupDriver") or item["mode"] for item in yaml.safe_load_all(kubeadm["snippet"])] == ["systemd", "nftables"]
    assert images["evidence"] == "Pools: karpenter.sh/nodepool=gpu (1 node)."
    assert re.findall("^## (.*)", markdown.render(report), re.MULTILINE)[-1] == "What would undo the work"


def test_the_remedy_follows_the_direction_and_the_chosen_migrations(snapshot, reports):
    assert yaml.safe_load(reports["rollback"]["remedies"][0]["snippet"]) == {
        "containerd_version": "1.7.24",
        "containerd_archive_checksum": mock.ANY,
        "kubelet_fail_cgroup_v1": False,
        "kube_proxy_mode": "ipvs",
    }
    assert report_of(snapshot, migrations="kube_proxy")["remedies"][0]["snippet"].startswith("kube_proxy_mode: nftables\n")
    kubespray, kubeadm, _images = report_of(snapshot, migrations="cgroup", single_process_oom_kill=True)["remedies"]
    assert yaml.safe_load(kubespray["snippet"])["kubelet_config_extra_args"] == {"singleProcessOOMKill": True}
    assert yaml.safe_load(kubeadm["snippet"])["singleProcessOOMKill"] is True


def test_a_pipeline_passes_only_when_nothing_blocks_and_nothing_is_unknown(snapshot):
    assert "2 things stop this cluster" in verdict.pipeline_failure(report_of(snapshot))
    put(snapshot, MIGRATED)["hosts"].pop("host-b")
    assert "is unknown. Not checked: b." in verdict.pipeline_failure(report_of(snapshot))
    del snapshot["cluster"]["nodes"]["b"]
    assert verdict.pipeline_failure(report_of(snapshot)) == ""
    assert "would stop migrate" in verdict.pipeline_failure(report_of(put(snapshot, {"cluster.lock": "someone"})))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_snapshot_reads_the_same_however_it_was_saved(snapshot, tmp_path, encoding):
    (tmp_path / "saved").write_text(json.dumps(snapshot, indent=1), encoding, newline="\r\n")
    assert snapshots.load(str(tmp_path / "saved"), ["cgroup"]) == snapshot


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 1, "hosts"', "is not JSON: .* line 1"),
        ("[]", "is no snapshot"),
        ('{"format": 1, "command": "assess", "cluster": {}}', "is no snapshot"),
        ('{"format": 2}', "has format 2, and this release reads format 1"),
        ('{"format": 1, "hosts": {}, "cluster": {}, "host_settings": {}, "migrations": ["cgroup"]}', "was taken without static_pods"),
        ('{"format": 1, "hosts": {}, "cluster": {}, "host_settings": {}, "migrations": ["static_pods"]}', "lacks the field 'unread'"),
        ('{"format": 1, "hosts": {}, "cluster": {}}', "lacks the field 'nodes'"),
    ],
)
def test_a_bad_snapshot_is_named(tmp_path, text, message):
    (path := tmp_path / "saved").write_text(text)
    with pytest.raises(RefitError, match=message), snapshots.naming_bad_fields(str(path)):
        run(snapshots.load(str(path), ["static_pods"]))


def test_a_snapshots_edits_are_not_passed_off_as_those_for_another_version():
    saved, wanted = {"settings": {"containerd_version": "2.1.9"}, "host_settings": {}}, Settings(containerd_version="2.3.7")
    assert snapshots.with_fixed_settings(saved, wanted, given=[]).containerd_version == "2.1.9"
    with pytest.raises(RefitError, match=r"is 2\.3\.7, but the edits in refit_snapshot are for 2\.1\.9"):
        snapshots.with_fixed_settings(saved, wanted, given=["refit_containerd_version"])
