"""Splits a line of a script into commands and words. A shell parser would refuse Makefiles, templates and CI files, so this never fails."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_CLOSERS = {"$(": ")", "<(": ")", "${": "}", "{{": "}}", "`": "`", '"': '"', "'": "'"}
_OPENER = re.compile("|".join(map(re.escape, _CLOSERS)))
_BETWEEN_WORDS = re.compile(r"(?P<space>\s+)|(?P<comment>(#|//).*)|(?P<redirect>(\d*|&)(>>?|<<?<?-?)(?!\()&?)|(?P<end>[;|&()])", re.DOTALL)
_PLAIN = re.compile(r"\\.|[^\s;|&()<>]", re.DOTALL)
_PRINTERS = re.compile(r"[@-]*(echo|printf|print|println|log(_\w+)?|info|warn(ing)?|error|die|fail|usage|grep|sed|Write-\w+)")
_DEEPEST = 8


@dataclass(frozen=True)
class Word:
    offset: int
    # Without quotes.
    text: str


def commands(line: str, start: int = 0, end: int | None = None, depth: int = 0) -> Iterator[list[Word]]:
    """Also those in substitutions, and in quoted text that is not just printed, such as the argument of `sh -c`."""
    words: list[Word] = []
    position, end, is_redirected = start, len(line) if end is None else end, False
    while position < end:
        if between := _BETWEEN_WORDS.match(line, position, end):
            position, is_redirected = between.end(), is_redirected or between.lastgroup == "redirect"
            if between.lastgroup == "end":
                # A bracket after a name is a call in Python or Groovy: print("...").
                is_printed = between.group() == "(" and _prints(words)
                yield [] if _prints(words) else words
                words, is_redirected = words if is_printed else [], False
            continue
        word_end, inner = _word(line, position, end)
        for opener, inner_start, inner_end in inner if depth < _DEEPEST else []:
            if opener in ("$(", "<(", "`") or (opener in "\"'" and not _prints(words)):
                yield from commands(line, inner_start, inner_end, depth + 1)
            elif opener == '"':
                for substitution in re.finditer(r"(?<!\\)\$\(", line[inner_start:inner_end]):
                    opened = inner_start + substitution.end()
                    yield from commands(line, opened, _closing(line, "$(", opened, inner_end), depth + 1)
        if not is_redirected:
            words.append(Word(position, re.sub(r"\\?[\"']", "", line[position:word_end])))
        position, is_redirected = word_end, False
    yield [] if _prints(words) else words


def _prints(words: list[Word]) -> bool:
    first = next((word.text for word in words if word.text not in ("then", "else", "do", "{", "-", "RUN")), "")
    return bool(_PRINTERS.fullmatch(first))


def _word(line: str, position: int, end: int) -> tuple[int, list[tuple[str, int, int]]]:
    """Where the word ends, and its quoted or substituted parts."""
    inner, start = [], position
    while position < end:
        if opener := _OPENER.match(line, position, end):
            closing = _closing(line, opener.group(), opener.end(), end)
            inner.append((opener.group(), opener.end(), closing))
            position = min(closing + len(_CLOSERS[opener.group()]), end)
        elif plain := _PLAIN.match(line, position, end):
            position = plain.end()
        else:
            break
    return max(position, start + 1), inner


def _closing(line: str, opener: str, position: int, end: int) -> int:
    """The end of the line closes whatever is still open."""
    waiting = [_CLOSERS[opener]]
    while position < end:
        closer, step = waiting[-1], 1
        if line.startswith(closer, position):
            waiting.pop()
            if not waiting:
                return position
            step = len(closer)
        elif closer == "'":
            pass
        elif line[position] == "\\":
            step = 2
        elif line.startswith("$(", position):
            waiting.append(")")
            step = 2
        elif closer in ")}" and (nested := {"(": ")", "{": "}", '"': '"', "'": "'"}.get(line[position])):
            waiting.append(nested)
        position += step
    return end
