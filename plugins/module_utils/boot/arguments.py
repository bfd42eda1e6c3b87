"""The kernel arguments that choose the cgroup hierarchy, and edits of the texts that hold them."""

import re
from typing import List, Optional, Sequence, Set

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
# The keys by which the kernel or the initramfs finds and opens the root filesystem.
_FINDS_THE_ROOT = re.compile(
    r"root|rootfstype|rootflags|netroot|nfsroot|mount\.usr|cryptdevice|cryptopts|roothash"
    r"|rd\.(?:lvm\.(?:lv|vg)|(?:luks|md|dm)\.uuid|luks\.(?:name|key)|iscsi\.\S+|multipath|zfcp|dasd|driver\.pre)"
)
_ADDED_BY_THE_LOADER = ("BOOT_IMAGE", "initrd", "root", "rootflags", "ro", "panic", "vt.handoff")


def among(line: str) -> List[str]:
    return [word for word in line.split() if re.fullmatch(_ANY, word)]


def choose_v1(words: List[str]) -> bool:
    values = [word.partition("=")[2].strip('"').lower() for word in words if re.match(_UNIFIED, word)]
    return bool(values) and values[-1] in ("0", "n", "no", "f", "false", "off")


def choose_any(words: List[str]) -> bool:
    return any(re.match(_UNIFIED, word) for word in words)


def asks_for_v1(text: str) -> bool:
    """Of a whole file, without its comments."""
    return choose_v1(re.findall(_WORD, re.sub(r"(?m)^[ \t]*#.*", "", text)))


def lacking(line: str, running: str) -> List[str]:
    """Returns the keys that lead the running system to its root, and that `line` lacks. A value may name the same disk in another way."""
    present, needed = ({word.strip("\"'").partition("=")[0] for word in text.split()} for text in (line, running))
    return sorted(key for key in needed - present if _FINDS_THE_ROOT.fullmatch(key))


def differences(old: str, new: str) -> List[str]:
    """Returns the arguments that `new` adds (+) or drops (-), without those that choose the hierarchy."""
    before, after = _other_words(old), _other_words(new)
    return sorted([f"+{word}" for word in after - before] + [f"-{word}" for word in before - after])


def all_choose_v2(entries: List[List[str]]) -> bool:
    return bool(entries) and all(words == [V2] for words in entries)


def removed(text: str) -> str:
    return "".join(line if line.lstrip().startswith("#") else _WORD_AND_SPACE.sub("", line) for line in text.splitlines(True))


def replaced(line: str, words: Sequence[str] = (V2,)) -> str:
    """A plain command line, with these words at its end in the place of those that it had."""
    return appended(removed(line), words)


def for_the_kernel(line: str, words: Sequence[str]) -> str:
    """Like `replaced`, but before a `--`, since what follows that is for init."""
    for_kernel, separator, for_init = removed(line).partition(" -- ")
    return appended(for_kernel, words) + separator + for_init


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


def _other_words(line: str) -> Set[str]:
    """An argument with spaces stays whole and in quotes, so that a password in it can be masked."""
    words = [re.sub("[\"']", "", word) for word in re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", removed(line).replace("\\", ""))]
    own = [word for word in words if word and word.partition("=")[0] not in _ADDED_BY_THE_LOADER and "$" not in word]
    return {f'"{word}"' if " " in word else word for word in own}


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
