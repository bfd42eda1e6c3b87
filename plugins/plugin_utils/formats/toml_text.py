"""Sets, removes and moves keys in TOML, keeping its comments and line endings."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...module_utils.errors import Refusal
from ..model.edits import BOM
from ..model.libraries import require
from ..model.nested import Json, dig
from . import limits
from .toml_statements import Path, Statement, dotted, inline, parse, split


class Document:
    """Every edit is parsed back, and kept only if it changed nothing else."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._original = text.removeprefix(BOM)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._statements: list[Statement] | None = None
        self.data = _load(name, self._original)

    @property
    def text(self) -> str:
        """Without a byte order mark, which containerd 2 does not accept."""
        return self._original if self._statements is None else self._join(self._statements)

    def masked(self, mask: Callable[[Path, Any], Any]) -> str:
        """The text with each value that `mask` changes replaced. A comment is passed with an empty path."""
        shown = []
        for _section, path, statement in _located(self._split()):
            if statement.keys and not statement.is_header:
                value = (parse(f"value = {statement.value}") or {})["value"]
                statement = statement if (safe := mask(path, value)) == value else replace(statement, value=inline(safe))
            shown.append(replace(statement, lead=mask((), statement.lead)) if statement.is_comment else statement)
            shown[-1] = replace(shown[-1], trail=mask((), statement.trail))
        return self._join(shown)

    def set(self, path: Path, value: Any) -> None:
        if (current := dig(self.data, *path)) == value and type(current) is type(value):
            return
        expected = _with(self.data, path, value)
        statements = self._in_place(path, expected) or self._inserted(self._split(), path, Statement("", inline(value), self._newline))
        self._commit(statements, expected, path)

    def remove(self, path: Path) -> None:
        """Its comments stay."""
        if dig(self.data, *path) is None:
            return
        expected = _with(self.data, path, None)
        statements = []
        for _section, own, statement in _located(self._in_place(path[:-1], expected) or self._split()):
            if not statement.keys or own[: len(path)] != path:
                statements.append(statement)
            elif "#" in statement.trail:
                statements.append(Statement(statement.indent + statement.trail[statement.trail.index("#") :]))
        self._commit(statements, expected, path)

    def move(self, old: Path, new: Path) -> None:
        """Merges into what is at the new place, and wins over it."""
        if (value := dig(self.data, *old)) is None:
            return
        expected = _with(self.data, old, None)
        for path, leaf in leaves(value, new):
            expected = _with(expected, path, leaf)
        if self._means(statements := self._moved(old, new), expected):
            self._commit(statements, expected, old)
            return
        for path, leaf in leaves(value, new):
            self.set(path, leaf)
        self.remove(old)

    def _split(self) -> list[Statement]:
        """Most files need no edit, and are never split."""
        if self._statements is None:
            self._statements = split(self._original)
        return self._statements

    def _in_place(self, path: Path, expected: Json) -> list[Statement] | None:
        """Where one assignment holds the path, itself or inside an inline table."""
        for index, (_section, own, statement) in enumerate(_located(self._split())):
            if statement.keys and not statement.is_header and path[: len(own)] == own:
                return [*self._split()[:index], replace(statement, value=inline(dig(expected, *own))), *self._split()[index + 1 :]]
        return None

    def _inserted(self, statements: list[Statement], path: Path, value: Statement, above: list[Statement] | None = None) -> list[Statement]:
        table = path[:-1]
        # A table that dotted keys have made cannot have a header too.
        neighbours = [
            (index, section, statement)
            for index, (section, own, statement) in enumerate(_located(statements))
            if statement.keys
            and table[: len(section)] == section
            and (section == table or (len(own) > len(section) + 1 and own[len(section)] == table[len(section)]))
        ]
        opening: list[Statement] = []
        if neighbours:
            index, section, last = neighbours[-1]
            position, indent = index + 1, f"{last.indent}  " if last.is_header else last.indent
        elif table:
            position, section, indent = len(statements), table, "  "
            opening = [Statement(self._newline)] if statements and statements[-1].text.strip() else []
            opening.append(Statement("[", dotted(table), "]" + self._newline, table, is_header=True))
        else:
            position, section, indent = 0, (), ""
        keys = path[len(section) :]
        assignment = replace(value, lead=f"{indent}{dotted(keys)} = ", keys=keys)
        return [*statements[:position], *opening, *(above or []), assignment, *statements[position:]]

    def _moved(self, old: Path, new: Path) -> list[Statement]:
        statements: list[Statement] = []
        taken = []
        for section, own, statement in _located(self._split()):
            if not statement.keys or own[: len(old)] != old:
                statements.append(statement)
            elif statement.is_header:
                statements.append(statement.renamed(new + own[len(old) :]))
            elif section[: len(old)] == old:
                statements.append(statement)
            else:
                above: list[Statement] = []
                while statements and statements[-1].is_comment:
                    above.insert(0, statements.pop())
                taken.append((new + own[len(old) :], statement, above))
        for path, statement, above in taken:
            statements = self._inserted(statements, path, statement, above)
        return statements

    def _means(self, statements: list[Statement], expected: Json) -> bool:
        headers = [statement.keys for statement in statements if statement.is_header and "[[" not in statement.lead]
        data = parse(self._join(statements))
        return data is not None and len(headers) == len(set(headers)) and dict(leaves(data)) == dict(leaves(expected))

    def _commit(self, statements: list[Statement], expected: Json, path: Path) -> None:
        if not self._means(statements, expected):
            raise Refusal("file.not_editable", f"{self.name}: {dotted(path)} cannot be changed without rewriting the file")
        self._statements, self.data = statements, parse(self._join(statements)) or {}

    def _join(self, statements: list[Statement]) -> str:
        texts = [statement.text for statement in statements]
        return "".join([text if text.endswith("\n") else text + self._newline for text in texts[:-1]] + texts[-1:])


