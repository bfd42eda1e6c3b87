"""Asks a host for its boot ID with a bare command, which costs a fraction of a module run."""

from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.waiting import wait_until_clear
from .action import unreachable


def wait_for(action: Any, timeout: int, other_than: str | None = None) -> str:
    boot_id = ""

    def obstacle() -> str | None:
        nonlocal boot_id
        try:
            answer = action._low_level_execute_command("cat /proc/sys/kernel/random/boot_id", sudoable=False)
            boot_id = "".join(answer["stdout"].split()[-1:])
            problem = f"the host does not take commands: {answer['stderr'].strip()}" if answer["rc"] or not boot_id else None
            problem = problem or ("the host has not rebooted" if boot_id == other_than else None)
        except AnsibleConnectionFailure as error:
            problem = unreachable(error)
        if problem:
            # A shared SSH connection to a machine that has gone down would hang.
            action._connection.reset()
        return problem

    wait_until_clear(obstacle, timeout, interval=2)
    return boot_id
