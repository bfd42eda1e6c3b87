from functools import partial

from ..plugin_utils.ansible_side.action import RefitAction
from ..plugin_utils.migrations.kube_proxy import parts, switch
from ..plugin_utils.model.nested import Json


class ActionModule(RefitAction):
    def perform(self, options: Json) -> Json:
        with self.api(patience=options["timeout"]) as api:
            clean_up = partial(parts.clean_up, api, self.node, options["timeout"]) if options["clean_up"] else None
            return switch.switch(api, options["node"], options["mode"], options["timeout"], self.check_mode, clean_up)
