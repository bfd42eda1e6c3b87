"""Holds a run to an approved plan, of which it may take any part. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..api.approvals import WITHDRAW
from ..model import foreign, plan_record
from ..model.facts import NodeFacts, Snapshot
from ..model.findings import Finding, finding, in_order
from ..model.nested import dig
from ..model.plan_record import PlanRecord
from ..model.wording import counted
from . import assessment, batches, records
from .assessment import Assessment, Request


@dataclass(frozen=True)
class Kept:
    """The plans that were kept. They need no trust, since a wrong one has another fingerprint."""

    # The approval that the cluster remembers.
    standing: PlanRecord | None = None
    staged: PlanRecord | None = None
    on_the_controller: PlanRecord | None = None

    @property
    def plans(self) -> list[PlanRecord]:
        return [plan for plan in (self.standing, self.staged, self.on_the_controller) if plan]

    def has_staged(self, plan: PlanRecord) -> bool:
        """Whether the plan is the staged one, or a part of it."""
        return bool(self.staged and records.covers(self.staged, plan))


@dataclass(frozen=True)
class Judged:
    result: Assessment
    # The plan as this run sees it, and the approved one that the run keeps to.
    own: PlanRecord | None = None
    followed: PlanRecord | None = None
    # Why a run that only finishes unfinished nodes starts no other. And by host, the hooks that it does not run on those.
    refusal: str | None = None
    withheld_hooks: Mapping[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Approval:
    """The approval that a run is compared with."""

    fingerprint: str
    # None where no kept plan has that fingerprint.
    plan: PlanRecord | None
    # The same plan, if the cluster remembers it and no variable names one.
    remembered: PlanRecord | None
    # The batch size that the run asks for, and how much of it is approved.
    size: int
    allowed: int


def assess(snapshot: Snapshot, request: Request, kept: Kept, is_bound: bool) -> Judged:
    """Assesses, and compares with the approval. A run that is not bound plans as if there were none, so that its plan can be the next."""
    settings, nodes = request.settings, snapshot["cluster"].get("nodes")
    if request.action != "migrate" or not nodes:
        return Judged(assessment.assess(snapshot, request))
    size = batches.size_for(settings.batch_size, len(foreign.own(nodes)))
    approval = _in_force(settings.approved_plan, kept, nodes, size)
    held = _held_to(approval, request) if approval and is_bound else request
    result = assessment.assess(snapshot, held)
    own = records.of(result, settings, size)
    result.fingerprint, result.is_staged = own.fingerprint, kept.has_staged(own)
    if not approval or not result.work:
        return Judged(result, own)
    if approval.remembered and not _nodes_left(approval.remembered, nodes, result.nodes):
        return assess(snapshot, request, replace(kept, standing=None), is_bound)

    notes = _notes(approval, nodes, result)
    approved = approval.plan or _with_fingerprint([own], approval.fingerprint)
    if approved:
        causes, joined = _compare(result, own, approved)
    else:
        causes, joined = [_why_unknown(approval.fingerprint, [*kept.plans, own], request.has_limit or bool(result.left_out))], {}
    if causes:
        refusal = _refusal(approval, causes, own, is_bound)
        finishing = _finishing(snapshot, held, Judged(result, own), refusal, approved or kept.standing) if is_bound else None
        return finishing or Judged(_noting(result, [*notes, refusal]), own)
    if not is_bound:
        if not joined and approval.allowed == size:
            result.fingerprint, result.is_approved = approval.fingerprint, True
        return Judged(_noting(result, [*notes, *(finding("plan.left_out", name, cause) for name, cause in joined.items())]), own)
    if joined:
        result = assessment.assess(snapshot, replace(held, kept_out=joined))
    result.fingerprint, result.is_approved = approval.fingerprint, True
    return Judged(_noting(result, notes), own, approved)


def _in_force(named: str | None, kept: Kept, nodes: Mapping[str, NodeFacts], size: int) -> _Approval | None:
    """Returns the approval that the variable has `named`, or else the cluster's while that has nodes left."""
    remembered = kept.standing if kept.standing and not named and _nodes_left(kept.standing, nodes, {}) else None
    if not (wanted := remembered.fingerprint if remembered else named):
        return None
    return _Approval(wanted, _with_fingerprint(kept.plans, wanted), remembered, size, min(size, plan_record.size_of(wanted) or size))


def _held_to(approval: _Approval, request: Request) -> Request:
    goals = approval.plan.goals if approval.plan else {}
    settings = replace(request.settings, approved_plan=approval.fingerprint, batch_size=str(approval.allowed), approved_goals=goals)
    return replace(request, settings=settings)


def _notes(approval: _Approval, nodes: Mapping[str, NodeFacts], result: Assessment) -> list[Finding]:
    """Returns how the approval limits the run in ways that its variables do not show."""
    notes = []
    if approval.remembered:
        left = counted(len(_nodes_left(approval.remembered, nodes, result.nodes)), "node")
        notes.append(finding("plan.held_to_approval", "cluster", f"the plan {approval.fingerprint} has {left} left"))
    if approval.allowed < approval.size:
        evidence = f"refit_batch_size is {approval.size}, and the approval is for {approval.allowed}"
        notes.append(finding("plan.size_not_approved", "cluster", evidence))
    return notes


