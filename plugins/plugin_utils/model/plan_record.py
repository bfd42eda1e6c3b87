"""All that an approval covers of a plan, and its fingerprint. docs/state.md has the format."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, fields
from typing import Any

from ...module_utils import shapes
from ...module_utils.errors import RefitError
from .nested import Json

FORMAT = 2
# Many times what 5,000 Nodes need.
MAX_BYTES = 64 << 20
# By Node, and then by what each is a digest of.
Digests = dict[str, dict[str, str]]

_FINGERPRINT = re.compile(r"(?:[0-9a-f]{8}-){3}([1-9][0-9]{0,8})")
_BY_NAME = shapes.mapping_of(shapes.TEXT, shapes.TEXT)
_DIGESTS = shapes.mapping_of(shapes.TEXT, _BY_NAME)
_SHAPE = shapes.record(
    {"format": shapes.satisfying(f"1 or {FORMAT}, which this release reads", lambda value: value in (1, FORMAT)), "edits": _DIGESTS},
    {
        "terms": _DIGESTS,
        "all_terms": shapes.mapping_of(shapes.TEXT, shapes.list_of(shapes.TEXT)),
        "size": shapes.number_up_to(1 << 31),
        "parts": shapes.mapping_of(shapes.TEXT, _DIGESTS),
    },
)


@dataclass(frozen=True)
class PlanRecord:
    # By migration. They are of the edits to come and of those that refit has made, so its progress is no difference.
    edits: Digests = field(default_factory=dict)
    # The waivers and hooks under which each of those Nodes is migrated.
    terms: Digests = field(default_factory=dict)
    # Those of all hosts. One with nothing to migrate can still waive a blocker of the cluster.
    all_terms: dict[str, list[str]] = field(default_factory=dict)
    size: int = 1
    # By Node and migration, the goal and a digest for each file. The digests in `edits` cover them.
    parts: dict[str, Digests] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """One hash, in three groups, and the batch size, which the hash covers too."""
        whole = digest([self.edits, self.terms, self.all_terms, self.size], 24)
        return f"{whole[:8]}-{whole[8:16]}-{whole[16:]}-{self.size}"

    @property
    def goals(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for of_node in self.parts.values():
            for migration, part in of_node.items():
                found[migration].add(part.get("goal", ""))
        return dict(found)

    def as_bytes(self) -> bytes:
        return json.dumps({"format": FORMAT, **vars(self)}).encode()

    @classmethod
    def from_bytes(cls, content: bytes, place: str) -> "PlanRecord":
        """Format 1 has only the edits."""
        if len(content) > MAX_BYTES:
            raise RefitError(f"{place} holds more than {MAX_BYTES >> 20} MiB, the most that refit reads")
        try:
            stored: Json = json.loads(content)
        except (ValueError, RecursionError):
            raise RefitError(f"{place} is not JSON") from None
        _SHAPE(stored, place)
        return cls(**{item.name: stored[item.name] for item in fields(cls) if item.name in stored})


def size_of(fingerprint: str) -> int | None:
    """Returns None for a text that is no fingerprint."""
    match = _FINGERPRINT.fullmatch(fingerprint)
    return int(match[1]) if match else None


def hash_of(fingerprint: str) -> str:
    return fingerprint.rpartition("-")[0]


def digest(value: Any, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]
