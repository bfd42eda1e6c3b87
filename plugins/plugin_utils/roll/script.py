"""Collects the steps of a node's migrations, slot by slot. Nothing here changes anything."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils.errors import Refusal
from ..api.client import Api
from ..api.health import Expected
from ..migrations.protocol import Migration
from ..migrations.registry import MIGRATIONS
from ..migrations.steps import Direction, Job, Slot, Step
from ..model.facts import HostFacts
from ..model.node import Operation
from ..model.progress import Progress
from ..model.reading import Reading
from ..model.settings import Settings
from ..model.work import Change, Disruption, NodeWork
from .run import Script

_WHILE_CORDONED = (Slot.DRAINED, Slot.STOPPED, Slot.EDIT, Slot.RUNNING, Slot.VERIFY)


@dataclass(frozen=True)
class Writer:
    """Writes the script of one node, in one direction."""

    work: NodeWork
    direction: Direction
    settings: Settings
    api: Api
    is_preview: bool = False
    is_staging_only: bool = False

    @property
    def stops_kubelet(self) -> bool:
        """A node that is resumed past its restart needs no other, unless it is restored."""
        is_past_restart = self.work.first_phase in ("verify", "settle") and self.direction != "restore" and not self.is_preview
        return self.work.restarts and not is_past_restart

    def jobs(self) -> Iterator[tuple[Migration, Job]]:
        """The least disruptive migration comes first, so that the boot entry is the last edit. An undo goes in reverse."""
        changes = sorted(self.work.changes, key=lambda change: change.disruption)
        for change in changes if self.direction == "migrate" else reversed(changes):
            job = Job(self.work, change, self.direction, self.settings, self.api, self.stops_kubelet, self.is_preview, self.is_staging_only)
            yield MIGRATIONS[change.migration], job

    def before_reading(self, slot: Slot) -> list[Step]:
        """Returns the steps of a slot that comes before the node is read. An undo first checks that it can be made."""
        steps = [step for migration, job in self.jobs() for step in migration.steps(slot, job)]
        if self.direction == "migrate":
            return steps
        return [replace(self._restore(self.work.migrations), step="Check that the files can be restored", check_mode=True), *steps]

    def script(self, reading: Reading, slots: tuple[Slot, ...] = _WHILE_CORDONED) -> Script:
        """Returns the steps of these slots. Each migration sees the files as the steps before it leave them."""
        script: Script = {}
        for slot in slots:
            jobs = [(migration, job) for migration, job in self.jobs() if self._takes_part(job.change, slot)]
            script[slot] = []
            if slot == Slot.EDIT and self.direction != "migrate" and jobs:
                script[slot].append(self._restore([migration.name for migration, _job in jobs]))
            for migration, job in jobs:
                steps = migration.steps(slot, replace(job, reading=reading))
                reading = reading.after(edit for step in steps if isinstance(step, Operation) for edit in step.edits)
                script[slot] += steps
        return script

    def expected(self, baseline: Progress, boot_id: str) -> Expected:
        """Returns what the health check asks of the changed node."""
        expected = Expected(
            node=self.work.node,
            timeout=self.settings.verify_timeout,
            boot_id=boot_id,
            pods=baseline.pods,
            resources=baseline.resources,
            probe_image=self.work.probe_image if self.work.drains else None,
            probe_namespace=self.settings.probe_namespace,
            probe_patch=self.settings.probe_patch,
            soak=self.settings.soak_time,
        )
        for migration, job in self.jobs():
            expected = migration.expect(job, expected)
        return expected

    def _takes_part(self, change: Change, slot: Slot) -> bool:
        if self.stops_kubelet:
            return True
        if slot in (Slot.STOPPED, Slot.EDIT):
            return change.disruption < Disruption.RESTART
        return slot != Slot.DRAINED

    def _restore(self, migrations: list[str]) -> Operation:
        """Undoes all in one operation, since only the journal knows the order in which they edited a file that they share."""
        run = self.work.run if self.direction == "restore" else None
        return Operation("Restore the files", "restore", {"migrations": migrations, "run": run})


def refuse_other_edits(work: NodeWork, planned: HostFacts, fresh: HostFacts) -> None:
    """Refuses a node whose files now call for other edits than those that were assessed and approved."""
    # Halfway through a migration, its edits are those that the interrupted run had approved.
    for name in work.migrations if work.first_phase == "drain" else work.digests:
        if _comparable(MIGRATIONS[name].node_edits(planned)) != _comparable(MIGRATIONS[name].node_edits(fresh)):
            raise Refusal("plan.not_approved", f"the node has changed since the plan was made, and {name} would now edit it differently")


def _comparable(edits: Any) -> str:
    """An edit that has only moved to another line is the same edit."""
    return re.sub(r"@@ [-+\d, ]+ @@", "@@", json.dumps(edits, sort_keys=True, default=str))
