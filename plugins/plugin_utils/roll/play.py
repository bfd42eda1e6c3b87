"""What the batches of a role share in the user's own play, so that the cluster is surveyed once and one report tells of them all."""

from dataclasses import dataclass

from ..model.facts import Snapshot
from ..model.nested import Json
from ..model.settings import Settings
from ..plan.watch import Lookout
from . import sealed
from .run import Run


@dataclass
class Play:
    """As the last batch has left it."""

    snapshot: Snapshot
    report: Json
    lookout: Lookout
    # By inventory name, of the hosts that have had their batch.
    settings: dict[str, Settings]


def of(run: Run) -> Play | None:
    return sealed.read(run.play_file) if run.play_file else None


def is_last_batch(run: Run, hosts: list[str]) -> bool:
    """`hosts` are all the play's. Ansible lists them in the inventory's order, whatever order the batches have."""
    earlier = of(run)
    return set(hosts) <= {*run.hosts, *(earlier.settings if earlier else ())}


def keep(run: Run, play: Play) -> None:
    if run.play_file and run.is_last_batch:
        run.play_file.unlink(missing_ok=True)
    elif run.play_file:
        sealed.write(run.play_file, play)
