"""Waiting on a condition."""

import contextlib
import time
from typing import Callable, Iterator, List, Optional

from .errors import RefitError, Refusal

_SHORTEST_PAUSE = 0.15
# Each is told what is being waited for, and None when that wait is over.
_listeners: List[Callable[[Optional[str]], None]] = []


def wait_until_clear(obstacle: Callable[[], Optional[str]], timeout: float, interval: float = 1, finding: str = "") -> None:
    """Asks `obstacle` until it returns nothing. It says what is still in the way, and its last answer is the error, under the ID `finding` if there is one.

    The pauses grow with the wait, up to `interval`, so that a short wait ends soon after its obstacle has gone.
    """
    started = time.monotonic()
    while True:
        remaining = obstacle()
        if not remaining:
            tell(None)
            return
        waited = time.monotonic() - started
        if waited >= timeout:
            text = f"after {timeout:.0f} s, {remaining}"
            raise Refusal(finding, text) if finding else RefitError(text)
        tell(remaining)
        time.sleep(min(_SHORTEST_PAUSE + waited / 30, interval))


def tell(obstacle: Optional[str]) -> None:
    for listener in _listeners:
        listener(obstacle)


@contextlib.contextmanager
def listening(listener: Callable[[Optional[str]], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
