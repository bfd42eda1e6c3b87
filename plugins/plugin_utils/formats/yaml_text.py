"""Edits YAML or JSON in place, so that comments, quoting, order and line endings stay."""

from functools import reduce
from operator import getitem
from typing import Any

import yaml

from ...module_utils.errors import Refusal
from ...module_utils.texts import BOM
from . import yaml_splice
from .yaml_reader import Loader

Path = tuple[str | int, ...]
# An edit of an anchor reaches its aliases, which the next pass then spells out.
_PASSES = 4


class Document:
    """The first document of a text. Change `data` in any way; `result` is the smallest edit that provably means it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._bom = BOM if text.startswith(BOM) else ""
        self._text = text.removeprefix(BOM)
        self.data = self._parse(self._text)

    @property
    def has_more_documents(self) -> bool:
        loader = Loader(self.name, self._text)
        try:
            return any(node.value for node in list(loader.documents())[1:])
        except (yaml.YAMLError, Refusal):
            return True

    def set(self, path: Path, value: Any) -> None:
        """Sets a key of a mapping that exists."""
        reduce(getitem, path[:-1], self.data)[path[-1]] = value

    def remove(self, path: Path) -> None:
        del reduce(getitem, path[:-1], self.data)[path[-1]]

    def result(self) -> str:
        text = self._text
        for _pass in range(_PASSES):
            try:
                data = self._parse(text)
            except Refusal:
                break
            if data == self.data:
                return self._bom + text
            text = yaml_splice.edited(text, data, self.data)
        raise Refusal("file.not_editable", f"{self.name} cannot be edited in place; anchors or merge keys are the usual cause")

    def _parse(self, text: str) -> Any:
        try:
            loader = Loader(self.name, text)
            root = next(loader.documents(), None)
            return None if root is None else loader.construct_document(root)
        except yaml.MarkedYAMLError as error:
            # PyYAML's own message quotes the line, which may hold a secret.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise Refusal("file.unreadable", f"{self.name}, line {line}: not valid YAML") from None
        except (yaml.YAMLError, ValueError):
            raise Refusal("file.unreadable", f"{self.name} is not valid YAML") from None
