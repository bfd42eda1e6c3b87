"""How far a node has come, as its annotation stores it. docs/state.md has the format."""

from dataclasses import dataclass, field, fields
from typing import Literal

from .nested import Json

FORMAT = 1
Phase = Literal["drain", "apply", "verify", "restore", "settle", "done"]
_KEPT_WHEN_DONE = ("phase", "edits", "planned", "proven", "took", "well")
_LEFT_OUT_WHEN_EMPTY = ("planned", "proven", "took", "proofs")


@dataclass(frozen=True)
class Progress:
    phase: Phase
    # A digest by migration, for the plan's fingerprint.
    edits: dict[str, str] = field(default_factory=dict)
    # The same for the last plan that was staged or begun. It stands in when the node is left out.
    planned: dict[str, str] = field(default_factory=dict)
    # By migration, what the finished node has proven for its kind. And the `cost` and `seconds` of its last turn.
    proven: dict[str, str] = field(default_factory=dict)
    took: Json = field(default_factory=dict)

    # What is being done.
    run: str = ""
    action: str = ""
    migrations: list[str] = field(default_factory=list)
    drain: bool = False
    origin: dict[str, str | None] = field(default_factory=dict)
    before: dict[str, str | None] = field(default_factory=dict)
    goal: dict[str, str | None] = field(default_factory=dict)
    proofs: dict[str, str] = field(default_factory=dict)

    # What was healthy before the drain.
    boot_id: str | None = None
    pods: list[str] = field(default_factory=list)
    resources: dict[str, str] = field(default_factory=dict)
    workloads: dict[str, int] = field(default_factory=dict)
    # By workload, whether it was well here. Only a node that is drained for a migration has this, and keeps it once it is migrated.
    well: dict[str, bool] | None = None

    # Whether refit cordoned the node, and the earlier values of the labels and annotations that it set.
    cordoned: bool = False
    marks: dict[str, dict[str, str | None]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, record: Json) -> "Progress":
        return cls(**{item.name: record[item.name] for item in fields(cls) if item.name in record})

    def as_json(self) -> Json:
        """A finished node keeps only what later plans and the watch on workloads need."""
        record = {name: value for name, value in vars(self).items() if self.phase != "done" or name in _KEPT_WHEN_DONE}
        for name in _LEFT_OUT_WHEN_EMPTY:
            if not record.get(name):
                record.pop(name, None)
        if self.well is None:
            del record["well"]
        return {"format": FORMAT, **record}
