"""Sets keys in TOML, keeping its comments and line endings."""

import copy
from collections.abc import Callable
from typing import Any

from ...module_utils.errors import Refusal
from ..edits import BOM
from ..libraries import require
from ..nested import Json, dig


class Document:
    """Every edit is parsed back, and kept only if it changed nothing else."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._toml = require("tomlkit")
        self._is_crlf = "\r\n" in text and "\n" not in text.replace("\r\n", "")
        self._text = text.removeprefix(BOM).replace("\r\n", "\n") if self._is_crlf else text.removeprefix(BOM)
        try:
            self.data: Json = self._toml.parse(self._text).unwrap()
        except (self._toml.exceptions.TOMLKitError, RecursionError) as error:
            line = f", line {error.line}" if hasattr(error, "line") else ""
            raise Refusal("file.unreadable", f"{name}{line}: not valid TOML") from None

    @property
    def text(self) -> str:
        """Without a byte order mark, which containerd 2 does not accept."""
        return self._text.replace("\n", "\r\n") if self._is_crlf else self._text

    def set(self, table: tuple[str, ...], key: str, value: Any) -> None:
        if dig(self.data, *table, key) == value:
            return
        expected = copy.deepcopy(self.data)
        _table_at(expected, table, dict)[key] = value
        ways = (self._append_table, self._set_in_place) if dig(self.data, *table) is None else (self._set_in_place, self._append_table)
        for way in ways:
            try:
                candidate = way(table, key, value)
                if self._toml.parse(candidate).unwrap() == expected:
                    self._text, self.data = candidate, expected
                    return
            except (self._toml.exceptions.TOMLKitError, ValueError):
                continue
        raise Refusal("file.not_editable", f"{self.name}: {'.'.join((*table, key))} cannot be set without rewriting the file")

    def _set_in_place(self, table: tuple[str, ...], key: str, value: Any) -> str:
        document = self._toml.parse(self._text)
        _table_at(document, table, self._toml.inline_table)[key] = value
        return str(document.as_string())

    def _append_table(self, table: tuple[str, ...], key: str, value: Any) -> str:
        header = ".".join(self._toml.key(name).as_string() for name in table)
        separator = "\n" if self._text.endswith("\n") else "\n\n"
        return f"{self._text}{separator}[{header}]\n  {self._toml.dumps({key: value})}"


def _table_at(root: Any, names: tuple[str, ...], new_table: Callable[[], Any]) -> Any:
    for name in names:
        if name not in root:
            root[name] = new_table()
        root = root[name]
        if not isinstance(root, dict):
            raise Refusal("file.unreadable", f"containerd's config has a value where the table {name} belongs")
    return root
