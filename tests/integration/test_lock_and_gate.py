import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import pytest

from lab.process import wait_until
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import lock, nodes, progress, recovery
from plugins.plugin_utils.model.work import Change, Disruption, NodeWork
from plugins.plugin_utils.roll import gate
from plugins.plugin_utils.roll.ledger import Ledger
from tests.integration.cluster import LOCK
from tests.snapshots import settings_of

CHANGE = Change("cgroup", Disruption.REBOOT, origin="v1", before="v1", goal="v2")
WORK = NodeWork("one", None, "migrate", "r", "drain", (CHANGE,), command_line="", has_etcd=False, asks_etcd=False, is_online=True)
NO_SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
NO_BALANCER = "node.kubernetes.io/exclude-from-external-load-balancers"


def options(**given):
    return settings_of(verify_timeout=1, **given)


def wait_for_room(api, batch, finished, limit, **given):
    return gate.wait_for_room(api, [replace(WORK, node=name) for name in batch], Ledger(finished=finished), limit, options(**given))


def work_on(cluster):
    return replace(WORK, identity={"uid": cluster.node("one")["metadata"]["uid"]})


@pytest.mark.short
def test_of_many_runs_at_once_one_gets_the_lock(cluster, api):
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(lock.acquire, api, f"run-{number}", 600) for number in range(8)]
    errors = [str(attempt.exception()) for attempt in attempts if attempt.exception()]
    assert len(errors) == 7
    assert all(error.endswith(f"-e refit_take_over={lock.status(api)['holder']}") for error in errors)


def test_a_run_that_is_taken_over_notices_and_cannot_release(cluster, api):
    lock.acquire(api, "first", 600)
    lock.request_stop(api, "meant for the first")
    with pytest.raises(RefitError, match="first holds the lock"):
        lock.acquire(api, "second", 600, take_over="someone else")
    assert lock.acquire(api, "second", 600, take_over="first")
    with pytest.raises(lock.LockLost, match="second has taken over"):
        lock.renew(api, "first")
    assert not lock.release(api, "first")
    assert lock.status(api) == {"holder": "second", "stop_request": None}
    assert lock.release(api, "second")
    assert api.find(LOCK) is None


def test_fifty_hosts_renew_the_lock_at_once_with_one_write(cluster, api):
    lock.acquire(api, "run", 1)
    together, written = threading.Barrier(50), set()

    def renew(_host):
        together.wait()
        lock.renew(api, "run")
        written.add(api.get(LOCK)["metadata"]["resourceVersion"])

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(renew, range(50)))
    assert (len(written), api.get(LOCK)["spec"]["leaseDurationSeconds"]) == (1, lock.SECONDS)


def test_fifty_writers_of_one_object_all_get_their_turn(cluster, api):
    cluster.add_node("one")
    together = threading.Barrier(50)

    def count(_writer):
        together.wait()
        api.modify(
            "/api/v1/nodes/one", lambda node: {"metadata": {"labels": {"count": str(int(node["metadata"]["labels"].get("count", 0)) + 1)}}}
        )

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(count, range(50)))
    assert cluster.node("one")["metadata"]["labels"]["count"] == "50"


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("releases/*/lease.json")), ids=lambda path: path.parent.name)
def test_a_releases_lease_is_respected_and_can_be_taken_over(cluster, api, path):
    lease = json.loads(path.read_text())
    lease["spec"]["renewTime"] = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%f}Z"
    api.create(LOCK.rpartition("/")[0], {**lease, "metadata": {key: lease["metadata"][key] for key in ("name", "annotations")}})
    with pytest.raises(RefitError, match="holds the lock"):
        lock.acquire(api, "next", 600)
    assert lock.acquire(api, "next", 600, take_over=lease["spec"]["holderIdentity"])


def test_a_dead_runs_lock_runs_out(cluster, api):
    lock.acquire(api, "dead", 1)
    wait_until("the Lease to run out", lambda: not lock.status(api)["holder"])
    assert lock.acquire(api, "next", 600)


def test_a_deadline_or_a_request_stops_a_roll(cluster, api):
    lock.acquire(api, "run", 600)
    assert gate.reason_to_stop(api, options(deadline="1h"), 7200) is None
    assert gate.reason_to_stop(api, options(deadline="1h", finish_by_deadline=True), 1800) is None
    assert "may take 2 h, and would not end" in gate.reason_to_stop(api, options(deadline="1h", finish_by_deadline=True), 7200)
    assert "has passed" in gate.reason_to_stop(api, options(deadline="2020-01-01T00:00Z"), 0)
    lock.request_stop(api, "alerts")
    assert gate.reason_to_stop(api, options(), 0) == "a stop was requested: alerts"


