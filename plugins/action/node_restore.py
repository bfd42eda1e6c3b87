from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.migrations import runtime_driver
from ..plugin_utils.model.nested import Json
from ..plugin_utils.model.node import Operation


class ActionModule(RefitAction):
    def perform(self, options: Json) -> Json:
        (result,) = self.node.visit([Operation("Restore", "restore", {"migrations": options["migrations"], "run": options["run"]})])
        written = runtime_driver.set_for_kept(self.node, self.run_id, result.pop("keeps"))
        return {**result, "changed": result["changed"] or written["changed"], "paths": sorted({*result["paths"], *written["paths"]})}
