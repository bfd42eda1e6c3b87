from ..plugin_utils.ansible_side import boot_id
from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    OPTIONS = {"timeout": {"type": "int", "default": 0}}

    def perform(self, options: Json) -> Json:
        return {"boot_id": boot_id.wait_for(self, options["timeout"])}
