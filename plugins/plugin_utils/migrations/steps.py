"""What a migration's steps are made from, and where they go in a node's roll."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import BinaryIO, Literal

from ..api.client import Api
from ..model.edits import Edit
from ..model.nested import Json
from ..model.node import Node, Operation, writing
from ..model.reading import Reading
from ..model.settings import Settings
from ..model.work import Change, NodeWork

# A restore undoes only this run, after a failure.
Direction = Literal["migrate", "rollback", "restore"]


class Slot(Enum):
    """The places for a migration's steps, in their order. The first two come before the node is read."""

    STAGE = auto()  # before the first batch, and changing nothing that is in use
    SERVING = auto()  # right before the cordon
    DRAINED = auto()  # before the kubelet stops; only if it does
    STOPPED = auto()  # before the files change; the kubelet is stopped if the work restarts it
    EDIT = auto()  # the files change
    RUNNING = auto()  # after the reboot or the restart
    VERIFY = auto()  # waits on the node, beside the health check
    IN_SERVICE = auto()  # after the uncordon


@dataclass(frozen=True)
class Controller:
    """What a step may use on the controller, besides the API."""

    # Private to this run, shared by its forks, and removed when it ends.
    scratch: Path
    open_url: Callable[[str], BinaryIO]


@dataclass
class Session:
    """What the steps of one phase share."""

    api: Api
    node: Node
    controller: Controller
    # By the name of an operation, its latest result.
    results: dict[str, Json] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Call:
    """A step that runs on the controller. Like an operation, it may return `changed` and a `diff`.

    Steps wait in a file between tasks, so `function` has to be one that pickle can name, or a `partial` of one.
    """

    step: str
    function: Callable[[Session], Json | None]
    # Whether it heeds the node's check mode. Otherwise check mode skips it.
    has_check_mode: bool = False


Step = Operation | Call


@dataclass(frozen=True, repr=False)
class Job:
    """One migration on one node, in one direction."""

    work: NodeWork
    change: Change
    direction: Direction
    settings: Settings
    api: Api
    # Whether the kubelet is stopped in the slots STOPPED and EDIT.
    stops_kubelet: bool
    # A preview shows the files that result, and leaves out what only lasts for a part of the roll.
    is_preview: bool
    # Whether the playbook is `stage`.
    is_staging_only: bool
    # The node's files, with the edits of all earlier steps made. It is empty in the first two slots.
    reading: Reading = field(default_factory=lambda: Reading({}, {}, {}, is_live=True))

    @property
    def is_undo(self) -> bool:
        return self.direction != "migrate"

    @property
    def goal(self) -> str | None:
        return self.change.before if self.direction == "restore" else self.change.goal

    def writing(self, step: str, edits: list[Edit], origin: str | None = None, loader: str | None = None) -> list[Step]:
        return [*writing(step, self.work.run, self.change.migration, edits, origin, loader)]
