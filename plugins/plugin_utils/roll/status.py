"""The playbook `status`, and the plan that a roll posts for it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from ...module_utils.errors import RefitError
from ..api import client, dry_runs, lock, nodes, posted_plan
from ..api.errors import ADD_THE_RIGHT, ApiFault
from ..migrations.registry import REPORT_PARTS
from ..model.nested import Json
from ..report import files, status, status_screen, summary
from . import narration, variables
from .run import Run


def show(given: Mapping[str, Any], say: Callable[[str], None]) -> Json:
    """Reads only the API, with the rights of refit-assess."""
    settings, notes = variables.for_status(given), []
    with client.connect(settings.kubeconfig, settings.context, patience=10) as api:
        try:
            plan = posted_plan.read(api)
        except RefitError as error:
            plan, notes = None, [f"The plan is unknown: {error}."]
        shared = {name: found for name, part in REPORT_PARTS.items() if (found := part.status(api))}
        seen = status.Seen(nodes.describe_all(api), lock.describe(api), plan, shared, api.now, notes)
    result = status.build(seen)
    files.write_status(settings.report_dir, result)
    say(status_screen.render(result, settings.report_dir))
    return {"summary": summary.of_status(result)}


def publish_plan(run: Run) -> None:
    """No roll fails for this, since only `status` reads the plan, and a policy may refuse it."""
    if not run.needs_lock or run.command not in ("migrate", "rollback"):
        return
    plan = {
        "run": run.id,
        "holder": run.holder,
        "command": run.command,
        "migrations": run.settings.migrations,
        "invocation": asdict(run.settings.invocation),
        "soak": run.settings.soak_time,
        "stop": run.ledger.times.stop,
        "batches": [{name: run.costs[name] for name in batch} for batch in run.batches],
        "done": run.done,
        "left_out": list(run.left_out),
    }
    try:
        with run.api(patience=10) as api:
            if not dry_runs.is_allowed(api, "create", "events", "default"):
                narration.say(f"The Nodes get no Events, since these credentials may not create them in default. {ADD_THE_RIGHT}")
            posted_plan.post(api, plan)
    except ApiFault as error:
        narration.say(f"The plan could not be posted, so refit.k8s.status may not know which nodes wait: {error}")
