"""The real playbooks where room runs out, a hook ends the play, or the controller is told to end."""

import json
import os
import shlex
import signal
from pathlib import Path

import ansible_runner
import pytest
import yaml

from lab import watcher
from lab.process import wait_until
from plugins.plugin_utils.api import credentials
from tests import playbooks
from tests.integration.cluster import LOCK
from tests.leaks import all_text, leaks
from tests.playbooks import hooks, waiting_for
from tests.rolls import SECRET

ENDING = {"ansible.builtin.include_tasks": "{{ 'end.yml' }}"}


def results(run):
    return {name: node.get("state", node["result"]) for name, node in run.report["run"]["nodes"].items()}


def is_alive(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


@pytest.mark.parametrize(("held", "hook"), [(["one"], "after_uncordon"), (["p", "q"], "before_drain")])
@pytest.mark.parametrize("pacing", ["batches", "window"])
def test_a_node_that_goes_down_before_or_after_the_admission_leaves_room_for_one_at_a_time(
    site, on_site, kubeconfig, tmp_path, held, hook, pacing
):
    for name in "pq":
        site.add_node(name)
    site.cluster.add_node("bystander")
    own = {name: {"refit_hooks_dir": hooks(tmp_path / "hooks", **{hook: waiting_for(tmp_path / "go")})} for name in held}
    with watcher.nodes_out(kubeconfig) as moments:
        run = on_site("refit.k8s.migrate", migrations="containerd", batch_size=2, pacing=pacing, own=own)
        # A batch is admitted as one, and its hosts may take their hooks in turn.
        admitted = own if pacing == "window" else held[:1]
        wait_until("the hook", lambda: all(f"RETRYING: [{name}]" in run.output for name in admitted) or not run.is_running, 120)
        site.cluster.report("/api/v1/nodes/bystander", conditions=[{"type": "Ready", "status": "False"}])
        (tmp_path / "go").touch()
        assert results(run.succeeds()) == dict.fromkeys(("one", "p", "q"), "finished")
        assert max(len(moment - {"bystander"}) for moment in moments()) == 1


@pytest.mark.parametrize("pacing", ["batches", "window"])
def test_a_hook_that_ends_its_hosts_play_fails_the_run_and_no_other_node_starts(site, on_site, tmp_path, pacing):
    for name in "pq":
        site.add_node(name)
    folder = hooks(tmp_path / "hooks", after_verify=ENDING, end={"ansible.builtin.meta": "end_host"})
    run = on_site("refit.k8s.migrate", migrations="containerd", pacing=pacing, own={name: {"refit_hooks_dir": folder} for name in "pq"})
    if pacing == "window":
        wait_until("a node to wait", lambda: "no room yet" in run.output and "Verify what" in run.output.partition("Node 2 of")[2], 120)
        site.api.request("PATCH", LOCK, {"metadata": {"annotations": {"refit.k8s/stop": "the window is over"}}})
    assert sorted(results(run.fails()).values()) == ["finished", "kept", "not_started"]
    assert "failed at the step 'Run the after_verify hook'" in run.report["run"]["messages"][0]
    assert site.lock_holder is None


def test_after_drain_is_told_how_to_ask_for_the_reboot(site, on_site, tmp_path):
    (site.node.image / "/run").mkdir(exist_ok=True)
    touch = {"ansible.builtin.file": {"path": "{{ image_root }}{{ reboot_file }}", "state": "touch"}, "become": False}
    own = {"one": {"ansible_python_interpreter": playbooks.node_python()}}
    on_site("refit.k8s.migrate", migrations="containerd", hooks_dir=hooks(tmp_path / "hooks", after_drain=touch), own=own).succeeds()
    assert site.node.running["boots"] == 2


class TestTheControllersEnd:
    """The run has borrowed admin.conf and read a Secret, and its worker keeps asking to evict a Pod."""

    @pytest.fixture
    def arguments(self, site, on_site, kubeconfig, tmp_path):
        site.node.image.write(credentials.ADMIN_CONF, Path(kubeconfig).read_bytes())
        site.cluster.add_pod("precious", "one", labels={"app": "precious"})
        site.cluster.add_budget("precious", {"app": "precious"}, 1)
        (tmp_path / "group.json").write_text(
            json.dumps({credentials.CONTROL_PLANE_GROUP: {"hosts": {"one": {"ansible_host": "127.0.0.1"}}}})
        )
        return [
            "-i",
            str(tmp_path / "group.json"),
            "-e",
            json.dumps({"ansible_become": False, "refit_waivers": {"drain.budget_never_opens": "it keeps the drain going"}}),
        ]

    def assert_nothing_is_left(self, workers, folder, kubeconfig):
        wait_until("the workers to end", lambda: not any(map(is_alive, workers)), 10)
        key = yaml.safe_load(Path(kubeconfig).read_text())["users"][0]["user"]["client-key-data"]
        assert list(Path(folder).rglob("host-*")), "the run's folder is still there"
        text = all_text(folder)
        assert not leaks(text, SECRET) and key[200:260] not in text and "PRIVATE KEY" not in text

    @pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
    def test_by_a_signal(self, site, arguments, kubeconfig, tmp_path, ending):
        run = site.play("refit.k8s.migrate", *arguments, env={"KUBECONFIG": "", "HOME": str(tmp_path)}, kubeconfig=None, drain_timeout=600)
        wait_until("the eviction", lambda: "cannot be evicted" in run.output or not run.is_running, 120)
        assert run.is_running, run.output
        family = playbooks.family(run.pid)
        os.kill(run.pid, ending)
        self.assert_nothing_is_left(family, run.environment["ANSIBLE_LOCAL_TEMP"], kubeconfig)

    def test_by_ansible_runners_cancel(self, site, arguments, kubeconfig, tmp_path):
        family, printed, me = [], [], set(playbooks.family(os.getpid()))

        def is_cancelled():
            if any("cannot be evicted" in text for text in printed):
                family.extend(set(playbooks.family(os.getpid())) - me)
            return bool(family)

        variables = {**site.variables, "kubeconfig": None, "drain_timeout": 600, "report_dir": str(tmp_path / "report")}
        (folder := tmp_path / "job").mkdir()
        inventory, environment = site.inventory()
        job = ansible_runner.run(
            private_data_dir=str(folder),
            playbook="refit.k8s.migrate",
            cmdline=shlex.join(["-i", str(inventory), *arguments]),
            extravars={f"refit_{name}": value for name, value in variables.items()},
            envvars={**environment, "KUBECONFIG": "", "HOME": str(tmp_path), "ANSIBLE_LOCAL_TEMP": str(folder / "tmp")},
            event_handler=lambda event: printed.append(event.get("stdout", "")),
            cancel_callback=is_cancelled,
            timeout=120,
            quiet=True,
        )
        assert job.status == "canceled", printed
        self.assert_nothing_is_left(family, folder, kubeconfig)
