"""The Nodes that are not refit's, and those that are replaced rather than migrated. data/operators.yml has their labels."""

from collections.abc import Mapping

from .facts import NodeFacts
from .releases import OPERATORS

VIRTUAL = "virtual"
_KINDS = [(*label.split("="), kind) for kind, labels in OPERATORS["foreign_nodes"].items() for label in labels]
# Selects the same Nodes in the API as `own` does in a snapshot.
OWN_SELECTOR = ",".join(f"{key}!={value}" for key, value, _kind in _KINDS)


def kind_of(labels: Mapping[str, str]) -> str | None:
    """Returns `virtual` or `Windows`, and None for a Linux host."""
    return next((kind for key, value, kind in _KINDS if labels.get(key) == value), None)


def own(nodes: Mapping[str, NodeFacts]) -> dict[str, NodeFacts]:
    """Returns the Nodes that are Linux hosts."""
    return {name: node for name, node in nodes.items() if not kind_of(node["labels"])}


def pool_of(node: NodeFacts) -> str | None:
    """Returns the label, as KEY=VALUE, that puts the Node in a pool whose members are made from an image."""
    return next((f"{key}={node['labels'][key]}" for key in OPERATORS["pool_labels"] if key in node["labels"]), None)
