from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    OPTIONS = None
    NEVER_EMPTY = ()

    def perform(self, options: Json) -> Json:
        with self.node.reaching(None):
            return self.run_module("etcd_snapshot", **options)
