from datetime import datetime, timezone

import pytest

from plugins.plugin_utils.api import objects
from plugins.plugin_utils.plan.assessment import Request, assess
from plugins.plugin_utils.roll import gate, variables
from tests.snapshots import ALL, MIGRATED, POD, ids, put, run


def test_hosts_are_matched_by_boot_id_and_all_four_are_ready(snapshot):
    result = run(snapshot)
    assert result.nodes == {"a": dict.fromkeys(ALL, "ready"), "b": dict.fromkeys(ALL, "ready")}
    assert (ids(result), result.batches) == ([], [["a"], ["b"]])
    assert result.work["host-a"].goal == {"cgroup": "v2", "containerd": "2.3.7", "static_pods": None, "kube_proxy": "nftables"}


@pytest.mark.parametrize(
    ("changes", "blocker", "blocked"),
    [
        ({"host.system.systemd": 219}, "cgroup.system_too_old", ["cgroup"]),
        ({"host.system.systemd": 239}, "cgroup.system_old", ["cgroup"]),
        (
            {"host.system.reboot_differences": [{"finding": "cgroup.not_started_at_boot", "evidence": ""}]},
            "cgroup.not_started_at_boot",
            ["cgroup"],
        ),
        ({"host.system.reboot_differences": [{"finding": "cgroup.swap_returns", "evidence": ""}]}, "cgroup.swap_returns", ["cgroup"]),
        ({"host.system.command_line": ["cgroup_disable=memory"]}, "cgroup.controller_disabled", ["cgroup"]),
        ({"host.kubelet.kube_reserved_cgroup": "/system.slice/kubelet.service"}, "cgroup.reserved_cgroup", ["cgroup"]),
        ({"node.runtime": "cri-o://1.34.0"}, "cgroup.runtime_unsupported", ["cgroup"]),
        ({"host.containerd.shared_with_docker": True}, "containerd.shared_with_docker", ["containerd"]),
        ({"host.system.architecture": "armv7l"}, "containerd.architecture_unsupported", ["containerd"]),
        ({"host.containerd.running": None}, "containerd.not_serving", ["cgroup", "containerd"]),
        (
            {"host.kubelet.runtime_endpoint": "unix:///run/k3s/containerd/containerd.sock"},
            "node.distribution_unsupported",
            ["cgroup", "containerd"],
        ),
        ({"host.selinux": True}, "static_pods.selinux", ["static_pods"]),
        (
            {"cluster.sources": {"Secret/kube-system/agent": None, "ConfigMap/kube-system/agent": []}},
            "static_pods.source_missing",
            ["static_pods"],
        ),
        ({"host.proxy.routes": ["192.0.2.0/255.255.255.0"]}, "kube_proxy.no_route", ["kube_proxy"]),
        ({"cluster.kube_proxy.scheduler": "lc"}, "kube_proxy.scheduler_lost", ["kube_proxy"]),
        ({"cluster.kube_proxy.owner": "Helm"}, "kube_proxy.managed_elsewhere", ["kube_proxy"]),
        ({"cluster.kube_proxy": None}, "kube_proxy.installation_unsupported", ["kube_proxy"]),
        ({"cluster.pods": {"a": [{**POD, "managed": False}]}}, "drain.bare_pod", ALL),
        ({"cluster.pods": {"a": [{**POD, "empty_dirs": ["cache"]}]}}, "drain.empty_dir", ALL),
        ({"cluster.pods": {"a": [{**POD, "awx": True}]}}, "drain.awx", ALL),
        ({"cluster.pods": {"a": [{**POD, "budgets": ["x", "y"]}]}, "cluster.budgets": {"x": 1, "y": 1}}, "drain.several_budgets", ALL),
        ({"top.controller_boot_id": "boot-a"}, "drain.runs_controller", ALL),
        ({"node.control_plane": True}, "etcd.not_snapshotted", ALL),
        ({"host.etcd": {"voters": 3, "other_voters": 2, "unhealthy": ["c"]}}, "etcd.quorum_at_risk", ALL),
        ({"node.cordoned": True}, "plan.budget_used", []),
        ({"cluster.lock": "someone"}, "cluster.locked", []),
    ],
)
def test_a_blocker_blocks_what_it_is_about(snapshot, changes, blocker, blocked):
    result = run(put(snapshot, changes))
    assert ids(result) == [blocker]
    assert [name for name, state in result.nodes["a"].items() if state == "blocked"] == blocked


