"""What each release stored still opens, and every name that it made public still stands.

tests/releases/ holds what they wrote on the lab, with neutral paths and names in the place of the controller's.
"""

import functools
import importlib
import json
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from unittest import mock

import jsonschema
import pytest
import yaml

from plugins.doc_fragments.common import ModuleDocFragment
from plugins.module_utils import baselines, shapes
from plugins.module_utils.journal import Journal
from plugins.module_utils.probes.static_pods import RECORDS
from plugins.module_utils.proxy import baseline
from plugins.plugin_utils.api import posted_plan, progress
from plugins.plugin_utils.migrations.kube_proxy import calico, daemon_sets
from plugins.plugin_utils.migrations.static_pods import records
from plugins.plugin_utils.model.findings import CATALOGUE
from plugins.plugin_utils.model.history import History
from plugins.plugin_utils.model.progress import Progress
from plugins.plugin_utils.plan import snapshots
from plugins.plugin_utils.report import files, html, markdown, status, terminal
from plugins.plugin_utils.roll import hooks, variables
from tests.snapshots import ALL, found, ids, report_of, run

CHECKOUT = Path(__file__).parents[2]
RELEASES = sorted((CHECKOUT / "tests/releases").iterdir())
FIRST, *LATER = RELEASES


def read(release, name):
    return json.loads((release / f"{name}.json").read_text())


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def stored(release):
    return functools.partial(read, release)


@pytest.fixture
def names(stored):
    return stored("names")


@pytest.fixture
def lab_settings(tmp_path):
    for suffix in ("", ".sha256sum"):
        (tmp_path / f"containerd-2.1.9-linux-amd64.tar.gz{suffix}").touch()
    return {"containerd_version": "2.1.9", "artifact_dir": str(tmp_path), "waivers": {"containerd.unsupported_upgrade": "the lab"}}


@pytest.mark.parametrize(
    ("snapshot", "report", "reboots"), [("snapshot", "assess-report", 2), ("snapshot-interrupted", "interrupted-report", None)]
)
def test_a_snapshot_gives_the_states_findings_and_plan_that_it_gave(release, stored, snapshot, report, reboots, lab_settings):
    today, then = report_of(snapshots.load(str(release / f"{snapshot}.json"), ALL), **lab_settings), stored(report)
    for part in ("nodes", "details", "path"):
        assert today[part] == then[part]
    assert [today["plan"][part] for part in ("batches", "drains")] == [then["plan"][part] for part in ("batches", "drains")]
    assert reboots in (None, today["plan"]["reboots"])
    # The mode has to stay, and its reason need not.
    for item in found(today, "kube_proxy.mode_chosen") + found(then, "kube_proxy.mode_chosen"):
        item["evidence"] = item["evidence"].partition(":")[0]
    # Only a run that wants the lock reports it, and containerd's support ends with time.
    not_then = ("cluster.locked", "containerd.past_end_of_life", "containerd.target_ended", "containerd.target_insecure")
    facts = [
        [(item["id"], item["subject"], item["evidence"]) for item in one["findings"] if item["id"] not in not_then] for one in (today, then)
    ]
    facts[1] = [
        (name, subject, text.replace("update-grub would also change", "the reboot also changes")) for name, subject, text in facts[1]
    ]
    assert facts[0] == [(name, subject, text.replace("2.0.11", "2.0.13")) for name, subject, text in facts[1]]
    assert all("worker-1" in text for text in (html.render(today), markdown.render(today), terminal.render(today, ".")))


def first_snapshot(folder, changes):
    saved = read(FIRST, "snapshot")
    changes(saved)
    (folder / "snapshot.json").write_text(json.dumps(saved))
    return snapshots.load(str(folder / "snapshot.json"), ALL)


@pytest.mark.parametrize(("mode", "expected"), [("Auto", "unknown"), ("Enabled", "Enabled"), (None, "unknown")])
def test_the_first_snapshots_give_the_one_field_that_they_have_of_calico(tmp_path, mode, expected):
    loaded = first_snapshot(tmp_path, lambda saved: saved["cluster"].update(daemon_sets=["a/calico-node"], calico_nftables_mode=mode))
    assert calico.on_node(loaded["cluster"], "worker-1").mode == expected