def _compare(result: Assessment, own: PlanRecord, approved: PlanRecord) -> tuple[list[str], dict[str, str]]:
    """Returns what the run would do otherwise than approved, and by Node name why one that has joined since may not start."""
    jobs = [work for work in result.work.values() if work.node in approved.edits or work.is_continued]
    others = {work.node for work in result.work.values()} - {work.node for work in jobs}
    return records.differences(own, approved, jobs), dict.fromkeys(sorted(others), f"it is not in the approved plan {approved.fingerprint}")


def _refusal(approval: _Approval, causes: list[str], own: PlanRecord, is_bound: bool) -> Finding:
    """An approval that only the cluster names does not block a run that is not bound."""
    evidence = f"{'; '.join(causes)}. The plan is now {own.fingerprint}"
    if approval.remembered:
        evidence += f". The cluster remembers the approval {approval.fingerprint}"
        evidence += f". Add the variables that it was made with, or withdraw it: {WITHDRAW}"
    refusal = finding("plan.not_approved", "cluster", evidence)
    return refusal if is_bound or not approval.remembered else replace(refusal, severity="warning")


def _noting(result: Assessment, findings: list[Finding]) -> Assessment:
    return replace(result, findings=in_order(result.findings + findings))


def _with_fingerprint(plans: list[PlanRecord], wanted: str) -> PlanRecord | None:
    """The run that has kept a plan may have had another batch size."""
    resized = (replace(plan, size=plan_record.size_of(wanted) or 0) for plan in plans)
    return next((plan for plan in resized if plan.size and plan.fingerprint == wanted), None)


def _why_unknown(wanted: str, known: list[PlanRecord], is_a_part: bool) -> str:
    if not (size := plan_record.size_of(wanted)):
        return f"{wanted} is no fingerprint, which has three groups of digits and a batch size"
    for plan in known:
        if plan_record.hash_of(plan.fingerprint) == plan_record.hash_of(wanted):
            return f"{wanted} has been edited: that plan has the batch size {plan.size}, and not {size}"
    text = f"this is not the plan {wanted}, and neither the cluster nor refit_report_dir has that plan to compare with"
    return f"{text}. For a part of it to run, first run refit.k8s.stage on all of it" if is_a_part else text


def _nodes_left(plan: PlanRecord, nodes: Mapping[str, NodeFacts], states: Mapping[str, Mapping[str, str]]) -> list[str]:
    """A node counts unless refit has finished it, or `states` shows that it needs nothing of the plan."""
    return [
        name
        for name, edits in plan.edits.items()
        if name in nodes
        and any(dig(states, name, migration) not in ("done", "not_applicable") for migration in set(edits) - _finished(nodes[name]))
    ]


def _finished(node: NodeFacts) -> set[str]:
    turns = dig(node, "history", "turns", default=[])
    if dig(node, "progress", "phase") != "done" or (turns and turns[-1]["action"] == "rollback"):
        return set()
    return set(dig(node, "progress", "proven", default={}))


def _finishing(snapshot: Snapshot, request: Request, whole: Judged, refusal: Finding, approved: PlanRecord | None) -> Judged | None:
    """Plans only what a roll has left unfinished, if anything. Such a node may be out of service, so it never waits for an approval."""
    settings, terms = replace(request.settings, leave_out=True, approved_plan=None), approved.terms if approved else {}
    unfinished, withheld, skipped = set(), {}, set()
    for host, work in whole.result.work.items():
        # With no plan to compare with, a node keeps its hooks, since it may need them to get back in service.
        unapproved = records.unapproved_hooks(settings.of(host), terms[work.node]) if work.node in terms else []
        lacking = unapproved + records.missing_hooks(settings.of(host), terms.get(work.node, {}))
        # One that is still unchanged is not changed without its hooks.
        if work.is_continued and not (lacking and work.starts_with_the_drain):
            unfinished.add(work.node)
            withheld[host] = unapproved
            skipped.update(lacking)
    if not unfinished:
        return None
    others = dict.fromkeys(set(whole.result.hosts.values()) - unfinished, "the plan is not approved")
    result = assessment.assess(snapshot, replace(request, settings=settings, kept_out=others, only_finishes=True))
    result = replace(_noting(result, [replace(refusal, severity="warning")]), fingerprint=whole.result.fingerprint)
    if not skipped and _migrations(result) == _migrations(whole.result):
        return Judged(result, whole.own)
    text = f"plan.not_approved: {refusal.evidence}. So the run has only taken what was unfinished"
    return Judged(result, whole.own, None, f"{text}, without the hook {', '.join(sorted(skipped))}." if skipped else f"{text}.", withheld)


def _migrations(result: Assessment) -> dict[str, list[str]]:
    return {host: work.migrations for host, work in result.work.items()}
