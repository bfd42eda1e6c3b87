from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.migrations.containerd import artifacts, install
from ..plugin_utils.model.nested import Json
from ..plugin_utils.model.node import summary


class ActionModule(RefitAction):
    def perform(self, options: Json) -> Json:
        artifacts.check_release(options["version"])
        mirror = install.Mirror(options["artifact_dir"], options["url"], options["runc_url"])
        asked = install.operations("Install", self.run_id, options["state"], options["version"], options["source"], options["runc_path"])
        results = self.node.visit(asked)
        if again := install.with_files(self.node, self.controller, mirror, asked, results):
            with_file = iter(self.node.visit(again))
            results = [next(with_file) if result.get("needs_file") else result for result in results]
        return {**summary(results), "restart_required": results[0]["restart_required"]}
