"""Reads YAML that comes from a node, the cluster or the user: as Kubernetes does, and within refit's limits."""

from collections.abc import Iterator
from typing import Any

import yaml

from ...module_utils.host import MAX_FILE_BYTES
from . import limits, yaml_scalars
from .yaml_syntax import Parser

_MERGE_TAGS = (yaml_scalars.PLAIN, "!", f"{yaml_scalars.STANDARD}merge")


class Loader(Parser):
    """Gives what JSON can hold, since Kubernetes turns YAML into that. Each alias becomes a copy, and a collection's tag means nothing."""

    def __init__(self, name: str, text: str) -> None:
        limits.check_utf8(name, text)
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

    def compose_scalar_node(self, anchor: Any) -> Any:
        written_tag = self.peek_event().tag  # type: ignore[no-untyped-call]
        node = super().compose_scalar_node(anchor)
        if written_tag is None and node.style is None:
            node.tag = yaml_scalars.PLAIN
        elif written_tag:
            node.tag = written_tag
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
        return self._value(node)

    def _value(self, node: Any) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item) for item in node.value]
        try:
            return yaml_scalars.value(node.tag, node.value)
        except ValueError:
            raise _fault(node, "a value does not fit its type") from None

    def _mapping(self, node: Any) -> dict[str, Any]:
        """Entries count in their order, so a merge overrides the keys above it. Of a list of merges, the first wins."""
        if not isinstance(node, yaml.MappingNode):
            raise _fault(node, "only a mapping can be merged")
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _fault(key, "a key is a list or a mapping")
            name = yaml_scalars.string(key.value)
            if name == "<<" and key.tag in _MERGE_TAGS:
                for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    mapping.update(self._mapping(source))
            elif self.is_json and isinstance(mapping.get(name), dict | list):
                # Go blends the two, in a way that depends on the field's type.
                raise _fault(key, "a key is there twice")
            else:
                mapping[name] = self._value(value)
        return mapping

    def _check(self, depth: int, nodes: int, characters: int = 0) -> None:
        if depth > limits.MAX_DEPTH:
            raise limits.too_deep(self._file_name)
        if nodes > limits.MAX_YAML_NODES:
            raise limits.too_large(self._file_name, f"{limits.MAX_YAML_NODES:,} YAML nodes with its aliases expanded")
        if characters > MAX_FILE_BYTES:
            raise limits.too_large(self._file_name, f"{MAX_FILE_BYTES >> 20} MiB with its aliases expanded")


def load(name: str, text: str) -> Any:
    """Of a single document. Raises a Refusal for a limit, and PyYAML's own error for anything else."""
    return Loader(name, text).get_single_data()


def _fault(node: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