@pytest.mark.parametrize(
    "changes",
    [
        {"host.system.command_line": ["cgroup_disable=pressure"]},
        {"host.kubelet.system_reserved_cgroup": "/system.slice"},
        {"host.kubelet.runtime_endpoint": "unix:///var/run/containerd/containerd.sock"},
        {"host.proxy.other_virtual_servers": [{"address": "192.0.2.11", "port": 30080, "may_be_node_port": True}]},
        {"cluster.pods": {"a": [{**POD, "resident": "DaemonSet/kube-system/cni", "empty_dirs": ["tmp"]}]}},
        {"host.etcd": {"voters": 5, "other_voters": 4, "unhealthy": ["c"]}, "node.control_plane": True},
    ],
)
def test_a_look_alike_blocks_nothing(snapshot, changes):
    assert ids(run(put(snapshot, changes))) == []


def test_a_waiver_covers_only_its_subject_and_its_reason_is_kept(snapshot):
    put(snapshot, {"cluster.pods": {name: [{**POD, "name": f"default/{name}", "managed": False}] for name in "ab"}})
    result = run(snapshot, waivers={"drain.bare_pod:default/a": "a test Pod"})
    found = [(item.subject, item.severity, item.waiver) for item in result.findings if item.id == "drain.bare_pod"]
    assert found == [("default/b", "blocker", None), ("default/a", "warning", "a test Pod")]


def test_static_pods_alone_need_no_drain(snapshot):
    result = run(put(snapshot, {"cluster.pods": {"a": [{**POD, "managed": False}]}}), migrations="static_pods")
    assert (ids(result), result.work["host-a"].drains) == ([], False)


def test_a_static_manager_is_named_but_blocks_nothing(snapshot):
    result = run(put(snapshot, {"host.kubelet.memory_manager_policy": "Static"}))
    assert (ids(result), [item.subject for item in result.findings if item.id == "cgroup.manager_checkpoint"]) == ([], ["a"])


def test_closed_budgets_and_missing_room_are_warnings(snapshot):
    put(
        snapshot,
        {
            "cluster.pods": {"a": [{**POD, "budgets": ["x"], "refused": True, "cpu": 1.5}], "b": [{**POD, "cpu": 1}]},
            "cluster.budgets": {"x": 0},
        },
    )
    assert {"drain.budget_closed", "drain.no_room"} <= set(ids(run(snapshot), "warning"))


def test_what_cannot_be_seen_is_unknown(snapshot):
    snapshot["hosts"]["host-b"] = {"error": "no route to host"}
    snapshot["cluster"]["sources"]["Secret/kube-system/agent"] = "forbidden"
    result = run(snapshot)
    assert result.nodes["b"] == dict.fromkeys(ALL, "unknown")
    assert result.nodes["a"]["static_pods"] == "unknown"
    assert ids(result) == ["host.unreachable", "static_pods.source_forbidden"]


def test_two_names_for_one_node_are_refused(snapshot):
    snapshot["hosts"]["alias"] = snapshot["hosts"]["host-a"]
    assert ids(run(snapshot)) == ["host.duplicate"]


def test_v2_with_a_mismatched_driver_is_not_done(snapshot):
    assert run(put(snapshot, MIGRATED)).nodes["a"] == dict.fromkeys(ALL, "done")
    assert run(put(snapshot, {"host.containerd.running.cgroup_driver": "cgroupfs"})).nodes["a"]["cgroup"] == "ready"


