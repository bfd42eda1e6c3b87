"""Version numbers as vendors write them: v1.34.3, 1.6.20~ds1, 6.1.0-40-cloud-amd64."""

import re
from typing import Tuple, Union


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
