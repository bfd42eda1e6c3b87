"""What a journal has to hold. All of it is checked when it is opened, so that no restore stops halfway at a bad entry."""

import json
from typing import Any, Dict

from .boot import loaders
from .errors import RefitError
from .shapes import BOOLEAN, LIST, TEXT, Fields, Mismatch, chosen_by, list_of, mapping_of, matching, number_up_to, one_of, or_null, record

FORMAT = 1

_PATH = matching("an absolute path", r"/.+")
_FILE_NAME = matching("a file name", r"(?!\.\.?$)[^/]+")
_BASE64 = matching("base64", r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_ID = number_up_to(2**32 - 1)
_MODE = number_up_to(0o7777)
_SHA256 = matching("a SHA-256", r"[0-9a-f]{64}")
_OF_ANY_STATE = {"uid": _ID, "gid": _ID, "label": or_null(TEXT), "xattrs": mapping_of(TEXT, _BASE64), "sha256": _SHA256}
_FILE = record({"mode": _MODE, "sha256": _SHA256}, _OF_ANY_STATE)
_STATE = chosen_by(
    "type",
    {
        "absent": record({}, _OF_ANY_STATE),
        "file": _FILE,
        "folder": record({"mode": _MODE}, _OF_ANY_STATE),
        "symlink": record({"target": matching("a link's target", r".+")}, _OF_ANY_STATE),
    },
)
_KINDS: Dict[str, Fields] = {
    "path": {"path": _PATH, "before": _STATE, "after": _STATE},
    "boot": {"loader": one_of(loaders.SUPPORTED), "arguments": list_of(TEXT), "entries": list_of(_PATH)},
    "grubenv": {"file": _PATH, "name": TEXT, "value": TEXT, "was": or_null(TEXT)},
    # `kept` has the config's path as containerd's command line gives it.
    "packages": {
        "old": mapping_of(_FILE_NAME, chosen_by("type", {"file": _FILE})),
        "added": list_of(TEXT),
        "kept": mapping_of(TEXT, _STATE),
    },
    "selinux-rule": {},
    "origin": {"origin": or_null(TEXT)},
}
_ENTRY = chosen_by(
    "kind", {kind: record({"run": TEXT, "migration": TEXT, **own}, {"shared": BOOLEAN, "floor": BOOLEAN}) for kind, own in _KINDS.items()}
)
_FIELDS_OF_KINDS = {name for own in _KINDS.values() for name in own}
_HAS_FORMAT = record({"format": number_up_to(2**32 - 1)})
_JOURNAL = record(
    {
        "node": or_null(record({"name": TEXT, "uid": or_null(TEXT), "cluster_uid": or_null(TEXT)})),
        "undoing": or_null(record({"boot_id": or_null(TEXT), "goal": mapping_of(TEXT, or_null(TEXT))})),
        "entries": LIST,
    },
    {"pruned": mapping_of(TEXT, list_of(TEXT))},
)


def parse(name: str, content: bytes) -> Dict[str, Any]:
    """Raises Mismatch for a damaged journal. A higher format is no damage, and has its own error."""
    try:
        stored: Dict[str, Any] = json.loads(content)
    except (ValueError, RecursionError):
        raise Mismatch("it is not valid JSON") from None
    _HAS_FORMAT(stored, "the journal")
    if stored["format"] != FORMAT:
        raise RefitError(f"{name} has format {stored['format']}, and this release reads format {FORMAT}. Use a newer refit.k8s")
    _JOURNAL(stored, "the journal")
    for number, entry in enumerate(stored["entries"], 1):
        check_entry(entry, f"entry {number}")
    return stored


def check_entry(entry: Any, place: str) -> None:
    _ENTRY(entry, place)
    # Readers look for these without asking for the kind.
    foreign = _FIELDS_OF_KINDS.intersection(entry).difference(_KINDS[entry["kind"]])
    if foreign:
        raise Mismatch(f"{place} has {min(foreign)}, which belongs to another kind")