@pytest.fixture
def interrupted(snapshot):
    """Rebooted with a dead kubelet, so the Node's boot ID is stale."""
    work = run(snapshot).work["host-a"]
    record = {"run": "first", "phase": "apply", "action": "migrate", "migrations": ALL, "drain": True, "edits": work.digests}
    record.update(origin=work.before, before=work.before, goal=work.goal, boot_id="boot-a")
    changes = {
        "host.system.boot_id": "new",
        "host.journal.node": {"uid": "uid-a"},
        "host.containerd.running": None,
        "host.system.cgroup_mode": "v2",
    }
    return put(snapshot, {**changes, "node.progress": record, "node.ready": False, "node.cordoned": True})


def test_an_interrupted_node_is_resumed_as_the_same_run(interrupted):
    result = run(interrupted)
    work = result.work["host-a"]
    assert (ids(result), result.batches) == ([], [["a"], ["b"]])
    assert (work.run, work.first_phase, work.evicts, work.before["cgroup"]) == ("first", "apply", True, "hybrid")


def test_a_node_that_refit_has_just_restarted_is_matched_while_it_still_seems_ready(interrupted):
    assert run(put(interrupted, {"node.ready": True})).work["host-a"].node == "a"


@pytest.mark.parametrize(
    "changes",
    [{"node.progress": None}, {"node.progress": {"phase": "done", "edits": {}}}, {"node.boot_id": "since the reboot"}],
    ids=["never begun", "finished", "has reported since"],
)
def test_a_cloned_disk_does_not_pass_for_a_node_that_is_healthy_under_another_boot_id(interrupted, changes):
    result = run(put(interrupted, {"node.ready": True, "node.cordoned": False, **changes}))
    assert (list(result.work), set(result.nodes["a"].values())) == (["host-b"], {"unknown"})
    assert ["its disk may be a copy" in item.evidence for item in result.findings if item.id == "host.not_a_node"] == [True]


def test_the_host_with_the_nodes_boot_id_wins_over_its_clone(interrupted):
    interrupted["hosts"]["original"] = {
        **interrupted["hosts"]["host-a"],
        "system": {**interrupted["hosts"]["host-b"]["system"], "boot_id": "boot-a"},
    }
    assert sorted(run(interrupted).work) == ["host-b", "original"]


def test_a_resumed_node_keeps_its_target(interrupted):
    assert run(interrupted, containerd_version="2.0.11").work["host-a"].goal["containerd"] == "2.3.7"


@pytest.mark.parametrize(
    ("changes", "blockers"),
    [
        ({"cluster.pods": {"a": [{**POD, "managed": False}]}}, ["drain.bare_pod"]),
        ({"host.etcd": {"voters": 3, "other_voters": 2, "unhealthy": ["c"]}}, ["etcd.quorum_at_risk"]),
        ({"host.etcd": {"errors": ["the member on this node is not running"]}}, []),
    ],
)
def test_a_resumed_node_is_checked_for_what_stopping_it_again_would_cost(interrupted, changes, blockers):
    assert ids(run(put(interrupted, changes))) == blockers


def test_a_rollback_arrives_at_what_the_package_has_become(snapshot):
    assert (
        run(put(snapshot, {**MIGRATED, "host.containerd.package_version": "1.7.27"}), "rollback").work["host-a"].goal["containerd"]
        == "1.7.27"
    )


def test_a_rollback_without_the_api_needs_a_waiver_and_a_limit(snapshot):
    put(snapshot, MIGRATED)["cluster"] = {"error": "no answer"}
    assert ids(run(snapshot, "rollback")) == ["cluster.api_unreachable", "rollback.needs_limit"]
    result = assess(
        snapshot, Request("rollback", variables.parse({"refit_waivers": {"cluster.api_unreachable": "down"}}), "run", 5, has_limit=True)
    )
    assert (ids(result), result.work["host-a"].migrations) == ([], ["cgroup", "containerd", "static_pods"])
    assert ids(run(snapshot, waivers={"cluster.api_unreachable": "down"})) == ["cluster.api_unreachable"]


