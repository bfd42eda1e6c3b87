"""Budgets, operators' Pods and quorums, under the real disruption controller. The operators are stand-ins."""

import functools
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import watcher
from lab.process import wait_until
from plugins.module_utils import waiting
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import evictions
from plugins.plugin_utils.roll import drain
from tests import operators
from tests.integration.cluster import repeating
from tests.snapshots import found

SPEC = {"containers": [{"name": "main", "image": "none"}]}
QUORUM = operators.owner("apps.kruise.io/v1beta1", "StatefulSet", "member")
DB = {"app": "db"}

pytestmark = pytest.mark.usefixtures("operators_resources")


@pytest.fixture
def roll(site):
    site.cluster.add_node("other")
    site.cluster.add_pod("bystander", "one")
    return functools.partial(site.roll, migrations="containerd")


def add_budget(cluster, name, labels, pods, **spec):
    """Waits until its controller has seen so many Pods."""
    path = f"/apis/policy/v1/namespaces/{cluster.namespace}/poddisruptionbudgets"
    cluster.add(path, operators.budget(name, labels, **spec))
    wait_until("the budget's status", lambda: cluster.api.get(f"{path}/{name}")["status"]["expectedPods"] == pods, 60, 0.1)
    return f"{path}/{name}"


def add_member(cluster, name, node, reference=None, is_ready=True, **spec):
    metadata = {"name": name, "labels": DB, "ownerReferences": [reference or QUORUM]}
    pod = cluster.api.request("POST", cluster.pods, {"metadata": metadata, "spec": {**SPEC, "nodeName": node, **spec}})
    if is_ready:
        cluster.report_ready(pod)
    return pod


def is_untouched(site):
    return not site.is_cordoned and not site.record and "bystander" in site.cluster.pod_names()


def until_it_waits_for(text, start, then):
    said = []
    with ThreadPoolExecutor() as pool, waiting.listening(said.append):
        running = pool.submit(start)
        wait_until("the wait", lambda: running.done() or any(text in str(line) for line in said), 60, 0.1)
        assert not running.done()
        then()
        return running.result()


@pytest.mark.parametrize("spec", [{"minAvailable": 1}, {"minAvailable": "51%"}, {"maxUnavailable": 0}])
def test_a_budget_that_can_never_open_is_a_blocker_and_nothing_is_evicted(site, roll, spec):
    site.cluster.report_ready(site.cluster.add_deployment("licence", nodeName="one"))
    add_budget(site.cluster, "licence", {"app": "licence"}, 1, **spec)
    with pytest.raises(RefitError, match=r"drain\.budget_never_opens on .*/licence"):
        roll()
    assert is_untouched(site)


def test_a_drain_that_fails_under_a_waiver_names_the_pods_that_it_has_evicted(site, roll):
    site.cluster.add_pod("licence", "one", labels=DB)
    add_budget(site.cluster, "licence", DB, 1, minAvailable=1)
    failed = roll(waivers={"drain.budget_never_opens": "an operator opens it"}, drain_timeout=2)
    result, evicted = failed.report["run"]["nodes"]["one"], f"{site.cluster.namespace}/bystander"
    assert (result["step"], result["state"], result["evicted"]) == ("Drain", "untouched", [evicted])
    assert evicted in result["message"]


def test_more_pinned_pods_than_a_budget_lets_be_down_are_a_blocker(site, roll):
    site.api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"labels": {"disk": "one"}}})
    for name, node in (("a", "one"), ("b", "one"), ("c", "other")):
        add_member(site.cluster, name, node, nodeSelector={"disk": node})
    add_budget(site.cluster, "db", DB, 3, minAvailable=2)
    with pytest.raises(RefitError, match=r"drain\.budget_never_opens"):
        roll()


@pytest.fixture
def closed_for_now(site, roll):
    site.cluster.add_pod("db-1", "one", labels=DB)
    starting = add_member(site.cluster, "db-2", "other", is_ready=False)
    add_budget(site.cluster, "db", DB, 2, minAvailable=1)
    return starting


@pytest.mark.short
def test_a_budget_that_is_closed_for_now_is_waited_for_before_the_cordon(site, roll, closed_for_now):
    def open_it():
        assert is_untouched(site)
        site.cluster.report_ready(closed_for_now)

    until_it_waits_for("PodDisruptionBudget", roll, open_it).completes()


