"""Waiting on a condition."""

import time
from typing import Callable, Optional

from .errors import RefitError

_SHORTEST_PAUSE = 0.02


def wait_until_clear(obstacle: Callable[[], Optional[str]], timeout: float, interval: float = 1) -> None:
    """Asks `obstacle` until it returns nothing. It says what is still in the way, and its last answer is the error.

    The pauses grow with the wait, up to `interval`, so that a short wait ends soon after its obstacle has gone.
    """
    started = time.monotonic()
    while True:
        remaining = obstacle()
        if not remaining:
            return
        waited = time.monotonic() - started
        if waited >= timeout:
            raise RefitError(f"after {timeout:.0f} s, {remaining}")
        time.sleep(min(_SHORTEST_PAUSE + waited / 10, interval))
