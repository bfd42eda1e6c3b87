import time

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import plain
from ..plugin_utils.ansible_side.roll import RollAction, read_json
from ..plugin_utils.api import lock
from ..plugin_utils.api.client import Api
from ..plugin_utils.migrations.kube_proxy import merge
from ..plugin_utils.model.nested import Json, dig
from ..plugin_utils.plan import assessment
from ..plugin_utils.report import details, model, outcome, summary, timeline


class ActionModule(RollAction):
    def perform(self, options: Json) -> Json:
        run, phases = self._outcome(), timeline.read(self.timeline_file, time.time())
        if self.state("_locked"):
            try:
                with self.api(patience=30) as api:
                    self._leave(api, run)
            except RefitError as error:
                run["messages"].append(
                    f"The run could not clear up and release the lock ({error}). The next run needs -e refit_take_over={self.holder}"
                )
        if not self.state("_plan")["is_online"]:
            run["messages"].append(
                "The API was down, so no node was drained, verified from the cluster's side, uncordoned or given its old kube-proxy."
            )
        snapshot = self.take_snapshot(tolerated=RefitError)
        request = assessment.Request("migrate", {**self.settings, "approved_plan": None}, run["id"], int(self.variables["ansible_forks"]))
        closing = model.build(self.state("")["command"], snapshot, assessment.assess(snapshot, request), self.settings)
        switches = details.switches(snapshot, self.state("_plan")["work"])
        report = model.after_run(read_json(self.opening_report), closing, run, phases, switches)
        self.publish(report, snapshot)
        return {"outcome": run["outcome"], "messages": run["messages"], "summary": plain(summary.for_awx(report))}

    def _leave(self, api: Api, run: Json) -> None:
        state, status = self.state(""), lock.status(api)
        if run["outcome"] == "completed" and status["holder"] == self.holder:
            if state["command"] == "rollback" and "kube_proxy" in self.settings["migrations"]:
                merge.undo_unused_split(api, self.settings["verify_timeout"])
            # In the user's own play each batch has a lock of its own, so the next gate would not see the request.
            if state["given_batch"] and status["stop_request"] is not None:
                run.update(outcome="stopped", messages=[f"A stop was requested: {status['stop_request']}."])
        lock.release(api, self.holder)

    def _outcome(self) -> Json:
        plan = self.state("_plan")
        hosts = {
            host: {"work": work, "finished": self.state("_finished", host), "failure": self.state("_failure", host)}
            for host, work in plan["work"].items()
        }
        closed = [
            gate for gate in (self.state("_gate", host) for host in self.hosts) if gate and not gate.get("go") and not gate.get("skipped")
        ]
        stop_reason = next((gate["stop_reason"] for gate in closed if "stop_reason" in gate), None)
        error = next((f"The run could not go on: {gate.get('msg')}" for gate in closed if "stop_reason" not in gate), None)
        path = plan["snapshot_host"] and dig(self.state("_etcd_snapshot", plan["snapshot_host"]), "path")
        run = outcome.of_run(self.state("")["command"], hosts, error, stop_reason)
        return {
            **run,
            "id": self.state("")["run"],
            "holder": self.holder,
            "check_mode": self.check_mode,
            "etcd_snapshot": {"host": plan["snapshot_host"], "path": path} if path else None,
        }
