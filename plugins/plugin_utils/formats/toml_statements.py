"""TOML as a list of statements, each with its own text, so that an edit touches only its own lines."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ..model.libraries import require
from ..model.nested import Json

Path = tuple[str, ...]
_NAME = r"""[ \t]*(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*"""
_KEY = rf"{_NAME}(?:\.{_NAME})*"
_HEADER = re.compile(rf"([ \t]*\[\[?)({_KEY})(\]\]?)(.*)", re.DOTALL)
_ASSIGNMENT = re.compile(rf"({_KEY})=[ \t]*")
# Only a line with one of these can end a value that spans lines.
_CLOSING = re.compile(r"""[\]}]|"{3}|'{3}""")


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
    """None where it is no valid TOML."""
    toml = require("tomlkit")
    try:
        return dict(toml.parse(text).unwrap())
    except toml.exceptions.TOMLKitError:
        return None


def split(text: str) -> list[Statement]:
    """Takes valid TOML."""
    statements, pending = [], ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        pending += line
        if not pending.strip() or pending.lstrip().startswith("#"):
            statements.append(Statement(pending))
        elif header := _HEADER.fullmatch(pending):
            opening, key, closing, rest = header.groups()
            statements.append(Statement(opening, key, closing + rest, _path_of(key), is_header=True))
        elif (pending == line or _CLOSING.search(line)) and (data := parse(pending)) is not None:
            statements.append(_assignment(pending, data))
        else:
            continue
        pending = ""
    return statements


def dotted(keys: Path) -> str:
    return ".".join(key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else inline(key) for key in keys)


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{dotted((key,))} = {inline(item)}" for key, item in value.items()) + " }" if value else "{}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    return str(require("tomlkit").item(value).as_string())


def _assignment(text: str, data: Json) -> Statement:
    start = next(_ASSIGNMENT.finditer(text))
    # A # starts the comment only if the statement means the same without all that follows it.
    ends = [mark.start() for mark in re.finditer("#", text) if "\n" not in text[mark.start() :].rstrip("\n")]
    end = len(next((text[:end] for end in ends if parse(text[:end]) == data), text).rstrip())
    return Statement(start.group(), text[start.end() : end], text[end:], _path_of(start.group(1)))


def _path_of(key: str) -> Path:
    data: Any = parse(f"{key} = 1")
    path: Path = ()
    while isinstance(data, dict):
        ((name, data),) = data.items()
        path += (name,)
    return path
