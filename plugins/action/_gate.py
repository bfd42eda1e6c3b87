import time

from ..plugin_utils.ansible_side.roll import RollAction, read_json
from ..plugin_utils.api import lock
from ..plugin_utils.model.nested import Json
from ..plugin_utils.report import estimate, terminal, timeline
from ..plugin_utils.roll import pacing as gate


class ActionModule(RollAction):
    def perform(self, options: Json) -> Json:
        settings, plan = self.settings, self.state("_plan")
        work = [plan["work"][host] for host in self.variables["ansible_play_batch"] if host in plan["work"]]
        if not work or not plan["is_online"]:
            return {"go": True}
        planned = read_json(self.opening_report)["plan"]
        batches = planned["batches"]
        index = next(index for index, batch in enumerate(batches) if work[0]["node"] in batch)
        with self.api(patience=settings["verify_timeout"]) as api:
            lock.extend(api, self.holder, 3 * settings["verify_timeout"])
            if not (reason := gate.reason_to_stop(api, settings, index + 1)):
                takes_nodes_out = any(job["needs_eviction"] for job in work)
                earlier = [node for batch in batches[:index] for node in batch]
                gate.wait_until_open(api, batches[index], earlier, plan["size"] if takes_nodes_out else None, settings)
                reason = gate.reason_to_stop(api, settings, index + 1)
        if reason:
            return {"go": False, "stop_reason": reason}
        started = timeline.first_moment(self.timeline_file)
        seconds = estimate.time_left(planned["seconds"], index, started and time.time() - started)
        self.say(terminal.batch_line(batches, index, seconds))
        return {"go": True}
