"""The order of the watch in service, on an API in memory and a clock that only waiting moves."""

import contextlib
import json
import time
from datetime import datetime, timezone
from unittest import mock

import pytest

from plugins.plugin_utils.api import lock, progress, workloads
from plugins.plugin_utils.api.errors import ApiUnreachable
from plugins.plugin_utils.model.progress import Progress
from plugins.plugin_utils.model.work import NodeWork
from plugins.plugin_utils.roll import closing, watching
from plugins.plugin_utils.roll.run import Run
from tests.snapshots import settings_of

WORK = NodeWork("one", None, "migrate", "r", "drain", (), "", False, False)


class Watched:
    """A node whose watch has just begun, and the API that shows it."""

    now = datetime(2027, 1, 1, tzinfo=timezone.utc)

    def __init__(self, folder):
        self.clock, self.later, self.renews = 0.0, {}, True
        self.ready, self.container = {"type": "Ready", "status": "True"}, {"name": "main", "restartCount": 0}
        self.node = {"metadata": {"name": "one"}, "status": {"conditions": [self.ready], "nodeInfo": {"bootID": "boot"}}}
        self.pod = {
            "metadata": {"name": "agent", "namespace": "own", "annotations": {"kubernetes.io/config.mirror": "hash"}},
            "spec": {"nodeName": "one"},
            "status": {"conditions": [dict(self.ready)], "containerStatuses": [self.container]},
        }
        self.run = Run(folder, "r", "holder", "migrate", settings_of(), [], 5, needs_lock=True)

    def begin(self):
        watch = watching.begin(self, WORK, 60, ["static/own/agent"], {})
        self.node["metadata"]["annotations"] = {progress.ANNOTATION: json.dumps(Progress("done", watch=watch.record).as_json())}
        with self.run.editing_ledger() as ledger:
            ledger.lookout.watches["one"] = watch

    def sleep(self, seconds):
        self.clock += seconds
        for moment in [moment for moment in self.later if moment <= self.clock]:
            self.later.pop(moment)()

    def find(self, path):
        return {"spec": {"renewTime": str(self.renews and self.clock // 10)}} if "leases" in path else self.node

    get = find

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
    monkeypatch.setattr(workloads, "pods_on", lambda _api, _name: [watched.pod])
    watched.begin()
    return watched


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
def test_a_roles_batch_waits_only_if_no_other_is_to_come(watched, monkeypatch, is_last, stop, waits):
    monkeypatch.setattr(Run, "api", lambda *_arguments: contextlib.nullcontext(watched))
    monkeypatch.setattr(Run, "keeping_lock", lambda *_arguments: contextlib.nullcontext())
    monkeypatch.setattr(lock, "status", lambda _api: {"holder": "holder", "stop_request": stop})
    watched.run.is_last_batch = is_last
    closing.end_watches(watched.run)
    assert (watched.clock >= 60, watched.is_owed, watched.run.has_failed) == (waits, not waits, False)
