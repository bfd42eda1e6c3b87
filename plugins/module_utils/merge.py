"""A three-way merge of lines, for taking one migration's edit out of a file that two have edited."""

import difflib
from typing import List, Optional, Tuple

_Hunk = Tuple[int, int, List[bytes]]


def without_first_edit(original: bytes, after_first: bytes, after_second: bytes) -> Optional[bytes]:
    """The original with only the second edit, or None where that edit may depend on the first."""
    base = after_first.splitlines(True)
    undo, keep = _hunks(base, original.splitlines(True)), _hunks(base, after_second.splitlines(True))
    for undo_start, undo_end, _lines in undo:
        for start, end, _kept in keep:
            # Lines added right below the first edit may belong to a table that it opened.
            if (start < undo_end and undo_start < end) or start == end == undo_end:
                return None
    for start, end, lines in sorted(undo + keep, reverse=True):
        base[start:end] = lines
    return b"".join(base)


def _hunks(base: List[bytes], other: List[bytes]) -> List[_Hunk]:
    operations = difflib.SequenceMatcher(None, base, other, autojunk=False).get_opcodes()
    return [(start, end, other[other_start:other_end]) for tag, start, end, other_start, other_end in operations if tag != "equal"]
