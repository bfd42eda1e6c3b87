"""Sets, removes and moves keys in TOML, keeping its comments and line endings."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.texts import BOM
from ..model.nested import Json, dig
from . import limits
from .toml_outline import Address, Conflict, Entry, Outline
from .toml_statements import Path, Statement, dotted, inline, invalid, read

# For each path, the names of the documents that have it or once had it.
Register = dict[Path, set[str]]


class Document:
    """An edit is refused unless TOML's rules allow it, and the edited text is parsed back before anyone gets it.

    An edit costs as much as the keys that it touches. `data` and `text` are built anew after one, so a loop of edits reads with `get`.
    """

    def __init__(self, name: str, text: str, register: Register | None = None) -> None:
        """Documents that share a `register` enter their paths in it, so that nobody has to ask each of them."""
        self.name = name
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._register = register
        text = text.removeprefix(BOM)
        limits.check_utf8(name, text)
        if len(text.encode()) > limits.MAX_TOML_BYTES:
            raise limits.too_large(name, f"{limits.MAX_TOML_BYTES >> 10} KiB of TOML")
        self._outline = _load(name, text)
        self._text: str | None = text
        self._data: Json | None = None
        limits.check_depth(name, self.data)
        self._enter((), self.data)

    @property
    def data(self) -> Json:
        if self._data is None:
            self._data = self._outline.table(())
        return self._data

    @property
    def text(self) -> str:
        """Without a byte order mark, which containerd 2 does not accept."""
        if self._text is None:
            text = self._join([_written(entry) for entry in self._outline.entries])
            if _load(self.name, text).table(()) != self.data:
                raise Refusal("file.not_editable", f"{self.name} cannot be changed without rewriting the file")
            self._text = text
        return self._text

    def get(self, *path: str, default: Any = None) -> Any:
        """Returns a copy, which later edits leave alone."""
        if holder := self._outline.holder(path):
            return copy.deepcopy(_inside(holder, path, default))
        return self._outline.table(path) if self._outline.under(path) else default

    def has(self, *path: str) -> bool:
        if holder := self._outline.holder(path):
            return _inside(holder, path) is not None
        return bool(self._outline.under(path))

    def is_empty_table(self, *path: str) -> bool:
        if holder := self._outline.holder(path):
            return bool(_inside(holder, path) == {})
        entries = self._outline.under(path)
        return len(entries) == 1 and entries[0].address == path

    def masked(self, mask: Callable[[Path, Any], Any]) -> str:
        """The text with each value that `mask` changes replaced. A comment is passed with an empty path."""
        shown = []
        for entry in self._outline.entries:
            statement = _written(entry)
            if statement.is_comment:
                statement = replace(statement, lead=mask((), statement.lead))
            elif statement.keys and not statement.is_header and (safe := mask(_names(entry.address), entry.value)) != entry.value:
                statement = replace(statement, value=inline(safe))
            shown.append(replace(statement, trail=mask((), statement.trail)))
        return self._join(shown)

    def set(self, path: Path, value: Any) -> None:
        if (current := self.get(*path)) == value and type(current) is type(value):
            return
        self._refuse_a_value_above(path)
        value = copy.deepcopy(value)
        if holder := self._outline.holder(path):
            _set_inside(holder, path, value)
        else:
            try:
                with self._outline.all_or_nothing():
                    self._insert(path, Entry((), Statement("", inline(value), self._newline), value=value), [])
            except Conflict:
                raise Refusal("file.not_editable", f"{self.name}: {dotted(path)} cannot be changed without rewriting the file") from None
        self._enter(path, value)
        self._data = self._text = None

    def remove(self, path: Path) -> None:
        """Its comments stay."""
        if not self.has(*path):
            return
        if holder := self._outline.holder(path[:-1]):
            del _inside(holder, path[:-1])[path[-1]]
            holder.is_stale = True
        for entry in self._outline.under(path)[::-1]:
            self._outline.drop(entry)
            _value, mark, comment = entry.statement.trail.partition("#")
            if mark:
                self._outline.add(Entry(entry.position, Statement(entry.statement.indent + mark + comment)))
        self._data = self._text = None

    def move(self, old: Path, new: Path) -> None:
        """Merges into what is at the new place, and wins over it."""
        if (value := self.get(*old)) is None:
            return
        if self._outline.holder(old[:-1]) and not any(leaves(value)):
            # An empty table inside an inline table holds nothing to move.
            return
        if self._move_statements(old, new):
            self._enter(new, value)
            self._data = self._text = None
            return
        for path, leaf in leaves(value, new):
            self.set(path, leaf)
        self.remove(old)

    def _move_statements(self, old: Path, new: Path) -> bool:
        """Renames the headers, and carries the other assignments over. Returns False, with nothing changed, where that cannot be done."""
        entries = list(self._outline.under(old))
        renamed = [entry for entry in entries if entry.section[: len(old)] == old]
        carried = [entry for entry in entries if entry.section[: len(old)] != old]
        try:
            with self._outline.all_or_nothing():
                comments = [self._take_with_comments(entry) for entry in carried]
                for entry in renamed:
                    self._outline.drop(entry)
                for entry in renamed:
                    section = new + entry.section[len(old) :]
                    statement = entry.statement.renamed(_names(section)) if entry.statement.is_header else entry.statement
                    self._outline.add(replace(entry, statement=statement, section=section))
                for entry, above in zip(carried, comments, strict=True):
                    self._insert(new + entry.address[len(old) :], entry, above)
        except Conflict:
            return False
        return bool(entries)

    def _take_with_comments(self, entry: Entry) -> list[Statement]:
        """Drops the entry and the comments right above it, and returns those."""
        comments = []
        self._outline.drop(entry)
        while (above := self._outline.before(entry.position)) and above.statement.is_comment:
            self._outline.drop(above)
            comments.append(above.statement)
        return comments[::-1]

    def _insert(self, path: Path, assignment: Entry, comments: list[Statement]) -> None:
        """Adds an assignment's value under that path, beside the table's other keys or else in a new table at the end."""
        section = path[:-1]
        if last := self._outline.last_neighbour(section):
            section, indent = last.section, last.statement.indent
            if last.statement.is_header:
                indent += "  "
        elif section:
            last, indent = self._open_table(section), "  "
        else:
            indent = ""
        for comment in comments:
            last = self._outline.add(Entry(self._outline.position_after(last), comment))
        keys = path[len(section) :]
        statement = replace(assignment.statement, lead=f"{indent}{dotted(keys)} = ", keys=keys)
        self._outline.add(replace(assignment, position=self._outline.position_after(last), statement=statement, section=section))

    def _open_table(self, table: Path) -> Entry:
        last = self._outline.entries[-1] if self._outline.entries else None
        if last and (last.statement.keys or last.statement.is_comment):
            last = self._outline.add(Entry(self._outline.position_after(last), Statement(self._newline)))
        header = Statement("[", dotted(table), "]" + self._newline, table, is_header=True)
        return self._outline.add(Entry(self._outline.position_after(last), header, table))

    def _refuse_a_value_above(self, path: Path) -> None:
        holder = self._outline.holder(path)
        for length in range(1, len(path)):
            table = path[:length]
            is_value = holder and length >= len(holder.address) and not isinstance(_inside(holder, table, {}), dict)
            if is_value or self._outline.tables_in_array(table):
                raise Refusal("file.unreadable", f"containerd's config has a value where the table {table[-1]} belongs")

    def _enter(self, path: Path, value: Any) -> None:
        """Enters the path in the register, with those above it and those in the value."""
        if self._register is not None:
            for found in [*(path[:length] for length in range(len(path))), *_paths(value, path)]:
                self._register.setdefault(found, set()).add(self.name)

    def _join(self, statements: list[Statement]) -> str:
        texts = [statement.text for statement in statements]
        return "".join([text if text.endswith("\n") else text + self._newline for text in texts[:-1]] + texts[-1:])


def leaves(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from leaves(value, (*path, key))
    else:
        yield path, data


def _paths(data: Any, path: Path) -> Iterator[Path]:
    yield path
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _paths(value, (*path, key))


def _names(address: Address) -> Path:
    return tuple(key for key in address if isinstance(key, str))


def _inside(holder: Entry, path: Path, default: Any = None) -> Any:
    return dig(holder.value, *path[len(holder.address) :], default=default)


def _set_inside(holder: Entry, path: Path, value: Any) -> None:
    holder.is_stale = True
    if path == holder.address:
        holder.value = value
        return
    place = holder.value
    for key in path[len(holder.address) : -1]:
        place = place.setdefault(key, {})
    place[path[-1]] = value


def _written(entry: Entry) -> Statement:
    return replace(entry.statement, value=inline(entry.value)) if entry.is_stale else entry.statement


def _load(name: str, text: str) -> Outline:
    outline = Outline()
    section: Address = ()
    for number, statement, value in read(name, text):
        if statement.is_header:
            section = outline.opened_by(statement)
        try:
            outline.add(Entry((number,), statement, section, value))
        except Conflict:
            raise invalid(name, number) from None
    return outline