def leaves(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from leaves(value, (*path, key))
    else:
        yield path, data


def _located(statements: list[Statement]) -> Iterator[tuple[Path, Path, Statement]]:
    """Each with the table that it stands in, and its own full path."""
    section: Path = ()
    for statement in statements:
        section = statement.keys if statement.is_header else section
        yield section, section if statement.is_header else section + statement.keys, statement


def _with(data: Json, path: Path, value: Any) -> Json:
    """A copy. None removes the key."""
    place = result = copy.deepcopy(data)
    for name in path[:-1]:
        place = place.setdefault(name, {})
        if not isinstance(place, dict):
            raise Refusal("file.unreadable", f"containerd's config has a value where the table {name} belongs")
    place[path[-1]] = value
    if value is None:
        del place[path[-1]]
    return result


def _load(name: str, text: str) -> Json:
    if len(text.encode()) > limits.MAX_TOML_BYTES:
        raise limits.too_large(name, f"{limits.MAX_TOML_BYTES >> 10} KiB of TOML")
    toml = require("tomlkit")
    try:
        data: Json = toml.parse(text).unwrap()
    except (toml.exceptions.TOMLKitError, RecursionError) as error:
        # Newer releases of tomlkit have a limit of their own.
        if isinstance(error, RecursionError) or "nested more than" in str(error):
            raise limits.too_deep(name) from None
        raise Refusal("file.unreadable", f"{name}, line {_line_of(error, text)}: not valid TOML") from None
    limits.check_depth(name, data)
    return data


def _line_of(error: Exception, text: str) -> int:
    """tomlkit gives no line, or the end of the table, for a key that is defined twice."""
    if "already exists" not in str(error) and hasattr(error, "line"):
        return int(error.line)
    so_far = ""
    for statement in split(text):
        if parse(so_far + statement.text) is None:
            break
        so_far += statement.text
    return so_far.count("\n") + 1
