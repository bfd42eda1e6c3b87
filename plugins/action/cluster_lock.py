from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import ApiAction
from ..plugin_utils.api import lock
from ..plugin_utils.model.nested import Json


class ActionModule(ApiAction):
    def perform(self, options: Json) -> Json:
        holder = options["holder"]
        if options["duration"] < 1:
            raise RefitError("duration must be 1 or more")
        with self.api() as api:
            before = lock.status(api)
            if options["state"] == "held":
                lock.refuse_if_held(api, holder, options["take_over"])
                changed = (
                    before["holder"] != holder if self.check_mode else lock.acquire(api, holder, options["duration"], options["take_over"])
                )
            elif options["state"] == "released":
                changed = before["holder"] == holder if self.check_mode else lock.release(api, holder)
            else:
                changed = bool(before["holder"]) and before["stop_request"] is None
                if changed and not self.check_mode:
                    lock.request_stop(api, f"by {holder}")
        return {
            "changed": changed,
            "previous_holder": before["holder"],
            "diff": {"prepared": f"lock: {options['state']} ({holder})\n" if changed else ""},
        }
