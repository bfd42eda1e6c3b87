from ..plugin_utils.ansible_side.action import ApiAction
from ..plugin_utils.model.nested import Json
from ..plugin_utils.roll import drain, variables


class ActionModule(ApiAction):
    def perform(self, options: Json) -> Json:
        waivers = variables.option("waivers", options["waivers"])
        wait_for = variables.option("drain_wait", options["drain_wait"])
        with self.api(patience=options["timeout"]) as api:
            if options["state"] == "uncordoned":
                changed = drain.is_cordoned(api, options["node"]) if self.check_mode else drain.set_cordon(api, options["node"], False)
                return {"changed": changed, "evicted": []}
            result = drain.drain(api, options["node"], waivers, options["timeout"], self.check_mode, wait_for)
        return {**result, "diff": {"prepared": "".join(f"- Pod {name}\n" for name in result["evicted"])}}
