"""What holds a roll back: the lock, a request to stop, a cordoned node, and a node that has not come back."""

import json

from lab import cluster
from lab.demo import observe
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run, hooks, waiting_for

NODE, OTHER = MACHINES


def test_a_request_to_stop_during_the_first_hook_cordons_nothing(tmp_path):
    folder = hooks(tmp_path / "hooks", before_drain=waiting_for(tmp_path / "go"), after_failure={"debug": {"msg": "{{ failure.state }}!"}})
    run = Run("refit.k8s.migrate", migrations="kube_proxy", hooks_dir=folder)
    wait_until("the hook", lambda: "RETRYING" in run.output or not run.is_running)
    cluster.kubectl("annotate", "--namespace=kube-system", "lease", "refit", "refit.k8s/stop=not tonight")
    (tmp_path / "go").touch()
    assert run.succeeds().report["run"]["outcome"] == "stopped" and '"untouched!"' in run.output
    assert [(nodes.progress(machine), nodes.is_in_service(machine)) for machine in MACHINES] == [({}, True)] * 2


def test_a_second_run_is_refused_and_the_first_stops_on_request(tmp_path):
    trace, go = tmp_path / "trace", tmp_path / "go"
    for hook in ("before_drain", "after_verify", "after_uncordon", "after_report"):
        tasks = [
            {"ansible.builtin.lineinfile": {"path": str(trace), "line": hook, "create": True}, "delegate_to": "localhost", "become": False}
        ]
        if hook == "after_verify":
            tasks.append({"ansible.builtin.wait_for": {"path": str(go), "timeout": 900}, "delegate_to": "localhost", "become": False})
        (tmp_path / f"{hook}.yml").write_text(json.dumps(tasks))
    first = Run("refit.k8s.migrate", migrations="static_pods", hooks_dir=str(tmp_path))
    wait_until("the first run to reach its hook", lambda: (trace.exists() and "after_verify" in trace.read_text()) or not first.is_running)
    holder = nodes.lock_holder()

    second = Run("refit.k8s.migrate").fails()
    assert f"-e refit_take_over={holder}" in second.output
    assert nodes.lock_holder() == holder

    cluster.kubectl("annotate", "--namespace=kube-system", "lease", "refit", "refit.k8s/stop=the window is over")
    go.touch()
    outcome = first.succeeds().report["run"]
    assert (outcome["outcome"], outcome["messages"]) == (
        "stopped",
        ["Stopped before the next batch: a stop was requested: the window is over."],
    )
    assert trace.read_text().split() == ["before_drain", "after_verify", "after_uncordon", "after_report"]
    assert (observe(NODE)["static Pod"], observe(OTHER)["static Pod"]) == ("running", "absent")
    assert first.report["plan"]["drains"] == 0
    assert nodes.lock_holder() is None


def test_a_cordoned_node_uses_up_the_budget_and_stays_cordoned(tmp_path):
    cluster.kubectl("cordon", NODE.node)
    assert ("plan.budget_used", "cluster") in Run("refit.k8s.migrate").fails().findings("blocker")

    play = tmp_path / "play.yml"
    play.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "become": True, "roles": ["refit.k8s.kube_proxy"]}]))
    assert ("plan.batch_not_allowed", "cluster") in Run(play).fails().findings("blocker")
    boots = nodes.boots(NODE)
    Run(play, "--limit", NODE.host).succeeds()
    assert (observe(NODE)["kube-proxy"], observe(OTHER)["kube-proxy"], nodes.boots(NODE)) == ("nftables", "ipvs", boots)
    assert cluster.get("node", NODE.node)["spec"]["unschedulable"] is True
    cluster.kubectl("uncordon", NODE.node)
    assert nodes.is_in_service(NODE)


def test_a_node_that_never_returns_stays_cordoned_and_stops_later_runs():
    # Its next reboot ends with the power off.
    folder = "/run/systemd/system/systemd-reboot.service.d"
    cluster.ssh(NODE, f"mkdir {folder}; cat >{folder}/lab.conf; systemctl daemon-reload", stdin="[Unit]\nSuccessAction=poweroff-force\n")
    run = Run("refit.k8s.migrate", "--limit", NODE.host, migrations="cgroup", reboot_timeout=100)
    result = nodes.failure(NODE, run)
    assert (result["step"], result["state"]) == ("Reboot", "restore_failed")
    assert "systemd.unified_cgroup_hierarchy=0" in result["message"]
    assert run.report["nodes"][NODE.node] == {"cgroup": "unknown"}
    assert cluster.get("node", NODE.node)["spec"]["unschedulable"] is True

    assert ("host.unreachable", NODE.host) in Run("refit.k8s.migrate").fails().findings("blocker")
    assert nodes.is_in_service(OTHER)


def test_the_node_is_finished_once_it_is_back():
    cluster.power_off(NODE)
    cluster.power_on(NODE)
    wait_until("SSH", lambda: cluster.answers(NODE))
    boots = nodes.boots(NODE)
    Run("refit.k8s.migrate", "--limit", NODE.host, migrations="cgroup").succeeds()
    assert (observe(NODE)["cgroup"], nodes.boots(NODE), nodes.is_in_service(NODE)) == ("v2", boots, True)
    assert nodes.boots_v2_for_good(NODE)
