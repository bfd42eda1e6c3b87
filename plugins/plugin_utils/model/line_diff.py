"""A unified diff without context."""

import difflib
from typing import Any


def hunks(old: list[str], new: list[str]) -> list[str]:
    """Returns the lines of the diff, without the two that name the files."""
    lines = []
    for tag, old_start, old_end, new_start, new_end in _Matcher(old, new).get_opcodes():
        if tag != "equal":
            lines.append(f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@")
            lines += [f"-{line}" for line in old[old_start:old_end]]
            lines += [f"+{line}" for line in new[new_start:new_end]]
    return lines


class _Matcher(difflib.SequenceMatcher[str]):
    """Stops at a match as long as the one above it, which was the longest. A full search each time takes minutes for thousands of edits."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._size_above: dict[int, int] = {}

    def find_longest_match(self, alo: int = 0, ahi: Any = None, blo: int = 0, bhi: Any = None) -> difflib.Match:
        enough = self._size_above.get(alo, ahi)
        match, end = difflib.Match(alo, blo, 0), alo
        while match.size < enough and end < ahi:
            end = min(ahi, end + max(end - alo, 2 * enough))
            match = super().find_longest_match(alo, end, blo, bhi)
        if match.size:
            self._size_above[match.a + match.size] = match.size
        return match


def _span(start: int, end: int) -> str:
    if end == start:
        return f"{start},0"
    if end == start + 1:
        return str(end)
    return f"{start + 1},{end - start}"
