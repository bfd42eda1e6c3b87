"""Edits YAML or JSON in place, so that comments, quoting, order and line endings stay."""

import json
from typing import Any

import yaml

from ..module_utils.errors import Refusal
from .edits import BOM

Path = tuple[str | int, ...]
MAX_EXPANDED_NODES = 200_000


class _Loader(yaml.SafeLoader):
    """To Kubernetes a bare `=`, `<<` or date is a string."""


for _tag in ("value", "merge", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _loader, node: node.value)


class Document:
    """The first document of a text. `result` proves that the edited text means exactly what was asked for."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._bom = BOM if text.startswith(BOM) else ""
        self._text = text.removeprefix(BOM)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._is_json = self._text.lstrip().startswith("{") and self._text.lstrip()[1:].lstrip().startswith('"')
        self._root, self.data = self._parse()

    def set(self, path: Path, value: Any) -> None:
        """Sets a key of a mapping that exists."""
        self.replace(path, str(path[-1]), value)

    def replace(self, path: Path, new_key: str, value: Any) -> None:
        """Puts another key and value in the place of a key."""
        parent = _descend(self.data, path[:-1])
        if path[-1] == new_key and new_key in parent and parent[new_key] == value:
            return
        parent.pop(path[-1], None)
        parent[new_key] = value
        mapping, pair = self._find(path)
        column = (pair or mapping.value[0])[0].start_mark.column if mapping.value else 0
        entry = self._render(new_key, value, mapping.flow_style, column)
        if pair:
            self._splice(pair[0].start_mark.index, self._end(pair[1]), entry)
        elif mapping.flow_style:
            position = self._end(mapping.value[-1][1]) if mapping.value else mapping.start_mark.index + 1
            self._splice(position, position, f", {entry}" if mapping.value else entry)
        else:
            position = self._line_end(self._end(mapping.value[-1][1]))
            self._splice(position, position, self._newline + " " * column + entry)

    def remove(self, path: Path) -> None:
        """Removes a key of a block mapping, with its lines."""
        del _descend(self.data, path[:-1])[path[-1]]
        mapping, pair = self._find(path)
        if not pair or mapping.flow_style:
            raise self._cannot_edit()
        start = pair[0].start_mark.index - pair[0].start_mark.column
        self._splice(start, self._line_end(self._end(pair[1])) + len(self._newline), "")

    def result(self) -> str:
        if self._parse()[1] != self.data:
            raise self._cannot_edit()
        return self._bom + self._text

    def _parse(self) -> tuple[Any, Any]:
        try:
            try:
                return self._load(self._text)
            except yaml.scanner.ScannerError:
                # Kubernetes takes a tab between tokens, and PyYAML does not. A space keeps every position.
                return self._load(self._text.replace("\t", " "))
        except yaml.MarkedYAMLError as error:
            # PyYAML's own message quotes the line, which may hold a secret.
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise Refusal("file.unreadable", f"{self.name}, line {line}: not valid YAML") from None
        except (yaml.YAMLError, ValueError, RecursionError):
            raise Refusal("file.unreadable", f"{self.name} is not valid YAML, or is nested too deeply") from None

    def _load(self, text: str) -> tuple[Any, Any]:
        loader = _Loader(text)
        root = loader.get_node() if loader.check_node() else None
        if root is None:
            return None, None
        if _expanded_size(root, {}) > MAX_EXPANDED_NODES:
            raise Refusal("file.unreadable", f"{self.name} expands to more than {MAX_EXPANDED_NODES} YAML nodes")
        # Constructing resolves merge keys inside the tree, so it gets a tree of its own.
        return root, _unshare(next(yaml.load_all(text, _Loader)))

    def _find(self, path: Path) -> tuple[Any, Any]:
        node = self._root
        for step in path[:-1]:
            found = (None, node.value[step]) if isinstance(step, int) else _pair(node, step)
            if not found:
                raise self._cannot_edit()
            node = found[1]
        return node, _pair(node, path[-1])

    def _render(self, key: str, value: Any, is_flow: bool, column: int) -> str:
        if self._is_json:
            return json.dumps({key: value})[1:-1]
        text: str = yaml.safe_dump({key: value}, default_flow_style=bool(is_flow), sort_keys=False, width=1 << 20).strip()
        return text[1:-1] if is_flow else text.replace("\n", self._newline + " " * column)

    def _end(self, node: Any) -> int:
        """A block's own end mark lies beyond the comments that follow it."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            return self._end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
        text = self._text[: node.end_mark.index]
        # Blank lines can belong to a literal block.
        return len(text.removesuffix(self._newline) if getattr(node, "style", None) in ("|", ">") else text.rstrip())

    def _line_end(self, position: int) -> int:
        return position + len(self._text[position:].split("\n", 1)[0].removesuffix("\r"))

    def _splice(self, start: int, end: int, text: str) -> None:
        self._text = self._text[:start] + text + self._text[end:]
        try:
            self._root = self._parse()[0]
        except Refusal:
            raise self._cannot_edit() from None

    def _cannot_edit(self) -> Refusal:
        return Refusal("file.not_editable", f"{self.name} cannot be edited in place; anchors or merge keys are the usual cause")


def _pair(mapping: Any, key: str | int) -> Any:
    return next((pair for pair in reversed(mapping.value) if pair[0].value == key), None)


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