@pytest.mark.parametrize(("reason", "is_unread"), [("/m/a.yaml is no Pod manifest", False), ("/m/a.yaml, line 3: not valid YAML", True)])
def test_a_manifest_that_a_first_snapshot_skipped_as_unreadable_is_not_checked(tmp_path, reason, is_unread):
    loaded = first_snapshot(tmp_path, lambda saved: saved["hosts"]["vm1"].update(skipped_manifests=[reason]))
    assert any(reason in item["evidence"] for item in found(report_of(loaded), "upgrade.not_checked")) == is_unread


@pytest.mark.parametrize("unread", [{"hosts": {"vm1": {"error": "no route"}}}, {"cluster": {"error": "no answer"}}])
def test_a_first_snapshot_opens_without_a_host_or_the_api(tmp_path, unread):
    assert report_of(first_snapshot(tmp_path, lambda saved: saved.update(unread)))["verdict"]["migration"] == "blocked"


@pytest.mark.parametrize("approval", [None, "3554d2b8-41916ba8-467aa6a5", "not-a-fingerprint"])
def test_no_approval_chooses_an_older_containerd(approval):
    snapshot = snapshots.load(str(FIRST / "snapshot.json"), ALL)
    (change,) = run(snapshot, migrations="containerd", approved_plan=approval).work["vm1"].changes
    assert [*change.details.stops, change.goal] == ["1.7.36", "2.3.7"]


def test_an_earlier_releases_approval_is_refused_with_the_fingerprint_to_approve(release, stored, lab_settings):
    snapshot = snapshots.load(str(release / "snapshot.json"), ALL)
    result = run(snapshot, approved_plan=stored("assess-report")["plan"]["fingerprint"], **lab_settings)
    assert ids(result) == ["plan.not_approved"]
    assert not ids(run(snapshot, approved_plan=result.fingerprint, **lab_settings))


def test_an_interrupted_node_is_resumed_in_its_phase_and_under_its_run(release, stored, lab_settings):
    work = run(snapshots.load(str(release / "snapshot-interrupted.json"), ALL), **lab_settings).work["vm2"]
    record = stored("progress-verify")
    assert (work.first_phase, work.run, work.before, work.goal) == ("verify", record["run"], record["before"], record["goal"])


@pytest.mark.parametrize("name", ["progress-verify", "progress-done"])
def test_an_annotation_opens_whole(stored, name):
    node = {"metadata": {"name": "a", "annotations": {progress.ANNOTATION: json.dumps(stored(name))}}}
    assert Progress.from_json(progress.read(node)).as_json() == stored(name)


def test_what_a_node_holds_opens_whole(stored, image):
    for name in ("journal", "proxy-baseline"):
        image.write(f"/var/lib/refit/{name}.json", json.dumps(stored(name)))
    image.write(f"{RECORDS}/kube-system_agent.1.json", json.dumps(stored("static-pod-record")))
    log = Journal(image.host)
    assert log.summary()["origins"] == {"cgroup": "hybrid", "containerd": "1.6.20", "static_pods": None, "kube_proxy": "ipvs"}
    log.save()
    assert json.loads(image.host.text("/var/lib/refit/journal.json")) == {"pruned": {}, **stored("journal")}
    assert baseline.load(image.host) == stored("proxy-baseline")
    (record,) = records.load(image.read(), stored("static-pod-record")["written"]).values()
    assert json.loads(record.edit().after) == stored("static-pod-record")


def test_the_record_of_a_split_opens(stored):
    daemon_set = {"metadata": {"annotations": {daemon_sets.SPLIT_ANNOTATION: json.dumps(stored("split"))}}}
    assert daemon_sets.Installation(daemon_set, {}, "", {}).split == stored("split")


@pytest.mark.parametrize("name", ["assess-report", "migrate-report", "interrupted-report"])
def test_a_report_fits_todays_schema(stored, name):
    jsonschema.validate(stored(name), json.loads((CHECKOUT / "data/schemas/report.schema.json").read_text()))


