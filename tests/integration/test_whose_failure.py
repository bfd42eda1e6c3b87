"""Only a node's own failure undoes its work, and a workload's failure stops the roll."""

import json
from unittest import mock

import pytest
import yaml

from lab import control_plane
from lab.process import wait_until
from plugins.module_utils.containerd import pulls
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import client, probe, recovery
from plugins.plugin_utils.api.errors import ApiSilent, ApiUnreachable
from plugins.plugin_utils.model.node import Unreachable
from plugins.plugin_utils.model.progress import Progress
from tests.integration.cluster import path_of
from tests.rolls import MIGRATED, ORIGINAL, Killed

CONTROL_PLANE = {"node-role.kubernetes.io/control-plane": ""}
HEALTH = "Wait until the node is healthy, and stays so"
SETTLE = "Wait until the evicted workloads have recovered"
OOM_KILLED = {"state": {"running": {}}, "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}
LOOPING = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}}


def afflict(cluster, path, state):
    cluster.report(path, containerStatuses=[{"name": "main", "ready": False, "image": "none", "imageID": "", "restartCount": 1, **state}])


def test_a_token_that_expires_after_the_reboot_keeps_the_node_and_a_new_one_resumes(site, control_plane_dir, tmp_path):
    control_plane.grant_refits_roles(control_plane_dir)
    site.cluster.add("/api/v1/namespaces/kube-system/secrets", {"metadata": {"name": "lifetime"}})
    bound = ("--namespace=kube-system", "--bound-object-kind=Secret", "--bound-object-name=lifetime")
    config = yaml.safe_load((control_plane_dir / "migrate.conf").read_text())
    config["users"][0]["user"]["token"] = control_plane.kubectl(control_plane_dir, "create", "token", "refit-migrate", *bound).strip()
    (tmp_path / "short.conf").write_text(json.dumps(config))

    def is_refused():
        try:
            api.get("/api/v1/nodes/one")
        except RefitError:
            return True

    def expire():
        site.api.delete("/api/v1/namespaces/kube-system/secrets/lifetime")
        wait_until("the token to end", is_refused, 60)

    with client.connect(str(tmp_path / "short.conf"), None, 10) as api:
        failed = site.roll(faults={"Reboot": expire}, api=api)
    assert (failed.ended_in, site.is_cordoned, site.node.running["cgroup"]) == ("kept", True, "v2")
    of_node, of_lock = failed.report["run"]["messages"][0], failed.report["run"]["messages"][-1]
    assert "Renew them" in of_node and "nothing was undone" in of_node and "resume: ansible-playbook refit.k8s.migrate" in of_node
    assert f"refit_take_over={failed.run.holder}" in of_lock
    site.roll().completes()
    site.assert_runs(MIGRATED)
    assert site.node.running["boots"] == 2


@pytest.mark.parametrize(
    ("labels", "fault", "state"), [({}, ApiSilent, "kept"), (CONTROL_PLANE, ApiUnreachable, "kept"), (CONTROL_PLANE, ApiSilent, "restored")]
)
def test_a_fault_of_the_api_is_a_nodes_own_only_if_it_is_silent_and_runs_there(site, labels, fault, state):
    site.api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"labels": labels}})
    assert site.roll(faults={HEALTH: fault("no answer")}, waivers={"etcd.not_snapshotted": "it is elsewhere"}).ended_in == state


@pytest.mark.parametrize("step", ["Check that the node can be reached", "Drain", "Enter the apply phase", HEALTH, "Uncordon"])
def test_a_node_that_is_deleted_is_skipped_and_reported(site, step):
    def delete():
        site.api.delete("/api/v1/nodes/one")
        site.node.sync = lambda: None
        site.node._proxy_mode = lambda: None

    report = site.roll(faults={step: delete}).completes().report["run"]
    assert (report["outcome"], report["nodes"]["one"]["result"], site.lock_holder) == ("completed", "skipped", None)
    assert report["messages"][0].startswith("one: The Node was deleted during the run")


def test_a_changed_host_that_vanishes_with_its_node_stops_the_roll(site):
    def vanish():
        site.api.delete("/api/v1/nodes/one")
        site.node.command = mock.Mock(side_effect=Unreachable("no route"))

    failed = site.roll(faults={"Reboot": vanish})
    assert (failed.report["run"]["outcome"], failed.ended_in) == ("failed", "kept")


@pytest.mark.parametrize(("has_crashed", "state"), [(False, None), (True, "restored")])
def test_one_lost_connection_in_the_verify_undoes_nothing_unless_the_node_has_rebooted(site, has_crashed, state):
    def lose():
        if has_crashed:
            site.node.ask_to_reboot()
        raise Unreachable("connection timed out")

    assert site.roll(faults={"Inspect the node again": lose}, migrations="containerd").ended_in == state


def test_a_probe_pod_that_is_deleted_is_started_again(site, monkeypatch):
    def delete():
        for pod in site.api.items("/api/v1/pods", labelSelector="refit.k8s/probe"):
            site.api.delete(path_of(pod), gracePeriodSeconds=0)

    monkeypatch.setattr(probe, "_SECONDS_BETWEEN_STARTS", 0)
    site.roll(faults={HEALTH: delete}, migrations="containerd").completes()


def test_an_old_oom_kill_on_an_untouched_node_is_only_waited_for(cluster):
    cluster.add_node("other")
    pod = cluster.add_deployment("java", nodeName="other")
    baseline = Progress("settle", workloads={f"ReplicaSet/{cluster.namespace}/{pod['metadata']['ownerReferences'][0]['name']}": 1})
    afflict(cluster, path_of(pod), OOM_KILLED)
    assert recovery.not_recovered(cluster.api, baseline, {}).endswith("was OOM-killed")


