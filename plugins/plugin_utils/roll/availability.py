"""Which Nodes are out of service. The API cannot select them, so each answer costs a row for every Node, and a window shares it."""

import time

from ..api import nodes
from ..api.client import Api
from ..api.nodes import Availability
from . import sealed
from .run import Run

_RECENT_SECONDS = 5
_FILE = "availability"


def now(run: Run, api: Api, finished: int) -> dict[str, Availability]:
    """Asks the API. `finished` is how many nodes the ledger had as finished before this call."""
    asked = time.monotonic()
    found = {name: state for name, state in nodes.own_availability(api).items() if state["cordoned"] or not state["ready"]}
    with run.alone(_FILE):
        sealed.write(run.folder / _FILE, (asked, finished, found))
    return found


def recent(run: Run, finished: list[str]) -> dict[str, Availability] | None:
    """Returns an answer of the last seconds, less the nodes that have been seen back in service since.

    It may let a node prepare. Neither a cordon nor a wait may rest on it.
    """
    if not (kept := sealed.read(run.folder / _FILE)):
        return None
    asked, count, found = kept
    if time.monotonic() - asked > _RECENT_SECONDS:
        return None
    return {name: state for name, state in found.items() if name not in finished[count:]}
