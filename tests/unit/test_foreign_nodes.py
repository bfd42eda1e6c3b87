"""Windows and virtual Nodes, Nodes that will never be reached, and the members of pools."""

import copy

import pytest

from plugins.module_utils.errors import RefitError
from tests.snapshots import ALL, INTERRUPTED, MIGRATED, POD, found, ids, put, report_of, run, settings_of

WINDOWS = {"labels": {"kubernetes.io/os": "windows"}, "kernel": "10.0.20348.2700", "runtime": "containerd://2.1.4", "boot_id": "17"}
VIRTUAL = {"kernel": "4.14.0", "kubelet": "v1.19.10-vk", "runtime": "", "boot_id": "boot-a"}
FOREIGN = [
    WINDOWS,
    {**VIRTUAL, "labels": {"kubernetes.io/os": "linux", "type": "virtual-kubelet"}},
    {**VIRTUAL, "labels": {"eks.amazonaws.com/compute-type": "fargate"}},
    {**WINDOWS, "labels": {**WINDOWS["labels"], "kubernetes.azure.com/agentpool": "win"}},
]
POOLS = [{"node.labels": {"eks.amazonaws.com/nodegroup": "blue"}}, {"node.machine": {"name": "blue-x7k2p", "manager": "Cluster API"}}]
WAIVER = {"finalize.node_not_done:b": "it is retired in March"}


def with_node(snapshot, name, fields):
    nodes = snapshot["cluster"]["nodes"]
    nodes[name] = {**nodes["a"], "uid": name, "labels": {}, "created": "2026-07-01T00:00:00Z", **fields}
    return snapshot


@pytest.fixture
def one_done(snapshot):
    """The Node a is migrated, and b is in no inventory."""
    split = {"cluster.kube_proxy.split": "nftables", "cluster.kube_proxy.split_since": "2026-06-01T00:00:00Z"}
    record = {**INTERRUPTED["node.progress"], "phase": "done"}
    del put(snapshot, {**MIGRATED, **split, "node.progress": record})["hosts"]["host-b"]
    return snapshot


@pytest.mark.parametrize("ready", [True, False])
@pytest.mark.parametrize("fields", FOREIGN)
def test_such_a_node_changes_nothing_in_the_plan_or_the_verdict(snapshot, fields, ready):
    before = report_of(copy.deepcopy(snapshot))
    after = report_of(with_node(snapshot, "other", {**fields, "ready": ready}))
    assert after["nodes"] == {**before["nodes"], "other": dict.fromkeys(ALL, "not_applicable")}
    assert [item["id"] for item in after["findings"] if item not in before["findings"]] == ["node.not_applicable"]
    assert "2 ready, 1 not_applicable" in after["verdict"]["migration_summary"]
    assert (after["plan"], after["verdict"]["next"]) == (before["plan"], before["verdict"]["next"])


@pytest.mark.parametrize("fields", FOREIGN)
def test_such_a_node_does_not_stop_finalize(one_done, fields):
    del one_done["cluster"]["nodes"]["b"]
    result = run(with_node(one_done, "other", {**fields, "progress": None}), "finalize")
    assert ids(result) == [] and "kube_proxy.node_joined" not in ids(result, "warning")


def test_such_nodes_enlarge_no_batch_and_take_no_evicted_pod(snapshot):
    for number in range(8):
        with_node(snapshot, f"other-{number}", {**FOREIGN[1], "cpu": 1000})
    result = run(put(snapshot, {"cluster.pods": {"a": [{**POD, "cpu": 3}]}}), batch_size="50%")
    assert result.schedule.size == 1 and "drain.no_room" in ids(result, "warning")


def test_an_old_kubelet_on_windows_still_stops_the_upgrade(snapshot):
    report = report_of(with_node(snapshot, "other", {**WINDOWS, "kubelet": "v1.31.0"}))
    assert [item["subject"] for item in found(report, "upgrade.skew")] == ["other"]


