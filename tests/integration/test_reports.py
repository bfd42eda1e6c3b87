"""The reports as the playbooks write them. No host is contacted."""

import json

import jsonschema
import pytest

from plugins.plugin_utils.model.data_files import DATA
from tests import snapshots
from tests.images import Image
from tests.playbooks import Run

SCHEMA = json.loads((DATA / "schemas" / "report.schema.json").read_text())
NO_CLUSTER = {"KUBECONFIG": "/no/such/file"}


@pytest.fixture
def snapshot(tmp_path):
    return snapshots.of_two_nodes(Image.of_lab_node(tmp_path / "root"))


@pytest.fixture
def saved(snapshot, tmp_path):
    (tmp_path / "saved.json").write_text(
        json.dumps(snapshots.put(snapshot, {"cluster.kube_proxy.owner": "{{ 7 * 7 }}", "top.settings": {"containerd_version": "2.0.11"}}))
    )
    return str(tmp_path / "saved.json")


def test_the_example_gives_a_report_with_no_inventory_and_no_cluster():
    """After a change to the facts that the checks read, record it again with `make example`."""
    run = Run("refit.k8s.assess", env=NO_CLUSTER, cwd=DATA.parent, snapshot="examples/snapshot.json").succeeds()
    jsonschema.validate(run.report, SCHEMA)
    assert {("upgrade.cgroup_v1", "worker-2"), ("upgrade.static_pod_references", "worker-2")} <= set(run.findings("blocker", "upgrade"))
    assert "upgrade.not_checked" not in dict(run.findings("warning", "upgrade"))
    assert "stop this cluster from reaching Kubernetes 1.37" in (run.report_dir / "report.html").read_text()


def test_a_pipeline_fails_on_blockers_after_its_report_is_written(saved, tmp_path):
    (tmp_path / "ci").mkdir()
    (tmp_path / "ci" / "run").write_text("kubectl exec web ls\n")
    # With an inventory and a limit, whose host would fail if it were contacted.
    hosts = ("-i", "one,", "--limit", "one", "-c", "local", "-e", "ansible_python_interpreter=/no/such/python")
    run = Run("refit.k8s.assess", *hosts, env=NO_CLUSTER, cwd=tmp_path, snapshot=saved, scan_paths="ci", fail_on_blockers="true").fails()
    assert "stop this cluster from reaching Kubernetes 1.37" in run.output.rpartition("Fail on blockers")[2]
    assert "belongs to {{ 7 * 7 }}" in run.output
    assert ("kubectl.exec_without_dashes", "ci/run:1") in run.findings("warning", "upgrade")
    assert (sorted(run.report["nodes"]), run.report["targets"]["containerd_version"]) == (["a", "b"], "2.0.11")


def test_only_assess_takes_a_snapshot(saved):
    assert (
        "refit_snapshot is for refit.k8s.assess alone"
        in Run("refit.k8s.migrate", "-i", "one,", "-c", "local", snapshot=saved).fails().output
    )


def test_a_roll_tells_the_time_left_and_ends_with_a_timeline(cluster, kubeconfig, snapshot, tmp_path):
    """Only the roll's steps on the controller run, against the real API. The node's facts are given."""
    for name in "ab":
        cluster.add_node(name, boot_id=f"boot-{name}")
    hosts = {host: {"_refit_node": {"node": {**facts, "static_pods": []}}} for host, facts in snapshot["hosts"].items()}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))

    def play(*tasks, **keywords):
        return {"hosts": "all", "gather_facts": False, "tasks": list(tasks), **keywords}

    def once(module, result, **options):
        return {f"refit.k8s.{module}": options, "run_once": True, "register": result}

    share = {"_refit_work": "{{ _refit_plan.work[inventory_hostname] }}", "_refit_finished": True, "_refit_locked": True}
    plays = [
        play(
            once("_settings", "_refit", command="migrate"),
            once("_assess", "_refit_plan"),
            once("cluster_lock", "lock", holder="{{ _refit.holder }}", kubeconfig=kubeconfig),
            {"ansible.builtin.set_fact": share},
        ),
        play(once("_gate", "_refit_gate"), {"refit.k8s._progress": {"phase": "{{ item }}"}, "loop": ["begin", "settle", "done"]}, serial=1),
        play(once("_finish", "result")),
    ]
    (tmp_path / "roll.json").write_text(json.dumps(plays))
    run = Run(
        tmp_path / "roll.json", "-i", tmp_path / "hosts.json", "-c", "local", kubeconfig=kubeconfig, migrations="kube_proxy"
    ).succeeds()

    assert "Batch 1 of 2: a. About 18 min left, from assumed times." in run.output
    assert "left, at the pace so far." in run.output.partition("Batch 2 of 2: b.")[2]
    jsonschema.validate(run.report, SCHEMA)
    for node in run.report["run"]["nodes"].values():
        assert [phase["phase"] for phase in node["phases"]] == ["drain", "settle"]
        assert node["before"]["runs"]["kube_proxy"] == "ipvs"
    assert 'id="timeline"' in (run.report_dir / "report.html").read_text()