def test_a_budget_that_stays_closed_ends_the_run_with_nothing_evicted_and_no_hook_run(site, roll, closed_for_now):
    hooks = {"before_drain": pytest.fail, "after_failure": pytest.fail}
    stopped = roll(deadline="3s", hooks=hooks)
    assert (stopped.outcome["outcome"], stopped.recoveries, is_untouched(site)) == ("stopped", [], True)
    failed = roll(drain_timeout=1)
    assert (failed.ended_in, is_untouched(site)) == ("untouched", True)


def test_a_pod_that_is_itself_why_its_budget_is_closed_is_not_waited_for(site, roll):
    site.cluster.add_pod("db-1", "other", labels=DB)
    pod = add_member(site.cluster, "db-2", "one", is_ready=False, restartPolicy="Never")
    site.cluster.report(f"{site.cluster.pods}/db-2", phase="Running")
    add_budget(site.cluster, "db", DB, 2, minAvailable=1)
    assert not found(roll("assess").report, "drain.budget_closed")
    # The API server agrees.
    evictions.evict(site.api.as_dry_run(), site.cluster.namespace, "db-2", pod["metadata"]["uid"])


def test_a_primary_switches_over_at_the_cordon_and_a_single_instance_is_a_blocker(site, roll):
    cluster = site.cluster
    postgres = operators.Postgres(site.api, cluster.add, cluster.namespace, ["one", "other"], SPEC)
    path = f"/apis/policy/v1/namespaces/{cluster.namespace}/poddisruptionbudgets/pg-primary"
    with cluster.kubelets(start_pods=True), repeating(postgres.sync):
        wait_until("the primary", lambda: len(postgres.ready()) == 2 and site.api.get(path)["status"]["currentHealthy"])
        roll().completes()
        assert (postgres.primaries, postgres.has_lost_its_primary, len(postgres.ready())) == (["pg-1", "pg-2"], False, 2)
    site.api.delete(f"{cluster.pods}/pg-2", gracePeriodSeconds=0)
    postgres.label("pg-1", {postgres.ROLE: "primary"})
    with pytest.raises(RefitError, match=r"drain\.budget_never_opens"):
        roll("rollback")


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("InstanceManager", {"longhorn.io/component": "instance-manager", "longhorn.io/node": "one"}),
        ("StrimziPodSet", {"strimzi.io/cluster": "events", "strimzi.io/kind": "Kafka", "strimzi.io/name": "events-kafka"}),
    ],
)
def test_a_budget_that_its_operator_opens_once_the_other_pods_have_left_does_not_hold_up_the_cordon(site, roll, kind, labels):
    site.cluster.add_pod("guarded", "one", owner=kind, labels=labels, restartPolicy="Never")
    path = add_budget(site.cluster, "guard", labels, 1, minAvailable=1)
    with repeating(lambda: "bystander" in site.cluster.pod_names() or site.api.delete(path)):
        roll().completes()


def test_rooks_budget_frees_a_nodes_second_osd_and_one_that_locks_the_node_is_waited_for(site, roll):
    cluster, osd = site.cluster, {"app": "rook-ceph-osd", "topology-location-host": "one"}
    site.api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"labels": {"disk": "one"}}})
    for name in ("osd-0", "osd-1"):
        cluster.add_pod(name, "one", labels=osd, nodeSelector={"disk": "one"})
    # The disruption controller cannot count these stand-ins' owners, so each budget has the `minAvailable` that Rook's comes to.
    locking = add_budget(cluster, "rook-ceph-osd-host-one", {"topology-location-host": "one"}, 2, minAvailable=2)

    def unlock():
        assert is_untouched(site)
        site.api.delete(locking)

    until_it_waits_for("rook-ceph-osd-host-one", roll, unlock).completes()
    for name in ("osd-0", "osd-1"):
        cluster.add_pod(name, "one", labels=osd, nodeSelector={"disk": "one"})
    shared = add_budget(cluster, "rook-ceph-osd", {"app": "rook-ceph-osd"}, 2, minAvailable=1)
    with repeating(lambda: len(cluster.pod_names()) == 2 or site.api.delete(shared)):
        roll("rollback").completes()


