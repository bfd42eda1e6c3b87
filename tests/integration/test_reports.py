"""The reports as the playbooks write them. No host is contacted."""

import json

import jsonschema
import pytest

from plugins.plugin_utils.model.releases import DATA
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


@pytest.mark.short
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
