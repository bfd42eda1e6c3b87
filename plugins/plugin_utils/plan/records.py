"""Makes the record of a plan, and says where a run would depart from another. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..model.masking import masked
from ..model.nested import dig
from ..model.plan_record import PlanRecord, digest
from ..model.settings import Settings
from ..model.wording import some
from ..model.work import NodeWork
from .assessment import Assessment

_DIFFED_PATH = re.compile(r"(?m)^(?:\+\+\+|---) (?!/dev/null$)(.+?)(?: \([^()]*\))?$")
_MOST_DIFFERENCES = 5


def of(result: Assessment, settings: Settings, size: int) -> PlanRecord:
    terms = {node: _terms(settings.of(host)) for host, node in result.hosts.items()}
    all_terms = defaultdict(set)
    for of_node in terms.values():
        for name, value in of_node.items():
            all_terms[name].add(value)
    parts = {
        work.node: {change.migration: _parts(change.goal, result.diffs[work.node][change.migration]) for change in work.changes}
        for work in result.work.values()
    }
    of_all = {name: sorted(values) for name, values in all_terms.items()}
    return PlanRecord(result.edits, {node: terms[node] for node in result.edits}, of_all, size, parts)


def covers(plan: PlanRecord, part: PlanRecord) -> bool:
    """Whether each Node of the part is in the plan, just as it is in the part."""
    return all((plan.edits.get(node), plan.terms.get(node)) == (edits, part.terms[node]) for node, edits in part.edits.items())


def differences(own: PlanRecord, approved: PlanRecord, jobs: list[NodeWork]) -> list[str]:
    """Returns what these jobs would do otherwise than approved, each with its nodes."""
    nodes_by_difference = defaultdict(list)
    for work in jobs:
        for migration, edits in work.digests.items():
            if edits != dig(approved.edits, work.node, migration):
                nodes_by_difference[_other_edit(migration, work.node, own, approved)].append(work.node)
        if work.node in approved.terms and work.node in own.terms:
            for difference in _other_terms(own.terms[work.node], approved.terms[work.node]):
                nodes_by_difference[difference].append(work.node)
    found = [f"on {some(nodes)}, {difference}" for difference, nodes in nodes_by_difference.items()]
    if not found:
        found = [f"{name} is not approved" for name, values in own.all_terms.items() if set(values) - set(approved.all_terms.get(name, []))]
    if len(found) > _MOST_DIFFERENCES:
        return [*found[:_MOST_DIFFERENCES], f"and {len(found) - _MOST_DIFFERENCES} more differences"]
    return found


def unapproved_hooks(settings: Settings, approved_terms: Mapping[str, str]) -> list[str]:
    """Returns those that are new or have changed."""
    return [hook for hook in settings.hook_digests if not _terms_of_hook(settings, hook).items() <= approved_terms.items()]


def missing_hooks(settings: Settings, approved_terms: Mapping[str, str]) -> list[str]:
    approved = [name.removeprefix("the hook ") for name in approved_terms if name.startswith("the hook ")]
    return [hook for hook in approved if hook not in settings.hook_digests]


def _terms(settings: Settings) -> dict[str, str]:
    """A waiver's reason is left out."""
    terms = {f"the waiver {key}": "" for key in settings.waivers}
    for hook in settings.hook_digests:
        terms.update(_terms_of_hook(settings, hook))
    return terms


def _terms_of_hook(settings: Settings, hook: str) -> dict[str, str]:
    files = settings.hook_digests[hook]
    return {f"the hook {hook}" if name == f"{hook}.yml" else f"the file {name} of the hook {hook}": value for name, value in files.items()}


def _parts(goal: str | None, diffs: list[str]) -> dict[str, str]:
    """The digests are of the masked diffs, so that no password can be guessed from one."""
    by_path = defaultdict(list)
    for diff in diffs:
        if path := _DIFFED_PATH.search(diff):
            by_path[path[1]].append(masked(diff))
    return {"goal": goal or "", **{path: digest(texts, 8) for path, texts in by_path.items()}}


def _other_edit(migration: str, node: str, own: PlanRecord, approved: PlanRecord) -> str:
    if not dig(approved.edits, node, migration):
        return f"{migration} is not approved"
    now, then = own.parts[node][migration], dig(approved.parts, node, migration)
    if not then:
        return f"{migration} has other edits"
    if now["goal"] != then.get("goal"):
        return f"{migration} would go to {now['goal']}, and {then.get('goal')} is approved"
    if paths := sorted(path for path in {*now, *then} if now.get(path) != then.get(path)):
        return f"{migration} would edit {some(paths)} differently"
    return f"{migration} has other settings, or starts from another version"


def _other_terms(now: Mapping[str, str], then: Mapping[str, str]) -> Iterator[str]:
    for name in sorted({*now, *then}):
        if name not in then:
            yield f"{name} is new"
        elif name not in now:
            yield f"{name} is missing"
        elif now[name] != then[name]:
            yield f"{name} has changed"