def test_the_short_rows_say_of_each_node_what_its_object_says(cluster, api):
    for name, status, is_cordoned in (("a", "True", False), ("b", "True", True), ("c", "False", True), ("d", "Unknown", False)):
        cluster.add_node(name, unschedulable=is_cordoned)
        cluster.report(f"/api/v1/nodes/{name}", conditions=[{"type": "Ready", "status": status}])
    described = nodes.describe_all(api)
    assert nodes.availability(api) == {name: {key: node[key] for key in ("ready", "cordoned")} for name, node in described.items()}
    assert nodes.kernels(api) == {"6.1.0"}


def test_the_gate_counts_what_has_gone_down_since_the_plan(cluster, api):
    for name in ("earlier", "next"):
        cluster.add_node(name)
    wait_for_room(api, ["next"], ["earlier"], 1)
    cluster.add_node("unrelated", unschedulable=True)
    with pytest.raises(RefitError, match="unrelated down or cordoned"):
        wait_for_room(api, ["next"], ["earlier"], 1)
    wait_for_room(api, ["next"], ["earlier"], 2)
    cluster.report("/api/v1/nodes/earlier", conditions=[{"type": "Ready", "status": "False"}])
    with pytest.raises(RefitError, match="earlier, from an earlier batch, is not Ready"):
        wait_for_room(api, ["next"], ["earlier"], 5)


def test_a_batch_shrinks_to_the_room_that_there_is(cluster, api):
    for name in "abc":
        cluster.add_node(name)
    assert wait_for_room(api, "abc", [], 3) == ["a", "b", "c"]
    cluster.add_node("unrelated", unschedulable=True)
    assert wait_for_room(api, "abc", [], 3) == ["a", "b"]
    api.request("PATCH", "/api/v1/nodes/c", {"spec": {"unschedulable": True}})
    assert wait_for_room(api, "abc", [], 3) == ["a", "c"]
    assert wait_for_room(api, "ab", [], 1, waivers={"plan.budget_used": "one at a time"}) == ["a"]


def test_the_gate_respects_kured(cluster, api):
    template = {"metadata": {"labels": {"app": "kured"}}, "spec": {"containers": [{"name": "kured", "image": "none"}]}}
    metadata = {"name": "kured", "annotations": {"weave.works/kured-node-lock": '{"nodeID": "other"}'}}
    spec = {"selector": {"matchLabels": {"app": "kured"}}, "template": template}
    cluster.add(f"/apis/apps/v1/namespaces/{cluster.namespace}/daemonsets", {"metadata": metadata, "spec": spec})
    with pytest.raises(RefitError, match="kured holds its lock"):
        wait_for_room(api, ["next"], [], 1)


@pytest.mark.parametrize("was_cordoned", [False, True])
def test_a_node_gets_back_exactly_what_it_had_also_after_a_resume(cluster, api, was_cordoned):
    cluster.add_node("one", unschedulable=was_cordoned)
    api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"annotations": {NO_SCALE_DOWN: "false"}}})
    work = work_on(cluster)
    progress.begin(api, work, None)
    progress.begin(api, replace(work, first_phase="apply"), None)
    node = cluster.node("one")
    assert (node["spec"]["unschedulable"], node["metadata"]["labels"][NO_BALANCER], node["metadata"]["annotations"][NO_SCALE_DOWN]) == (
        True,
        "true",
        "true",
    )
    progress.advance(api, work, None, "settle")
    progress.advance(api, work, None, "done")
    assert progress.read(cluster.node("one")) == {"format": 1, "phase": "done", "edits": {}, "well": {}}
    node = cluster.node("one")
    assert node["spec"].get("unschedulable", False) is was_cordoned
    assert NO_BALANCER not in node["metadata"]["labels"]
    assert node["metadata"]["annotations"][NO_SCALE_DOWN] == "false"
    assert "karpenter.sh/do-not-disrupt" not in node["metadata"]["annotations"]


@pytest.mark.parametrize(
    ("path", "selector"),
    [("/apis/apps/v1/namespaces/{}/replicasets", {"matchLabels": {"app": "web"}}), ("/api/v1/namespaces/{}/replicationcontrollers", None)],
)
def test_an_evicted_workload_has_to_recover(cluster, api, path, selector):
    cluster.add_node("one")
    sets = path.format(cluster.namespace)
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"nodeName": "one", "containers": [{"name": "web", "image": "none"}]}}
    cluster.add(sets, {"metadata": {"name": "web"}, "spec": {"replicas": 2, "selector": selector, "template": template}})
    with cluster.kubelets(start_pods=True):
        wait_until("two ready Pods", lambda: api.get(f"{sets}/web")["status"].get("readyReplicas") == 2)
    baseline = progress.begin(api, work_on(cluster), None)
    api.delete(f"{cluster.pods}/{cluster.pod_names()[0]}", gracePeriodSeconds=0)
    assert wait_until("the loss", lambda: recovery.not_recovered(api, baseline, {})).endswith(
        "has 1 ready Pods, and had 2 before the drain"
    )
    with cluster.kubelets(start_pods=True):
        wait_until("the recovery", lambda: not recovery.not_recovered(api, baseline, {}))
