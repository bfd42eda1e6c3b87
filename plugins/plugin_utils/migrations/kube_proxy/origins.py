"""How far back a rollback goes. A switch that follows finalize lays a floor in the journal, and the rollback ends there."""

from ...api.objects import PROXY_LABEL
from ...model.facts import JournalFacts
from ...model.target import Target
from ...model.work import Action, Change
from . import checks
from .daemon_sets import is_split_in_use

_NAME = "kube_proxy"


def awaits_finalize(journal: JournalFacts) -> bool:
    return _NAME in journal["origins"] and _NAME not in journal["finalized"]


def can_roll_back(target: Target) -> bool:
    journal = target.facts["journal"]
    if _NAME in journal["origins"]:
        return not _has_missed_second_switch(target)
    # A node that has gone back after finalize has a label, and nothing to undo.
    return target.node["labels"].get(PROXY_LABEL) not in (None, journal["floors"].get(_NAME, "ipvs"))


def new_floor(target: Target, action: Action, change: Change) -> str | None:
    """Returns the mode before a switch that follows finalize, unless the journal has it already."""
    journal, proxy = target.facts["journal"], checks.installation(target)
    recorded = journal["origins"].get(_NAME)
    if not recorded:
        return None
    if action == "rollback":
        # The switch was interrupted before it wrote to the journal, so only the Node's annotation knew this goal.
        return change.goal if change.goal != recorded else None
    if proxy.get("kind") != "daemon_set":
        return None if awaits_finalize(journal) else change.before
    # Only finalize changes the original's mode. That also shows a finalize by release 0.1.0, which left no note.
    return change.before if change.before == proxy["mode"] != recorded else None


def _has_missed_second_switch(target: Target) -> bool:
    """Whether others are in a switch that follows finalize, and this node is still in the mode that they go back to."""
    proxy, recorded = checks.installation(target), target.facts["journal"]["origins"][_NAME]
    if not recorded or not proxy.get("split") or PROXY_LABEL in target.node["labels"]:
        return False
    return len({recorded, proxy["mode"], proxy["split"]}) == 3 and is_split_in_use(target.cluster)
