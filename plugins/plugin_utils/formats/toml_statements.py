"""TOML as a list of statements, each with its own text, so that an edit touches only its own lines."""

import contextlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils.errors import Refusal
from ..model.libraries import require
from ..model.nested import Json, dig
from . import limits

if sys.version_info >= (3, 11):
    import tomllib

Path = tuple[str, ...]
_NAME = r"""[ \t]*(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*"""
_KEY = rf"{_NAME}(?:\.{_NAME})*"
_HEADER = re.compile(rf"([ \t]*\[\[?)({_KEY})(\]\]?)(.*)", re.DOTALL)
_ASSIGNMENT = re.compile(rf"({_KEY})=[ \t]*")
# A string's end is optional, so that an open one is scanned only once.
_STRINGS = (r'"""(?:[^"\\]|\\.|"(?!""))*"{0,5}', r"'{3}(?:[^']|'(?!''))*'{0,5}", r'"(?:[^"\\\n]|\\.)*"?', r"'[^'\n]*'?")
_TOKEN = re.compile("|".join([*_STRINGS, r"#[^\n]*", r"[][{}.,=\n]"]), re.DOTALL)


@dataclass(frozen=True)
class Statement:
    """A header, an assignment, or with no keys a comment or a blank line. `lead + value + trail` is its text."""

    lead: str
    value: str = ""
    trail: str = ""
    keys: Path = ()
    is_header: bool = False

    @property
    def text(self) -> str:
        return self.lead + self.value + self.trail

    @property
    def indent(self) -> str:
        return self.lead[: len(self.lead) - len(self.lead.lstrip(" \t"))]

    @property
    def is_comment(self) -> bool:
        return self.lead.lstrip().startswith("#")

    def renamed(self, keys: Path) -> "Statement":
        return replace(self, value=dotted(keys), keys=keys)


def parse(text: str) -> Json | None:
    """None where it is no valid TOML.

    tomllib goes first, since tomlkit takes quadratic time over dotted keys and over tables that are out of order.
    tomlkit also reads TOML 1.1, and keeps the carriage returns in a string that spans lines.
    """
    may_lose_returns = "\r" in text and ('"""' in text or "'''" in text)
    if sys.version_info >= (3, 11) and not may_lose_returns:
        with contextlib.suppress(ValueError):
            return tomllib.loads(text)
    toml = require("tomlkit")
    try:
        return dict(toml.parse(text).unwrap())
    except (toml.exceptions.TOMLKitError, RecursionError):
        return None


def read(name: str, text: str) -> Iterator[tuple[int, Statement, Any]]:
    """Yields each statement after the number of its line, and before an assignment's value. Whether they fit together is not checked."""
    number = 1
    for own, comment in _cut(name, text):
        if (data := parse(own)) is None:
            raise invalid(name, number + _lines_before_error(own))
        if not data:
            yield number, Statement(own), None
        elif header := _HEADER.fullmatch(own):
            opening, key, closing, rest = header.groups()
            yield number, Statement(opening, key, closing + rest, _path_of(key), is_header=True), None
        elif start := _ASSIGNMENT.match(own):
            end, keys = len(own[:comment].rstrip()), _path_of(start.group(1))
            limits.check_depth(name, data)
            yield number, Statement(start.group(), own[start.end() : end], own[end:], keys), dig(data, *keys)
        else:
            raise invalid(name, number)
        number += own.count("\n")


def invalid(name: str, line: int) -> Refusal:
    return Refusal("file.unreadable", f"{name}, line {line}: not valid TOML")


def dotted(keys: Path) -> str:
    return ".".join(key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else inline(key) for key in keys)


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{dotted((key,))} = {inline(item)}" for key, item in value.items()) + " }" if value else "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return str(require("tomlkit").item(value).as_string())


def _cut(name: str, text: str) -> Iterator[tuple[str, int | None]]:
    """Yields each statement's text, and where its closing comment starts. Refuses deep nesting, before a parser meets it."""
    start, depth, dots = 0, 0, 0
    comment = None
    for token in _TOKEN.finditer(text):
        mark = text[token.start()]
        if mark == ".":
            dots += 1
        elif mark not in "\"'":
            dots = 0
        if mark in "[{":
            depth += 1
        elif mark in "]}":
            depth -= 1
        elif mark == "#" and depth == 0:
            comment = token.start() - start
        elif mark == "\n" and depth <= 0:
            yield text[start : token.end()], comment
            start, depth, comment = token.end(), 0, None
        if max(depth, dots + 1) >= limits.MAX_DEPTH:
            raise limits.too_deep(name)
    if start < len(text):
        yield text[start:], comment


def _lines_before_error(statement: str) -> int:
    """tomlkit gives no line, or the end of the table, for a key that is defined twice."""
    toml = require("tomlkit")
    try:
        toml.parse(statement)
    except (toml.exceptions.TOMLKitError, RecursionError) as error:
        if "already exists" not in str(error) and hasattr(error, "line"):
            return int(error.line) - 1
    return 0


def _path_of(key: str) -> Path:
    data: Any = parse(f"{key} = 1")
    path: Path = ()
    while isinstance(data, dict):
        ((name, data),) = data.items()
        path += (name,)
    return path
