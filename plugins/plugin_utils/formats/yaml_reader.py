"""Reads YAML that comes from a node, the cluster or the user: as Kubernetes does, and within refit's limits."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from ...module_utils.host import MAX_FILE_BYTES
from . import limits


class Loader(yaml.SafeLoader):
    """A bare `=`, `<<`, date or `12:30` is a string, and `0o644` a number."""

    def __init__(self, name: str, text: str | bytes) -> None:
        super().__init__(text)
        self._file_name = name
        self._depth = self._nodes = 0

    def documents(self) -> Iterator[Any]:
        while self.check_node():
            yield self.get_node()

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Stops at a limit, without reading the rest."""
        self._depth += 1
        self._nodes += 1
        self._check(self._depth, self._nodes)
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_document(self, node: Any) -> Any:
        """An alias counts as all that it stands for."""
        waiting, nodes, characters = [(node, 1)], 0, 0
        while waiting:
            current, depth = waiting.pop()
            nodes += 1
            if isinstance(current, yaml.ScalarNode):
                characters += len(current.value)
            elif isinstance(current, yaml.MappingNode):
                waiting += [(part, depth + 1) for pair in current.value for part in pair]
            else:
                waiting += [(item, depth + 1) for item in current.value]
            self._check(depth, nodes, characters)
        return super().construct_document(node)

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        """PyYAML lets Python's own errors through for a value such as `!!bool x`."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError):
            raise yaml.MarkedYAMLError(problem="a value does not fit its type", problem_mark=node.start_mark) from None

    def text(self, node: Any) -> str:
        """JSON writes a rare character as two escapes, which PyYAML leaves apart."""
        return str(self.construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def integer(self, node: Any) -> int | str:
        return str(node.value) if ":" in node.value else self.construct_yaml_int(node)

    def _check(self, depth: int, nodes: int, characters: int = 0) -> None:
        if depth > limits.MAX_DEPTH:
            raise limits.too_deep(self._file_name)
        if nodes > limits.MAX_YAML_NODES:
            raise limits.too_large(self._file_name, f"{limits.MAX_YAML_NODES:,} YAML nodes with its aliases expanded")
        if characters > MAX_FILE_BYTES:
            raise limits.too_large(self._file_name, f"{MAX_FILE_BYTES >> 20} MiB with its aliases expanded")


for _tag in ("str", "value", "merge", "timestamp"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", Loader.text)
Loader.add_constructor("tag:yaml.org,2002:int", Loader.integer)
Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"0o[0-7]+$"), ["0"])


def load(name: str, text: str | bytes) -> Any:
    """Of a single document. Raises a Refusal for a limit, and PyYAML's own error for anything else."""
    return Loader(name, text).get_single_data()