def test_an_interrupted_node_can_be_rolled_back_but_not_in_part(interrupted):
    assert run(interrupted, "rollback").work["host-a"].goal == {
        "cgroup": "hybrid",
        "containerd": "1.7.24",
        "static_pods": None,
        "kube_proxy": "ipvs",
    }
    assert ids(run(interrupted, "rollback", migrations="cgroup")) == ["node.interrupted_otherwise"]


@pytest.mark.parametrize(
    ("changes", "blockers"),
    [
        ({}, []),
        ({"node.kubelet": "v1.35.0"}, ["rollback.v1_impossible"]),
        ({"node.kubelet": "v1.35.0", "host.kubelet.fail_cgroup_v1": False}, []),
        ({"host.containerd.package_version": ""}, ["rollback.containerd_missing"]),
        ({"node.kubelet": "v1.38.0", "host.kubelet.fail_cgroup_v1": False}, ["rollback.containerd_1_rejected"]),
        ({"host.system.systemd": 258}, ["rollback.v1_impossible"]),
    ],
)
def test_a_way_back_that_cannot_work_is_refused(snapshot, changes, blockers):
    result = run(put(snapshot, {**MIGRATED, **changes}), "rollback")
    assert (ids(result), result.batches) == (blockers, [["a"]])


def test_finalize_waits_for_every_node_also_outside_the_inventory(snapshot):
    del put(snapshot, MIGRATED)["hosts"]["host-b"]
    assert [(item.id, item.subject) for item in run(snapshot, "finalize").findings if item.severity == "blocker"] == [
        ("finalize.node_not_done", "b")
    ]


def test_finalize_waits_for_a_watch_that_has_not_been_passed(snapshot):
    watch = {"run": "run", "action": "migrate", "seconds": 60, "pods": [], "resources": {}}
    put(snapshot, MIGRATED)["cluster"]["nodes"]["a"]["progress"] = {"format": 1, "phase": "done", "watch": watch}
    blocked = [ids(run(snapshot, "finalize", waivers=waivers)).count("node.unwell") for waivers in ({}, {"node.unwell:a": "known"})]
    assert blocked == [1, 0]


@pytest.mark.parametrize(
    ("text", "value"), [("250m", 0.25), ("2", 2), ("1.5Gi", 1.5 * 2**30), ("1k", 1000), ("1e3", 1000), ("129e6", 129e6)]
)
def test_quantities(text, value):
    assert objects.quantity(text) == value


@pytest.mark.parametrize(
    ("text", "is_held"),
    [
        ('{"nodeID": "manual"}', True),
        ('{"nodeID": "a", "created": "2027-01-01T11:30:00.123456789Z", "TTL": 3600000000000}', True),
        ('{"nodeID": "a", "created": "2027-01-01T10:30:00Z", "TTL": 3600000000000}', False),
        ('{"maxOwners": 2, "locks": []}', False),
        ('{"maxOwners": 2, "locks": [{"nodeID": "a", "TTL": 0}]}', True),
        ("garbage", True),
    ],
)
def test_kureds_lock(text, is_held):
    assert gate.holds_kured_lock(text, datetime(2027, 1, 1, 12, tzinfo=timezone.utc)) is is_held


@pytest.mark.parametrize("cluster", [{}, {"top.cluster": {"error": "no answer"}}], ids=["with the API", "without"])
def test_a_rollback_of_pruned_backups_is_refused(snapshot, cluster):
    put(snapshot, {"host.journal.pruned": ["cgroup"], **cluster})
    assert "rollback.backups_pruned" in ids(run(snapshot, "rollback"))
    assert "rollback.backups_pruned" not in ids(run(snapshot, "rollback", migrations="containerd")) + ids(run(snapshot))
