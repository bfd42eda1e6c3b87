"""Keeps a roll within credentials that cannot be renewed. Without the API, a node could be neither uncordoned nor restored in full."""

from collections.abc import Iterator
from dataclasses import replace

from ..api.client import Api
from ..model.findings import Finding, finding
from ..model.wording import duration
from ..model.work import NodeWork, OutsideFault
from ..plan.estimate import Times

# For the last look at the nodes, and the lock.
_CLOSING_SECONDS = 60


def seconds_for(jobs: list[NodeWork], times: Times) -> float:
    """Returns what these nodes may take. One that is partly changed is finished whatever is left, so none is counted beside it."""
    return times.at_worst([work.cost for work in jobs]) if all(work.starts_with_the_drain for work in jobs) else 0


def obstacle(api: Api, node_seconds: float) -> str | None:
    """Says why a node that may take this long must not start. A restore would take as long again."""
    needed = 2 * node_seconds + _CLOSING_SECONDS
    if node_seconds > 0 and (left := api.seconds_left) < needed:
        return f"{_ending(left)}, and the next node may need {duration(needed)}"
    return None


def end_the_drain(api: Api, node_seconds: float) -> None:
    """Gives up a slow drain while the node can still be uncordoned."""
    if (left := api.seconds_left) < node_seconds + _CLOSING_SECONDS:
        raise OutsideFault(f"{_ending(left)}, which the drain has left too short for the rest")


def findings(api: Api, first_seconds: float, plan_seconds: float) -> Iterator[Finding]:
    """`first_seconds` is what the first new node may take, or 0 where the run has other work before it."""
    if first := obstacle(api, first_seconds):
        yield finding("cluster.credentials_end", "cluster", first)
    elif (left := api.seconds_left) < plan_seconds + first_seconds + _CLOSING_SECONDS:
        evidence = f"{_ending(left)}. The plan takes about {duration(plan_seconds)}, so a run will stop before its end"
        yield replace(finding("cluster.credentials_end", "cluster", evidence), severity="warning")


def _ending(seconds: float) -> str:
    return f"the credentials end in {duration(seconds)} and cannot be renewed"
