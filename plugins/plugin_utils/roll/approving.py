"""Finds the plans that the cluster and the controller have kept, and keeps a run's own."""

from dataclasses import replace

from ..api import approvals
from ..api.errors import ADD_THE_RIGHT, ApiError, ApiFault
from ..model import per_host
from ..plan.approval import Judged, Kept
from ..report import files
from . import narration
from .run import Run


def is_bound(run: Run) -> bool:
    """`stage` also prepares the next plan, so only the variable binds it."""
    return run.command == "migrate" or (run.command == "stage" and bool(run.settings.approved_plan))


def kept_plans(run: Run, has_api: bool) -> Kept:
    """A bound run that cannot tell whether an approval stands does not go on."""
    if run.command in ("rollback", "finalize"):
        return Kept()
    in_cluster = {}
    if has_api:
        try:
            with run.api(patience=10) as api:
                in_cluster = approvals.read(api)
        except ApiFault:
            if is_bound(run):
                raise
    own = files.recall_plan(run.settings.report_dir, run.settings.approved_plan)
    return Kept(in_cluster.get("approved"), in_cluster.get("staged"), own)


def follow(run: Run, judged: Judged, kept: Kept) -> None:
    """Gives the run what the approval means for it."""
    run.refusal = judged.refusal
    if any(judged.withheld_hooks.values()):
        of_hosts = per_host.separate(run.settings, run.hosts)
        withheld = {hook for hooks in judged.withheld_hooks.values() for hook in hooks}
        for host, own in of_hosts.items():
            skipped = judged.withheld_hooks.get(host, withheld)
            of_hosts[host] = replace(own, hooks={hook: path for hook, path in own.hooks.items() if hook not in skipped})
        run.settings = per_host.combined(of_hosts[run.hosts[0]], of_hosts)
    if run.check_mode or not judged.own or not judged.result.work:
        return
    if judged.followed and (not kept.standing or kept.standing.fingerprint != judged.followed.fingerprint):
        run.to_remember = ("approved", judged.followed)
    is_a_part = run.has_limit and kept.has_staged(judged.own)
    if run.command == "stage" and not judged.followed and not is_a_part:
        run.to_remember = ("staged", judged.own)


def remember(run: Run) -> None:
    if not run.to_remember:
        return
    role, plan = run.to_remember
    try:
        with run.api(patience=60) as api:
            approvals.remember(api, role, plan)
    except ApiError as error:
        # `stage` may run with credentials that only read.
        if run.command != "stage" or error.code != 403:
            raise ApiFault(f"the cluster cannot remember the {role} plan: {error}") from None
        narration.say(f"The cluster does not remember the {role} plan, since these credentials may not write it. {ADD_THE_RIGHT}")
