"""Whether one more node may start beside those that are out. Pure, and by the planner's own rule."""

from collections.abc import Collection
from dataclasses import replace

from . import batches
from .batches import Candidate, Limits


def obstacle(node: Candidate, out: Collection[Candidate], limits: Limits) -> str | None:
    """Says why the node has to wait. Only its own budgets count, so that it never waits for a contest between others."""
    if node.is_held:
        return None
    others = [replace(other, budgets={name: count for name, count in other.budgets.items() if name in node.budgets}) for other in out]
    return batches.conflict([*others, node], limits)


def drained(node: Candidate) -> Candidate:
    """Returns the node as it counts after its evictions, which the budgets' own status now shows.

    It keeps its claim on them, since an evicted Pod may be unable to return before this node does.
    """
    return replace(node, budgets=dict.fromkeys(node.budgets, 0))
