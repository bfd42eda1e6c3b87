"""Tries edits without making them, and keeps them with their diffs and refusals by migration."""

import contextlib
from collections.abc import Iterable, Iterator

from ...module_utils.errors import Refusal
from .edits import Edit
from .nested import Json


class Rehearsal:
    def __init__(self, migrations: Iterable[str]) -> None:
        self.refusals: dict[str, list[Json]] = {migration: [] for migration in migrations}
        self.diffs: dict[str, list[str]] = {migration: [] for migration in self.refusals}
        self.edits: dict[str, list[Edit]] = {migration: [] for migration in self.refusals}

    @contextlib.contextmanager
    def step(self, *migrations: str) -> Iterator[list[Edit]]:
        edits: list[Edit] = []
        try:
            yield edits
        except Refusal as refusal:
            for migration in migrations:
                self.refusals[migration].append({"id": refusal.finding, "evidence": refusal.evidence})
        self.edits[migrations[0]] += edits
        self.diffs[migrations[0]] += [edit.diff() for edit in edits]
