from ..plugin_utils.ansible_side.action import RUN_OPTION, RefitAction
from ..plugin_utils.migrations.cgroup import kubelet_edits
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    OPTIONS = RUN_OPTION

    def perform(self, options: Json) -> Json:
        return self.write_node("cgroup", kubelet_edits.without_fail_cgroup_v1(self.read_node(["kubelet"])))
