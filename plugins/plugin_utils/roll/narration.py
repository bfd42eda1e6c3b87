"""Tells the operator what a task is doing: a line for each step, and during a long one what it waits for."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from ...module_utils import waiting
from ..model.masking import masked
from ..model.wording import duration, printable

# In seconds: the longest silence, and the shortest. Most waits are over before they are worth a line.
_LONGEST_SILENCE = 25
_SHORTEST_SILENCE = 5
_current: ContextVar["Narrator | None"] = ContextVar("narrator", default=None)


class Narrator:
    def __init__(self, subject: str, task: str, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._subject, self._say, self._clock = subject, say, clock
        # The task and the steps within it, outermost first, each with its start.
        self._steps = [(task, clock())]
        self._is_in_a_named_step = False
        self._obstacle: str | None = None
        self._told: str | None = None
        self._last_line = clock()

    def say(self, text: str) -> None:
        self._last_line = self._clock()
        self._say(printable(masked(f"{self._subject}: {text}")))

    @contextlib.contextmanager
    def step(self, name: str, is_quiet: bool = False) -> Iterator[None]:
        """A quiet step, or one within a step that was named, is named only if it takes long."""
        was_named = self._is_in_a_named_step
        if not is_quiet and not was_named:
            self.say(name)
            self._is_in_a_named_step = True
        outer, self._obstacle = self._steps, None
        self._steps = [*outer, (name, self._clock())]
        try:
            yield
        finally:
            self._steps, self._obstacle, self._told = outer, None, None
            self._is_in_a_named_step = was_named

    def hear(self, obstacle: str | None) -> None:
        self._obstacle = obstacle

    def beat(self) -> None:
        """Writes a line if one is due."""
        now, obstacle, (name, started) = self._clock(), self._obstacle, self._steps[-1]
        is_news = obstacle is not None and obstacle != self._told
        if now - self._last_line >= (_SHORTEST_SILENCE if is_news else _LONGEST_SILENCE):
            self._told = obstacle
            self.say(f"  waiting ({duration(now - started)}): {obstacle or _short(name)}")


def _short(name: str) -> str:
    """The steps of one visit have just been named in full."""
    first, *others = name.split("; ")
    return name if len(others) < 3 else f"{first}, or one of the {len(others)} steps after it"


@contextlib.contextmanager
def of(subject: str, task: str, say: Callable[[str], None]) -> Iterator[None]:
    """Narrates a task. A thread keeps the beat, since a step may block for minutes on its node."""
    narrator, is_over = Narrator(subject, task, say), threading.Event()

    def keep_beating() -> None:
        while not is_over.wait(1):
            narrator.beat()

    thread, token = threading.Thread(target=keep_beating, daemon=True), _current.set(narrator)
    thread.start()
    try:
        with waiting.listening(narrator.hear):
            yield
    finally:
        _current.reset(token)
        is_over.set()
        thread.join()


def step(name: str, is_quiet: bool = False) -> contextlib.AbstractContextManager[None]:
    narrator = _current.get()
    return narrator.step(name, is_quiet) if narrator else contextlib.nullcontext()


def say(text: str) -> None:
    if narrator := _current.get():
        narrator.say(text)
