"""The status, from made-up Nodes. tests/integration/test_following.py reads it from an API server."""

from dataclasses import asdict
from datetime import datetime

import pytest

from plugins.plugin_utils.model.invocation import Invocation
from plugins.plugin_utils.report import status, status_screen
from tests.snapshots import INTERRUPTED, at, history_of, turn_of

OUT = {key.removeprefix("node."): value for key, value in INTERRUPTED.items()}
DONE = {"progress": {"format": 1, "phase": "done", "took": {"cost": "reboot", "seconds": 600}}, "history": history_of(turn_of())}
FAILED = {"history": history_of(turn_of(phases=("drain", "apply", "restore", "done")).failing("Reboot", "no answer", "restored", at(3)))}
PLAN = {
    **{"run": "first", "holder": "ops@first", "command": "migrate", "posted": at(0), "soak": 60, "done": ["old"], "left_out": []},
    "invocation": asdict(Invocation(["-i", "/hosts"], "workers")),
    "batches": [{"a": "reboot"}, {"b": "reboot"}, {"c": "reboot", "deleted": "reboot"}],
}
MIGRATE = "ansible-playbook refit.k8s.migrate -i /hosts --limit workers"


@pytest.fixture
def status_of(snapshot):
    def build(silence=None, plan=PLAN, **nodes):
        plain = snapshot["cluster"]["nodes"]["a"]
        described = {name: {**plain, **nodes.get(name, {})} for name in {"a", "b", "c", "old", *nodes}}
        lock = None if silence is None else {"holder": "ops@first", "silent_seconds": silence, "stop_request": None}
        return status.build(status.Seen(described, lock, plan, {}, datetime.fromisoformat(at(5))))

    return build


def states(result):
    return {name: node["state"] for name, node in result["nodes"].items()}


def test_a_run_at_work(status_of):
    result = status_of(20, a=DONE, b=OUT, new={"cordoned": True})
    assert states(result) == {"a": "done", "b": "out_of_service", "c": "waiting", "new": "unknown", "old": "done"}
    # b has had five of its ten minutes.
    assert result["time_left"] == {"seconds": 900, "timed_nodes": 1}
    lines = status_screen.render(result, "folder").splitlines()
    assert lines[0] == "Lock: held by ops@first, last heard from 20 s ago."
    assert "  OUT OF SERVICE: b has been in the phase apply of its migration for 4 min. It is cordoned and has no kube-proxy." in lines
    assert "Cordoned, but not by refit: new" in lines
    assert f"If you know that the run has died: {MIGRATE} -e refit_take_over=ops@first" in lines
    assert lines[-1] == "Next: ansible-playbook refit.k8s.status"


@pytest.mark.parametrize(("silence", "command"), [(181, f"{MIGRATE} -e refit_take_over=ops@first"), (None, MIGRATE)])
def test_a_silent_or_ended_run_has_left_its_node_interrupted(status_of, silence, command):
    result = status_of(silence, a=DONE, b=OUT)
    assert (states(result)["b"], result["next"]["command"], result["time_left"]["seconds"]) == ("interrupted", command, 1200)


def test_a_failed_node_has_its_step_and_state(status_of):
    result = status_of(a=FAILED)
    line = (
        "  FAILED: a failed at the step 'Reboot': no answer. It was restored and verified, and is in service as before. That was 2 min ago."
    )
    assert line in status_screen.render(result, "folder").splitlines()
    assert result["next"]["command"] == MIGRATE


def test_when_all_are_done_finalize_is_next_and_has_no_limit(status_of):
    result = status_of(a=DONE, b=DONE, c=DONE)
    assert (result["time_left"], result["next"]["command"]) == (None, "ansible-playbook refit.k8s.finalize -i /hosts")


def test_a_migrated_node_waits_again_in_a_rollback(status_of):
    back = {"history": history_of(turn_of(), turn_of("second", 5, action="rollback"))}
    result = status_of(plan={**PLAN, "run": "second", "command": "rollback", "posted": at(5), "done": []}, a=back, b=DONE, old=DONE)
    assert states(result) == {"a": "rolled_back", "b": "waiting", "c": "waiting", "old": "done"}


def test_a_plan_that_a_later_run_could_not_replace_is_not_taken_for_its_own(status_of):
    result = status_of(a={"history": history_of(turn_of(), turn_of("second", 5, action="rollback"))})
    assert (result["run"], states(result)) == (None, {"a": "rolled_back", "b": "unknown", "c": "unknown", "old": "unknown"})


def test_a_node_that_the_first_release_left_behind_has_a_phase_and_no_time(status_of):
    result = status_of(plan=None, b={**OUT, "history": None})
    line = "  INTERRUPTED: b is in the phase apply of its migration. It is cordoned and has no kube-proxy."
    assert line in status_screen.render(result, "folder")
    assert result["next"]["command"] == "ansible-playbook refit.k8s.migrate"


@pytest.mark.parametrize(("silence", "state"), [(20, "settling"), (None, "interrupted")])
def test_a_node_is_not_done_before_it_has_passed_its_watch(status_of, silence, state):
    watched = {**DONE, "progress": {**DONE["progress"], "watch": {"action": "migrate"}}}
    result = status_of(silence, a=DONE, b=DONE, c=watched)
    assert states(result)["c"] == state and "finalize" not in result["next"]["command"]
    assert "c is in the phase settle" in status_screen.render(result, "folder")
