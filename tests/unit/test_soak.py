"""Which nodes soak while they are cordoned, and which watches a later run takes over."""

from dataclasses import replace

import pytest

from plugins.module_utils import shapes
from plugins.plugin_utils.model import per_host
from plugins.plugin_utils.model.progress import Progress, check
from plugins.plugin_utils.model.work import Change, Disruption, NodeWork
from plugins.plugin_utils.plan import watch
from plugins.plugin_utils.roll import variables
from tests.snapshots import settings_of

CHANGES = tuple(Change(name, Disruption.RESTART, None, None, None) for name in ("cgroup", "containerd"))
WORKER = NodeWork("one", None, "migrate", "r", "drain", CHANGES, "", False, False, proofs={"cgroup": "a", "containerd": "b"})
RECORD = {"run": "r", "action": "migrate", "seconds": 60, "pods": ["DaemonSet/kube-system/cni"], "resources": {}}


@pytest.mark.parametrize(
    ("work", "given", "proven", "is_cordoned"),
    [
        (WORKER, {}, "ab", False),
        (WORKER, {"soak_time": ""}, "ab", False),
        (WORKER, {"soak_time": 60}, "ab", True),
        (WORKER, {}, "a", True),
        (replace(WORKER, proofs={}), {}, "ab", True),
        (replace(WORKER, is_control_plane=True), {}, "ab", True),
        (replace(WORKER, has_etcd=True), {}, "ab", True),
    ],
)
def test_only_a_proven_worker_with_the_default_soaks_in_service(work, given, proven, is_cordoned):
    assert watch.soaks_cordoned(work, settings_of(**given), set(proven)) == is_cordoned


def test_one_host_may_set_the_soak_and_that_is_no_part_of_the_plan():
    shared = settings_of()
    of_hosts = {"a": variables.of_host(shared, {"refit_soak_time": 60}), "b": variables.of_host(shared, {})}
    settings = per_host.combined(shared, of_hosts)
    assert [watch.soaks_cordoned(WORKER, settings.of(host), {"a", "b"}) for host in "ab"] == [True, False]
    assert per_host.portable(settings, "a") == {}


def test_a_run_takes_over_the_open_watches_of_its_own_direction_on_nodes_that_it_leaves_alone():
    stored = Progress("done", watch=RECORD).as_json()
    nodes = {"open": {"progress": stored}, "again": {"progress": stored}, "passed": {"progress": Progress("done").as_json()}}
    assert list(watch.left_open(nodes, "migrate", ["again"])) == ["open"]
    assert not watch.left_open(nodes, "rollback", [])


def test_a_damaged_watch_is_seen():
    assert shapes.damage('{"format": 1, "phase": "done", "watch": {"seconds": "long"}}', check)
