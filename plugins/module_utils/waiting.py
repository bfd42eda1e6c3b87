"""Waiting on a condition."""

import time
from typing import Callable, Optional

from .errors import RefitError


def wait_until_clear(obstacle: Callable[[], Optional[str]], timeout: float, interval: float = 1) -> None:
    """`obstacle` says what is still in the way, or None. Its last answer is the error."""
    deadline = time.monotonic() + timeout
    while True:
        remaining = obstacle()
        if not remaining:
            return
        if time.monotonic() >= deadline:
            raise RefitError(f"after {timeout:.0f} s, {remaining}")
        time.sleep(interval)
