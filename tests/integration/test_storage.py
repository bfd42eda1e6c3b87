"""Waiting for storage, with the objects of Longhorn, Rook and CloudNativePG on a real API server. Their operators do not run."""

import functools
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import control_plane, watcher
from lab.process import wait_until
from plugins.module_utils import waiting
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import client, lock, storage
from plugins.plugin_utils.api.discovery import Discovery
from tests import operators
from tests.integration.cluster import repeating
from tests.snapshots import found, settings_of

KAFKAS = [{"resource": "kafkas.kafka.strimzi.io", "selector": "tier=prod", "condition": "Ready"}]

pytestmark = pytest.mark.usefixtures("operators_resources")


@pytest.fixture
def place(cluster):
    return cluster.api, cluster.add, cluster.namespace


@pytest.fixture
def roll(site):
    return functools.partial(site.roll, migrations="containerd")


def faults(cluster, own=()):
    facts = storage.describe(cluster.api, settings_of(storage_checks=list(own)).storage_checks, Discovery(cluster.api))
    assert not facts["unread"]
    return facts["faults"]


def kafka(place, name, tier, is_ready):
    status = {"conditions": [{"type": "Ready" if is_ready else "NotReady", "status": "True"}]}
    return operators.Custom(place[0], place[1], "kafkas", place[2], name, metadata={"labels": {"tier": tier}}, status=status)


def while_it_waits(start, site, then):
    """Runs a roll, and does something once that says that it waits for storage. Returns the roll and what it has said."""
    said = []
    with ThreadPoolExecutor() as pool, waiting.listening(said.append):
        running = pool.submit(start)
        wait_until("the wait", lambda: running.done() or any("storage" in str(text) for text in said), 60, 0.1)
        assert not running.done() and not site.is_cordoned and site.lock_holder
        then()
        return running.result(), next(text for text in said if "storage" in str(text))


@pytest.mark.parametrize(
    ("state", "robustness", "is_faulty"),
    [
        ("attached", "healthy", False),
        ("attached", "degraded", True),
        ("attached", "unknown", True),
        ("detached", "unknown", False),
        ("detached", "faulted", True),
    ],
)
def test_a_longhorn_volume(cluster, place, state, robustness, is_faulty):
    volume = operators.longhorn_volume(*place, "pvc-1", ["one", "two"])
    volume.patch(status={"state": state, "robustness": robustness})
    assert list(faults(cluster)) == ([volume.name] if is_faulty else [])
    assert storage.describe(cluster.api, [], Discovery(cluster.api))["replicas"] == {"one": [volume.name], "two": [volume.name]}


def test_ceph_is_judged_by_its_health_and_each_check_and_held_by_its_osds(cluster, place):
    ceph = operators.ceph_cluster(*place)
    cluster.add_node("one")
    cluster.add_pod("osd-0", "one", labels={"app": "rook-ceph-osd"})
    assert (faults(cluster), storage.describe(cluster.api, [], Discovery(cluster.api))["replicas"]) == ({}, {"one": [ceph.name]})
    operators.report_ceph(ceph, "OSD_DOWN", "PG_DEGRADED")
    assert [fault.split()[-1] for fault in faults(cluster)[ceph.name]] == ["OSD_DOWN", "PG_DEGRADED"]


def test_a_postgres_cluster_needs_its_phase_and_all_its_instances_unless_it_hibernates(cluster, place):
    postgres = operators.postgres_cluster(*place, 3)
    assert not faults(cluster)
    for status in ({"phase": "Switchover in progress"}, {"phase": operators.HEALTHY_PG, "readyInstances": 2}, {"readyInstances": None}):
        postgres.patch(status=status)
        assert list(faults(cluster)) == [postgres.name]
    postgres.patch(metadata={"annotations": {"cnpg.io/hibernation": "on"}})
    assert not faults(cluster)


def test_the_users_own_row_has_a_selector_and_a_condition_or_a_field(cluster, place):
    kafka(place, "events", "prod", True)
    broken, toy = kafka(place, "orders", "prod", False), kafka(place, "toy", "dev", False)
    assert list(faults(cluster, KAFKAS)) == [broken.name]
    by_field = {"resource": "kafkas.kafka.strimzi.io", "field": "{.metadata.labels.tier}", "value": ["prod", "test"]}
    assert list(faults(cluster, [by_field])) == [toy.name]


