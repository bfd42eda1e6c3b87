"""A container's variables as one ordered list, with the values that the kubelet would have fetched."""

import re
from dataclasses import dataclass, field

from ....module_utils.errors import Refusal
from ....module_utils.texts import decode
from ...model.nested import Json, dig
from . import objects as api_objects

# The kubelet reads `$$` as one `$`, so `$$(A)` is no reference.
_EXPANSION = re.compile(r"\$(?:\$|\(([^)]*)\))")


@dataclass(frozen=True)
class Variable:
    name: str
    # Either the entry for the manifest, or a value that must stay out of it.
    entry: Json | None = None
    secret: bytes | None = field(default=None, repr=False)
    is_fetched: bool = False

    @property
    def uses(self) -> set[str]:
        return references(dig(self.entry, "value"))


def references(text: object) -> set[str]:
    """The names that a text expands."""
    return set(_EXPANSION.findall(text)) - {""} if isinstance(text, str) else set()


def literal(name: str, value: str) -> Json:
    """The kubelet expands an inline value, and would not have expanded a fetched one."""
    return {"name": name, "value": value.replace("$", "$$")}


def has_sources(container: Json) -> bool:
    return any(map(api_objects.variable_source, [*(container.get("envFrom") or []), *(container.get("env") or [])]))


def resolve(container: Json, namespace: str, objects: api_objects.Objects) -> list[Variable]:
    """envFrom comes first, and a later entry overrides an earlier one."""
    fetched: list[tuple[str, str, bytes] | Json] = []
    for entry in container.get("envFrom") or []:
        if not (source := api_objects.variable_source(entry)):
            raise Refusal("static_pods.manifest_invalid", f"an envFrom of container {container['name']} names no object")
        object_id = api_objects.identify(source[0], namespace, source[1]["name"])
        values = api_objects.lookup(objects, object_id, source[1], f"container {container['name']}").variables
        fetched += [((entry.get("prefix") or "") + key, source[0], values[key]) for key in sorted(values)]
    for entry in container.get("env") or []:
        if not (source := api_objects.variable_source(entry)):
            fetched.append(entry)
            continue
        user, key = f"variable {entry['name']}", str(source[1]["key"])
        if entry.get("value"):
            raise Refusal("static_pods.manifest_invalid", f"{user} has both value and valueFrom")
        object_id = api_objects.identify(source[0], namespace, source[1]["name"])
        values = api_objects.lookup(objects, object_id, source[1], user).variables
        if api_objects.has_key(values, key, object_id, source[1], user):
            fetched.append((str(entry["name"]), source[0], values[key]))
    return _without_overridden([_fetched(*item) if isinstance(item, tuple) else Variable(str(item["name"]), item) for item in fetched])


def _fetched(name: str, kind: str, value: bytes) -> Variable:
    # An env file cannot hold an empty value, and there is nothing to hide in one.
    if kind == "Secret" and value:
        return Variable(name, secret=value, is_fetched=True)
    return Variable(name, literal(name, decode(value)), is_fetched=True)


def _without_overridden(variables: list[Variable]) -> list[Variable]:
    """A fetched value that nothing reads need not be copied, and cannot be in the way."""
    kept: list[Variable] = []
    overridden: set[str] = set()
    for variable in reversed(variables):
        if variable.is_fetched and variable.name in overridden:
            continue
        kept.insert(0, variable)
        if not dig(variable.entry, "valueFrom", "fileKeyRef", "optional"):
            overridden.add(variable.name)
        overridden -= variable.uses
    return kept
