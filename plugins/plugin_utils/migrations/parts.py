"""What a migration adds to a node's list of steps. roll/steps.py puts each part in its place."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Generic, Literal, TypeVar

from ..api.client import Api
from ..model.edits import Edit
from ..model.nested import Json
from ..model.node import Node, Operation, writing
from ..model.reading import Reading
from ..model.settings import Settings
from ..model.work import Change, NodeWork

# A restore undoes only this run, after a failure.
Direction = Literal["migrate", "rollback", "restore"]


@dataclass(frozen=True)
class Controller:
    """What a step may use on the controller, besides the API."""

    # Private to this run, shared by its forks, and removed when it ends.
    scratch: Path
    open_url: Callable[[str], BinaryIO]


@dataclass
class Session:
    """What the steps of one task share."""

    api: Api
    node: Node
    controller: Controller
    # The node as it was last read.
    reading: Reading
    # By the name of an operation, its latest result.
    results: dict[str, Json] = field(default_factory=dict)


_SessionT = TypeVar("_SessionT", bound=Session)


@dataclass(frozen=True, repr=False)
class Call(Generic[_SessionT]):
    """A step that runs on the controller. Like an operation, it may return `changed` and a `diff`.

    Parts wait in a file between tasks, so `function` has to be one that pickle can name, or a `partial` of one.
    """

    step: str
    function: Callable[[_SessionT], Json | None]
    # Whether it heeds the node's check mode. Otherwise check mode skips it.
    has_check_mode: bool = False
    # Whether the operator is told of it only if it takes long.
    is_quiet: bool = False


Part = Operation | Call[Session]


@dataclass(frozen=True, repr=False)
class Preparation:
    """The parts that come before the node is read."""

    # Before the first batch, and changing nothing that is in use.
    staging: list[Part] = field(default_factory=list)
    # Right before the cordon. The baselines may need the API, and a node that is resumed past its drain keeps those that it has.
    checks: list[Part] = field(default_factory=list)
    baselines: Callable[[], list[Part]] = list


@dataclass(frozen=True, repr=False)
class Parts:
    """The parts that are computed from a reading, in their order."""

    # Before the kubelet stops, and only if it does.
    drained: list[Part] = field(default_factory=list)
    # The kubelet is stopped for these two, if the work restarts it.
    before_edits: list[Part] = field(default_factory=list)
    edits: list[Part] = field(default_factory=list)
    # After the reboot or the start.
    running: list[Part] = field(default_factory=list)
    # Waits on the node, beside the health check.
    checks: list[Part] = field(default_factory=list)
    # After the uncordon.
    lasting: list[Part] = field(default_factory=list)
    # What the health check asks besides: fields of `api.health.Expected`, and Pods that are new on the node.
    health: Json = field(default_factory=dict)
    new_pods: list[str] = field(default_factory=list)


@dataclass(frozen=True, repr=False)
class Job:
    """One migration on one node, in one direction."""

    work: NodeWork
    change: Change
    direction: Direction
    settings: Settings
    api: Api
    # A preview shows the files that result, and leaves out what only lasts for a part of the roll.
    is_preview: bool = False
    # Whether the playbook is `stage`.
    is_staging_only: bool = False

    @property
    def is_undo(self) -> bool:
        return self.direction != "migrate"

    @property
    def goal(self) -> str | None:
        return self.change.before if self.direction == "restore" else self.change.goal

    def writing(self, step: str, edits: list[Edit], origin: str | None = None, loader: str | None = None) -> list[Part]:
        return [*writing(step, self.work.run, self.change.migration, edits, origin, loader)]


def after(reading: Reading, parts: list[Part]) -> Reading:
    """Returns the reading as it will be once these parts have made their edits."""
    return reading.after(edit for part in parts if isinstance(part, Operation) for edit in part.edits)
