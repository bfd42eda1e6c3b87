"""Version numbers as vendors write them: v1.34.3, 1.6.20~ds1, 6.1.0-40-cloud-amd64."""

import re
from typing import Optional, Sequence, Tuple, Union


def parse(text: Union[str, int, None]) -> Tuple[int, ...]:
    match = re.search(r"\d+(\.\d+)*", str(text))
    return tuple(int(part) for part in match.group().split(".")) if match else ()


def plain(text: str) -> str:
    return ".".join(map(str, parse(text)))


def line(text: str) -> str:
    return ".".join(map(str, parse(text)[:2]))


def older(text: Union[str, int, None], than: str) -> bool:
    """False where the version is not known."""
    return () < parse(text) < parse(than)


def first_with(text: Optional[str], firsts: Sequence[str]) -> Optional[str]:
    """Returns the nearest release with a feature, or None if this one has it. `firsts` are the first of their lines, oldest first."""
    later = [first for first in firsts if parse(first)[:2] >= parse(text)[:2]]
    return later[0] if later and older(text, later[0]) else None