def test_a_new_node_of_the_same_name_is_left_alone(site):
    def replace():
        site.api.delete("/api/v1/nodes/one")
        site.cluster.add_node("one")

    files = site.node.files()
    assert site.roll(faults={"Check that the node can be reached": replace}, migrations="kube_proxy").completes().state.is_gone
    assert (site.record, site.is_cordoned, site.node.files()) == ({}, False, files)


def test_the_roll_goes_on_past_a_deleted_node(site, on_site):
    gone, last = site.add_node("three"), site.add_node("two")
    run = on_site("refit.k8s.migrate", migrations="kube_proxy")
    wait_until("the first cordon", lambda: site.record or not run.is_running, 120)
    site.nodes.remove(gone)
    site.api.delete("/api/v1/nodes/three")
    results = {name: node["result"] for name, node in run.succeeds().report["run"]["nodes"].items()}
    assert results == {"one": "finished", "three": "skipped", "two": "finished"}
    assert last.observed()["kube-proxy"] == "nftables"


def test_a_node_that_could_pull_nothing_is_migrated_and_the_report_says_so(site):
    site.node._set(pulls_nothing=True)
    report = site.roll(migrations="containerd").completes().report["run"]
    assert (report["nodes"]["one"]["notes"], report["messages"]) == ([pulls.NONE_PROVEN], [f"one: {pulls.NONE_PROVEN}"])


def test_a_node_on_which_no_pod_starts_is_not_drained(site):
    site.node.sync = lambda: None
    failed = site.roll(verify_timeout=1)
    assert (failed.ended_in, site.record) == ("untouched", {})
    assert "a new Pod does not start" in failed.state.failure.cause


def test_a_node_that_is_too_full_for_the_probe_is_migrated_without_that_baseline(site):
    def turn_away():
        for pod in site.api.items("/api/v1/pods", labelSelector="refit.k8s/probe"):
            site.cluster.report(path_of(pod), phase="Failed", reason="OutOfpods")

    site.node.sync = turn_away
    site.roll(faults={"Note what is healthy, and cordon": lambda: delattr(site.node, "sync")}).completes()
    assert not site.node.running["has_network_baseline"]
    site.assert_runs(MIGRATED)


@pytest.mark.parametrize(("state", "words"), [(OOM_KILLED, "was OOM-killed"), (LOOPING, "keeps crashing")])
def test_a_workload_that_fails_on_a_migrated_node_is_named_and_stops_later_runs_until_it_is_waived(site, state, words):
    cluster, workload = site.cluster, f"Job/{site.cluster.namespace}/work"

    def return_unwell():
        site.add_workload()
        afflict(cluster, f"{cluster.pods}/work", state)

    site.add_workload()
    report = site.roll(faults={SETTLE: return_unwell}, migrations="cgroup", verify_timeout=2).report["run"]
    assert (report["outcome"], report["nodes"]["one"]["result"]) == ("failed", "finished")
    assert (
        f"{workload}: it was well before, and on the migrated node one container main of Pod {cluster.namespace}/work {words}"
        in report["messages"][0]
    )
    with pytest.raises(RefitError, match=f"Nothing was changed. workload.unwell on {workload}"):
        site.roll()
    site.roll(waivers={f"workload.unwell:{cluster.namespace}/*": "it is ours"}).completes()


def test_a_workload_that_was_unwell_before_or_is_new_stops_nothing(site):
    cluster = site.cluster

    def add_unwell(*names):
        for name in names:
            cluster.add_pod(name, "one")
            afflict(cluster, f"{cluster.pods}/{name}", OOM_KILLED)

    add_unwell("old")
    assert site.roll(faults={SETTLE: lambda: add_unwell("old", "new")}).report["run"]["outcome"] == "completed"


def test_an_evicted_workload_that_is_oom_killed_is_named_at_once_and_a_waiver_lets_the_node_finish(site):
    cluster = site.cluster
    cluster.report_ready(cluster.add_deployment("java", nodeName="one"))
    replica_sets = f"/apis/apps/v1/namespaces/{cluster.namespace}/replicasets"
    wait_until("the ready replica", lambda: next(site.api.items(replica_sets))["status"].get("readyReplicas"), 60)

    def kill():
        site.node.sync = lambda: None
        (pod,) = site.api.items(cluster.pods)
        cluster.report(path_of(pod), conditions=[{"type": "Ready", "status": "False"}])
        afflict(cluster, path_of(pod), OOM_KILLED)
        wait_until("the loss", lambda: not next(site.api.items(replica_sets))["status"].get("readyReplicas"), 60)

    failed = site.roll(faults={SETTLE: kill}, migrations="cgroup", verify_timeout=600)
    assert failed.ended_in == "in_service"
    assert failed.state.failure.cause.startswith(
        f"workload.unwell: Deployment/{cluster.namespace}/java was well before, and container main"
    )
    site.roll(migrations="cgroup", waivers={f"workload.unwell:{cluster.namespace}/java": "it is ours"}).completes()


def test_a_restored_or_rolled_back_node_is_not_watched(site):
    site.add_workload()
    assert site.roll(faults={HEALTH: RefitError("broken")}).ended_in == "restored"
    assert "well" not in site.record
    site.add_workload()
    assert site.roll(faults={HEALTH: Killed()}).is_killed
    site.roll().completes()
    assert site.record["well"][f"Job/{site.cluster.namespace}/work"] is True
    site.roll("rollback").completes()
    assert "well" not in site.record
    site.assert_runs(ORIGINAL)
