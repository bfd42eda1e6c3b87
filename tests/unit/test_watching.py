"""The order of the watch in service, on an API in memory and a clock that only waiting moves."""

import contextlib
import json
import threading
import time
from dataclasses import replace
from datetime import datetime, timezone
from unittest import mock

import pytest

from plugins.plugin_utils.api import lock, nodes, progress, symptoms, workloads
from plugins.plugin_utils.api.errors import ApiUnreachable
from plugins.plugin_utils.model.progress import Progress
from plugins.plugin_utils.model.work import NodeWork
from plugins.plugin_utils.plan.watch import left_open
from plugins.plugin_utils.roll import closing, watching
from plugins.plugin_utils.roll.run import Run
from tests.snapshots import settings_of

WORK = NodeWork("one", None, "migrate", "r", "drain", (), "", False, False)
WORKLOAD = "StatefulSet/shop/db"


class Watched:
    """A node whose watch has just begun, and the API that shows it."""

    now = datetime(2027, 1, 1, tzinfo=timezone.utc)

    def __init__(self, folder):
        self.clock, self.later, self.renews = 0.0, {}, True
        self.ready, self.container = {"type": "Ready", "status": "True"}, {"name": "main", "restartCount": 0}
        metadata = {"name": "one", "uid": "uid", "creationTimestamp": self.now.isoformat()}
        self.node = {"metadata": metadata, "status": {"conditions": [self.ready], "nodeInfo": {"bootID": "boot"}}}
        self.pod = {
            "metadata": {"name": "agent", "namespace": "own", "annotations": {"kubernetes.io/config.mirror": "hash"}},
            "spec": {"nodeName": "one"},
            "status": {"conditions": [dict(self.ready)], "containerStatuses": [self.container]},
        }
        self.pods, self.pod_lists = [self.pod], 0
        self.run = Run(folder, "r", "holder", "migrate", settings_of(), [], 5, needs_lock=True)

    def begin(self, was_well=True):
        watch = watching.begin(self, WORK, 60, ["static/own/agent"], {})
        record = Progress("done", well={WORKLOAD: was_well}, watch=watch.record)
        self.node["metadata"]["annotations"] = {progress.ANNOTATION: json.dumps(record.as_json())}
        with self.run.editing_ledger() as ledger:
            ledger.lookout.watches["one"] = watch

    def run_a_workload(self, status):
        owner = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "controller": True}
        pod = {
            "metadata": {"name": "db-0", "namespace": "shop", "ownerReferences": [owner]},
            "spec": {"nodeName": "one"},
            "status": {"conditions": [dict(self.ready)], "containerStatuses": [{"name": "main", "restartCount": 1, **status}]},
        }
        self.pods = [self.pod, pod]

    def sleep(self, seconds):
        self.clock += seconds
        for moment in [moment for moment in self.later if moment <= self.clock]:
            self.later.pop(moment)()

    def find(self, path):
        return {"spec": {"renewTime": str(self.renews and self.clock // 10)}} if "leases" in path else self.node

    get = find

    def items(self, path):
        if path.endswith("/nodes"):
            return [self.node]
        self.pod_lists += 1
        return self.pods

    def modify(self, _path, patch):
        self.node["metadata"].update(patch(self.node)["metadata"])

    @property
    def is_owed(self):
        return "watch" in progress.read(self.node)


@pytest.fixture
def watched(tmp_path, monkeypatch):
    watched = Watched(tmp_path)
    monkeypatch.setattr(time, "monotonic", lambda: watched.clock)
    monkeypatch.setattr(time, "sleep", watched.sleep)
    monkeypatch.setattr(workloads, "pods_on", lambda _api, _name: watched.pods)
    watched.begin()
    return watched


@pytest.fixture
def locked(watched, monkeypatch):
    """The status of the lock, which the run holds."""
    status = {"holder": "holder", "stop_request": None}
    monkeypatch.setattr(Run, "api", lambda *_arguments: contextlib.nullcontext(watched))
    monkeypatch.setattr(Run, "keeping_lock", lambda *_arguments: contextlib.nullcontext())
    monkeypatch.setattr(lock, "status", lambda _api: status)
    return status


def test_the_next_node_does_not_wait_and_the_end_of_the_run_does(watched):
    watching.look(watched.run, watched)
    assert (watched.clock, watched.is_owed) == (0, True)
    watching.wait_for_all(watched.run, watched)
    assert 60 <= watched.clock < 62 and not watched.is_owed and not watched.run.has_failed


def test_a_watch_that_has_had_its_time_ends_at_the_next_look(watched):
    watched.clock = 900
    watching.look(watched.run, watched)
    assert not watched.is_owed and not watched.run.ledger.lookout.watches


@pytest.mark.parametrize("blip", ["restart", "readiness"])
def test_one_blip_between_two_looks_starts_the_time_again(watched, blip):
    watched.later[35] = lambda: (
        watched.container.update(restartCount=1) if blip == "restart" else watched.ready.update(lastTransitionTime="t")
    )
    watching.wait_for_all(watched.run, watched)
    assert watched.clock >= 95 and not watched.run.has_failed


def test_a_problem_holds_the_next_node_until_it_has_passed(watched):
    watched.ready["status"] = "False"
    watched.later[30] = lambda: watched.ready.update(status="True")
    watching.look(watched.run, watched)
    assert 30 <= watched.clock < 32 and watched.is_owed and not watched.run.has_failed


@pytest.mark.parametrize("wait", [watching.look, watching.wait_for_all])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda watched: watched.container.update(restartCount=2), "keeps restarting"),
        (lambda watched: watched.ready.update(status="False"), "not Ready"),
        (lambda watched: watched.pod["status"].update(conditions=[]), "own/agent is not ready"),
        (lambda watched: watched.node["status"]["nodeInfo"].update(bootID="next"), "rebooted"),
    ],
)
def test_a_fault_fails_the_run_and_the_watch_is_still_owed(watched, wait, fault, cause):
    fault(watched)
    wait(watched.run, watched)
    assert watched.run.has_failed and cause in watched.run.ledger.unwell["one"] and watched.is_owed