@pytest.mark.parametrize("release", LATER, ids=lambda release: release.name)
class TestWhatCameWithTheSecondRelease:
    @pytest.mark.parametrize("name", ["history-done", "history-interrupted"])
    def test_a_history_opens_whole(self, stored, name):
        assert History.from_text(json.dumps(stored(name))).as_json() == stored(name)

    @pytest.mark.parametrize("name", ["pod-network", "pull"])
    def test_a_baseline_opens_whole(self, stored, image, name):
        image.write(f"/var/lib/refit/{name}-baseline.json", json.dumps(stored(f"{name}-baseline")))
        assert baselines.load(image.host, name, shapes.MAPPING) == stored(f"{name}-baseline")

    def test_a_kept_plan_is_found_by_its_fingerprint(self, release, stored):
        (path,) = (release / "plans").iterdir()
        assert (
            files.recall_plan(str(release), stored("assess-report")["plan"]["fingerprint"]).edits == json.loads(path.read_text())["edits"]
        )

    def test_the_posted_plan_opens_whole_and_gives_the_status_that_it_gave(self, release, stored):
        plan = posted_plan.read(mock.Mock(**{"find.return_value": {"data": {"plan.json": json.dumps(stored("posted-plan"))}}}))
        assert plan == stored("posted-plan")
        then, nodes = stored("status"), snapshots.load(str(release / "snapshot-interrupted.json"), [])["cluster"]["nodes"]
        assert status.build(status.Seen(nodes, then["lock"], plan, then["shared"], datetime.fromisoformat(then["generated"]))) == then


def test_the_playbooks_roles_hooks_and_groups_are_there(names):
    assert all((CHECKOUT / f"playbooks/{name}.yml").exists() for name in names["playbooks"])
    assert all((CHECKOUT / f"roles/{name}/tasks/main.yml").exists() for name in names["roles"])
    assert set(names["hooks"]) <= set(hooks.NAMES)
    groups = yaml.safe_load((CHECKOUT / "meta/runtime.yml").read_text())["action_groups"]
    assert all(set(members) <= set(groups[name]) for name, members in names["action_groups"].items())


def test_every_variable_is_taken_and_has_its_default(names):
    """containerd's version alone follows upstream."""
    # Setting the soak, even to its default, has every node spend it cordoned.
    assert variables.parse({**names["variables"], "refit_containerd_version": None}) == replace(variables.parse({}), is_soak_set=True)


def test_every_finding_has_its_severity_and_can_still_be_waived(names):
    for name, entry in names["findings"].items():
        if entry["severity"] == "warning" and CATALOGUE[name]["severity"] == "blocker":
            assert CATALOGUE[name].get("waivable"), name
            continue
        # A warning stops nothing.
        severity = "warning" if name == "plan.batch_capped" else entry["severity"]
        # A finding may become waivable, and never the reverse.
        allowed = [(severity, entry["waivable"]), (severity, True)]
        if entry["severity"] == "warning":
            allowed.append(("blocker", True))
        assert (CATALOGUE[name]["severity"], CATALOGUE[name].get("waivable", False)) in allowed, name


@pytest.mark.parametrize("name", read(RELEASES[-1], "names")["modules"])
def test_a_module_has_its_options_and_return_values(names, name):
    module = importlib.import_module(f"plugins.modules.{name}")
    documentation = yaml.safe_load(module.DOCUMENTATION)
    options = documentation.get("options", {})
    for fragment in documentation["extends_documentation_fragment"]:
        part = fragment.removeprefix("refit.k8s.common").lstrip(".").upper() or "DOCUMENTATION"
        options.update(yaml.safe_load(getattr(ModuleDocFragment, part))["options"])
    for option, then in names["modules"][name]["options"].items():
        assert {key: {"required": False, **options[option]}.get(key) for key in then} == then, option
    assert set(names["modules"][name]["returns"]) <= set(yaml.safe_load(module.RETURN) or {})
