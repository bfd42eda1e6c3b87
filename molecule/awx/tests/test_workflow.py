"""The shipped workflow, with ansible-runner for AWX and every approval given. It migrates static Pods, and then kube-proxy."""

import itertools
import json
import re
import time

import pytest
import yaml

from lab import cluster
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import awx, nodes, tokens
from tests.leaks import leaks
from tests.playbooks import hooks

STEPS = {step["identifier"]: step for step in awx.DEFINITIONS["awx_workflow"]}


class Workflow:
    def __init__(self, folder):
        self.archive, self.artifacts, self._ids = folder / "archive", {}, itertools.count(1)
        (folder / "hooks").mkdir()
        (hook,) = re.findall(r"(?s)```yaml\n(.*?)```", (awx.CHECKOUT / "docs/awx.md").read_text())
        (folder / "hooks/after_report.yml").write_text(hook.replace("/srv/reports", str(self.archive)).replace(": archive", ": localhost"))
        inventory = yaml.safe_load((state_dir() / "inventory.yml").read_text())
        del inventory["all"]["vars"]["refit_kubeconfig"], inventory["all"]["vars"]["refit_report_dir"]
        inventory["all"]["vars"]["refit_hooks_dir"] = str(folder / "hooks")
        self.project = awx.Project(folder, state_dir() / "migrate.conf", inventory)

    def launch(self, template, **variables):
        job_id = next(self._ids)
        job = self.project.launch(template, {"refit_migrations": "static_pods", "awx_job_id": job_id, **self.artifacts, **variables})
        assert self.project.token not in job.log and not leaks(job.log, b"lab-marker")
        self.exported = self.archive / str(job_id)
        return job

    def run(self, identifier):
        step = STEPS[identifier]
        job = self.launch(step["template"], **step.get("extra_data", {}))
        assert job.status == "successful", job.log[-8000:]
        self.artifacts.update(job.artifacts)
        (summary,) = job.artifacts.values()
        assert len(json.dumps(summary)) < 1000
        assert json.loads((self.exported / "report.json").read_text())["command"] == step["template"]
        return summary, job.log


@pytest.fixture(scope="module")
def workflow(tmp_path_factory):
    return Workflow(tmp_path_factory.mktemp("awx"))


def static_pods():
    return [observe(machine)["static Pod"] for machine in MACHINES]


def test_the_first_approver_finds_the_plan_in_the_log(workflow):
    summary, log = workflow.run("assess")
    assert (summary["nodes"], summary["batches"]) == ({"ready": 2}, 2)
    assert f"Fingerprint: {summary['fingerprint']}" in log and all(machine.node in log for machine in MACHINES)
    assert workflow.run("stage")[0]["outcome"] == "completed"


def test_a_job_refuses_a_plan_other_than_the_assessed_one(workflow):
    job = workflow.launch("migrate", refit_waivers="drain.empty_dir: added after the approval")
    assert (job.status, "plan.not_approved" in job.log) == ("failed", True), job.log[-8000:]
    assert static_pods() == ["absent", "absent"]


def test_the_canary_is_one_node(workflow):
    assert workflow.run("canary")[0]["outcome"] == "stopped"
    assert static_pods() == ["running", "absent"]


def test_the_fleet_follows_under_the_same_approval(workflow):
    summary = workflow.run("fleet")[0]
    assert (summary["outcome"], summary["nodes"], static_pods()) == ("completed", {"done": 2}, ["running", "running"])
    assert workflow.run("finalize")[0]["outcome"] == "completed"
    assert nodes.lock_holder() is None


def test_the_template_for_rollback_takes_one_batch_back(workflow):
    job = workflow.launch("rollback", refit_max_batches="1")
    assert job.status == "successful", job.log[-8000:]
    kept = [nodes.host_of(machine).file("/etc/kubernetes/manifests/agent.yaml").contains("refit-static-pods") for machine in MACHINES]
    assert sorted(kept) == [False, True]


def test_a_token_that_ends_in_mid_roll_strands_no_node(workflow, tmp_path):
    """Earlier nodes are said to have been quick, so that a token of 150 s may start one. A hook then makes that one slow."""
    workflow.artifacts.clear()
    cluster.kubectl("delete", "configmap", "--namespace=kube-system", "refit-approval", "--ignore-not-found")
    for machine in MACHINES:
        record = {**nodes.progress(machine), "took": {"cost": "drain", "seconds": 10}}
        cluster.kubectl("annotate", "--overwrite", "node", machine.node, f"refit.k8s/progress={json.dumps(record)}")
    end = int(time.time()) + 150
    slow = {"ansible.builtin.debug": {"msg": "slow"}, "until": f"now().timestamp() > {end - 45}", "retries": 200, "delay": 1}
    answers = {"refit_migrations": "kube_proxy", "refit_hooks_dir": hooks(tmp_path, after_verify=slow)}
    workflow.project.use_token_of(tokens.ending_in(150, state_dir()))

    job = workflow.launch("migrate", **answers)
    assert (job.status, job.artifacts["k8s_refit_migrate"]["outcome"]) == ("successful", "stopped"), job.log[-8000:]
    assert "cannot be renewed" in job.log
    assert [observe(machine)["kube-proxy"] for machine in MACHINES] == ["nftables", "ipvs"]
    assert (all(map(nodes.is_in_service, MACHINES)), nodes.lock_holder()) == (True, None)

    # The server allows a minute for clocks that differ.
    wait_until("the token to end", lambda: "does not accept these credentials" in workflow.launch("status").log, 180)
    workflow.project.use_token_of(state_dir() / "migrate.conf")
    assert workflow.launch("migrate", **answers).status == "successful"
    assert [observe(machine)["kube-proxy"] for machine in MACHINES] == ["nftables", "nftables"]
