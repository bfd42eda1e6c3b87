"""What one visit to a node brought back. It holds the files' secrets, so it never becomes a variable."""

import base64
from dataclasses import dataclass

from .nested import Json


@dataclass(frozen=True)
class Reading:
    facts: Json
    files: dict[str, bytes | None]
    listings: dict[str, list[str]]
    is_live: bool

    @classmethod
    def from_result(cls, result: Json) -> "Reading":
        files = {path: None if content is None else base64.b64decode(content) for path, content in result["files"].items()}
        return cls(result["facts"], files, result["listings"], result["is_live"])
