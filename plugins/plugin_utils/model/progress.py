"""How far a node has come, as its annotation stores it. docs/state.md has the format."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, get_args

from ...module_utils import shapes
from .nested import Json

FORMAT = 1
Phase = Literal["drain", "apply", "verify", "restore", "settle", "done"]
_KEPT_WHEN_DONE = ("phase", "edits", "proven", "took", "well", "workloads", "faults", "returned", "watch")
_LEFT_OUT_WHEN_EMPTY = ("proven", "took", "proofs", "returned", "watch")


@dataclass(frozen=True)
class Progress:
    phase: Phase
    # A digest by migration, for the plan's fingerprint.
    edits: dict[str, str] = field(default_factory=dict)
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
    # The owners' ready Pods. A node that ends without having waited for them keeps this.
    workloads: dict[str, int] = field(default_factory=dict)
    # By workload, whether it was well here. Only a node that is drained for a migration has this, and keeps it once it is migrated.
    well: dict[str, bool] | None = None
    # In a cluster with storage to wait for: the faults that no drain had caused, and when the node was put back in service.
    faults: dict[str, list[str]] | None = None
    returned: str = ""
    # Until a finished node has passed its watch in service: the `run`, its `action`, the `seconds`, and the `pods` and `resources` to keep.
    watch: Json = field(default_factory=dict)

    # Whether refit cordoned the node, and the earlier values of the labels and annotations that it set.
    cordoned: bool = False
    marks: dict[str, dict[str, str | None]] = field(default_factory=dict)

    @classmethod
    def from_json(cls, record: Json) -> "Progress":
        return cls(**{item.name: record[item.name] for item in fields(cls) if item.name in record})

    def as_json(self) -> Json:
        """A finished node keeps only what later plans, waits and the watch on workloads need."""
        record = {name: value for name, value in vars(self).items() if self.phase != "done" or name in _KEPT_WHEN_DONE}
        for name in _LEFT_OUT_WHEN_EMPTY:
            if not record.get(name):
                record.pop(name, None)
        if self.phase == "done" and not self.workloads:
            del record["workloads"]
        for name in ("well", "faults"):
            if record[name] is None:
                del record[name]
        return {"format": FORMAT, **record}


def _mapping(item: shapes.Shape) -> shapes.Shape:
    return shapes.mapping_of(shapes.TEXT, item)


def _is_time(value: object) -> bool:
    try:
        return isinstance(value, str) and bool(datetime.fromisoformat(value).tzinfo)
    except ValueError:
        return False


TIME = shapes.satisfying("a time", _is_time)
_TEXTS, _TEXT_OR_NULL = shapes.list_of(shapes.TEXT), shapes.or_null(shapes.TEXT)
_NUMBER = shapes.satisfying("a whole number", lambda value: isinstance(value, int))
_PODS = shapes.list_of(shapes.matching("a Pod's ID", "[^/]+/[^/]+/[^/]+"))
_ANY_PHASE = shapes.record(
    {"format": shapes.format_number(FORMAT), "phase": shapes.one_of(get_args(Phase))},
    {
        **dict.fromkeys(("edits", "proven", "proofs", "resources"), _mapping(shapes.TEXT)),
        **dict.fromkeys(("origin", "before", "goal"), _mapping(_TEXT_OR_NULL)),
        **dict.fromkeys(("drain", "cordoned"), shapes.BOOLEAN),
        "took": shapes.record({"cost": shapes.TEXT, "seconds": _NUMBER}),
        "boot_id": _TEXT_OR_NULL,
        "migrations": _TEXTS,
        "pods": _PODS,
        "workloads": shapes.mapping_of(shapes.matching("a workload", "[^/]+/[^/]+/[^/]+"), _NUMBER),
        "well": shapes.or_null(_mapping(shapes.BOOLEAN)),
        "faults": _mapping(_TEXTS),
        "returned": TIME,
        "watch": shapes.record(
            {"run": shapes.TEXT, "action": shapes.TEXT, "seconds": _NUMBER, "pods": _PODS, "resources": _mapping(shapes.TEXT)}
        ),
        "marks": _mapping(_mapping(_TEXT_OR_NULL)),
    },
)


def check(record: Any, place: str) -> None:
    """Is the shape of the annotation. An unfinished node's has to say what is being done."""
    _ANY_PHASE(record, place)
    if record["phase"] != "done":
        of_each = shapes.record(dict.fromkeys(record.get("migrations", []), _TEXT_OR_NULL))
        doing = {"run": shapes.TEXT, "action": shapes.one_of(("migrate", "rollback")), "migrations": _TEXTS}
        shapes.record({**doing, "before": of_each, "goal": of_each})(record, place)
