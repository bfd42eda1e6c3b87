import os

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.api import credentials
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    OPTIONS = {"copy": {"type": "path", "required": True}}

    def perform(self, options: Json) -> Json:
        if not (content := self.read_node([], [credentials.ADMIN_CONF]).files.get(credentials.ADMIN_CONF)):
            raise RefitError(f"the controller has no kubeconfig, and this host has no {credentials.ADMIN_CONF}. Set refit_kubeconfig")
        text = credentials.for_the_controller(content, self._address())
        with open(options["copy"], "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as copy:
            copy.write(text)
        return {}

    def _address(self) -> str:
        host = self._task.delegate_to
        return str(self.variables["hostvars"][host].get("ansible_host", host))
