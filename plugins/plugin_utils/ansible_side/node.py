"""A node behind the connection of an Ansible task."""

import contextlib
import json
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.errors import RefitError
from ..model.nested import Json
from ..model.node import Node, Unreachable


class _OutOfTime(BaseException):
    """Not an Exception, so that the connection plugin does not retry on it."""


class AnsibleNode(Node):
    def __init__(self, action: Any, root: str) -> None:
        self._action, self._root = action, root
        self.check_mode = action.check_mode

    def send(self, requests: list[Json], timeout: int | None) -> Json:
        # One string, so that no_log hides all of it from the node's syslog, and masks nothing in the answer.
        with self._hidden_from_the_log(), self.reaching(timeout):
            answer: Json = self._action.run_module("_visit", root=self._root, operations=json.dumps(requests))
        return answer

    def command(self, text: str) -> str:
        with self.reaching(self.timeout):
            answer = self._action._low_level_execute_command(text, sudoable=False)
        if answer["rc"]:
            raise RefitError(f"the host does not take commands: {answer['stderr'].strip()}")
        # A login script may print lines of its own.
        words = answer["stdout"].split()
        return str(words[-1]) if words else ""

    def upload(self, path: Path) -> str:
        shell = self._action._connection._shell
        with self.reaching(self.timeout):
            folder = shell.tmpdir or self._action._make_tmp_path()
            remote: str = shell.join_path(folder, path.name)
            self._action._transfer_file(str(path), remote)
            self._action._fixup_perms2((folder, remote), execute=False)
        return remote

    def ask_to_reboot(self) -> None:
        """ansible.builtin.reboot would run two modules first, and reports a lost host in a way that skips `rescue`."""
        if self._action._connection.transport.rpartition(".")[2] == "local":
            raise RefitError("this would reboot the controller")
        # The host may go down before it answers, and systemctl may lose its bus to the shutdown that it has begun.
        with contextlib.suppress(Unreachable), self.reaching(self.timeout):
            answer = self._action._low_level_execute_command('systemctl reboot || test "$(systemctl is-system-running)" = stopping')
            if 0 < answer["rc"] < 128:
                raise RefitError(f"`systemctl reboot` failed: {answer['stderr'].strip() or answer['stdout'].strip()}")

    def disconnect(self) -> None:
        self._action._connection.reset()

    @contextlib.contextmanager
    def reaching(self, timeout: int | None) -> Iterator[None]:
        """Turns a lost or silent host into refit's own error. Ansible would drop the host from the play, with no rescue and no report."""
        try:
            with _time_limit(timeout) if timeout else contextlib.nullcontext():
                yield
        except AnsibleConnectionFailure as error:
            raise Unreachable(" ".join(str(error).split())[-300:]) from None
        except _OutOfTime:
            # Ansible would go back to the silent host to remove this folder, with no limit.
            self._action._connection._shell.tmpdir = None
            self.disconnect()
            raise Unreachable(f"it has not answered within {timeout} s") from None

    @contextlib.contextmanager
    def _hidden_from_the_log(self) -> Iterator[None]:
        """The SSH plugin prints a module's output at -vvv. The task's own no_log would hide the diff and the errors too."""
        context = self._action._connection._play_context
        earlier, context.no_log = context.no_log, True
        try:
            yield
        finally:
            context.no_log = earlier


@contextlib.contextmanager
def _time_limit(seconds: int) -> Iterator[None]:
    def expire(*_signal: object) -> None:
        raise _OutOfTime

    # A task's own `timeout` uses the same alarm, and gets it back.
    handler, started = signal.signal(signal.SIGALRM, expire), time.monotonic()
    tasks_own = signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, handler)
        if tasks_own:
            signal.alarm(max(tasks_own - int(time.monotonic() - started), 1))
