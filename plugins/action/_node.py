from ansible.errors import AnsibleError

from ..module_utils.errors import RefitError
from ..module_utils.probes.system import REBOOT_FILE
from ..plugin_utils.ansible_side import screen
from ..plugin_utils.ansible_side.action import RefitAction, plain
from ..plugin_utils.ansible_side.start import given_variables
from ..plugin_utils.api import credentials
from ..plugin_utils.model.nested import Json, dig
from ..plugin_utils.roll import narration
from ..plugin_utils.roll.run import Run
from ..plugin_utils.roll.runner import PHASES, Runner

_OTHER_TASKS = ("borrow_kubeconfig", "inspect", "after_hook", "recover", "finalize", "look_last")


class ActionModule(RefitAction):
    OPTIONS = {"task": {"type": "str", "choices": [*PHASES, *_OTHER_TASKS], "required": True}}

    def perform(self, options: Json) -> Json:
        run, task = Run.load(self.variables["_refit"]["folder"]), options["task"]
        host = str(self.variables["inventory_hostname"])
        self.node.timeout = run.settings.of(host).serving_timeout
        if task == "borrow_kubeconfig":
            return self._borrow_kubeconfig(run)
        if not run.hosts:
            return {"skipped": True}
        runner = Runner(run, host, self.node, self.controller)
        if task == "inspect":
            self._take_settings(runner)
        with narration.of(runner.subject, str(self._task.name), screen.say):
            if task in PHASES:
                return {**runner.take(task), "reboot_file": REBOOT_FILE}
            if task == "recover":
                return runner.recover(*self._failure())
            result: Json = getattr(runner, task)()
            return result

    def _take_settings(self, runner: Runner) -> None:
        try:
            runner.take_settings(given_variables(self))
        except AnsibleError as error:
            runner.refuse_settings(str(error))

    def _failure(self) -> tuple[str, str, bool]:
        """Returns the failed task's name, its message, and whether it is a hook's. A loop's own message says only that an item failed."""
        task, result = self.variables["ansible_failed_task"], plain(self.variables["ansible_failed_result"])
        items = [item for item in result.get("results", []) if dig(item, "failed")]
        cause = str([*items, result][0].get("msg", "see the output above"))
        return str(task["name"] or task["action"]), cause, task["action"] != self._task.action

    def _borrow_kubeconfig(self, run: Run) -> Json:
        if not (content := self.node.read([], [credentials.ADMIN_CONF]).files.get(credentials.ADMIN_CONF)):
            raise RefitError(f"the controller has no kubeconfig, and this host has no {credentials.ADMIN_CONF}. Set refit_kubeconfig")
        host = self._task.delegate_to
        run.borrowed_kubeconfig = credentials.for_the_controller(content, str(self.variables["hostvars"][host].get("ansible_host", host)))
        run.save()
        return {}
