import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils.plan import batches
from plugins.plugin_utils.plan.batches import ZONE_LABEL, Candidate, Limits
from tests.fleets import FLEETS, LIMITS, assert_may_be_out_together


def untried(name, kind, **traits):
    return Candidate(name, kind, frozenset([kind]), **traits)


@settings(max_examples=300)
@given(FLEETS, LIMITS, st.randoms(use_true_random=False))
def test_every_plan_keeps_every_rule(fleet, limits, random):
    plan = batches.plan(fleet, limits)
    by_name = {node.name: node for node in fleet}
    groups = [[by_name[name] for name in batch.nodes] for batch in plan]
    order = [node for group in groups for node in group]
    assert sorted(node.name for node in order) == sorted(by_name)
    assert plan == batches.plan(random.sample(fleet, len(fleet)), limits)
    assert all(batch.reason for batch in plan)

    stages = [(node.is_control_plane, node.is_control_plane and node.is_etcd_leader) for node in order]
    assert stages == sorted(stages)
    kinds = {node.kind for node in fleet if node.unproven and not node.is_control_plane}
    assert sorted(node.kind for node in order[: len(kinds)]) == sorted(kinds)
    assert [node for batch in plan if batch.is_early for node in batch.nodes][: len(kinds)] == [node.name for node in order[: len(kinds)]]
    zones = [node.zone for node in order[len(kinds) :] if not node.is_control_plane]
    assert zones == sorted(zones)
    for group in groups:
        assert_may_be_out_together(group, limits)


def test_batches_are_as_large_as_allowed_and_say_why_they_end():
    fleet = [untried(name, "debian", budgets={"db": 1} if name in "bc" else {}) for name in "abcdefg"]
    assert [(batch.nodes, batch.reason) for batch in batches.plan(fleet, Limits(3, 5, disruptions_allowed={"db": 1}))] == [
        (["a"], "the canary for debian"),
        (["b", "d", "e"], "PodDisruptionBudget db allows 1 disruptions"),
        (["c", "f", "g"], "the last of the workers"),
    ]


def test_the_nodes_that_share_tight_budgets_are_spread_over_the_batches_and_are_no_canaries():
    fleet = [untried(name, "debian", budgets={"db": 1} if name in "aef" else {}) for name in "abcdefg"]
    plan = batches.plan(fleet, Limits(2, 5, disruptions_allowed={"db": 1}))
    assert [batch.nodes for batch in plan] == [["b"], ["a", "c"], ["e", "d"], ["f", "g"]]


def test_the_canaries_of_different_kinds_go_together_and_a_proven_kind_has_none():
    fleet = [Candidate("a", "proven"), untried("b", "debian"), untried("c", "debian"), untried("d", "gpu"), untried("e", "ubuntu")]
    assert [(batch.nodes, batch.reason, batch.is_early) for batch in batches.plan(fleet, Limits(2, 5))] == [
        (["b", "d"], "the canaries for 2 kinds of node", True),
        (["e"], "the canary for ubuntu", True),
        (["a", "c"], "the last of the workers", False),
    ]


def test_an_interrupted_node_goes_first_frees_its_place_and_is_the_canary_for_its_kind():
    fleet = [untried(name, "debian", is_interrupted=name == "z") for name in "abcz"]
    assert [batch.nodes for batch in batches.plan(fleet, Limits(2, 5, unavailable=frozenset("z")))] == [["z"], ["a", "b"], ["c"]]


def test_the_nodes_that_one_batch_has_left_cordoned_resume_together_whatever_the_limits_are_now():
    held = [Candidate(name, labels={ZONE_LABEL: "a"}, budgets={"db": 1}, is_interrupted=True, is_held=True) for name in "xyz"]
    plan = batches.plan([Candidate("a"), *held], Limits(1, 5, unavailable=frozenset("xyz")))
    assert [batch.nodes for batch in plan] == [["x", "y", "z"], ["a"]]


@pytest.mark.parametrize(("setting", "size"), [("3", 3), ("10%", 4), ("1%", 1), ("100%", 45)])
def test_a_percentage_is_of_the_cluster(setting, size):
    assert batches.size_for(setting, 45) == size
