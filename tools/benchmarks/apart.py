"""One node's time out of service: all four migrations at once, beside one after another."""

from tests import snapshots

from . import rig
from .figures import show_ratio


def seconds_until_settled(migrations: list[str]) -> float:
    """By the report's phases, because static_pods alone cordons nothing."""
    rig.spread_web_pods()
    phases = rig.phases_of(rig.migrate(rig.TIMED, migrations=migrations))
    print(f"  {', '.join(migrations)}: {phases}", flush=True)
    return sum(seconds for phase, seconds in phases.items() if phase != "settle")


def measure() -> None:
    rig.start()
    rig.reset()
    together = seconds_until_settled(list(snapshots.ALL))
    rig.reset()
    apart = sum(seconds_until_settled([migration]) for migration in snapshots.ALL)
    show_ratio("all four at once, beside one after another", together, apart, 0.5)
