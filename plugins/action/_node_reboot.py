import contextlib

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side import boot_id
from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    """ansible.builtin.reboot runs two modules first, and reports a lost host in a way that skips `rescue`."""

    OPTIONS = {"timeout": {"type": "int", "required": True}, "expect_cgroup_v2": {"type": "bool", "default": False}}
    _supports_check_mode = False

    def perform(self, options: Json) -> Json:
        if self._connection.transport.rpartition(".")[2] == "local":
            raise RefitError("this would reboot the controller")
        before = boot_id.wait_for(self, 0)
        # The host may go down before it answers.
        with contextlib.suppress(AnsibleConnectionFailure):
            answer = self._low_level_execute_command("systemctl reboot")
            if 0 < answer["rc"] < 128:
                raise RefitError(f"`systemctl reboot` failed: {answer['stderr'].strip() or answer['stdout'].strip()}")
        self._connection.reset()
        after = boot_id.wait_for(self, options["timeout"], other_than=before)
        if options["expect_cgroup_v2"]:
            filesystem = self._low_level_execute_command("stat -fc %T /sys/fs/cgroup", sudoable=False)
            if not filesystem["rc"] and "cgroup2" not in filesystem["stdout"]:
                raise RefitError("the node came back on cgroup v1, so the new boot entry did not boot; its console shows why")
        return {"changed": True, "boot_id": after}
