from ..plugin_utils.ansible_side.action import API_OPTIONS, ApiAction
from ..plugin_utils.kube_proxy import switch
from ..plugin_utils.nested import Json


class ActionModule(ApiAction):
    OPTIONS = {
        "node": {"type": "str", "required": True},
        "mode": {"type": "str", "choices": ["nftables", "ipvs", "none"], "required": True},
        "timeout": {"type": "int", "default": 600},
        **API_OPTIONS,
    }

    def perform(self, options: Json) -> Json:
        with self.api(patience=options["timeout"]) as api:
            return switch.switch(api, options["node"], options["mode"], options["timeout"], self.check_mode)
