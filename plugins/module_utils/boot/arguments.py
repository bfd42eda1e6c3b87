"""The kernel arguments that choose the cgroup hierarchy, and edits of the texts that hold them."""

import re
from typing import List, Optional, Sequence

from ..errors import Refusal

V2 = "systemd.unified_cgroup_hierarchy=1"
# systemd takes `-` and `_` in a key for the same, and a bare key for true.
_UNIFIED = r"systemd\.unified[-_]cgroup[-_]hierarchy"
_ANY = (
    rf"(?:{_UNIFIED}|systemd\.legacy[-_]systemd[-_]cgroup[-_]controller|SYSTEMD[-_]CGROUP[-_]ENABLE[-_]LEGACY[-_]FORCE)"
    r"(?:=\w+|=\\?\"\w+\\?\")?"
)
_WORD = rf"(?<![^\s\"'=]){_ANY}(?![^\s\"'\\;])"
# Takes one neighbouring space along, so that the other words stay as they were.
_WORD_AND_SPACE = re.compile(rf"(?<=\S) {_WORD}|{_WORD}(?: (?![ #]))?")


def among(line: str) -> List[str]:
    return [word for word in line.split() if re.fullmatch(_ANY, word)]


def choose_v1(words: List[str]) -> bool:
    values = [word.partition("=")[2].strip('"').lower() for word in words if re.match(_UNIFIED, word)]
    return bool(values) and values[-1] in ("0", "n", "no", "f", "false", "off")


def all_choose_v2(entries: List[List[str]]) -> bool:
    return bool(entries) and all(words == [V2] for words in entries)


def removed(text: str) -> str:
    return "".join(line if line.lstrip().startswith("#") else _WORD_AND_SPACE.sub("", line) for line in text.splitlines(True))


def replaced(line: str, words: Sequence[str] = (V2,)) -> str:
    """A plain command line, with these words at its end in the place of those that it had."""
    return appended(removed(line), words)


def appended(text: str, words: Sequence[str]) -> str:
    return " ".join(filter(None, [text.rstrip(), *words])) + text[len(text.rstrip()) :].lstrip(" \t")


def removed_from_shell(path: str, text: str) -> str:
    edited = removed(text)
    if re.search(rf"^[^#\n]*{_ANY}", edited, re.MULTILINE):
        raise Refusal("cgroup.argument_elsewhere", f"{path} builds a cgroup argument from shell variables or quotes")
    return edited


def set_in_shell(path: str, text: str, variables: Sequence[str]) -> str:
    """In the first of the variables that the file assigns. Vendors' tools read the assignment without a shell, so it stays one line."""
    text = removed_from_shell(path, text)
    name = next((name for name in variables if _last_assignment(text, name) is not None), variables[0])
    start = _last_assignment(text, name)
    if start and _always_runs(text, start):
        quoted = re.match(r"""\"(?:[^"\\]|\\.)*(?="[ \t]*(?:#.*)?\r?$)|'[^']*(?='[ \t]*(?:#.*)?\r?$)""", text[start:], re.M)
        if quoted:
            return text[: start + 1] + appended(quoted.group()[1:], [V2]) + text[start + quoted.end() :]
    return text + "\n" * (text[-1:] not in ("", "\n")) + '{}="{}"\n'.format(name, f"${name} {V2}" if start else V2)


def _last_assignment(text: str, name: str) -> Optional[int]:
    """Where its value starts."""
    ends = [match.end() for match in re.finditer(rf"^(?![ \t]*#).*\b{name}\+?=", text, re.MULTILINE)]
    return ends[-1] if ends else None


def _always_runs(text: str, start: int) -> bool:
    """Whether the assignment is a command of its own, outside any condition."""
    before, _newline, line = text[:start].rpartition("\n")
    follows_a_test = before.rstrip().endswith(("&&", "||", "\\"))
    is_in_a_block = re.search(r"(?m)^(?![ \t]*#)(?:.*;)?[ \t]*(?:fi|esac|done|\})(?!\w)", text[start:])
    return bool(re.fullmatch(r"\ufeff?[ \t]*(?:export +)?\w+=", line)) and not follows_a_test and not is_in_a_block
