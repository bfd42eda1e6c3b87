from ..plugin_utils.ansible_side.action import API_OPTIONS, ApiAction
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll import drain, variables


class ActionModule(ApiAction):
    OPTIONS = {
        "node": {"type": "str", "required": True},
        "timeout": {"type": "int", "default": 600},
        "waivers": {"type": "dict", "default": {}},
        **API_OPTIONS,
    }

    def perform(self, options: Json) -> Json:
        waivers = variables.waivers_option(options["waivers"])
        with self.api(patience=options["timeout"]) as api:
            result = drain.drain(api, options["node"], waivers, options["timeout"], self.check_mode)
        return {**result, "diff": {"prepared": "".join(f"- Pod {name}\n" for name in result["evicted"])}}
