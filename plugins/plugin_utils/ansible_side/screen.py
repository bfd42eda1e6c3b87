"""Writes to Ansible's output."""

import atexit
import os
from pathlib import Path

from ansible import constants
from ansible.utils.display import Display

from ..roll import last_words

# AWX's job page shows the first 1,024 characters of an event, and each call is one.
_MOST_CHARACTERS = 1000


def say(text: str) -> None:
    """A long line goes in pieces, which a terminal shows as one."""
    for line in text.split("\n"):
        *pieces, last = [line[start : start + _MOST_CHARACTERS] for start in range(0, len(line) or 1, _MOST_CHARACTERS)]
        for piece in pieces:
            Display().display(piece, newline=False)
        Display().display(last)


def speak_at_exit() -> None:
    """For Ansible's main process. This is registered after the removal of its temporary folder, and so runs before that."""
    main = os.getpid()

    def speak() -> None:
        if os.getpid() == main:
            for line in last_words.lines(Path(constants.DEFAULT_LOCAL_TMP)):
                say(line)

    atexit.register(speak)
