"""What an operator sees of a roll of image nodes: its lines, its Events, the status, the next command and the record."""

import json
import os
import re
import shlex
import subprocess

from lab import control_plane
from lab.process import wait_until
from plugins.module_utils.containerd import staging
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import history
from tests import awx
from tests.integration.cluster import PLAN
from tests.playbooks import Run, hooks, waiting_for
from tests.rolls import MIGRATED, Killed

EVENTS_ROLE = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles/refit-migrate"
PLAN_ROLE = EVENTS_ROLE.replace("default", "kube-system")


def test_a_node_takes_at_most_60_lines_and_tells_its_story_in_events(site, on_site, control_plane_dir):
    site.add_workload()
    run = on_site("refit.k8s.migrate", env={"ANSIBLE_DISPLAY_SKIPPED_HOSTS": "true"}).succeeds()
    share = run.output[run.output.index("PLAY [Roll in batches]") : run.output.index("PLAY [Roll as a window]")]
    lines = [line for line in share.splitlines() if ":   waiting (" not in line]
    assert len(lines) <= 60, share
    for step in ("Drain", "Reboot", "Switch kube-proxy to nftables", "Uncordon"):
        assert f"one: {step}" in lines
    assert any(line.endswith("Nodes: 0 done, 1 out, 0 waiting.") for line in lines)
    described = control_plane.kubectl(control_plane_dir, "describe", "node", "one").partition("\nEvents:")[2]
    assert re.findall(r"Normal +Refit(\w+)", described) == ["Drain", "Apply", "Verify", "Settle", "Done"]

    shown = "".join(diff for diffs in run.report["plan"]["diffs"]["one"].values() for diff in diffs)
    journal = json.loads(site.node.image.host.text("/var/lib/refit/journal.json"))
    written = {entry["path"] for entry in journal["entries"] if entry["kind"] == "path" and entry["after"]["type"] == "file"}
    # A static Pod's copies are shown by their folder.
    named = {re.sub(r"^(/var/lib/refit-static-pods/[^/]+/).*", r"\1", path) for path in written}
    assert {path for path in named if path not in shown and site.node.image.host.exists(path)} == set()
    assert "+mode: nftables" in shown and "+what the Pod uses of Secret/kube-system/agent\n" in shown


def test_a_failure_is_an_event_and_its_hook_cannot_keep_the_lock(site, on_site, tmp_path, control_plane_dir):
    task = {"ansible.builtin.fail": {"msg": "{{ node_name }} is {{ failure.state }} after {{ failure.step }}"}}
    run = on_site(
        "refit.k8s.migrate", hooks_dir=hooks(tmp_path / "hooks", after_failure=task), failing={"one": "Install containerd"}
    ).fails()
    assert "one is restored after Install containerd" in run.output
    assert (run.report["run"]["nodes"]["one"]["step"], site.lock_holder) == ("Install containerd", None)
    described = control_plane.kubectl(control_plane_dir, "describe", "node", "one")
    assert re.search("Warning +RefitFailed .* failed at the step 'Install containerd': a simulated failure", described)
    turn = history.read(site.cluster.node("one")).last
    assert (turn.result, turn.failure["state"], [phase["phase"] for phase in turn.phases]) == (
        "failed",
        "restored",
        ["drain", "apply", "restore"],
    )


def test_credentials_that_lack_a_right_for_events_or_the_plan_roll_and_are_told_what_to_do(site, on_site):
    site.api.delete(EVENTS_ROLE)
    rules = [rule for rule in site.api.get(PLAN_ROLE)["rules"] if "refit-plan" not in rule.get("resourceNames", [])]
    site.api.request("PATCH", PLAN_ROLE, {"rules": rules})
    site.api.create(PLAN.rpartition("/")[0], {"metadata": {"name": "refit-plan"}})
    output = on_site("refit.k8s.migrate", migrations="static_pods").succeeds().output
    assert re.search("get no Events.*rbac/", output) and re.search("plan could not be posted.*rbac/", output)
    uid = site.cluster.node("one")["metadata"]["uid"]
    assert not [
        event for event in site.api.items("/api/v1/events", fieldSelector=f"involvedObject.uid={uid}") if "Refit" in event["reason"]
    ]


