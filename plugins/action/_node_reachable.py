from ansible.errors import AnsibleConnectionFailure

from ..module_utils.waiting import wait_until_clear
from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.nested import Json


class ActionModule(RefitAction):
    OPTIONS = {"timeout": {"type": "int", "default": 0}}

    def perform(self, options: Json) -> Json:
        answer: Json = {}

        def unreachable() -> str | None:
            try:
                answer.update(self._low_level_execute_command("cat /proc/sys/kernel/random/boot_id", sudoable=False))
            except AnsibleConnectionFailure as error:
                # A shared SSH connection to a machine that lost power never recovers.
                self._connection.reset()
                return f"the host cannot be reached: {' '.join(str(error).split())[-300:]}"
            return f"the host does not take commands: {answer['stderr'].strip()}" if answer["rc"] else None

        wait_until_clear(unreachable, options["timeout"], interval=2)
        return {"boot_id": answer["stdout"].split()[-1]}
