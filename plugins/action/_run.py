from ansible.utils.display import Display

from ..plugin_utils.ansible_side.action import ApiAction, plain
from ..plugin_utils.ansible_side.start import start
from ..plugin_utils.model import libraries
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll import closing, opening, pacing
from ..plugin_utils.roll.run import Run

libraries.preload()


class ActionModule(ApiAction):
    OPTIONS = {
        "task": {"type": "str", "choices": ["start", "plan", "lock", "admit", "admit_node", "finalize", "finish"], "required": True},
        "command": {"type": "str", "choices": ["assess", "stage", "migrate", "rollback", "finalize"]},
        "given_batch": {"type": "bool", "default": False},
        "only": {"type": "str"},
    }
    VERBATIM = ("admin_conf_host", "folder", "hook", "hook_files", "order", "report_dir")

    def perform(self, options: Json) -> Json:
        if options["task"] == "start":
            return start(self, options["command"], options["given_batch"], options["only"])
        run, say = Run.load(self.variables["_refit"]["folder"]), Display().display
        if options["task"] == "plan":
            return opening.plan(run, say)
        if options["task"] == "lock":
            return opening.take_lock(run)
        if options["task"] == "admit":
            return pacing.admit(run, plain(self.variables["ansible_play_batch"]), say)
        if options["task"] == "admit_node":
            return pacing.admit(run, [str(self.variables["inventory_hostname"])], say)
        if options["task"] == "finalize":
            return closing.finalize_cluster(run)
        return closing.finish(run, say)
