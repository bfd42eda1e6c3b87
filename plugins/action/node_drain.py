from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import API_OPTIONS, ApiAction
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll import drain
from ..plugin_utils.roll import variables as settings


class ActionModule(ApiAction):
    OPTIONS = {
        "node": {"type": "str", "required": True},
        "timeout": {"type": "int", "default": 600},
        "waivers": {"type": "dict", "default": {}},
        **API_OPTIONS,
    }

    def perform(self, options: Json) -> Json:
        try:
            waivers = settings.waivers(options["waivers"])
        except ValueError as error:
            raise RefitError(f"waivers {error}") from None
        with self.api(patience=options["timeout"]) as api:
            result = drain.drain(api, options["node"], waivers, options["timeout"], self.check_mode)
        return {**result, "diff": {"prepared": "".join(f"- Pod {name}\n" for name in result["evicted"])}}
