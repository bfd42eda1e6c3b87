from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.migrations.cgroup import switch
from ..plugin_utils.model.nested import Json
from ..plugin_utils.model.node import summary


class ActionModule(RefitAction):
    def perform(self, options: Json) -> Json:
        reading = self.node.read(["system", "kubelet"])
        planned = switch.plan("Boot cgroup v2", self.run_id, reading, options["trial"], options["single_process_oom_kill"])
        return {
            **summary(self.node.visit(planned.operations)),
            "trial": planned.is_trial,
            "restart_required": planned.restart_required,
            "reboot_required": planned.reboot_required,
            "commands": planned.commands,
        }
