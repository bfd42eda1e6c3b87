"""Several image nodes through the real playbooks: the window, what is tolerated or left out, canaries, and a role's batches."""

import functools
import json
import re

import pytest

from lab import watcher
from lab.process import wait_until
from plugins.plugin_utils.api import progress, steering
from tests.playbooks import hooks, waiting_for


@pytest.fixture
def roll(site, on_site):
    """Migrates containerd, which drains, on the nodes one, p, q and r."""
    for name in "pqr":
        site.add_node(name)
    return functools.partial(on_site, "refit.k8s.migrate", migrations="containerd", batch_size=2)


def results(run):
    return {name: node.get("state", node["result"]) for name, node in run.report["run"]["nodes"].items()}


def steered(site):
    return [node.name for node in site.nodes if steering.is_steered(site.cluster.node(node.name))]


def with_another_release(site):
    """Returns the host variables that ask for it."""
    for release in list((site.folder / "releases").iterdir()):
        release.with_name(release.name.replace("2.3.7", "2.3.1")).write_bytes(release.read_bytes())
    return {"refit_containerd_version": "2.3.1"}


def phase(site, name):
    return (progress.read(site.cluster.node(name)) or {}).get("phase")


def test_in_a_window_a_node_passes_a_slow_one_and_only_the_waiting_ones_are_tainted(site, roll, kubeconfig, tmp_path):
    def started():
        return sum(phase(site, name) in ("verify", "done") for name in "pqr")

    def held(count):
        wait_until(f"{count} started nodes", lambda: started() == count or not run.is_running)
        return [name for name in "pqr" if phase(site, name) == "verify"]

    own = {
        name: {"refit_hooks_dir": hooks(tmp_path / f"hooks-{name}", after_verify=waiting_for(tmp_path / f"go-{name}"))} for name in "pqr"
    }
    with watcher.nodes_out(kubeconfig) as moments:
        run = roll(pacing="window", steer_pods=True, own=own)
        slow, quick = held(2)
        (last,) = steered(site)
        (tmp_path / f"go-{quick}").touch()
        assert held(3) == sorted([slow, last])
        for name in (slow, last):
            (tmp_path / f"go-{name}").touch()
        run.succeeds()
        assert watcher.largest_groups(moments()) == [["one"], [slow, quick], sorted([slow, last])]
    assert (run.report["run"]["outcome"], steered(site), site.lock_holder) == ("completed", [], None)


def test_nodes_that_wait_in_a_window_start_in_the_plans_order(site, roll, tmp_path):
    site.add_node("s")
    held = {"refit_hooks_dir": hooks(tmp_path / "hooks", after_verify=waiting_for(tmp_path / "go"))}
    run = roll(pacing="window", batch_size=1, own=dict.fromkeys("pqrs", held))
    wait_until("three nodes to wait", lambda: len(set(re.findall(r"(\w+): +waiting .*no room", run.output))) == 3 or not run.is_running)
    (tmp_path / "go").touch()
    later = re.findall(r"Node [3-5] of 5: (\w+)", run.succeeds().output)
    assert (len(later), later) == (3, sorted(later))


@pytest.mark.parametrize(("ends_with", "order"), [(r"q: +waiting|Node 2 of 4", "pqr"), ("Node 3 of 4", "qrp")])
def test_a_node_whose_task_is_slow_to_start_keeps_its_place_in_a_window_but_not_for_ever(site, roll, tmp_path, ends_with, order):
    """Ansible works out a host's timeout in each task's fork. That of p takes until the output has `ends_with`."""
    canary, go = tmp_path / "canary", tmp_path / "go"
    slow = f"{{{{ lookup('pipe', 'while test -e {canary} -a ! -e {go}; do sleep 0.1; done; echo 10') }}}}"
    mark = {"ansible.builtin.set_fact": {"marked": f"{{{{ lookup('pipe', 'touch {canary}') }}}}"}}
    own = {"one": {"refit_hooks_dir": hooks(tmp_path / "hooks", after_verify=mark)}, "p": {"ansible_timeout": slow}}
    run = roll(pacing="window", batch_size=1, own=own)
    try:
        wait_until("the other nodes", lambda: re.search(ends_with, run.output) or not run.is_running)
    finally:
        go.touch()
    assert "".join(re.findall(r"Node [2-4] of 4: (\w+)", run.succeeds().output)) == order


