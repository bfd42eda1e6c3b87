"""Edits YAML or JSON in place, so that comments, quoting, order and line endings stay."""

import re
from typing import Any

import yaml

from ..module_utils.errors import Refusal
from . import yaml_splice
from .edits import BOM

Path = tuple[str | int, ...]
MAX_EXPANDED_NODES = 200_000
# An edit of an anchor reaches its aliases, which the next pass then spells out.
_PASSES = 4


class _Loader(yaml.SafeLoader):
    """Reads scalars as Kubernetes does: a bare `=`, `<<`, date or `12:30` is a string, and `0o644` a number."""

    def text(self, node: Any) -> str:
        """JSON writes a rare character as two escapes, which PyYAML leaves apart."""
        return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def integer(self, node: Any) -> int | str:
        return str(node.value) if ":" in node.value else self.construct_yaml_int(node)


for _tag in ("str", "value", "merge", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.text)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.integer)
_Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"0o[0-7]+$"), ["0"])


class Document:
    """The first document of a text. Change `data` in any way; `result` is the smallest edit that provably means it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._bom = BOM if text.startswith(BOM) else ""
        self._text = text.removeprefix(BOM)
        self.data, self._readable = self._parse(self._text)

    @property
    def has_more_documents(self) -> bool:
        try:
            return any(node.value for node in list(yaml.compose_all(self._readable, _Loader))[1:])
        except (yaml.YAMLError, RecursionError):
            return True

    def set(self, path: Path, value: Any) -> None:
        """Sets a key of a mapping that exists."""
        _descend(self.data, path[:-1])[path[-1]] = value

    def remove(self, path: Path) -> None:
        del _descend(self.data, path[:-1])[path[-1]]

    def result(self) -> str:
        text = self._text
        for _pass in range(_PASSES):
            try:
                data, readable = self._parse(text)
            except Refusal:
                break
            if data == self.data:
                return self._bom + text
            text = yaml_splice.edited(text, readable, data, self.data)
        raise Refusal("file.not_editable", f"{self.name} cannot be edited in place; anchors or merge keys are the usual cause")

    def _parse(self, text: str) -> tuple[Any, str]:
        """Also returns the text that PyYAML took."""
        try:
            try:
                return self._load(text), text
            except yaml.scanner.ScannerError:
                # Kubernetes takes a tab between tokens, and PyYAML does not. A space keeps every position.
                readable = yaml_splice.without_tabs_between_tokens(text)
                return self._load(readable), readable
        except yaml.MarkedYAMLError as error:
            # PyYAML's own message quotes the line, which may hold a secret.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise Refusal("file.unreadable", f"{self.name}, line {line}: not valid YAML") from None
        except (yaml.YAMLError, ValueError, RecursionError):
            raise Refusal("file.unreadable", f"{self.name} is not valid YAML, or is nested too deeply") from None

    def _load(self, text: str) -> Any:
        loader = _Loader(text)
        root = loader.get_node() if loader.check_node() else None
        if root is None:
            return None
        if _expanded_size(root, {}) > MAX_EXPANDED_NODES:
            raise Refusal("file.unreadable", f"{self.name} expands to more than {MAX_EXPANDED_NODES} YAML nodes")
        return _unshare(loader.construct_document(root))


def _descend(data: Any, path: Path) -> Any:
    for step in path:
        data = data[step]
    return data


def _unshare(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _unshare(value) for key, value in data.items()}
    return [_unshare(item) for item in data] if isinstance(data, list) else data


def _expanded_size(node: Any, sizes: dict[int, int]) -> int:
    if id(node) not in sizes:
        children = [] if isinstance(node, yaml.ScalarNode) else node.value
        children = [part for pair in children for part in pair] if isinstance(node, yaml.MappingNode) else children
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]