def test_a_silent_kubelet_fails_its_watch(watched):
    watched.renews = False
    watched.begin()
    watching.wait_for_all(watched.run, watched)
    assert "Lease" in watched.run.ledger.unwell["one"]


def test_a_deleted_node_owes_nothing(watched):
    watched.node = None
    watching.wait_for_all(watched.run, watched)
    assert watched.clock < 12 and not watched.run.has_failed


def test_a_fault_of_the_api_is_not_the_nodes(watched):
    watched.find = mock.Mock(side_effect=ApiUnreachable("no answer"))
    with pytest.raises(ApiUnreachable):
        watching.look(watched.run, watched)
    assert not watched.run.ledger.unwell and watched.is_owed


@pytest.mark.parametrize(("is_last", "stop", "waits"), [(True, None, True), (False, None, False), (False, "enough", True)])
def test_a_roles_batch_waits_only_if_no_other_is_to_come(watched, locked, is_last, stop, waits):
    locked["stop_request"] = stop
    watched.run.is_last_batch = is_last
    closing.end_watches(watched.run)
    assert (watched.clock >= 60, watched.is_owed, watched.run.has_failed) == (waits, not waits, False)


OOM_KILL = {"lastState": {"terminated": {"reason": "OOMKilled"}}}
LOOP = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}}


@pytest.mark.parametrize("wait", [watching.look, watching.wait_for_all])
@pytest.mark.parametrize(("status", "symptom"), [(OOM_KILL, "was OOM-killed"), (LOOP, "keeps crashing")])
def test_a_workloads_symptom_fails_the_run_and_not_the_node(watched, wait, status, symptom):
    watched.run_a_workload(status)
    wait(watched.run, watched)
    ledger = watched.run.ledger
    assert symptoms.UNWELL in ledger.error and symptom in ledger.error and not ledger.unwell
    assert (watched.clock >= watched.run.settings.verify_timeout) == (status is LOOP)


def test_a_loop_holds_the_next_node_until_it_has_passed(watched):
    watched.run_a_workload(LOOP)
    watched.later[30] = lambda: watched.run_a_workload({})
    watching.look(watched.run, watched)
    assert 30 <= watched.clock < 46 and not watched.run.has_failed


@pytest.mark.parametrize("excuse", ["waived", "unwell before", "rollback"])
def test_a_symptom_that_is_excused_stops_nothing_and_has_the_cluster_read_at_most_once(watched, excuse):
    if excuse == "waived":
        watched.run.settings = settings_of(waivers={f"{symptoms.UNWELL}:{WORKLOAD}": "its limit is being raised"})
    elif excuse == "rollback":
        watched.run.command = "rollback"
    else:
        watched.begin(was_well=False)
    watched.run_a_workload(OOM_KILL)
    watching.look(watched.run, watched)
    watching.wait_for_all(watched.run, watched)
    assert not watched.run.has_failed and not watched.is_owed and watched.pod_lists <= 1


def test_an_oom_kill_counts_although_its_pod_is_gone_when_the_watch_ends(watched):
    watched.later[15] = lambda: watched.run_a_workload(OOM_KILL)
    watched.later[45] = lambda: watched.run_a_workload({})
    watching.wait_for_all(watched.run, watched)
    assert watched.run.has_failed and watched.clock >= 60


def test_a_symptom_that_one_host_has_seen_holds_the_others_too(watched):
    """The first host's look is the last of the watch, so the second does not see the Pod itself."""
    may_cordon = []

    def look():
        watching.look(watched.run, watched)
        may_cordon.append(not watched.run.has_failed)

    second = threading.Thread(target=look)
    watched.clock = 900
    watched.run_a_workload(LOOP)
    watched.later[901] = lambda: second.start() or second.join(0.2)
    look()
    second.join()
    assert may_cordon == [False, False]


@pytest.mark.parametrize("is_well", [True, False])
def test_the_next_run_takes_up_a_watch_that_a_refused_play_has_left(watched, locked, tmp_path, is_well):
    """A batch that is refused has no end of its own, so all that is left of the play is on the Node."""
    watched.run.is_last_batch = False
    closing.end_watches(watched.run)
    watched.clock = 900
    later = replace(watched.run, folder=tmp_path / "later", id="later", is_last_batch=True)
    later.save()
    with later.editing_ledger() as ledger:
        ledger.lookout.watches = left_open(nodes.describe_all(watched), "migrate", [])
    watched.ready["status"] = str(is_well)
    closing.end_watches(later)
    assert watched.clock >= 960 and (watched.is_owed, later.has_failed) == (not is_well, not is_well)
