from ..plugin_utils.ansible_side import garbage, screen
from ..plugin_utils.ansible_side.action import ApiAction, plain
from ..plugin_utils.ansible_side.start import given_variables, start
from ..plugin_utils.model import libraries
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll import closing, narration, opening, pacing, status
from ..plugin_utils.roll.run import Run

libraries.preload()
garbage.keep_pages_shared()
screen.speak_at_exit()


class ActionModule(ApiAction):
    OPTIONS = {
        "task": {
            "type": "str",
            "choices": ["start", "plan", "lock", "admit", "admit_node", "finalize", "finish", "status"],
            "required": True,
        },
        "command": {"type": "str", "choices": ["assess", "stage", "migrate", "rollback", "finalize"]},
        "given_batch": {"type": "bool", "default": False},
        "without_hosts": {"type": "bool", "default": False},
        "only": {"type": "str"},
    }
    VERBATIM = ("admin_conf_host", "folder", "hook", "hook_files", "order", "report_dir", "waiting")

    def perform(self, options: Json) -> Json:
        if options["task"] == "start":
            return start(self, options["command"], options["given_batch"], options["only"], options["without_hosts"])
        if options["task"] in ("plan", "finalize", "finish", "status"):
            garbage.expect_the_whole_cluster()
        if options["task"] == "status":
            return status.show(given_variables(self), screen.say)
        run, host = Run.load(self.variables["_refit"]["folder"]), str(self.variables["inventory_hostname"])
        subject = run.node_of.get(host, host) if options["task"] == "admit_node" else "refit"
        with narration.of(subject, str(self._task.name), screen.say):
            return self._do(options["task"], run, host)

    def _do(self, task: str, run: Run, host: str) -> Json:
        say = screen.say
        if task == "plan":
            return opening.plan(run, say)
        if task == "lock":
            return opening.take_lock(run)
        if task == "admit":
            return pacing.admit(run, plain(self.variables["ansible_play_batch"]), say)
        if task == "admit_node":
            return pacing.admit(run, [host], say)
        if task == "finalize":
            return closing.finalize_cluster(run)
        return closing.finish(run, say)
