from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.plugin_utils.plan import batches
from plugins.plugin_utils.plan.batches import Candidate, Limits
from tests.fleets import FLEETS, LIMITS, assert_may_be_out_together


@settings(max_examples=500)
@given(FLEETS, LIMITS, st.randoms(use_true_random=False))
def test_a_window_keeps_the_planners_rules_in_any_order_of_starting_draining_and_finishing(fleet, limits, random):
    """An evicted Pod stays away until its node is back, which is the worst that a budget can meet."""
    by_name, proven = {node.name: node for node in fleet}, set()
    canaries = batches.canaries(fleet, limits)
    for stage in batches.stages(batches.plan(fleet, limits)):
        waiting, out, drained = [by_name[name] for name in stage], {}, set()
        while waiting or out:
            allowed = {
                budget: max(count - sum(by_name[name].budgets.get(budget, 0) for name in drained), 0)
                for budget, count in limits.disruptions_allowed.items()
            }
            live = replace(limits, disruptions_allowed=allowed, unavailable=limits.unavailable | drained)
            moves = [("start", node) for node in waiting if not batches.obstacle(node, out.values(), live)]
            moves += [("finish" if name in drained else "drain", by_name[name]) for name in out]
            assert moves, "the window is stuck"
            move, node = random.choice(moves)
            if move == "start":
                assert node.name in canaries or node.unproven <= proven
                waiting.remove(node)
                out[node.name] = node
                assert_may_be_out_together([by_name[name] for name in out], replace(limits, unavailable=live.unavailable))
            elif move == "drain":
                drained.add(node.name)
                out[node.name] = batches.drained(node)
            else:
                drained.remove(node.name)
                proven |= out.pop(node.name).unproven


@settings(max_examples=200)
@given(FLEETS, LIMITS)
def test_a_window_lets_out_together_whatever_a_batch_does(fleet, limits):
    by_name = {node.name: node for node in fleet}
    for batch in batches.plan(fleet, limits):
        *others, last = (by_name[name] for name in batch.nodes)
        assert batches.obstacle(last, others, limits) is None


def test_a_node_does_not_wait_for_a_contest_between_others():
    rivals = [batches.drained(Candidate("a", budgets={"db": 1})), Candidate("b", budgets={"db": 1})]
    limits = Limits(4, 5, disruptions_allowed={"db": 0, "web": 1})
    assert batches.obstacle(Candidate("c", budgets={"web": 1}), rivals, limits) is None
    assert batches.obstacle(Candidate("c", budgets={"db": 1}), rivals, limits) == "PodDisruptionBudget db allows 0 disruptions"


def test_a_node_gets_the_room_that_a_budget_has_again_once_the_evicted_pod_runs_elsewhere():
    first, second = Candidate("a", budgets={"db": 1}), Candidate("b", budgets={"db": 1})
    limits = Limits(4, 5, disruptions_allowed={"db": 1})
    assert batches.obstacle(second, [first], limits)
    assert batches.obstacle(second, [batches.drained(first)], limits) is None


def test_a_window_starts_with_a_node_that_is_down_and_leaves_for_last_those_that_can_go_together():
    shares = {"a": "", "b": "x", "c": "xyz", "d": "y", "e": "z", "down": ""}
    fleet = [batches.Candidate(name, budgets=dict.fromkeys(budgets, 1)) for name, budgets in shares.items()]
    limits = batches.Limits(6, 12, disruptions_allowed=dict.fromkeys("xyz", 1), unavailable=frozenset(["down"]))
    (stage,) = batches.stages(batches.plan(fleet, limits))
    assert (stage[:2], set(stage[2:])) == (["down", "c"], set("abde"))
