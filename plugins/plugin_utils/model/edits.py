"""A planned write on a node, and how it is shown."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

from ...module_utils.texts import encode, readable
from . import line_diff
from .masking import MASK, masked

# A setting with a secret's name in YAML, TOML or a shell's file, and a comment that may hold an old one.
_SECRET_SETTING = re.compile(
    r"""(?:pass(?:word|wd|phrase)|secret|token|(?:access|api|private|secret)[._-]?key)["']?[ \t]*[:=]""", re.IGNORECASE
)
_SECRET_IN_COMMENT = re.compile(r"(?:auth|authorization|bearer|cookie|key|password|secret|token)\b", re.IGNORECASE)
_GOES_ON = re.compile(r"""\s*(?:$|[|>\[{]|\"{3}|'{3}|"[^"]*$|'[^']*$)""")


@dataclass(frozen=True)
class Edit:
    path: str
    before: bytes | None = None
    after: bytes | None = None  # None makes a folder
    mode: int | None = None
    gid: int | None = None
    label: str | None = None  # SELinux
    is_removal: bool = False
    # containerd's config, which a rollback of only one migration edits again.
    is_shared: bool = False
    # For GRUB's environment block, of which only these are written.
    variables: tuple[tuple[str, str], ...] = ()
    # The content is never shown, and what is there now was never read.
    is_secret: bool = False
    # Values that may share a line with the edit.
    hidden: tuple[str, ...] = ()
    # Texts to compare in the place of the file's own.
    shown: tuple[str, str] | None = None

    def change(self) -> dict[str, Any]:
        """In the form that the node takes."""
        change: dict[str, Any] = {"path": self.path, "mode": self.mode, "gid": self.gid, "label": self.label, "remove": self.is_removal}
        change.update(shared=self.is_shared, variables=dict(self.variables))
        if self.after is not None:
            change["content"] = base64.b64encode(self.after).decode()
            if not self.is_secret:
                change["replaces"] = "absent" if self.before is None else hashlib.sha256(self.before).hexdigest()
        return change

    def diff(self) -> str:
        """Has no context lines, since the neighbours of an edit can be passwords."""
        if self.is_removal:
            return f"--- {self.path} (removed)\n"
        if self.after is None or self.is_secret:
            what = "folder" if self.after is None else "content not shown"
            return f"+++ {self.path} ({what}{'' if self.mode is None else f', mode {self.mode:04o}'})\n"
        contents = map(encode, self.shown) if self.shown else (self.before, self.after)
        old, new = (readable(content).splitlines() for content in contents)
        lines = [line if line.startswith("@@") else line[0] + self._mask(line[1:]) for line in line_diff.hunks(old, new)]
        if not lines:
            return ""
        names = [f"--- {'/dev/null' if self.before is None else self.path}", f"+++ {self.path}"]
        return "".join(f"{line}\n" for line in names + lines)

    def finished(self) -> str | None:
        """Returns the whole file as this edit leaves it, with its secrets masked. None where they cannot all be told."""
        # Of the texts in `shown`, only those of containerd's config are whole files with their secrets masked.
        if self.after is None or self.is_secret or (self.shown and not self.is_shared):
            return None
        text = readable(encode(self.shown[1]) if self.shown else self.after)
        if not all(any(spelling in text for spelling in _spellings(value)) for value in self.hidden):
            return None
        lines = []
        for line in self._mask(text).split("\n"):
            setting, sign, comment = line.partition("#")
            if name := _SECRET_SETTING.search(setting):
                if _GOES_ON.match(line, name.end()):
                    return None
                if line[name.end() :].strip(" \t\r\"'") != MASK:
                    line = f"{line[: name.end()]} {MASK}"
            elif word := _SECRET_IN_COMMENT.search(comment):
                line = f"{setting}{sign}{comment[: word.end()]} {MASK}"
            lines.append(line)
        return str(masked("\n".join(lines)))

    def _mask(self, text: str) -> str:
        for value in sorted(filter(None, self.hidden), key=len, reverse=True):
            for spelling in _spellings(value):
                text = text.replace(spelling, MASK)
        return text


def _spellings(value: str) -> tuple[str, ...]:
    return value, json.dumps(value)[1:-1], value.replace("'", "''")


def text_edit(path: str, before: bytes | None, after: str, hidden: tuple[str, ...] = ()) -> list[Edit]:
    """Empty where the file needs nothing."""
    content = encode(after)
    return [] if content == (before or b"") else [Edit(path, before, content, hidden=hidden)]