@pytest.mark.parametrize("row", [{"resource": "kafka.strimzi.io"}, {"selector": "tier=none"}, {"selector": "tier in"}])
def test_an_own_row_that_would_check_nothing_is_a_blocker(site, place, roll, row):
    kafka(place, "events", "prod", True)
    with pytest.raises(RefitError, match=r"storage\.unreadable"):
        roll(storage_checks=[{**KAFKAS[0], **row}])
    assert not site.record


def test_the_shipped_role_reads_the_three_systems_and_any_other_right_that_is_missing_blocks(site, place, roll, control_plane_dir):
    control_plane.grant_refits_roles(control_plane_dir)
    operators.longhorn_volume(*place, "pvc-1", ["one", "two"])
    kafka(place, "events", "prod", True)
    with client.connect(str(control_plane_dir / "migrate.conf"), None, 10) as api:
        report = roll("assess", api=api, storage_checks=KAFKAS).report
        assert [item["subject"] for item in found(report, "storage.unreadable")] == ["kafkas.kafka.strimzi.io with tier=prod"]
        assert ([item["subject"] for item in found(report, "storage.awaited")], report["verdict"]["migration"]) == (
            ["volumes.longhorn.io"],
            "blocked",
        )
        roll(api=api, storage_checks=KAFKAS, waivers={"storage.unreadable": "it is checked by hand"}).completes()


def test_a_volumes_last_healthy_replica_blocks_its_node(site, place, roll):
    volume = operators.longhorn_volume(*place, "pvc-1", ["one", "two"])
    site.api.request("PATCH", volume.path.replace("volumes/pvc-1", "replicas/pvc-1-r-two"), {"spec": {"failedAt": "2026-01-02T10:00:00Z"}})
    volume.patch(status={"robustness": "degraded"})
    with pytest.raises(RefitError, match=r"storage\.last_replica on Volume/.*/pvc-1"):
        roll()


@pytest.mark.short
def test_a_fault_that_a_drain_has_left_holds_later_runs_which_stop_at_the_deadline_or_on_request_or_go_on(site, place, roll):
    volume, broken = (operators.longhorn_volume(*place, name, ["one", "two"]) for name in ("pvc-1", "pvc-2"))
    broken.patch(status={"robustness": "degraded"})
    roll(faults={"Drain": lambda: volume.patch(status={"robustness": "degraded"})}).completes()
    migrated = site.node.observed()

    stopped = roll("rollback", deadline="4s")
    assert (stopped.outcome["outcome"], site.node.observed(), site.is_cordoned, site.lock_holder) == ("stopped", migrated, False, None)
    assert "pvc-1" in stopped.outcome["messages"][0] and "pvc-2" not in stopped.outcome["messages"][0]

    stopped, _said = while_it_waits(lambda: roll("rollback"), site, lambda: lock.request_stop(site.api, "enough"))
    assert (stopped.outcome["outcome"], site.node.observed()) == ("stopped", migrated)

    # The wait outlasts every timeout.
    def heal_late():
        time.sleep(2)
        volume.patch(status={"robustness": "healthy"})

    done, said = while_it_waits(lambda: roll("rollback", drain_timeout=1), site, heal_late)
    assert done.outcome["outcome"] == "completed" and site.node.observed() != migrated
    assert volume.name in said and "degraded" in said


def test_a_volume_that_was_degraded_before_holds_up_the_node_that_is_left_with_its_last_replica(site, place, roll):
    volume = operators.longhorn_volume(*place, "pvc-1", ["one", "two"])
    volume.patch(status={"robustness": "degraded"})
    other, failures = volume.path.replace("volumes/pvc-1", "replicas/pvc-1-r-two"), iter(["2026-01-02T10:00:00Z", "", ""])

    def change_the_other_replica():
        site.api.request("PATCH", other, {"spec": {"failedAt": next(failures)}})

    done, _said = while_it_waits(lambda: roll(hooks={"before_drain": change_the_other_replica}), site, change_the_other_replica)
    assert done.outcome["outcome"] == "completed"


def test_a_roles_batch_finishes_its_held_node_before_another_waits_for_what_that_holds(site, on_site, place, tmp_path):
    site.add_node("p")
    volume = operators.longhorn_volume(*place, "pvc-1", ["one", "p"])
    play = tmp_path / "play.yml"
    play.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "roles": ["refit.k8s.containerd_v2"]}]))
    with repeating(lambda: volume.patch(status={"robustness": "degraded" if site.is_cordoned else "healthy"})):
        on_site(play, batch_size=2, on_failure="keep", failing={"one": "Install containerd"}).fails()
        assert site.is_cordoned
        assert on_site(play, batch_size=2).succeeds().report["run"]["outcome"] == "completed"


