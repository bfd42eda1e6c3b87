"""What the plan makes of replicas, storage's faults and slow daemons."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.model import storage
from plugins.plugin_utils.report import html, markdown
from tests.snapshots import POD, found, put, report_of, run, settings_of

FAULTS = st.dictionaries(st.sampled_from("abc"), st.lists(st.sampled_from("xyz"), min_size=1, unique=True))
VOLUME, DB = "Volume/longhorn-system/pvc-1", "StatefulSet/shop/db"


def member(number, *budgets):
    return {**POD, "name": f"shop/db-{number}", "workload": DB, "owner": DB, "stateful": True, "budgets": list(budgets)}


@pytest.fixture
def proven(snapshot):
    """With no need for a canary, so that both nodes could go together."""
    for node in snapshot["cluster"]["nodes"].values():
        node["progress"] = {"format": 1, "phase": "done", "proven": run(snapshot).work["host-a"].proofs}
    return snapshot


@pytest.mark.parametrize(
    ("changes", "batches"),
    [
        ({}, 1),
        ({"cluster.pods": {"a": [member(0)], "b": [member(1)]}}, 2),
        ({"cluster.pods": {"a": [member(0, "shop/db")], "b": [member(1, "shop/db")]}}, 1),
        ({"cluster.pods": {"a": [member(0, "shop/primary")], "b": [member(1, "shop/db")]}}, 2),
        ({"cluster.pods": {"a": [member(0, "shop/db"), member(2)], "b": [member(1, "shop/db")]}}, 2),
        ({"cluster.pods": {name: [{**member(0), "stateful": False}] for name in "ab"}}, 1),
        ({"cluster.storage.replicas": {"a": [VOLUME], "b": [VOLUME]}}, 2),
        ({"cluster.storage.replicas": {"a": [VOLUME], "b": [f"{VOLUME}0"]}}, 1),
    ],
)
def test_holders_of_one_thing_go_together_only_under_one_budget(proven, changes, batches):
    put(proven, {"cluster.budgets": {"shop/db": 3, "shop/primary": 1}, **changes})
    assert len(run(proven, batch_size=2).batches) == batches


@given(st.lists(st.tuples(FAULTS, st.sets(st.sampled_from("abc"))), min_size=1), FAULTS)
def test_no_fault_becomes_old_and_one_that_was_seen_cured_is_waited_for_when_it_returns(looks, first):
    old, records = first, []
    for faults, idle in looks:
        later = storage.still_old(old, faults, idle)
        assert not storage.new(later, old)
        assert not any(name in later for name in "abc" if name not in faults and name not in idle)
        assert not storage.new({name: old[name] for name in idle - set(faults) if name in old}, later)
        old = later
        records.append({"faults": old})
    # A later run finds the same in the Nodes, in whatever order.
    for order in (records, records[::-1]):
        assert {name: set(own) for name, own in storage.old_of([None, {}, *order]).items()} == {name: set(own) for name, own in old.items()}


@pytest.mark.parametrize(
    ("resource", "worse", "better"),
    [
        (
            "ceph",
            {"ceph": {"health": "HEALTH_ERR", "details": {"A": {}, "B": {}}}},
            {"ceph": {"health": "HEALTH_WARN", "details": {"A": {}}}},
        ),
        ("cnpg", {"phase": "Failing over"}, {"phase": "Creating a new replica", "readyInstances": 2}),
    ],
)
def test_an_improvement_is_no_new_fault(resource, worse, better):
    (check,) = (check for check in storage.KNOWN if resource in check.resource)
    worse, better = ({"it": check.faults({"spec": {"instances": 3}, "status": status})} for status in (worse, better))
    assert storage.new(worse, better) and not storage.new(better, worse)


def test_a_fault_is_recovering_only_if_an_earlier_drain_has_not_met_it(proven):
    put(proven, {"cluster.storage.faults": {VOLUME: ["degraded"]}, "cluster.storage.last_replicas": {"b": [VOLUME]}})

    def storage_findings():
        return [item.id for item in run(proven).findings if item.id.startswith("storage.")]

    assert storage_findings() == ["storage.last_replica", "storage.unhealthy"]
    put(proven, {"node.progress.faults": {}})
    assert storage_findings() == ["storage.recovering"]


def test_the_report_says_how_many_of_how_many_and_for_how_long(snapshot):
    pinned = {
        name: [{"pod": f"shop/db-{number}", "workload": DB, "kind": "pinned", "detail": "a volume"}] for number, name in enumerate("ab")
    }
    put(snapshot, {"cluster.pods": {"a": [member(0)], "b": [member(1)], "c": [member(2)]}, "cluster.drain_costs": pinned})
    snapshot["cluster"]["nodes"]["c"] = {**snapshot["cluster"]["nodes"]["a"], "uid": "c", "boot_id": "c"}
    report = report_of(snapshot)
    (entry,) = report["plan"]["workloads"]
    assert [entry[key] for key in ("effect", "at_once", "replicas", "seconds", "awaited")] == ["pinned", 1, 3, 900, True]
    assert all("1 of 3 Pods" in text and "15 min" in text for text in (html.render(report), markdown.render(report)))


def test_the_estimate_allows_for_the_grace_periods_of_each_priority(snapshot):
    before = report_of(snapshot)["plan"]["seconds"][0]
    daemons = [
        {**POD, "resident": f"DaemonSet/a/{grace}", "priority": priority, "grace": grace}
        for priority, grace in ((0, 300), (0, 90), (9, 60))
    ]
    put(snapshot, {"cluster.pods": {"a": [*daemons, {**POD, "grace": 9000}]}})
    assert report_of(snapshot)["plan"]["seconds"][0] == before + 270 + 30


def test_health_checks_that_cannot_be_read_may_watch_any_node_that_is_not_exempt(snapshot):
    exempt = {"remediation.medik8s.io/exclude-from-remediation": "true"}
    put(snapshot, {"cluster.health_checks": [{"name": None, "selector": {}}], "node.labels": exempt})
    assert [item["subject"] for item in found(report_of(snapshot), "node.may_be_replaced")] == ["b"]


@pytest.mark.parametrize(
    ("row", "item", "is_healthy"),
    [
        ({"condition": "Ready"}, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, True),
        ({"condition": "example.org/Synced"}, {"status": {"conditions": [{"type": "example.org/Synced", "status": "True"}]}}, True),
        ({"condition": "Ready"}, {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}, False),
        ({"condition": "Ready"}, {}, False),
        ({"field": ".status.ready", "value": True}, {"status": {"ready": True}}, True),
        ({"field": "status.ready", "value": "true"}, {"status": {"ready": True}}, True),
        ({"field": "status.conditions.Ready", "value": True}, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, True),
        ({"field": "status.lag", "value": 0}, {"status": {"lag": 0}}, True),
        ({"field": "status.lag", "value": 0}, {"status": {}}, False),
        ({"field": "status.health", "value": ["green", "yellow"]}, {"status": {"health": "yellow"}}, True),
        ({"field": "status", "value": "green"}, {"status": {"password": "marker"}}, False),
    ],
)
def test_an_own_row(row, item, is_healthy):
    (check,) = settings_of(storage_checks=[{"resource": "things.example.org", **row}]).storage_checks
    faults = list(check.faults(item))
    assert (not faults, "marker" in str(faults)) == (is_healthy, False)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("resource: a.b", "must be a list"),
        ([{"condition": "Ready"}], "needs a `resource`"),
        ([{"resource": "a.b/../secrets", "condition": "Ready"}], "needs a `resource`"),
        ([{"resource": "Secrets", "field": "data.key", "value": "x"}], "cannot name secrets"),
        ([{"resource": "a.b", "field": "status.health"}], "healthy `value`"),
        ([{"resource": "a.b", "field": "status.health", "value": "x", "condition": "Ready"}], "either"),
        ([{"resource": "a.b", "conditon": "Ready"}], "did you mean condition"),
        ([{"resource": "a.b", "condition": "Ready", "selector": {"a": "b"}}], "`selector` that is text"),
    ],
)
def test_a_bad_row_is_named(rows, cause):
    with pytest.raises(RefitError, match=cause):
        settings_of(storage_checks=rows)
