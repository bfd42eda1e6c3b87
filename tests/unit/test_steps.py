"""A node's steps as a table: their order, what a resume repeats, and where a failure leaves the node."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

import pytest

from plugins.plugin_utils.migrations.parts import Parts
from plugins.plugin_utils.migrations.protocol import Migration
from plugins.plugin_utils.model.node import Operation
from plugins.plugin_utils.model.settings import Settings
from plugins.plugin_utils.model.work import Change, Disruption, NodeWork
from plugins.plugin_utils.roll import steps

HOOKS = Settings(hooks=dict.fromkeys(("before_drain", "after_drain", "after_verify", "after_uncordon"), "hook.yml"))
NO_HOOKS = Settings()
PARTS = Parts(
    **{
        name: [Operation(f"*{name}", "write" if name == "edits" else name)]
        for name in "drained before_edits edits running checks lasting".split()
    }
)
CGROUP = Change("cgroup", Disruption.REBOOT, origin="v1", before="v1", goal="v2")
WORK = NodeWork("one", None, "migrate", "r", "drain", (CGROUP,), "", has_etcd=True, asks_etcd=True, is_online=True, needs_quorum=True)
STOP = "Stop the kubelet and remove all Pods"

# The state in which a failure leaves the node: in a new attempt without hooks and with them, in one that is resumed in each phase,
# and in a rollback. A dash stands for a step that is not taken.
TABLE = """
phase    step                                                   new          hooks        drain        apply       verify      settle      rollback
stage    Stage                                                  untouched    untouched    kept         kept        kept        in_service  untouched
prepare  Check that the node can be reached                     untouched    untouched    not_drained  kept        kept        in_service  untouched
prepare  Wait until the Pods may be evicted                     untouched    untouched    not_drained  kept        kept        -           untouched
prepare  Check that etcd can spare this member                  untouched    untouched    not_drained  kept        -           -           untouched
prepare  Take an etcd snapshot                                  untouched    untouched    not_drained  -           -           -           untouched
prepare  Run the before_drain hook                              -            untouched    -            -           -           -           untouched
prepare  Take the baselines                                     untouched    untouched    not_drained  kept        kept        in_service  untouched
prepare  Compute the edits                                      untouched    untouched    not_drained  kept        kept        in_service  untouched
drain    Note what is healthy, and cordon                       not_drained  not_drained  not_drained  kept        kept        in_service  not_drained
drain    Drain                                                  not_drained  not_drained  not_drained  kept        kept        -           not_drained
apply    Check that etcd can spare this member                  -            kept         -            -           -           -           -
apply    Check that the node is still drained                   -            kept         -            -           -           -           -
apply    Run the after_drain hook                               -            restored     -            -           -           -           -
apply    Read the node again                                    -            restored     -            -           -           -           -
apply    Compute the edits                                      -            restored     -            -           -           -           -
apply    Check that etcd can spare this member                  not_drained  kept         not_drained  kept        -           -           not_drained
apply    Check that the node is still drained                   not_drained  kept         not_drained  kept        kept        -           not_drained
apply    Enter the apply phase                                  not_drained  kept         not_drained  kept        -           -           not_drained
apply    *drained                                               restored     restored     restored     restored    -           -           kept
apply    Check that the node is still drained                   restored     restored     restored     restored    -           -           kept
apply    Check that the files are as they were read             restored     restored     restored     restored    restored    -           kept
apply    Stop the kubelet and remove all Pods                   restored     restored     restored     restored    -           -           kept
apply    *before_edits                                          restored     restored     restored     restored    restored    -           kept
apply    *edits                                                 restored     restored     restored     restored    restored    -           kept
apply    Reboot or start the node                               restored     restored     restored     restored    -           -           kept
apply    Check that the reboot has lost nothing                 restored     restored     restored     restored    restored    -           kept
apply    Check that the lock and the Node are still this run's  restored     restored     restored     restored    -           -           kept
apply    *running                                               restored     restored     restored     restored    restored    -           kept
verify   Enter the verify phase                                 restored     restored     restored     restored    restored    -           kept
verify   Wait for the etcd member                               restored     restored     restored     restored    restored    -           kept
verify   Start the health check                                 restored     restored     restored     restored    restored    -           kept
verify   *checks                                                restored     restored     restored     restored    restored    -           kept
verify   Wait until the node is healthy, and stays so           restored     restored     restored     restored    restored    -           kept
verify   Inspect the node again                                 restored     restored     restored     restored    restored    -           kept
verify   Verify what the node runs                              restored     restored     restored     restored    restored    -           kept
verify   Run the after_verify hook                              -            restored     -            -           -           -           kept
verify   Verify the node again                                  -            restored     -            -           -           -           kept
settle   Verify the node again if it has waited                 restored     restored     restored     restored    restored    -           kept
settle   Uncordon                                               kept         kept         kept         kept        kept        in_service  kept
settle   *lasting                                               in_service   in_service   in_service   in_service  in_service  in_service  in_service
settle   Run the after_uncordon hook                            -            in_service   -            -           -           -           in_service
settle   Verify the node again                                  -            in_service   -            -           -           -           in_service
settle   Wait until the evicted workloads have recovered        in_service   in_service   in_service   in_service  in_service  in_service  in_service
settle   Check that the node is in service, as planned          in_service   in_service   in_service   in_service  in_service  in_service  in_service
settle   Record that the node is done                           in_service   in_service   in_service   in_service  in_service  in_service  in_service
"""
HEADINGS, *ROWS = (re.split(r"  +", line) for line in TABLE.strip().splitlines())
COLUMNS = {
    "new": (WORK, NO_HOOKS),
    "hooks": (WORK, HOOKS),
    **{phase: (replace(WORK, first_phase=phase, is_resumed=True), NO_HOOKS) for phase in ("drain", "apply", "verify", "settle")},
    "rollback": (replace(WORK, action="rollback"), HOOKS),
}


def order(work, settings=NO_HOOKS):
    return steps.steps(work, settings, PARTS, work.action)


def names(work, settings=NO_HOOKS):
    return [step.name for step in order(work, settings)]


@pytest.mark.parametrize("column", COLUMNS)
def test_the_steps_and_the_states_in_which_their_failures_leave_a_node(column):
    expected = [(row[0], row[1], state) for row in ROWS if (state := row[HEADINGS.index(column)]) != "-"]
    assert [(step.phase, step.name, step.if_it_fails) for step in order(*COLUMNS[column])] == expected


@pytest.mark.parametrize(
    ("phase", "hooks"),
    [
        ("drain", ["before_drain", "after_drain", "after_verify", "after_uncordon"]),
        ("apply", ["after_verify", "after_uncordon"]),
        ("verify", ["after_verify", "after_uncordon"]),
        ("settle", ["after_uncordon"]),
    ],
)
def test_a_resume_repeats_the_hooks_that_may_not_have_ended(phase, hooks):
    resumed = order(replace(WORK, first_phase=phase, is_resumed=True), HOOKS)
    assert [step.does.name for step in resumed if isinstance(step.does, steps.Hook)] == hooks
    assert not {"untouched", "not_drained"} & {step.if_it_fails for step in resumed}, "an earlier after_drain may have changed it"


def every_work():
    changes = [replace(CGROUP, disruption=disruption) for disruption in Disruption]
    for change, action, phase, wants_reboot in itertools.product(changes, ("migrate", "rollback"), COLUMNS, (False, True)):
        if phase in ("drain", "apply", "verify", "settle") and not (wants_reboot and change.disruption == Disruption.NONE):
            yield replace(
                WORK, changes=(change,), action=action, first_phase=phase, is_resumed=phase != "drain", hook_wants_reboot=wants_reboot
            )


@pytest.mark.parametrize("settings", [NO_HOOKS, HOOKS])
def test_any_work_looks_before_it_harms_and_is_seen_before_it_is_done(settings):
    phases = ["stage", "prepare", "drain", "apply", "verify", "settle"]
    for work in every_work():
        taken = order(work, settings)
        assert [step.phase for step in taken] == sorted((step.phase for step in taken), key=phases.index)
        assert [step.name for step in taken[-2:]] == ["Check that the node is in service, as planned", "Record that the node is done"]
        assert (STOP in names(work, settings)) == work.stops_kubelet
        if work.stops_kubelet:
            calls = [step.name for step in taken[: names(work, settings).index(STOP)] if not isinstance(step.does, Operation)]
            assert calls[-1] == "Check that the node is still drained"


def test_a_restore_changes_and_verifies_with_no_hook_and_needs_no_api_until_the_node_runs():
    restore = steps.of_restore(replace(WORK, first_phase="verify"), HOOKS, replace(PARTS, drained=[]), is_unedited=False)
    assert [step.name for step in restore] == [
        "Enter the restore phase",
        "Wait for the node",
        "Check that the node is still drained",
        "Check that the files are as they were read",
        STOP,
        "*before_edits",
        "*edits",
        "Reboot or start the node",
        "*running",
        "Wait for the etcd member",
        "Start the health check",
        "*checks",
        "Wait until the node is healthy, and stays so",
        "Inspect the node again",
        "Verify what the node runs",
        "Record that the node is done",
    ]
    assert restore[4].does.arguments["goal"] == {"cgroup": "v1"}


def test_a_restore_after_a_failed_hook_stops_no_etcd_member_that_cannot_be_spared():
    restore = [step.name for step in steps.of_restore(WORK, HOOKS, PARTS, is_unedited=True)]
    assert restore.index("Check that etcd can spare this member") < restore.index(STOP)


def test_a_hooks_reboot_is_made_once_and_not_by_a_restore():
    work = replace(WORK, changes=(Change("kube_proxy", Disruption.DRAIN, "ipvs", "ipvs", "nftables"),), hook_wants_reboot=True)
    stops = [step for step in (*order(work), *steps.of_restore(work, NO_HOOKS, PARTS, is_unedited=False)) if step.name == STOP]
    assert [stop.does.arguments["reboot"] for stop in stops] == [True, False]


def test_the_manual_shows_this_list():
    page = (Path(__file__).parents[2] / "docs/development.md").read_text()
    shown = re.findall(r"(?m)^(stage|prepare|drain|apply|verify|settle) +(\S.*?)  +(\w+) +(\w+)$", page)
    with_hooks = order(WORK, HOOKS)
    assert shown == [(step.phase, step.name, step.if_it_fails, step.repeated_until) for step in with_hooks]


def test_a_migrations_core_has_at_most_ten_methods():
    assert len([name for name, value in vars(Migration).items() if callable(value) and not name.startswith("_")]) <= 10
