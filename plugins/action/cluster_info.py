from ..plugin_utils.ansible_side.action import API_OPTIONS, ApiAction
from ..plugin_utils.api import facts
from ..plugin_utils.model.nested import Json


class ActionModule(ApiAction):
    OPTIONS = API_OPTIONS

    def perform(self, options: Json) -> Json:
        with self.api(patience=10) as api:
            return {"cluster": facts.collect(api)}
