"""Collects what a node's migrations add to its steps, and what they have against its facts. Nothing here changes anything."""

import json
import re
from dataclasses import replace
from typing import Any

from ...module_utils.containerd import package_locks
from ...module_utils.errors import Refusal
from ..api.client import Api
from ..migrations.parts import Direction, Job, Part, Parts, after
from ..migrations.protocol import Migration
from ..migrations.registry import MIGRATIONS
from ..model.facts import HostFacts
from ..model.node import Operation
from ..model.reading import Reading
from ..model.settings import Settings
from ..model.work import Disruption, NodeWork

Jobs = list[tuple[Migration, Job]]


def jobs(work: NodeWork, direction: Direction, settings: Settings, api: Api, **options: bool) -> Jobs:
    """The least disruptive migration comes first, so that the boot entry is the last edit. An undo goes in reverse."""
    if direction == "restore" or (options.get("is_preview") and not work.starts_with_the_drain):
        # These hold all edits, however far the node has come.
        work = replace(work, first_phase="apply")
    changes = sorted(work.changes, key=lambda change: change.disruption)
    if direction != "migrate":
        changes.reverse()
    return [(MIGRATIONS[change.migration], Job(work, change, direction, settings, api, **options)) for change in changes]


def staging(of: Jobs) -> list[Part]:
    return [*_restorable(of), *(part for migration, job in of for part in migration.preparation(job).staging)]


def before_the_cordon(of: Jobs) -> list[Part]:
    found: list[Part] = [*_restorable(of)]
    for migration, job in of:
        preparation = migration.preparation(job)
        found += preparation.checks
        if job.work.starts_with_the_drain:
            found += preparation.baselines()
    return found


def parts(of: Jobs, reading: Reading) -> Parts:
    """Returns the parts of all the migrations. Each sees the files as the edits before its own leave them."""
    whole, edited = Parts(), []
    for migration, job in of:
        own = migration.parts(job, reading)
        if job.work.stops_kubelet:
            whole.drained.extend(own.drained)
        # A node that is resumed past its restart has the edits that needed it.
        if job.work.stops_kubelet or migration.disruption < Disruption.RESTART:
            whole.before_edits.extend([*_origin(job), *own.before_edits])
            whole.edits.extend(own.edits)
            reading = after(reading, own.edits)
            edited.append((migration, job))
        whole.running.extend(own.running)
        whole.checks.extend(own.checks)
        whole.lasting.extend(own.lasting)
        whole.health.update(own.health)
        whole.new_pods.extend(own.new_pods)
    whole.edits[:0] = _restoring(edited)
    # The checks are independent, so the operations go first and share one visit.
    whole.checks.sort(key=lambda part: not isinstance(part, Operation))
    return whole


def refuse_other_edits(work: NodeWork, planned: HostFacts, fresh: HostFacts) -> None:
    """Refuses a node whose files now call for other edits than those that were assessed and approved."""
    # Halfway through a migration, its edits are those that the interrupted run had approved.
    for name in work.migrations if work.starts_with_the_drain else work.digests:
        if _comparable(MIGRATIONS[name].edits(planned)) != _comparable(MIGRATIONS[name].edits(fresh)):
            raise Refusal("plan.not_approved", f"the node has changed since the plan was made, and {name} would now edit it differently")


def _origin(job: Job) -> list[Operation]:
    """An interrupted undo may have emptied the journal, and left the node running what it was undoing. Only the Node still knows."""
    change = job.change
    if job.is_undo or not job.work.is_resumed or not change.origin or change.disruption < Disruption.RESTART:
        return []
    return [
        Operation("Note what the node ran", "note_origin", {"run": job.work.run, "migration": change.migration, "origin": change.origin})
    ]


def _restoring(of: Jobs) -> list[Operation]:
    """Undoes all in one operation, since only the journal knows the order in which they edited a file that they share."""
    if not of or not (job := of[0][1]).is_undo:
        return []
    arguments = {"migrations": [migration.name for migration, _job in of], "run": job.work.run if job.direction == "restore" else None}
    return [Operation("Restore the files", "restore", arguments, seconds=package_locks.PATIENCE_SECONDS)]


def _restorable(of: Jobs) -> list[Operation]:
    return [replace(restore, step="Check that the files can be restored", check_mode=True) for restore in _restoring(of)]


def _comparable(edits: Any) -> str:
    """An edit that has only moved to another line is the same edit."""
    return re.sub(r"@@ [-+\d, ]+ @@", "@@", json.dumps(edits, sort_keys=True, default=str))
