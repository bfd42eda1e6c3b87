from ..plugin_utils.ansible_side.action import NodeModuleAction
from ..plugin_utils.formats import kubelet
from ..plugin_utils.migrations.containerd.conversion import Conversion
from ..plugin_utils.model.nested import Json


class ActionModule(NodeModuleAction):
    MODULE = "node_restore"

    def perform(self, options: Json) -> Json:
        result = super().perform(options)
        if (keeps := result.pop("keeps")) and not self.check_mode:
            reading = self.read_node(["kubelet", "containerd"])
            conversion = Conversion(reading, is_1x=keeps == "cgroup")
            conversion.set_driver("systemd" if keeps == "cgroup" else kubelet.settings(reading)["cgroup_driver"])
            written = self.write_node(keeps, conversion.edits())
            result.update(changed=result["changed"] or written["changed"], paths=sorted({*result["paths"], *written["paths"]}))
        return result