def test_a_failure_closes_a_window_unless_it_is_tolerated_and_a_canarys_never_is(site, roll):
    window = functools.partial(roll, pacing="window", steer_pods=True)
    run = window(max_restored=5, failing={"one": "Install containerd"}).fails()
    assert (results(run), steered(site)) == ({"one": "restored", **dict.fromkeys("pqr", "not_started")}, [])

    run = window(max_restored=1, batch_size=1, failing=dict.fromkeys("pq", "Install containerd")).fails()
    assert sorted(results(run).values()).count("restored") == 2 and results(run)["one"] == "finished"

    run = window(max_restored=1, failing={"p": "Install containerd"}).succeeds()
    assert (run.report["run"]["outcome"], results(run)["p"], results(run)["q"]) == ("incomplete", "restored", "finished")
    assert (steered(site), site.lock_holder) == ([], None)


def test_the_nodes_of_a_killed_batch_resume_together_and_its_taints_go(site, roll, tmp_path):
    slow = {"refit_hooks_dir": hooks(tmp_path / "hooks", after_verify=waiting_for(tmp_path / "never"))}
    run = roll(steer_pods=True, own={"p": slow})
    wait_until("two nodes to be out", lambda: [phase(site, name) for name in "pq"] == ["verify"] * 2 or not run.is_running)
    run.kill()
    assert steered(site) == ["r"]
    run = roll(take_over=site.lock_holder, batch_size=1, max_batches=1).succeeds()
    assert (run.report["plan"]["batches"], steered(site)) == ([["p", "q"], ["r"]], [])
    assert results(run) == {"p": "finished", "q": "finished", "r": "not_started"}


def test_under_one_approval_the_canaries_stop_a_blocked_node_is_left_out_and_a_host_has_its_own_version(site, roll, on_site):
    settings = {"own": {"q": with_another_release(site)}, "migrations": "containerd", "batch_size": 2}
    approved = functools.partial(
        roll, **settings, approved_plan=on_site("refit.k8s.assess", **settings).succeeds().report["plan"]["fingerprint"]
    )

    run = approved(stop_after_canaries=True, batch_size="100%").succeeds()
    assert (run.report["run"]["outcome"], run.report["plan"]["batches"]) == ("stopped", [["one", "q"], ["p", "r"]])
    assert [node.running["containerd"] for node in site.nodes] == ["2.3.7", "1.7.24", "2.3.1", "1.7.24"]

    site.cluster.add_pod("bare", "p", owner=None)
    run = approved(leave_out=True).succeeds()
    assert (run.report["run"]["outcome"], run.report["plan"]["canaries"], results(run)) == ("incomplete", [], {"r": "finished"})
    assert run.report["run"]["messages"][0].startswith("p was left out: drain.bare_pod")


def test_a_role_surveys_the_cluster_at_the_start_and_the_end_of_its_play_and_reports_every_node(site, on_site, tmp_path):
    def surveys():
        counter = r'apiserver_request_total\{[^}]*resource="persistentvolumes"[^}]*verb="LIST"[^}]*\} (\d+)'
        return sum(map(int, re.findall(counter, site.api.text("GET", "/metrics"))))

    for name in "pq":
        site.add_node(name)
    play = {"hosts": "all", "serial": 1, "order": "reverse_sorted", "gather_facts": False, "roles": ["refit.k8s.containerd_v2"]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    before = surveys()
    run = on_site(tmp_path / "play.yml", own={"q": with_another_release(site)}).succeeds()
    assert surveys() - before == 2
    assert results(run) == dict.fromkeys(("one", "p", "q"), "finished")
    assert "containerd.already_2" not in [item["id"] for item in run.report["findings"]]
    assert [states["containerd"] for states in run.report["nodes"].values()] == ["done"] * 3
