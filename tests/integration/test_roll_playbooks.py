"""The real playbooks and roles on an image node: what only Ansible does, such as rescue, hooks and the last play."""

import json
from pathlib import Path

import jsonschema
import pytest

from plugins.plugin_utils.model.releases import DATA
from tests.playbooks import hooks
from tests.rolls import MIGRATED, ORIGINAL, SECRET

SCHEMA = json.loads((DATA / "schemas" / "report.schema.json").read_text())


@pytest.mark.short
def test_all_four_take_few_tasks_and_visits_also_with_private_role_variables(site, on_site):
    site.add_workload()
    run = on_site("refit.k8s.migrate", "--diff", "-vvv", env={"ANSIBLE_PRIVATE_ROLE_VARS": "true"}).succeeds()
    site.assert_runs(MIGRATED)
    assert (site.lock_holder, site.is_cordoned) == (None, False)
    assert run.output.count("TASK [") <= 30
    assert len(Path(f"{site.node.image.root}.visits").read_text()) <= 10
    assert SECRET.decode() not in run.output
    assert "Batch 1 of 1: one. About 14 min left, from assumed times." in run.output
    jsonschema.validate(run.report, SCHEMA)
    node = run.report["run"]["nodes"]["one"]
    assert [phase["phase"] for phase in node["phases"]] == ["drain", "apply", "verify", "settle"]
    assert (node["before"]["runs"]["cgroup"], node["after"]["runs"]["cgroup"]) == ("v1", "v2")
    assert 'id="timeline"' in (run.report_dir / "report.html").read_text()


def test_hooks_run_in_their_places_and_a_failing_one_restores_the_node(site, on_site, tmp_path):
    files = site.node.files()
    folder = hooks(
        tmp_path,
        before_drain={"ansible.builtin.debug": {"msg": "before {{ node_name }}"}},
        after_verify={"name": "My own check", "ansible.builtin.fail": {"msg": "{{ item }} is too slow"}, "loop": ["{{ node_name }}"]},
        after_report={"ansible.builtin.debug": {"msg": "report in {{ report_dir }}"}},
    )
    run = on_site("refit.k8s.migrate", hooks_dir=folder, env={"ANSIBLE_PRIVATE_ROLE_VARS": "true"}).fails()
    node = run.report["run"]["nodes"]["one"]
    assert (node["step"], node["cause"], node["state"]) == ("My own check", "one is too slow", "restored")
    assert run.output.index("before one") < run.output.index(": Drain]") < run.output.index(f"report in {run.report_dir}")
    site.assert_runs(ORIGINAL)
    assert (site.node.files(), site.lock_holder) == (files, None)


def test_a_role_rolls_its_one_migration_and_a_failure_in_finalize_frees_the_lock_and_is_reported(site, on_site, tmp_path):
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "roles": ["refit.k8s.static_pods"]}]))
    on_site(tmp_path / "play.yml", env={"ANSIBLE_PRIVATE_ROLE_VARS": "true"}).succeeds()
    site.assert_runs({**ORIGINAL, "static Pod": True})

    run = on_site("refit.k8s.finalize", migrations="static_pods", prune_backups=True, failing={"one": "Delete the backups"}).fails()
    assert run.report["run"]["outcome"] == "failed"
    assert run.report["run"]["messages"][0].startswith("one failed at the step 'Delete the backups': a simulated failure.")
    assert site.lock_holder is None


def test_a_failed_node_is_restored_while_its_batch_finishes_and_no_later_batch_starts(site, on_site):
    _two, three, _four = (site.add_node(name) for name in ("p-two", "q-three", "r-four"))
    run = on_site("refit.k8s.migrate", batch_size=2, failing={"p-two": "Install containerd"}).fails()
    assert "left, from the times of 1 finished node." in run.output.partition("Batch 2 of 3: p-two, q-three.")[2]
    results = {name: (node["result"], node.get("state")) for name, node in run.report["run"]["nodes"].items()}
    assert results == {
        "one": ("finished", None),
        "p-two": ("failed", "restored"),
        "q-three": ("finished", None),
        "r-four": ("not_started", None),
    }
    for node in site.nodes:
        site.assert_runs(MIGRATED if node in (site.node, three) else ORIGINAL, node)
    assert site.lock_holder is None

    stopped = on_site("refit.k8s.migrate", max_batches=1).succeeds().report["run"]
    assert (stopped["outcome"], [node["result"] for node in stopped["nodes"].values()]) == ("stopped", ["finished", "not_started"])


def test_a_failed_unlock_fails_the_run(site, on_site, tmp_path):
    role = "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/roles/refit-migrate"
    rules = [{**rule, "verbs": ["patch"]} if rule.get("resourceNames") == ["refit"] else rule for rule in site.api.get(role)["rules"]]
    site.api.request("PATCH", role, {"rules": rules})
    try:
        run = on_site("refit.k8s.migrate", migrations="static_pods", waivers={"rehearsal.refused": "to see it fail later"}).fails()
    finally:
        site.api.delete(role)
    assert (run.report["run"]["outcome"], run.report["run"]["nodes"]["one"]["result"]) == ("failed", "finished")
    assert run.report["run"]["messages"][0].endswith(f"-e refit_take_over={site.lock_holder}")
