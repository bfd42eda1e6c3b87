"""difflib's unified diff without context, to the byte, since a plan's fingerprint hashes it.

difflib searches all that is left of a file for each block that the two sides share. A file with thousands of edits then takes minutes.
"""

import bisect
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
    """Ends a search at a run as long as the best of the search before it, which covered the same lines and more."""

    # Where each line of the new side stands, unless it is too common to anchor a match.
    b2j: dict[str, list[int]]

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new
        self._ceilings: dict[tuple[range, range], int] = {}

    def find_longest_match(self, alo: int = 0, ahi: Any = None, blo: int = 0, bhi: Any = None) -> difflib.Match:
        old_start, new_start, run = self._first_longest_run(range(alo, ahi), range(blo, bhi))
        old_end, new_end = old_start + run, new_start + run
        # The common lines on either side join the match.
        while old_start > alo and new_start > blo and self._old[old_start - 1] == self._new[new_start - 1]:
            old_start, new_start = old_start - 1, new_start - 1
        while old_end < ahi and new_end < bhi and self._old[old_end] == self._new[new_end]:
            old_end, new_end = old_end + 1, new_end + 1
        self._ceilings[range(old_end, ahi), range(new_end, bhi)] = run
        return difflib.Match(old_start, new_start, old_end - old_start)

    def _first_longest_run(self, old: range, new: range) -> tuple[int, int, int]:
        """Returns where it starts on each side, and its length."""
        ceiling = self._ceilings.get((old, new))
        best = (old.start, new.start, 0)
        # The lengths of the runs that reach the last line, by where they end on the new side.
        runs: dict[int, int] = {}
        for index in old:
            if best[2] == ceiling:
                break
            places = self.b2j.get(self._old[index], [])
            within = places[bisect.bisect_left(places, new.start) : bisect.bisect_left(places, new.stop)]
            runs = {place: runs.get(place - 1, 0) + 1 for place in within}
            for place, length in runs.items():
                if length > best[2]:
                    best = (index + 1 - length, place + 1 - length, length)
        return best


def _span(start: int, end: int) -> str:
    if end == start:
        return f"{start},0"
    if end == start + 1:
        return str(end)
    return f"{start + 1},{end - start}"
