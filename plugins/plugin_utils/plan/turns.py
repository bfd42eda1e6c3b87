"""What a node runs, and what its history is to say of the coming turn. Pure."""

from ..migrations.registry import REPORT_PARTS
from ..model.history import Turn
from ..model.target import Target
from ..model.work import NodeWork


def runs_of(target: Target) -> dict[str, str]:
    """Returns what the reports show of a node, by name."""
    runs = {name: value for part in REPORT_PARTS.values() for name, value in part.runs(target).items()}
    runs.update(kubelet=target.node["kubelet"], kernel=target.facts["system"]["kernel"], os=target.facts["system"]["os"])
    return {name: str(value) for name, value in runs.items() if value is not None}


def coming(target: Target, work: NodeWork, run: str, holder: str) -> Turn:
    approval = target.settings.approved_plan if work.action == "migrate" else None
    turn = Turn(run, holder, work.action, target.host, work.migrations, approval, before=_before(target, work), goal=work.goal)
    return turn.with_waivers(target.settings.waivers)


def _before(target: Target, work: NodeWork) -> dict[str, str]:
    """A resumed node is partly changed, so it keeps what it ran when the interrupted run began."""
    runs, record, last = runs_of(target), target.interrupted, target.history.last
    if not record or record.action != work.action:
        return runs
    if last and last.action == work.action and last.result != "finished":
        return last.before
    # Release 0.1.0 kept only one value for each migration.
    changed = {key for name, part in REPORT_PARTS.items() if name in record.migrations for key in part.runs(target)}
    known = {name: value for name, value in record.before.items() if value}
    return {**known, **{key: value for key, value in runs.items() if key not in changed}}
