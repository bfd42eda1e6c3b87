"""Lists, counts, durations and others' text as a reader wants them."""

import re
from collections.abc import Sequence


def some(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names) if len(names) <= most else f"{', '.join(names[: most - 1])} and {len(names) - most + 1:,} more"


def counted(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith("ch") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def nodes_named(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{counted(len(names), 'Node')} ({some(names)})"


def duration(seconds: float) -> str:
    """A clock that has stepped back gives no time at all."""
    seconds = max(seconds, 0)
    if round(seconds) < 120:
        return f"{round(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if not hours:
        return f"{minutes} min"
    return f"{hours:,} h {minutes} min" if minutes else f"{hours:,} h"


def printable(text: str) -> str:
    """Text from a cluster must not steer the terminal, or turn the direction of what follows."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]", " ", text)
