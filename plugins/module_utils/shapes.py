"""Checks of the JSON that refit stores on a node, which has no schema library. A message names the place and never the value."""

import json
import re
from typing import Any, Callable, Dict, Iterable, Optional

from .errors import RefitError
from .texts import encode

# Takes a value and the words for its place.
Shape = Callable[[Any, str], None]
Fields = Dict[str, Shape]


class Mismatch(RefitError):
    pass


def satisfying(expected: str, fits: Callable[[Any], object]) -> Shape:
    def check(value: Any, place: str) -> None:
        if not fits(value):
            raise Mismatch(f"{place} is not {expected}")

    return check


def matching(expected: str, pattern: str) -> Shape:
    return satisfying(expected, lambda value: _is_text(value) and re.fullmatch(pattern, value, re.DOTALL))


def one_of(choices: Iterable[str]) -> Shape:
    names = sorted(choices)
    return satisfying(f"one of {', '.join(names)}", lambda value: value in names)


def number_up_to(highest: int) -> Shape:
    return satisfying(
        f"a number from 0 to {highest}", lambda value: isinstance(value, int) and not isinstance(value, bool) and 0 <= value <= highest
    )


def format_number(number: int) -> Shape:
    return satisfying(f"{number}, which this release reads", lambda value: value == number)


def or_null(shape: Shape) -> Shape:
    def check(value: Any, place: str) -> None:
        if value is not None:
            shape(value, place)

    return check


def list_of(item: Shape) -> Shape:
    def check(value: Any, place: str) -> None:
        LIST(value, place)
        for number, found in enumerate(value, 1):
            item(found, f"{place}: item {number}")

    return check


def mapping_of(key: Shape, item: Shape) -> Shape:
    def check(value: Any, place: str) -> None:
        MAPPING(value, place)
        for name, found in value.items():
            key(name, f"{place}: a key")
            item(found, f"{place}: a value")

    return check


def record(required: Fields, optional: Optional[Fields] = None) -> Shape:
    """Lets other fields pass, so that a later release can add some."""
    fields = {**required, **(optional or {})}

    def check(value: Any, place: str) -> None:
        MAPPING(value, place)
        for name, shape in fields.items():
            if name in value:
                shape(value[name], f"{place}: {name}")
            elif name in required:
                raise Mismatch(f"{place} lacks {name}")

    return check


def chosen_by(field: str, shapes: Fields) -> Shape:
    """Returns the shape of a record in which one field says what the others are."""
    has_choice = record({field: one_of(shapes)})

    def check(value: Any, place: str) -> None:
        has_choice(value, place)
        shapes[value[field]](value, place)

    return check


def damage(text: str, shape: Shape, place: str = "it") -> Optional[str]:
    """Says why a text is no JSON of this shape."""
    try:
        shape(json.loads(text), place)
    except (ValueError, RecursionError):
        return f"{place} is not JSON"
    except Mismatch as error:
        return str(error)
    return None


def _is_text(value: Any) -> bool:
    """Whether it is a string that a system call would take."""
    try:
        return isinstance(value, str) and b"\0" not in encode(value)
    except UnicodeEncodeError:
        return False


TEXT = satisfying("a string", _is_text)
BOOLEAN = satisfying("true or false", lambda value: isinstance(value, bool))
LIST = satisfying("a list", lambda value: isinstance(value, list))
MAPPING = satisfying("a mapping", lambda value: isinstance(value, dict))
