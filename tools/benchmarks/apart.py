"""The time out of service of a node of a proven kind, with default settings: all four migrations at once, beside one after another."""

from lab import inventory
from tests import snapshots

from . import rig
from .figures import show_median

PAIRS = 3
TOGETHER, APART = [list(snapshots.ALL)], [[migration] for migration in snapshots.ALL]
_WAIVERS = {**inventory.WAIVERS, "node.unwell": "The watch in service comes after the time that is measured"}


def seconds_until_settled(runs: list[list[str]]) -> float:
    """By the reports' phases, because static_pods alone cordons nothing."""
    rig.reset()
    total = 0.0
    for migrations in runs:
        rig.spread_web_pods()
        phases = rig.phases_of(rig.timed(migrations, waivers=_WAIVERS))
        print(f"  {', '.join(migrations)}: {phases}", flush=True)
        total += sum(seconds for phase, seconds in phases.items() if phase != "settle")
    return total


def three_times(runs: list[list[str]]) -> list[float]:
    """Each way needs its own proofs, since a migration can change the kind that the next one meets."""
    rig.reset()
    for migrations in runs:
        rig.prove(migrations)
    return [seconds_until_settled(runs) for _pair in range(PAIRS)]


def measure() -> None:
    rig.start()
    ratios = [together / apart for together, apart in zip(three_times(TOGETHER), three_times(APART), strict=True)]
    show_median("all four at once, beside one after another", ratios, 0.5)
