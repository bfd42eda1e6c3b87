import json

from ..plugin_utils.ansible_side.action import plain
from ..plugin_utils.ansible_side.roll import RollAction
from ..plugin_utils.model.findings import blockers
from ..plugin_utils.model.nested import Json
from ..plugin_utils.plan import assessment, snapshots
from ..plugin_utils.report import model, summary, verdict, views

# `assess` only reports blockers, unless there was nothing to assess.
_FATAL_TO_ASSESS = ("cluster.api_unreachable", "cluster.no_host_matches")
# These are about the moment of a drain, and staging comes days earlier.
_NOT_FOR_STAGE = ("drain.", "etcd.", "plan.budget_used", "node.not_ready")


class ActionModule(RollAction):
    def perform(self, options: Json) -> Json:
        run = self.state("")
        command = run["command"]
        request = assessment.Request(
            action=command if command in ("rollback", "finalize") else "migrate",
            settings=self.settings,
            run=run["run"],
            forks=int(self.variables["ansible_forks"]),
            given_batch=run["given_batch"],
            needs_lock=command not in ("assess", "stage") and not self.check_mode,
            has_limit=bool(self.variables.get("ansible_limit")),
        )
        if saved := self.settings["snapshot"]:
            snapshot = snapshots.load(saved, self.settings["migrations"])
            snapshot["scan"] = self.scan() or snapshot.get("scan")
        else:
            snapshot = self.take_snapshot()
        with snapshots.blamed_for_gaps(saved):
            result = assessment.assess(snapshot, request)
            report = model.build(command, snapshot, result, self.settings)
        self.publish(report, snapshot)
        self.opening_report.write_text(json.dumps(report), encoding="utf-8")
        if refusal := _refusal(command, result):
            return {"failed": True, "msg": views.printable(refusal)}
        if command == "assess":
            failure = verdict.pipeline_failure(report) if self.settings["fail_on_blockers"] else ""
            return {"verdict": report["verdict"], "failure": failure, "summary": plain(summary.for_awx(report))}
        is_online = "error" not in snapshot["cluster"]
        host_of = {work["node"]: host for host, work in result.work.items()}
        hosts = [host_of[node] for batch in result.batches for node in batch]
        # A preview takes nothing out of service, so it needs no batches.
        sizes = [len(hosts)] * bool(hosts) if self.check_mode else [len(batch) for batch in result.batches]
        return {
            "work": result.work,
            "order": {"hosts": hosts or ["!all"], "serial": sizes or [1]},
            "is_online": is_online,
            "needs_lock": request.needs_lock and is_online and (bool(hosts) or command != "migrate"),
            "node_hosts": result.hosts,
            "size": result.size,
            "snapshot_host": next((host for host in hosts if result.work[host]["etcd"] and result.work[host]["phase"] == "drain"), ""),
        }


def _refusal(command: str, result: assessment.Assessment) -> str | None:
    found = blockers(result.findings)
    if command == "assess":
        found = [
            item for item in found if item["id"] in _FATAL_TO_ASSESS or (item["id"], item["subject"]) == ("cluster.forbidden", "nodes")
        ]
    elif command == "stage":
        found = [item for item in found if not item["id"].startswith(_NOT_FOR_STAGE)]
    if not found:
        return None
    shown = [f"{item['id']} on {item['subject']}: {item['evidence']}" for item in found[:5]]
    return "Nothing was changed. " + "; ".join(shown + [f"and {len(found) - 5} more in the report"] * (len(found) > 5))
