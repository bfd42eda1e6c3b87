"""What 0.1.0 stored still opens, and every name that it made public still stands. tests/releases/ holds what it wrote on the lab."""

import importlib
import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from plugins.doc_fragments.common import ModuleDocFragment
from plugins.module_utils.journal import Journal
from plugins.module_utils.probes.static_pods import RECORDS
from plugins.module_utils.proxy import baseline
from plugins.plugin_utils.api import progress
from plugins.plugin_utils.migrations.kube_proxy import daemon_sets
from plugins.plugin_utils.migrations.static_pods import records
from plugins.plugin_utils.model.findings import CATALOGUE
from plugins.plugin_utils.model.progress import Progress
from plugins.plugin_utils.plan import fingerprint, snapshots
from plugins.plugin_utils.report import html, markdown, terminal
from plugins.plugin_utils.roll import hooks, variables
from tests.snapshots import ALL, ids, report_of, run

CHECKOUT = Path(__file__).parents[2]
RELEASE = CHECKOUT / "tests/releases/0.1.0"


def stored(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


NAMES = stored("names")


@pytest.fixture
def lab_settings(tmp_path):
    for suffix in ("", ".sha256sum"):
        (tmp_path / f"containerd-2.1.9-linux-amd64.tar.gz{suffix}").touch()
    return {"containerd_version": "2.1.9", "artifact_dir": str(tmp_path), "waivers": {"containerd.unsupported_upgrade": "the lab"}}


@pytest.mark.parametrize(
    ("snapshot", "report", "reboots"), [("snapshot", "assess-report", 2), ("snapshot-interrupted", "interrupted-report", 1)]
)
def test_a_snapshot_gives_the_states_findings_and_plan_that_it_gave(snapshot, report, reboots, lab_settings):
    """The release also counted the reboot that its interrupted node had behind it."""
    today, then = report_of(snapshots.load(str(RELEASE / f"{snapshot}.json"), ALL), **lab_settings), stored(report)
    for part in ("nodes", "details", "path"):
        assert today[part] == then[part]
    assert fingerprint.hashes_of(today["plan"]["fingerprint"]) == then["plan"]["fingerprint"]
    assert [today["plan"][part] for part in ("batches", "drains", "reboots")] == [then["plan"]["batches"], then["plan"]["drains"], reboots]
    not_then = ("cluster.locked", "containerd.target_ended", "containerd.target_insecure")
    facts = [
        [(item["id"], item["subject"], item["evidence"]) for item in found["findings"] if item["id"] not in not_then]
        for found in (today, then)
    ]
    assert facts[0] == [(name, subject, text.replace("2.0.11", "2.0.13")) for name, subject, text in facts[1]]


def test_under_its_approval_a_node_takes_the_path_that_the_release_planned():
    def path(**variables):
        snapshot = snapshots.load(str(RELEASE / "snapshot.json"), ALL)
        (change,) = run(snapshot, migrations="containerd", **variables).work["vm1"].changes
        return [*change.details.stops, change.goal]

    assert (path(approved_plan=stored("assess-report")["plan"]["fingerprint"]), path()) == (["1.7.34", "2.3.4"], ["1.7.36", "2.3.7"])


def test_the_fingerprint_that_the_release_gave_approves_the_same_files_at_any_batch_size(snapshot):
    result = run(snapshot, approved_plan="3554d2b8-41916ba8-467aa6a5", batch_size=2)
    assert (result.fingerprint, ids(result), result.schedule.size) == ("3554d2b8-41916ba8-467aa6a5-2", [], 2)


def test_an_interrupted_node_is_resumed_in_its_phase_and_under_its_run(lab_settings):
    work = run(snapshots.load(str(RELEASE / "snapshot-interrupted.json"), ALL), **lab_settings).work["vm2"]
    record = stored("progress-verify")
    assert (work.first_phase, work.run, work.before, work.goal) == ("verify", record["run"], record["before"], record["goal"])


@pytest.mark.parametrize("name", ["progress-verify", "progress-done"])
def test_an_annotation_opens_whole(name):
    node = {"metadata": {"name": "a", "annotations": {progress.ANNOTATION: json.dumps(stored(name))}}}
    assert Progress.from_json(progress.read(node)).as_json() == stored(name)


def test_what_a_node_holds_opens_whole(image):
    for name in ("journal", "proxy-baseline"):
        image.write(f"/var/lib/refit/{name}.json", json.dumps(stored(name)))
    image.write(f"{RECORDS}/kube-system_agent.1.json", json.dumps(stored("static-pod-record")))
    log = Journal(image.host)
    assert log.summary()["origins"] == {"cgroup": "hybrid", "containerd": "1.6.20", "static_pods": None, "kube_proxy": "ipvs"}
    log.save()
    assert json.loads(image.host.text("/var/lib/refit/journal.json")) == stored("journal")
    assert baseline.load(image.host) == stored("proxy-baseline")
    (record,) = records.load(image.read(), stored("static-pod-record")["written"]).values()
    assert json.loads(record.edit().after) == stored("static-pod-record")


def test_the_record_of_a_split_opens():
    daemon_set = {"metadata": {"annotations": {daemon_sets.SPLIT_ANNOTATION: json.dumps(stored("split"))}}}
    assert daemon_sets.Installation(daemon_set, {}, "", {}).split == stored("split")


@pytest.mark.parametrize("name", ["assess-report", "migrate-report", "interrupted-report"])
def test_a_report_fits_todays_schema_and_renders(name):
    report = stored(name)
    jsonschema.validate(report, json.loads((CHECKOUT / "data/schemas/report.schema.json").read_text()))
    assert all("worker-1" in text for text in (html.render(report), markdown.render(report), terminal.render(report, ".")))


def test_the_playbooks_roles_hooks_and_groups_are_there():
    assert all((CHECKOUT / f"playbooks/{name}.yml").exists() for name in NAMES["playbooks"])
    assert all((CHECKOUT / f"roles/{name}/tasks/main.yml").exists() for name in NAMES["roles"])
    assert set(NAMES["hooks"]) <= set(hooks.NAMES)
    groups = yaml.safe_load((CHECKOUT / "meta/runtime.yml").read_text())["action_groups"]
    assert all(set(members) <= set(groups[name]) for name, members in NAMES["action_groups"].items())


def test_every_variable_is_taken_and_has_its_default():
    """containerd's version alone follows upstream."""
    assert variables.parse(NAMES["variables"]) == variables.parse({"refit_containerd_version": "2.3.4"})


def test_every_finding_has_its_severity_and_can_still_be_waived():
    for name, entry in NAMES["findings"].items():
        # A warning stops nothing.
        severity = "warning" if name == "plan.batch_capped" else entry["severity"]
        assert (CATALOGUE[name]["severity"], CATALOGUE[name].get("waivable", False)) == (severity, entry["waivable"]), name


@pytest.mark.parametrize("name", NAMES["modules"])
def test_a_module_has_its_options_and_return_values(name):
    """test_modules.py holds each action to its documentation."""
    module = importlib.import_module(f"plugins.modules.{name}")
    documentation = yaml.safe_load(module.DOCUMENTATION)
    options = documentation.get("options", {})
    for fragment in documentation["extends_documentation_fragment"]:
        part = fragment.removeprefix("refit.k8s.common").lstrip(".").upper() or "DOCUMENTATION"
        options.update(yaml.safe_load(getattr(ModuleDocFragment, part))["options"])
    for option, then in NAMES["modules"][name]["options"].items():
        assert {key: {"required": False, **options[option]}.get(key) for key in then} == then, option
    assert set(NAMES["modules"][name]["returns"]) <= set(yaml.safe_load(module.RETURN) or {})
