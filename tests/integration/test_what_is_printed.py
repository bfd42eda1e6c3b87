"""What the real playbooks tell an operator, in a terminal and on AWX's job page."""

import os
import re
import shlex
import signal
from datetime import datetime

import ansible_runner
import pytest

from lab.process import wait_until
from plugins.plugin_utils.api import history, progress
from plugins.plugin_utils.migrations.registry import MIGRATIONS
from plugins.plugin_utils.roll import closing
from plugins.plugin_utils.roll.run import Run as Playing
from tests.playbooks import Run, hooks, waiting_for
from tests.snapshots import settings_of


def failed_in_the_recap(run):
    return re.findall(r"(?m)^(\S+) +: ok=.* failed=[1-9]", run.output)


def test_the_recap_counts_a_failure_against_its_own_host(site, on_site):
    site.add_node("p")
    run = on_site("refit.k8s.migrate", migrations="containerd", failing={"p": "Install containerd"}).fails()
    assert failed_in_the_recap(run) == ["p"]


def test_ctrl_c_names_the_node_its_state_the_lock_and_the_command_that_resumes(site, on_site, tmp_path):
    folder = hooks(tmp_path / "hooks", after_verify=waiting_for(tmp_path / "go"))
    run = on_site("refit.k8s.migrate", migrations="containerd", hooks_dir=folder)
    wait_until("the hook", lambda: "FAILED - RETRYING" in run.output or not run.is_running, 120)
    os.kill(run.pid, signal.SIGINT)
    node, lock, command = run.fails().output.splitlines()[-3:]
    assert (node.startswith("one: left cordoned"), site.lock_holder in lock) == (True, True)
    assert f"refit_take_over={site.lock_holder}" in shlex.split(command)

    (tmp_path / "go").touch()
    run = on_site("refit.k8s.migrate", migrations="containerd", hooks_dir=folder, take_over=site.lock_holder).succeeds()
    assert ("cut short" in run.output, progress.read(site.cluster.node("one"))["phase"]) == (False, "done")


def test_a_run_that_drains_nothing_speaks_of_no_cordon(on_site):
    run = on_site("refit.k8s.migrate", migrations="static_pods").succeeds()
    assert [line for line in run.output.splitlines() if line.startswith("one: ") and "cordon" in line.lower()] == []


def test_awx_shows_the_whole_summary_though_it_cuts_each_event(site, on_site, tmp_path):
    site.add_node("p")
    inventory, environment = site.inventory()
    variables = {**site.variables, "report_dir": str(tmp_path / ("long/" * 250))}
    (tmp_path / "job").mkdir()

    def page(playbook, **more):
        job = ansible_runner.run(
            private_data_dir=str(tmp_path / "job"),
            playbook=playbook,
            inventory=str(inventory),
            extravars={f"refit_{name}": value for name, value in {**variables, **more}.items()},
            envvars={**environment, "ANSIBLE_NOCOLOR": "1", "ANSIBLE_FORCE_COLOR": "0"},
            quiet=True,
        )
        return "".join(event.get("stdout", "")[:1024] for event in job.events)

    shown = page("refit.k8s.assess", hooks_dir=hooks(tmp_path / "hooks", after_verify={"ansible.builtin.fail": {"msg": "it is unwell"}}))
    assert re.search(r"Hooks: after_verify.yml.*Fingerprint: \S+-1.*Next: ", shown) and variables["report_dir"].rstrip("/") in shown
    shown = page("refit.k8s.migrate", migrations="containerd", hooks_dir=str(tmp_path / "hooks"))
    assert re.search(r"The migrate run has failed\..*it is unwell.*It was restored.*Next: ", shown)


@pytest.mark.parametrize(("name", "arguments"), [("migrate", []), ("migrate", ["--limit", "one"]), ("stage", []), ("finalize", [])])
def test_a_run_with_no_inventory_fails_and_says_why(name, arguments, kubeconfig):
    assert "the inventory has no hosts" in Run(f"refit.k8s.{name}", *arguments, kubeconfig=kubeconfig).fails().output


def test_the_role_for_assess_is_enough_to_sign_off(site, on_site, control_plane_dir):
    on_site("refit.k8s.migrate", migrations="static_pods").succeeds()
    report = on_site("refit.k8s.assess", migrations="static_pods", kubeconfig=str(control_plane_dir / "assess.conf")).succeeds().report
    assert (report["nodes"], report["verdict"]["migration"]) == ({"one": {"static_pods": "done"}}, "done")
    assert "static_pods.rotation_unknown" in [item["id"] for item in report["findings"]]


def test_the_record_has_the_whole_time_of_a_finalize(site, monkeypatch):
    def slowly(_migration, api, *_arguments):
        started = api.now
        wait_until("the server's clock", lambda: api.get("/version") and (api.now - started).total_seconds() >= 3)
        return ""

    site.roll(migrations="static_pods").completes()
    monkeypatch.setattr(type(MIGRATIONS["static_pods"]), "finalize_cluster", slowly)
    settings = settings_of(**site.variables, migrations="static_pods")
    site.folder.joinpath("run").mkdir()
    closing.finalize_cluster(Playing(site.folder / "run", "id", "holder", "finalize", settings, [], 5))
    turn = history.read(site.cluster.node("one")).last
    assert (turn.action, (datetime.fromisoformat(turn.end) - datetime.fromisoformat(turn.start)).total_seconds() >= 3) == ("finalize", True)
