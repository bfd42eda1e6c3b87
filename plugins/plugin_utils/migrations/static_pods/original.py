"""A converted Pod with its references back, and with every edit that someone has made to it since."""

import json
from collections import Counter
from typing import Any

from ....module_utils.errors import Refusal
from ...model.nested import Json
from . import pod as pods
from . import shell_wrapper
from .records import Record

_ABSENT: Any = object()
# Half of such an entry from each side would be no valid one.
_WHOLE_ENTRIES = ("env entry", "volumes entry")


def of(current: Json, record: Record) -> Json:
    pod: Json = _undo(record.written, current, record.original, "")
    if pods.HELPER in json.dumps(pod["spec"], default=str) and pods.HELPER not in json.dumps(record.original["spec"]):
        raise Refusal("static_pods.manifest_edited", f"the parts named {pods.HELPER}, or a container that uses them, have been changed")
    return pod


def _undo(written: Any, current: Any, original: Any, field: str) -> Any:
    """Where both refit and the operator have changed a value, the operator's stays."""
    if current == written:
        return original
    if written == original:
        return current
    if field == "command" and isinstance(current, list) and current[: len(shell_wrapper.PREFIX)] == shell_wrapper.PREFIX:
        return current[len(shell_wrapper.PREFIX) :]
    for kind, undo in ((dict, _undo_mapping), (list, _undo_list)):
        if isinstance(current, kind) and isinstance(written, kind) and field not in _WHOLE_ENTRIES:
            return undo(written, current, original if isinstance(original, kind) else kind(), field)
    return current


def _undo_mapping(written: Any, current: Any, original: Any, field: str) -> Any:
    keys = list(current)
    # What refit took out goes back behind the key that it followed.
    for previous, key in zip([None, *original], original, strict=False):
        if key not in keys:
            keys.insert(keys.index(previous) + 1 if previous is not None else 0, key)
    values = {}
    for key in keys:
        inner = f"{field} entry" if isinstance(key, tuple) else key
        values[key] = _undo(written.get(key, _ABSENT), current.get(key, _ABSENT), original.get(key, _ABSENT), inner)
    return {key: value for key, value in values.items() if value is not _ABSENT}


def _undo_list(written: Any, current: Any, original: Any, field: str) -> Any:
    return list(_undo_mapping(_by_identity(written), _by_identity(current), _by_identity(original), field).values())


def _by_identity(items: list[Any]) -> dict[tuple[str, int], Any]:
    """Counted from the end, because refit adds at the front and the last of a name is the one in force."""
    names = [str(item.get("mountPath", item.get("name")) if isinstance(item, dict) else item) for item in items]
    left = Counter(names)
    found = {}
    for name, item in zip(names, items, strict=True):
        found[name, left[name]] = item
        left[name] -= 1
    return found