@pytest.mark.parametrize(("host", "blockers"), [("WIN-1.example.org", []), ("win-1", []), ("win-2", ["host.unreachable"])])
def test_a_windows_host_in_the_inventory_is_known_by_its_name(snapshot, host, blockers):
    with_node(snapshot, "win-1", WINDOWS)["hosts"][host] = {"error": "no Python"}
    assert ids(run(snapshot)) == blockers


def test_assess_says_before_the_roll_that_finalize_will_need_a_waiver(snapshot):
    assert not found(report_of(snapshot), "finalize.needs_waiver")
    del snapshot["hosts"]["host-b"]
    (item,) = found(report_of(snapshot), "finalize.needs_waiver")
    assert item["severity"] == "warning" and "finalize.node_not_done:b" in item["fix"]
    waived = report_of(snapshot, waivers=WAIVER)
    assert not found(waived, "finalize.needs_waiver") and not found(waived, "plan.waiver_unused")
    assert waived["verdict"]["migration"] != "blocked"


def test_finalize_goes_on_only_for_the_node_that_is_named(one_done):
    assert ids(run(one_done, "finalize")) == ["finalize.node_not_done"]
    assert ids(run(one_done, "finalize", waivers=WAIVER)) == []
    result = run(with_node(one_done, "c", {"boot_id": "c", "progress": None}), "finalize", waivers=WAIVER)
    assert [item.subject for item in result.findings if item.severity == "blocker"] == ["c"]


def test_with_the_waiver_the_next_command_is_finalize(one_done):
    commands = [report_of(one_done, waivers=waivers)["verdict"]["command"] for waivers in ({}, WAIVER)]
    assert ["refit.k8s.finalize" in command for command in commands] == [False, True]


def test_a_waiver_without_a_name_is_refused():
    with pytest.raises(RefitError, match=r"finalize\.node_not_done:NAME"):
        settings_of(waivers={"finalize.node_not_done": "all of them"})


def test_no_waiver_covers_an_interrupted_node(one_done):
    one_done["cluster"]["nodes"]["b"]["progress"] = INTERRUPTED["node.progress"]
    assert ids(run(one_done, "finalize", waivers=WAIVER)) == ["finalize.node_interrupted"]


@pytest.mark.parametrize("changes", POOLS)
def test_a_member_of_a_pool_is_migrated_only_under_a_waiver(snapshot, changes):
    result = run(put(snapshot, changes))
    assert [(item.id, item.subject) for item in result.findings if item.severity == "blocker"] == [("node.in_pool", "a")]
    assert [set(result.nodes[name].values()) for name in "ab"] == [{"blocked"}, {"ready"}]
    assert "finalize.needs_waiver" in ids(result, "warning")
    waived = run(snapshot, waivers={"node.in_pool:a": "its disk holds data"})
    assert (ids(waived), sorted(waived.batches)) == ([], [["a"], ["b"]])
    assert "finalize.needs_waiver" not in ids(waived, "warning")


@pytest.mark.parametrize(("changes", "action"), [(MIGRATED, "migrate"), (MIGRATED, "rollback"), (INTERRUPTED, "migrate")])
def test_a_member_of_a_pool_can_be_done_taken_back_or_finished(snapshot, changes, action):
    put(snapshot, changes)["cluster"]["nodes"]["a"]["labels"]["karpenter.sh/nodepool"] = "blue"
    assert "node.in_pool" not in {item.id for item in run(snapshot, action).findings}


def test_a_pool_outside_the_inventory_is_told_once_and_blocks_nobody(snapshot):
    for name in "cde":
        with_node(snapshot, name, {"boot_id": name, "labels": {"karpenter.sh/nodepool": "blue"}})
    report = report_of(snapshot)
    assert [(item["severity"], item["subject"]) for item in found(report, "node.in_pool")] == [("warning", "karpenter.sh/nodepool=blue")]
