"""The soak with default settings, shortened: cordoned on a canary, and in service on a node of a proven kind."""

import json
from dataclasses import replace
from unittest import mock

import pytest

from lab.process import wait_until
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import health, progress
from plugins.plugin_utils.roll import closing, variables, watching
from tests.playbooks import hooks
from tests.rolls import MIGRATED, ORIGINAL, Killed

MIRROR = "/api/v1/namespaces/kube-system/pods/agent-one"


@pytest.fixture
def looks(site, monkeypatch):
    """Whether the node was cordoned, for each look of a soak."""
    seen, look = [], health.Signs.look
    monkeypatch.setattr(variables, "DEFAULTS", replace(variables.DEFAULTS, soak_time=1))
    monkeypatch.setattr(health.Signs, "look", lambda signs, soak: seen.append(site.is_cordoned) or look(signs, soak))
    site.variables["soak_time"] = ""
    return seen


@pytest.fixture
def proven(site, looks):
    """The node is as it was at first, and has been the canary of its own kind."""
    site.roll(soak_time=0, reports=False).completes()
    proofs = site.record["proven"]
    site.roll("rollback", soak_time=0, reports=False).completes()
    record = json.dumps({"format": 1, "phase": "done", "proven": proofs})
    site.api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"annotations": {progress.ANNOTATION: record}}})


def at_the_end(action):
    """Has something happen when the node is done, and its watch is open."""
    finish = closing.finish
    return mock.patch.object(closing, "finish", lambda *arguments: action() or finish(*arguments))


def crash(cluster, pod=MIRROR):
    cluster.report(pod, containerStatuses=[{"name": "main", "ready": True, "image": "none", "imageID": "", "restartCount": 2}])


def test_a_canary_soaks_cordoned_and_is_not_watched_again(site, looks):
    site.roll().completes()
    assert set(looks) == {True} and "watch" not in site.record


def test_a_killed_watch_is_taken_over_by_a_run_that_has_no_other_work(site, proven, looks):
    with mock.patch.object(watching, "wait_for_all", side_effect=Killed):
        assert site.roll().is_killed
    assert (site.record["phase"], site.is_cordoned, "watch" in site.record) == ("done", False, True)
    looks.clear()
    site.roll().completes()
    assert set(looks) == {False} and "watch" not in site.record and site.lock_holder is None


def test_a_fault_in_the_watch_fails_the_node_and_leaves_it_in_service_until_it_is_waived(site, proven, looks):
    with at_the_end(lambda: crash(site.cluster)):
        node = site.roll().report["run"]["nodes"]["one"]
    assert True not in looks
    assert (node["result"], node["state"]) == ("failed", "in_service") and "keeps restarting" in node["cause"]
    assert (site.is_cordoned, site.lock_holder, "watch" in site.record) == (False, None, True)
    site.assert_runs(MIGRATED)
    site.roll(waivers={"node.unwell:one": "it is being repaired"}).completes()
    assert "watch" not in site.record


@pytest.mark.parametrize(("waivers", "is_owed"), [({}, True), ({"node.unwell:one": "it is being repaired"}, False)])
def test_a_further_change_takes_over_the_pods_of_an_open_watch(site, waivers, is_owed):
    watch = {"run": "earlier", "action": "migrate", "seconds": 60, "pods": ["static/kube-system/lost"], "resources": {}}
    record = json.dumps({"format": 1, "phase": "done", "watch": watch})
    site.api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"annotations": {progress.ANNOTATION: record}}})
    node = site.roll(migrations="containerd", verify_timeout=2, on_failure="keep", waivers=waivers).report["run"]["nodes"]["one"]
    assert (node["result"], "kube-system/lost" in (node.get("cause") or "")) == ("failed" if is_owed else "finished", is_owed)


def test_a_node_that_reboots_in_its_watch_fails_and_can_be_rolled_back(site, proven):
    with at_the_end(site.node.ask_to_reboot):
        assert "rebooted" in site.roll().report["run"]["nodes"]["one"]["cause"]
    site.roll("rollback", soak_time=0).completes()
    assert "watch" not in site.record


def test_a_restored_node_soaks_cordoned(site, proven, looks):
    roll = site.roll(faults={"Verify what the node runs": RefitError("a simulated failure")})
    assert roll.ended_in == "restored" and set(looks) == {True} and "watch" not in site.record


@pytest.mark.parametrize("way", ["batches", "window", "role"])
def test_the_next_node_starts_during_a_watch_and_a_fault_keeps_it_from_its_cordon(site, on_site, tmp_path, way):
    """The first node is the canary, and sets a soak of its own. The second has the default."""
    site.add_node("second")
    third, gate = site.add_node("third"), tmp_path / "go-on"
    wait = {"ansible.builtin.debug": {}, "until": f"'{gate}' is exists", "retries": 300, "delay": 1, "when": "node_name == 'third'"}
    play = tmp_path / "play.yml"
    play.write_text(json.dumps([{"hosts": "all", "serial": 1, "gather_facts": False, "roles": ["refit.k8s.static_pods"]}]))
    del site.variables["soak_time"]
    options = {} if way == "role" else {"pacing": way, "migrations": "static_pods"}
    run = on_site(
        play if way == "role" else "refit.k8s.migrate",
        own={"one": {"refit_soak_time": 0}},
        hooks_dir=hooks(tmp_path / "hooks", before_drain=wait),
        **options,
    )
    wait_until("the third node's hook", lambda: "RETRYING" in run.output, 300)
    assert "watch" in progress.read(site.cluster.node("second"))
    crash(site.cluster, MIRROR.replace("-one", "-second"))
    gate.touch()
    nodes = run.fails().report["run"]["nodes"]
    assert "keeps restarting" in run.output and (nodes["one"]["result"], nodes["third"]["result"]) == ("finished", "not_started")
    site.assert_runs(ORIGINAL, third)
    assert site.lock_holder is None
