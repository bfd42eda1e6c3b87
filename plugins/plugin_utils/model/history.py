"""A node's turns, as its annotation stores them for the record of the migration. docs/state.md has the format."""

import json
from dataclasses import asdict, dataclass, field, fields, replace

from ...module_utils import shapes
from .masking import masked
from .nested import Json
from .progress import TIME, Phase

FORMAT = 1
# All of a Node's annotations may have 256 KiB, and every list of Nodes carries them.
_MOST_BYTES = 32 << 10
_MOST_WAIVER_BYTES = 8 << 10
_LONGEST_CAUSE = 1000


@dataclass(frozen=True)
class Turn:
    """What one run did on one node. A turn without a `result` is under way, or was interrupted."""

    run: str
    holder: str
    action: str
    host: str = ""
    migrations: list[str] = field(default_factory=list)
    approved_plan: str | None = None
    waivers: dict[str, str] = field(default_factory=dict)
    # How many more were in force than fit.
    more_waivers: int = 0
    before: dict[str, str] = field(default_factory=dict)
    goal: dict[str, str | None] = field(default_factory=dict)

    start: str = ""
    # Each with its `phase` and its `start`.
    phases: list[dict[str, str]] = field(default_factory=list)
    end: str | None = None
    result: str | None = None
    # Its `step`, `cause` and `state`.
    failure: dict[str, str] | None = None

    def with_waivers(self, waivers: dict[str, str]) -> "Turn":
        kept, size = {}, 0
        for key, reason in waivers.items():
            size += len(json.dumps({key: reason}))
            if size <= _MOST_WAIVER_BYTES:
                kept[key] = reason
        return replace(self, waivers=kept, more_waivers=len(waivers) - len(kept))

    def entering(self, phase: Phase, now: str) -> "Turn":
        last = self.phases[-1]["phase"] if self.phases else None
        if phase == "done":
            return replace(self, end=now, result="finished" if last == "settle" and not self.failure else "failed")
        return self if phase == last else replace(self, phases=[*self.phases, {"phase": phase, "start": now}])

    def finishing(self, now: str) -> "Turn":
        return replace(self, end=now, result="finished")

    def failing(self, step: str, cause: str, state: str, now: str) -> "Turn":
        # Masked first, since a password that is cut can no longer be told.
        return replace(self, end=now, result="failed", failure={"step": step, "cause": masked(cause)[:_LONGEST_CAUSE], "state": state})


@dataclass(frozen=True)
class History:
    turns: list[Turn] = field(default_factory=list)
    # How many turns after the first have made room for newer ones.
    dropped: int = 0
    # Why the annotation cannot be read. It is then left as it is.
    error: str | None = None

    @classmethod
    def from_text(cls, text: str | None) -> "History":
        try:
            record = None if text is None else json.loads(text)
            if record is not None:
                _SHAPE(record, "it")
        except (ValueError, RecursionError, shapes.Mismatch) as error:
            return cls(error=str(error))
        return cls.from_json(record)

    @classmethod
    def from_json(cls, record: Json | None) -> "History":
        record, names = record or {}, [item.name for item in fields(Turn)]
        turns = [Turn(**{name: turn[name] for name in names if name in turn}) for turn in record.get("turns", [])]
        return cls(turns, record.get("dropped", 0), record.get("error"))

    def as_json(self) -> Json | None:
        if self.error:
            return {"error": self.error}
        if not self.turns:
            return None
        turns = [{name: value for name, value in asdict(turn).items() if value} for turn in self.turns]
        return {"format": FORMAT, "turns": masked(turns), "dropped": self.dropped}

    @property
    def last(self) -> Turn | None:
        return self.turns[-1] if self.turns else None

    @property
    def last_roll(self) -> Turn | None:
        return next((turn for turn in reversed(self.turns) if turn.action != "finalize"), None)

    def continuing(self, turn: Turn, now: str) -> Turn:
        """Returns that run's turn as it is stored, or starts it."""
        return self.last if self.last and self.last.run == turn.run else replace(turn, start=turn.start or now)

    def with_turn(self, turn: Turn) -> "History":
        """The first turn always stays, since it says what the node ran before refit."""
        history = replace(self, turns=[*(earlier for earlier in self.turns if earlier.run != turn.run), turn])
        while len(history.turns) > 2 and len(json.dumps(history.as_json())) > _MOST_BYTES:
            history = History([history.turns[0], *history.turns[2:]], history.dropped + 1)
        return history


_TEXT = shapes.satisfying("a string", lambda value: isinstance(value, str))
_COUNT = shapes.number_up_to(1 << 31)
_TURN = shapes.record(
    {"run": _TEXT, "holder": _TEXT, "action": _TEXT, "start": TIME},
    {
        **dict.fromkeys(("host", "approved_plan", "result"), _TEXT),
        **dict.fromkeys(("waivers", "before"), shapes.mapping_of(_TEXT, _TEXT)),
        "migrations": shapes.list_of(_TEXT),
        "more_waivers": _COUNT,
        "goal": shapes.mapping_of(_TEXT, shapes.or_null(_TEXT)),
        "phases": shapes.list_of(shapes.record({"phase": _TEXT, "start": TIME})),
        "end": TIME,
        "failure": shapes.record({"step": _TEXT, "cause": _TEXT, "state": _TEXT}),
    },
)
_SHAPE = shapes.record({"format": shapes.format_number(FORMAT), "turns": shapes.list_of(_TURN)}, {"dropped": _COUNT})
