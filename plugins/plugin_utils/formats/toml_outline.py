"""A file's statements in order, indexed by their paths, so that an edit costs no more in a large file than in a small one."""

import bisect
import contextlib
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from .toml_statements import Statement

# A path in which a number picks one table of an array of tables.
Address = tuple[Any, ...]
# Sorts as the file does. There is always room between two, so no insertion moves another entry.
Position = tuple[int, ...]
_POSITION = attrgetter("position")


class Conflict(Exception):
    """TOML does not allow the statement beside the others."""


@dataclass(eq=False)
class Entry:
    position: Position
    statement: Statement
    # The table that it stands in, or that it opens.
    section: Address = ()
    value: Any = None
    # Whether the value has changed since the statement was written. An inline table is written once, however often it is edited.
    is_stale: bool = False

    @property
    def address(self) -> Address:
        return self.section if self.statement.is_header else self.section + self.statement.keys


class Outline:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        # Each list is in the file's order, and none is empty.
        self._under: dict[Address, list[Entry]] = {}
        self._sections: dict[Address, list[Entry]] = {}
        self._dotted_through: dict[Address, list[Entry]] = {}
        self._assignments: dict[Address, list[Entry]] = {}
        self._changes: list[tuple[Entry, bool]] | None = None

    def under(self, address: Address) -> list[Entry]:
        """Returns the headers and assignments at or below the address. The list is not a copy."""
        return self._under.get(address, [])

    def holder(self, address: Address) -> Entry | None:
        """Returns the assignment that holds the address, itself or inside an inline table."""
        for length in range(1, len(address) + 1):
            if address[:length] in self._assignments:
                return self._assignments[address[:length]][0]
        return None

    def tables_in_array(self, address: Address) -> int:
        """Returns 0 where the address is no array of tables."""
        entries = self.under(address)
        rest = entries[-1].address[len(address) :] if entries else ()
        return rest[0] + 1 if rest and isinstance(rest[0], int) else 0

    def opened_by(self, header: Statement) -> Address:
        """Returns the table that the header would open at the end of the file."""
        address: Address = ()
        for key in header.keys:
            if count := self.tables_in_array(address):
                address += (count - 1,)
            address += (key,)
        return (*address, self.tables_in_array(address)) if "[[" in header.lead else address

    def last_neighbour(self, table: Address) -> Entry | None:
        """Returns the entry after which a new key of the table belongs. A table that dotted keys have made cannot have a header too."""
        groups = [self._sections.get(table), *(self._dotted_through.get(table[:length]) for length in range(1, len(table) + 1))]
        return max((group[-1] for group in groups if group), key=_POSITION, default=None)

    def before(self, position: Position) -> Entry | None:
        index = bisect.bisect_left(self.entries, position, key=_POSITION)
        return self.entries[index - 1] if index else None

    def position_after(self, entry: Entry | None) -> Position:
        """Returns a free position right after the entry, or with None at the top."""
        if entry is None:
            return (self.entries[0].position[0] - 1,) if self.entries else (0,)
        own = entry.position
        index = bisect.bisect_right(self.entries, own, key=_POSITION)
        if index == len(self.entries):
            return (own[0] + 1,)
        following, successor = self.entries[index].position, (*own[:-1], own[-1] + 1)
        if successor < following:
            return successor
        return (*own, following[len(own)] - 1) if following[: len(own)] == own else (*own, 0)

    def table(self, address: Address) -> Any:
        """Builds a copy of the table, or of the array of tables, that the entries under the address make."""
        result: dict[Any, Any] = {}
        for entry in self.under(address):
            rest, place = entry.address[len(address) :], result
            for key in rest if entry.statement.is_header else rest[:-1]:
                place = place.setdefault(key, {})
            if not entry.statement.is_header:
                place[rest[-1]] = copy.deepcopy(entry.value)
        return _with_arrays(result)

    def add(self, entry: Entry) -> Entry:
        if entry.statement.keys and not self._allows(entry):
            raise Conflict
        self._link(entry)
        if self._changes is not None:
            self._changes.append((entry, True))
        return entry

    def drop(self, entry: Entry) -> None:
        self._unlink(entry)
        if self._changes is not None:
            self._changes.append((entry, False))

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Takes back the block's changes if one of them meets a conflict."""
        changes = self._changes = []
        try:
            yield
        except Conflict:
            for entry, was_added in reversed(changes):
                if was_added:
                    self._unlink(entry)
                else:
                    self._link(entry)
            raise
        finally:
            self._changes = None

    def _allows(self, entry: Entry) -> bool:
        """Applies TOML's rules: a key has one value, a table is defined once, and nothing is both an array and a table."""
        address = entry.address
        if self.holder(address):
            return False
        for length, key in enumerate(address):
            if self.under(address[:length]) and isinstance(key, int) != bool(self.tables_in_array(address[:length])):
                return False
        if entry.statement.is_header:
            return not (address in self._sections or address in self._dotted_through or self.tables_in_array(address))
        return not self.under(address) and not any(table in self._sections for table in _dotted_tables(entry))

    def _indexes(self, entry: Entry) -> Iterator[tuple[dict[Address, list[Entry]], Address]]:
        if not entry.statement.keys:
            return
        address = entry.address
        yield self._sections, entry.section
        for length in range(len(address) + 1):
            yield self._under, address[:length]
        if not entry.statement.is_header:
            yield self._assignments, address
            for table in _dotted_tables(entry):
                yield self._dotted_through, table

    def _link(self, entry: Entry) -> None:
        bisect.insort(self.entries, entry, key=_POSITION)
        for index, address in self._indexes(entry):
            bisect.insort(index.setdefault(address, []), entry, key=_POSITION)

    def _unlink(self, entry: Entry) -> None:
        _take_out(self.entries, entry)
        for index, address in self._indexes(entry):
            _take_out(index[address], entry)
            if not index[address]:
                del index[address]


def _dotted_tables(assignment: Entry) -> list[Address]:
    address = assignment.address
    return [address[:length] for length in range(len(assignment.section) + 1, len(address))]


def _take_out(entries: list[Entry], entry: Entry) -> None:
    del entries[bisect.bisect_left(entries, entry.position, key=_POSITION)]


def _with_arrays(data: Any) -> Any:
    """Turns each table whose keys are numbers into a list."""
    if not isinstance(data, dict):
        return data
    if 0 in data:
        return [_with_arrays(item) for item in data.values()]
    return {key: _with_arrays(item) for key, item in data.items()}