def test_the_next_command_can_be_pasted_and_holds_no_inline_secret(site, on_site, tmp_path):
    (settings := tmp_path / "my settings.yml").write_text("refit_migrations: static_pods\n")
    inline = ["-e", "ansible_become_password=hunter2 refit_batch_size=2", "-e", '{"refit_waivers": {"drain.bare_pod": "it\'s fine"}}']
    run = on_site("refit.k8s.assess", "--limit", "one", "-e", f"@{settings}", *inline, "-f", "7").succeeds()
    assert "hunter2" not in run.output + "".join(path.read_text() for path in run.report_dir.glob("*.*"))
    assert "Add again what may be a secret: ansible_become_password." in run.output
    command = re.search("^Next: (.*)", run.output, re.MULTILINE).group(1)
    assert {"-f", "7", "--limit", "one", "refit_batch_size=2", f"@{settings}"} <= set(shlex.split(command))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for step in ("--check", "refit.k8s.stage", "refit.k8s.assess", "refit_stop_after_canaries=true"):
        assert step in shlex.split(command)
        done = subprocess.run(
            command, shell=True, cwd=elsewhere, env=run.environment, input="", capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout
        command = re.findall("^Next: (.*)", done.stdout, re.MULTILINE)[-1]
    (ran,) = run.report["record"]["runs"]
    assert (ran["waivers"], ran["approved_plan"]) == ({"drain.bare_pod": "it's fine"}, run.report["plan"]["fingerprint"])
    assert len(os.listdir(run.report_dir / "runs")) == 5


def test_status_needs_only_the_role_for_assess(site, on_site, control_plane_dir, tmp_path):
    site.add_node("two")
    run = on_site("refit.k8s.migrate", hooks_dir=hooks(tmp_path / "hooks", after_verify=waiting_for(tmp_path / "never")))
    wait_until("the hook", lambda: "FAILED - RETRYING" in run.output or not run.is_running, 120)
    run.kill()
    (empty := tmp_path / "empty").mkdir()
    shown = Run("refit.k8s.status", cwd=empty, kubeconfig=str(control_plane_dir / "assess.conf"), artifact_dir="/not/on/this/controller")
    status = shown.succeeds().status
    assert (status["lock"]["holder"], status["counts"]) == (site.lock_holder, {"out_of_service": 1, "waiting": 1})
    assert (status["nodes"]["one"]["phase"], status["shared"]["kube_proxy"]["split"]) == ("verify", "nftables")
    assert status["next"]["if_dead"].startswith(f"ansible-playbook refit.k8s.migrate -i {site.folder}/hosts.json")
    assert "kube-proxy is split" in shown.output

    job = awx.Project(tmp_path / "awx", control_plane_dir / "assess.conf", {"all": {"hosts": {}}}).launch("status", {})
    assert job.artifacts["k8s_refit_status"]["nodes"] == status["counts"], job.log


def test_the_record_tells_of_every_run_and_outlasts_finalize(site, on_site):
    waivers = {"drain.bare_pod": "change 4711"}
    site.roll(faults={"Drain": RefitError("a budget")}, waivers=waivers)
    assert site.roll(faults={"Enter the verify phase": Killed()}).is_killed
    resumed = site.roll().completes().report
    assert (resumed["plan"]["reboots"], resumed["run"]["nodes"]["one"]["before"]["runs"]["cgroup"]) == (0, "v1")
    site.assert_runs(MIGRATED)
    assert site.node.image.host.exists(staging.FOLDER)

    record = on_site("refit.k8s.finalize", migrations="cgroup,containerd").succeeds().report["record"]
    assert not site.node.image.host.exists(staging.FOLDER)
    node = record["nodes"]["one"]
    assert [(node[side]["cgroup"], node[side]["containerd"]) for side in ("before", "after")] == [("v1", "1.7.24"), ("v2", "2.3.7")]
    assert ([turn["result"] for turn in node["turns"]], node["retries"]) == (["failed", "unfinished", "finished", "finished"], 2)
    assert record["runs"][0]["waivers"] == waivers


def test_status_advises_a_finalize_of_some_migrations_until_it_has_run(site, on_site):
    def advised():
        return shlex.split(on_site("refit.k8s.status").succeeds().status["next"]["command"])

    for migrations in ("containerd", "static_pods"):
        site.roll(migrations=migrations).completes()
    assert advised()[1:] == ["refit.k8s.finalize", "-e", "refit_migrations=containerd,static_pods"]
    on_site("refit.k8s.finalize", migrations="static_pods").succeeds()
    assert advised()[1:] == ["refit.k8s.finalize", "-e", "refit_migrations=containerd"]
    on_site("refit.k8s.finalize", migrations="containerd").succeeds()
    assert advised()[1] == "refit.k8s.assess"


def test_a_history_from_a_later_release_is_left_as_it_is(site):
    text = '{"format": 2}'
    site.api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"annotations": {history.ANNOTATION: text}}})
    report = site.roll(migrations="static_pods").completes().report
    assert site.cluster.node("one")["metadata"]["annotations"][history.ANNOTATION] == text
    assert report["record"]["nodes"]["one"]["error"] == "it: format is not 1, which this release reads"
