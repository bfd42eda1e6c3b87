from ..module_utils.errors import Refusal
from ..plugin_utils.ansible_side.action import ROOT_OPTION, RUN_OPTION, RefitAction
from ..plugin_utils.containerd import artifacts
from ..plugin_utils.containerd.config import Config
from ..plugin_utils.nested import Json, dig
from ..plugin_utils.releases import CONTAINERD


class ActionModule(RefitAction):
    OPTIONS = {
        "path": {"type": "path"},
        "target_version": {"type": "str"},
        "cgroup_driver": {"type": "str", "choices": ["systemd", "cgroupfs"]},
        **ROOT_OPTION,
        **RUN_OPTION,
    }

    def perform(self, options: Json) -> Json:
        target, driver = options["target_version"], options["cgroup_driver"]
        if target:
            artifacts.check_target(target)
        elif not driver:
            return {"failed": True, "msg": "give target_version, cgroup_driver or both"}
        reading = self.read_node(["containerd"], [options["path"]] if options["path"] else [])
        containerd = reading.facts["containerd"]
        path = options["path"] or containerd["config_path"]
        if path not in reading.files:
            return {"failed": True, "msg": f"{path} is a folder"}
        running = containerd["running"] if path == containerd["config_path"] else None
        config = Config(path, reading.files[path])
        if target:
            if config.has_mirrors and target in CONTAINERD["broken_with_mirrors"]:
                raise Refusal("containerd.mirrors_break_target", f"{path} has mirrors, and the target is {target}")
            config.prepare_for_version_2(running)
        if driver:
            config.set_cgroup_driver(driver)
        result = self.write_node("containerd" if target else "cgroup", config.edits(), dig(running, "version") if target else None)
        return {**result, "restart_required": result["changed"]}
