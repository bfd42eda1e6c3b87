from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.model.nested import Json
from ..plugin_utils.model.settings import Settings
from ..plugin_utils.plan import node_facts


class ActionModule(RefitAction):
    def perform(self, options: Json) -> Json:
        return {"node": node_facts.inspect(self.node, Settings())[1]}
