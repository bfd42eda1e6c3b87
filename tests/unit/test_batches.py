from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils.plan import batches
from plugins.plugin_utils.plan.batches import ZONE_LABEL, Candidate, Limits

TRAITS = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["debian", "ubuntu", "gpu"]),
        "labels": st.fixed_dictionaries({}, optional={ZONE_LABEL: st.sampled_from("ab"), "pool": st.sampled_from(["storage", "web"])}),
        "budgets": st.dictionaries(st.sampled_from(["db", "web"]), st.integers(1, 3), max_size=1),
        "is_control_plane": st.sampled_from([False] * 5 + [True]),
        "is_etcd_leader": st.booleans(),
    }
)
FLEETS = st.lists(TRAITS, max_size=40).map(lambda fleet: [Candidate(f"n{index:02}", **traits) for index, traits in enumerate(fleet)])
LIMITS = st.builds(
    Limits,
    size=st.integers(1, 8),
    forks=st.integers(1, 10),
    by_label=st.dictionaries(st.sampled_from(["pool", "pool=storage"]), st.integers(1, 2)),
    disruptions_allowed=st.fixed_dictionaries({"db": st.integers(0, 2), "web": st.integers(0, 6)}),
    unavailable=st.frozensets(st.sampled_from(["n03", "n07", "elsewhere"])),
)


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
    kinds = {node.kind for node in fleet if not node.is_control_plane}
    assert sorted(node.kind for group in groups[: len(kinds)] for node in group) == sorted(kinds)
    zones = [node.zone for node in order[len(kinds) :] if not node.is_control_plane]
    assert zones == sorted(zones)

    for group in [group for group in groups if len(group) > 1]:
        assert len(group) <= min(limits.size, limits.forks)
        assert len(limits.unavailable | {node.name for node in group}) <= max(limits.size, len(limits.unavailable))
        assert len({node.zone for node in group}) == 1
        assert not any(node.is_control_plane for node in group)
        pools = Counter(node.labels["pool"] for node in group if "pool" in node.labels)
        assert max(pools.values(), default=0) <= limits.by_label.get("pool", 99)
        assert pools["storage"] <= limits.by_label.get("pool=storage", 99)
        for budget, allowed in limits.disruptions_allowed.items():
            shares = [node.budgets[budget] for node in group if budget in node.budgets]
            assert len(shares) < 2 or sum(shares) <= allowed


def test_batches_are_as_large_as_allowed_and_say_why_they_end():
    fleet = [Candidate(name, "debian", budgets={"db": 1} if name in "bc" else {}) for name in "abcdefg"]
    assert [(batch.nodes, batch.reason) for batch in batches.plan(fleet, Limits(3, 5, disruptions_allowed={"db": 1}))] == [
        (["a"], "the canary for debian"),
        (["b", "d", "e"], "PodDisruptionBudget db allows 1 disruptions"),
        (["c", "f", "g"], "the last of the workers"),
    ]


def test_an_interrupted_node_goes_first_and_frees_its_place():
    fleet = [Candidate(name, is_interrupted=name == "z") for name in "abcz"]
    assert [batch.nodes for batch in batches.plan(fleet, Limits(2, 5, unavailable=frozenset("z")))] == [["z"], ["a"], ["b", "c"]]


@pytest.mark.parametrize(("setting", "size"), [("3", 3), ("10%", 4), ("1%", 1), ("100%", 45)])
def test_a_percentage_is_of_the_cluster(setting, size):
    assert batches.size_for(setting, 45) == size
