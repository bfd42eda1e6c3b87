from ..plugin_utils.ansible_side.action import ApiAction
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll import survey


class ActionModule(ApiAction):
    def perform(self, options: Json) -> Json:
        with self.api(patience=10) as api:
            return {"cluster": survey.of_cluster(api)}
