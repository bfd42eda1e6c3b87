from ..module_utils.errors import RefitError
from ..module_utils.waiting import wait_until_clear
from ..plugin_utils.ansible_side.roll import RollAction
from ..plugin_utils.api import lock, progress, workloads
from ..plugin_utils.model.nested import Json

# For hooks, and for steps that have no timeout of their own.
_SLACK_SECONDS = 300


class ActionModule(RollAction):
    OPTIONS = {
        "phase": {"type": "str", "choices": ["begin", "apply", "verify", "restore", "settle", "done"], "required": True},
        "wait": {"type": "bool", "default": False},
    }

    def perform(self, options: Json) -> Json:
        settings, work, phase = self.settings, self.state("_work"), options["phase"]
        # `done` ends the wait that comes with it, and every other phase starts here.
        if phase != "done":
            self.note_phase(work["node"], "drain" if phase == "begin" else phase)
        result = self._enter(phase, settings, work, options["wait"]) if self.state("_plan")["is_online"] else {}
        if phase == "done":
            self.note_phase(work["node"], phase)
        return result

    def _enter(self, phase: str, settings: Json, work: Json, waits: bool) -> Json:
        verifying = 2 * settings["verify_timeout"] + settings["soak_time"]
        restarting = 2 * settings["reboot_timeout"]
        seconds = {
            "begin": settings["drain_timeout"] + settings["verify_timeout"],
            "apply": restarting,
            "restore": restarting + verifying,
        }.get(phase, verifying)
        try:
            with self.api(patience=10 if phase == "restore" else settings["verify_timeout"]) as api:
                lock.extend(api, self.holder, seconds + _SLACK_SECONDS)
                if phase == "begin":
                    return {"changed": True, "record": progress.begin(api, work)}
                if waits:
                    baseline = self.state("_begun")["record"]["workloads"]
                    wait_until_clear(lambda: workloads.not_recovered(api, baseline), settings["verify_timeout"], interval=2)
                progress.advance(api, work["node"], phase)
        except RefitError as error:
            # An outage or an expired token is not a lost lock, and the node that needs restoring may be its cause.
            if phase != "restore" or isinstance(error, lock.LockLost):
                raise
        return {"changed": phase == "settle"}
