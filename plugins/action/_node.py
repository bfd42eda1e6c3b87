import os

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import RefitAction, plain
from ..plugin_utils.ansible_side.start import given_variables
from ..plugin_utils.api import credentials
from ..plugin_utils.model.nested import Json, dig
from ..plugin_utils.roll import narration
from ..plugin_utils.roll.node_tasks import PHASES, NodeTasks
from ..plugin_utils.roll.run import Run


class ActionModule(RefitAction):
    OPTIONS = {
        "task": {"type": "str", "choices": ["borrow_kubeconfig", "inspect", *PHASES, "reach", "recover", "finalize"], "required": True}
    }

    def perform(self, options: Json) -> Json:
        run, task = Run.load(self.variables["_refit"]["folder"]), options["task"]
        host = str(self.variables["inventory_hostname"])
        self.node.timeout = run.settings.of(host).serving_timeout
        if task == "borrow_kubeconfig":
            return self._borrow_kubeconfig(str(run.settings.kubeconfig))
        tasks = NodeTasks(run, host, self.node, self.controller)
        if task == "inspect" and not run.opening_report.exists():
            self._take_settings(tasks)
        with narration.of(tasks.subject, str(self._task.name), Display().display):
            return self._do(task, tasks)

    def _do(self, task: str, tasks: NodeTasks) -> Json:
        if task in PHASES:
            return tasks.phase(task)
        if task == "recover":
            return tasks.recover(*self._failure())
        return {"inspect": tasks.inspect, "reach": tasks.reach, "finalize": tasks.finalize}[task]()

    def _take_settings(self, tasks: NodeTasks) -> None:
        try:
            tasks.take_settings(given_variables(self))
        except AnsibleError as error:
            tasks.refuse_settings(str(error))

    def _failure(self) -> tuple[str, str]:
        """Returns the name of the task that has failed, and its message. A loop's own message says only that an item failed."""
        task, result = self.variables["ansible_failed_task"], plain(self.variables["ansible_failed_result"])
        items = [item for item in result.get("results", []) if dig(item, "failed")]
        return str(task["name"] or task["action"]), str([*items, result][0].get("msg", "see the output above"))

    def _borrow_kubeconfig(self, copy: str) -> Json:
        if not (content := self.node.read([], [credentials.ADMIN_CONF]).files.get(credentials.ADMIN_CONF)):
            raise RefitError(f"the controller has no kubeconfig, and this host has no {credentials.ADMIN_CONF}. Set refit_kubeconfig")
        host = self._task.delegate_to
        text = credentials.for_the_controller(content, str(self.variables["hostvars"][host].get("ansible_host", host)))
        with open(copy, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text)
        return {}
