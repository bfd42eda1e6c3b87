"""What counts as healthy storage, and which faults a drain has caused. Pure."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .nested import Json
from .releases import OPERATORS

# By object, as KIND/NAMESPACE/NAME. A healthy object is left out.
Faults = dict[str, list[str]]
_LONGEST_VALUE = 80
_MOST_LEVELS = 9


@dataclass(frozen=True)
class Check:
    """One row of data/operators.yml, which explains the fields, or of refit_storage_checks."""

    resource: str
    healthy: dict[str, list[str]]
    selector: str = ""
    counts: dict[str, str] = field(default_factory=dict)
    idle: dict[str, list[str]] = field(default_factory=dict)
    problems: str = ""
    checked: str = ""
    replicas: dict[str, str] = field(default_factory=dict)
    # Whether the user has named it, so that the cluster has to have it.
    is_required: bool = False

    @property
    def name(self) -> str:
        return f"{self.resource} with {self.selector}" if self.selector else self.resource

    def is_idle(self, item: Json) -> bool:
        return bool(self.idle) and all(text_at(item, path) in values for path, values in self.idle.items())

    def faults(self, item: Json) -> list[str]:
        """Returns them so that an improvement only takes some away. So the summary in `healthy` counts only where nothing finer does."""
        found = [f"it reports {name}" for name in value_at(item, self.problems) or {}] if self.problems else []
        for path, wanted_at in self.counts.items():
            count, wanted = value_at(item, path) or 0, value_at(item, wanted_at) or 0
            found += [f"{path} is below {least}" for least in range(wanted, count, -1)[:_MOST_LEVELS]]
        shown = {path: text_at(item, path) for path, values in self.healthy.items() if text_at(item, path) not in values}
        return found or [f"{path} is {value[:_LONGEST_VALUE] or 'not set'}" for path, value in shown.items()]


KNOWN = [Check(**row) for row in OPERATORS["storage"]]


def value_at(item: Json, path: str) -> Any:
    """Follows a path as kubectl's JSONPath writes it. In a list of conditions, a type stands for that condition's status."""
    value: Any = item
    for key in (key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", path)):
        if isinstance(value, list):
            value = {entry.get("type"): entry.get("status") for entry in value if isinstance(entry, dict)}
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(item: Json, path: str) -> str:
    return as_text(value_at(item, path))


def as_text(value: Any) -> str:
    """A mapping or a list is not shown, since it may hold anything. A truth value is spelt as a condition's status is."""
    if isinstance(value, dict | list):
        return "no single value"
    if value in ("true", "false"):
        return str(value).title()
    return "" if value is None else str(value)


def new(faults: Faults, old: Faults) -> Faults:
    found = {name: [fault for fault in own if fault not in old.get(name, [])] for name, own in faults.items()}
    return {name: own for name, own in found.items() if own}


def still_old(old: Faults, faults: Faults, idle: Iterable[str]) -> Faults:
    """Returns the old faults that have not been seen cured. An object that is idle, or has a new fault, may hide its old one."""
    hidden = {*idle, *new(faults, old)}
    return {name: own if name in hidden else faults[name] for name, own in old.items() if name in hidden or name in faults}


def old_of(records: Iterable[Json | None]) -> Faults | None:
    """Returns the faults that each drain has met, or None where no Node's progress records any drain beside storage."""
    noted: list[Faults] = [record["faults"] for record in records if record and "faults" in record]
    if not noted:
        return None
    common = {name: [fault for fault in own if all(fault in other.get(name, []) for other in noted)] for name, own in noted[0].items()}
    return {name: own for name, own in common.items() if own}


def described(faults: Mapping[str, list[str]]) -> list[str]:
    return [f"{name} ({', '.join(own)})" for name, own in sorted(faults.items())]
