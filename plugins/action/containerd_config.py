from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.formats.containerd.conversion import Conversion
from ..plugin_utils.migrations.containerd import artifacts
from ..plugin_utils.model.nested import Json, dig
from ..plugin_utils.model.node import summary, writing


class ActionModule(RefitAction):
    def perform(self, options: Json) -> Json:
        target, driver, path = options["target_version"], options["cgroup_driver"], options["path"]
        if target:
            artifacts.check_target(target)
        elif options["config_version"]:
            return {"failed": True, "msg": "config_version needs target_version"}
        elif not driver:
            return {"failed": True, "msg": "give target_version, cgroup_driver or both"}
        reading = self.node.read(["containerd"], [path] if path else [])
        if path and path not in reading.files:
            return {"failed": True, "msg": f"{path} is a folder"}
        conversion = Conversion(reading, path)
        if target:
            conversion.prepare_for(target, options["config_version"])
        if driver:
            conversion.set_driver(driver)
        origin = dig(conversion.running, "version") if target else None
        result = summary(
            self.node.visit(writing("Edit the config", self.run_id, "containerd" if target else "cgroup", conversion.edits(), origin))
        )
        return {**result, "restart_required": result["changed"], "findings": [item.as_json() for item in conversion.findings]}