def test_a_waiver_ends_the_wait_for_what_will_not_recover(site, place, roll):
    volume = operators.longhorn_volume(*place, "pvc-1", ["one", "two"])
    roll().completes()
    volume.patch(status={"robustness": "degraded"})
    assert roll("rollback", waivers={f"storage.recovering:{volume.name}": "its disk is gone"}).outcome["outcome"] == "completed"


def test_a_ceph_with_an_old_warning_is_waited_for_until_a_fresh_report_has_no_new_one(site, place, roll):
    ceph = operators.ceph_cluster(*place)
    operators.report_ceph(ceph, "MON_DISK_LOW")
    roll().completes()
    assert "not checked" in roll("rollback", deadline="3s").outcome["messages"][0]
    operators.report_ceph(ceph, "MON_DISK_LOW", "PG_DEGRADED")
    assert "PG_DEGRADED" in roll("rollback", deadline="3s").outcome["messages"][0]
    operators.report_ceph(ceph, "MON_DISK_LOW")
    assert roll("rollback").outcome["outcome"] == "completed"


def test_a_fault_that_comes_during_the_hook_sends_the_node_back_to_wait(site, place, roll):
    volume = operators.longhorn_volume(*place, "pvc-1", ["one", "two"])
    states = iter(["degraded", "healthy"])
    start = functools.partial(roll, hooks={"before_drain": lambda: volume.patch(status={"robustness": next(states)})})
    done, _said = while_it_waits(start, site, lambda: volume.patch(status={"robustness": "healthy"}))
    assert done.outcome["outcome"] == "completed"


@pytest.mark.parametrize("pacing", ["batches", "window"])
def test_no_volume_loses_a_second_replica_although_they_have_moved_since_the_plan(site, on_site, place, kubeconfig, pacing):
    for name in "pqr":
        site.add_node(name)
    volume, missing, back_since, most = operators.longhorn_volume(*place, "pvc-1", ["one", "elsewhere"]), set(), {}, []
    holders = ["one"]

    def longhorn():
        if operators.is_cordoned(site.api, "one") and holders == ["one"]:
            holders.extend("pq")
            operators.longhorn_volume(*place, "pvc-2", ["p", "q"])
        for node in holders:
            if operators.is_cordoned(site.api, node):
                missing.add(node)
                back_since.pop(node, None)
            elif time.monotonic() - back_since.setdefault(node, time.monotonic()) > 3:
                missing.discard(node)
        most.append(len(missing))
        volume.patch(status={"robustness": "degraded" if missing else "healthy"})

    with watcher.nodes_out(kubeconfig) as moments, repeating(longhorn):
        run = on_site("refit.k8s.migrate", migrations="containerd", batch_size=3, pacing=pacing).succeeds()
        assert not any({"p", "q"} <= group for group in moments())
    assert (run.report["plan"]["batches"], run.report["run"]["outcome"], max(most)) == ([["one"], ["p", "q", "r"]], "completed", 1)


def test_assess_names_the_machine_and_the_health_check_that_may_replace_a_node(site, place):
    site.api.request("PATCH", "/api/v1/nodes/one", {"metadata": {"annotations": {"cluster.x-k8s.io/machine": "blue-pool-1-x7k2p"}}})
    workers = {"matchExpressions": [{"key": "node-role.kubernetes.io/control-plane", "operator": "DoesNotExist"}]}
    for name, spec in (("all", {"selector": workers}), ("paused", {"selector": workers, "pauseRequests": ["refit"]})):
        operators.Custom(site.api, site.cluster.add, "nodehealthchecks", "", name, spec=spec)
    operators.Custom(site.api, site.cluster.add, "nodehealthchecks", "", "gpus", spec={"selector": {"matchLabels": {"gpu": "yes"}}})
    machine, check = (item["evidence"] for item in found(site.roll("assess").report, "node.may_be_replaced"))
    assert "blue-pool-1-x7k2p" in machine and "cluster.x-k8s.io/skip-remediation" in machine
    assert "NodeHealthCheck all " in check and "pauseRequests" in check
    assert not found(site.roll("assess", migrations="static_pods").report, "node.may_be_replaced")
