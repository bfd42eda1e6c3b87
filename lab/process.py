"""Commands, background processes and waiting."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

_Value = TypeVar("_Value")
_STARTED = time.monotonic()


class LabError(Exception):
    pass


def progress(message: str) -> None:
    print(f"lab [{time.monotonic() - _STARTED:4.0f}s] {message}", file=sys.stderr, flush=True)


def run(*command: str | Path, stdin: str = "", **options: Any) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise LabError(f"`{' '.join(words)}` exited with {done.returncode}:\n{(done.stdout + done.stderr)[-4000:]}")
    return str(done.stdout)


def wait_until(what: str, condition: Callable[[], _Value | None], timeout: float = 600, interval: float = 0.5) -> _Value:
    """Returns the condition's first true value. A failing command counts as 'not yet'."""
    deadline = time.monotonic() + timeout
    last: object
    while True:
        try:
            value = last = condition()
            if value:
                return value
        except (LabError, OSError) as error:
            last = error
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout} s for {what}; last answer: {last!r}")
        time.sleep(interval)


def start(folder: Path, name: str, *command: str | Path) -> None:
    """Starts a background process, with its command, log and process ID in the folder."""
    define(folder, name, *command)
    launch(folder, name)


def define(folder: Path, name: str, *command: str | Path) -> None:
    (folder / f"{name}.command").write_text("\n".join(map(str, command)))


def launch(folder: Path, name: str) -> None:
    command = (folder / f"{name}.command").read_text().split("\n")
    with open(folder / f"{name}.log", "ab") as log:
        # When a play ends, Ansible terminates the process group of any worker that has not exited yet.
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    (folder / f"{name}.pid").write_text(str(child.pid))


def stop(folder: Path, pattern: str = "*") -> None:
    for pid_file in folder.glob(f"{pattern}.pid"):
        pid = int(pid_file.read_text())
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        wait_until(f"{pid_file.stem} to end", functools.partial(_has_ended, pid), 60)
        pid_file.unlink()


def _has_ended(pid: int) -> bool:
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)
    return not os.path.exists(f"/proc/{pid}")