@pytest.mark.short
def test_an_operators_pods_are_waited_for_without_reading_their_owner(site, roll):
    members = operators.Members(site.api, site.cluster.namespace, QUORUM, ["one", "other"], DB, SPEC)
    with site.cluster.kubelets(start_pods=True):
        members.sync()
        wait_until("the members", lambda: len(members.ready()) == 2)
    add_member(site.cluster, "was-broken", "other", is_ready=False)
    add_member(site.cluster, "step", "one", operators.owner("argoproj.io/v1alpha1", "Workflow", "build"), restartPolicy="Never")
    until_it_waits_for("/member has 1 ready Pods, and had 2", roll, members.sync).completes()
    assert len(members.ready()) == 2


def test_an_owner_that_was_scaled_down_unseen_can_be_waived(site, roll):
    add_member(site.cluster, "member-1", "one")
    assert roll(verify_timeout=5).ended_in == "in_service"
    roll(waivers={f"workload.not_recovered:{site.cluster.namespace}/member": "it is scaled down"}).completes()


def test_a_drain_leaves_a_quorum_without_a_budget_its_majority(cluster, kubeconfig):
    for node in ("one", "other"):
        cluster.add_node(node)
    for name, node in (("a", "one"), ("b", "one"), ("c", "other")):
        add_member(cluster, name, node)

    def replace_one():
        assert "b" in cluster.pod_names()
        add_member(cluster, "d", "other")

    with watcher.ready_pods(kubeconfig, "app=db", cluster.namespace) as moments, cluster.kubelets():
        result = until_it_waits_for("has replaced", lambda: drain.drain(cluster.api, "one", {}, 60, False), replace_one)
        assert (len(result["evicted"]), min(map(len, moments()))) == (2, 2)


def test_a_drain_that_is_tried_again_takes_no_second_member(site, roll):
    for name, node in (("a", "one"), ("b", "one"), ("c", "other")):
        add_member(site.cluster, name, node)
    for _attempt in range(2):
        assert roll(drain_timeout=2).ended_in == "untouched"
        assert site.cluster.pod_names() == ["b", "c"]


def test_a_drain_does_not_wait_for_a_replacement_that_fits_nowhere(cluster):
    cluster.add_node("one")
    for name in "ab":
        add_member(cluster, name, "one")
    pending = functools.partial(add_member, cluster, "c", None, is_ready=False)
    with cluster.kubelets():
        assert len(until_it_waits_for("has replaced", lambda: drain.drain(cluster.api, "one", {}, 60, False), pending)["evicted"]) == 2


@pytest.mark.parametrize("pacing", ["batches", "window"])
def test_a_quorum_keeps_its_majority_also_after_a_node_that_was_restored(site, on_site, kubeconfig, pacing):
    for name in "pqr":
        site.add_node(name)
    members = operators.Members(site.api, site.cluster.namespace, QUORUM, "pqr", DB, SPEC)
    members.sync()
    wait_until("the members", lambda: len(members.ready()) == 3)
    with watcher.ready_pods(kubeconfig, "app=db", site.cluster.namespace) as moments:
        run = on_site(
            "refit.k8s.migrate", migrations="containerd", batch_size=3, pacing=pacing, max_restored=1, failing={"q": "Install containerd"}
        )
        waits = 0
        while run.is_running:
            # A member comes back only once refit has said that it waits for it.
            if (count := run.output.count("has 2 ready Pods")) > waits:
                waits = count
                members.sync()
            wait_until("news", lambda waits=waits: not run.is_running or run.output.count("has 2 ready Pods") > waits)
        assert (run.succeeds().report["run"]["outcome"], min(map(len, moments()))) == ("incomplete", 2)


def test_the_stop_is_told_the_priorities_and_sidecars_that_only_the_api_knows(site, roll):
    sidecar = [{"name": "setup", "image": "none"}, {"name": "proxy", "image": "none", "restartPolicy": "Always"}]
    site.cluster.add_pod("disk", "one", owner="DaemonSet", priorityClassName="system-node-critical", initContainers=sidecar)
    roll().completes()
    assert site.node.stopped_with[f"{site.cluster.namespace}/disk"] == {"priority": 2000001000, "sidecars": ["proxy"]}
