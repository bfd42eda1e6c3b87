"""Findings, as data/findings/ and each migration's findings.yml define them, and waivers. An ID is public, and never changes its meaning.

A blocker of the scope `migration` stops a run before any drain; one of the scope `upgrade` stands in the way of a newer Kubernetes.
One with `waivable` gives way to an entry in refit_waivers, which has to name a subject if it `needs_subject`.
A warning's `at_risk` says what it can cost, and reports put the costliest first.
One with `only_in_a_roll` can fail a node, and no assessment before the roll has it.
One with `is_drift` says that a migration has come undone. It stops no run, and fails an assessment under refit_fail_on_blockers.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from ...module_utils.errors import RefitError, Refusal
from .nested import Json
from .releases import DATA, load

FILES = sorted([*DATA.glob("findings/*.yml"), *Path(__file__).parents[1].glob("migrations/*/findings.yml")])
CATALOGUE: dict[str, Json] = {
    name: {"link": file.get("link", ""), "scope": file.get("scope", "migration"), **entry}
    for file in map(load, FILES)
    for name, entry in file["findings"].items()
}
SEVERITIES = ("blocker", "warning", "info")
_AT_RISK = ("data", "node", "roll", "workload", "result", None)


@dataclass(frozen=True)
class Finding:
    id: str
    severity: str
    subject: str
    evidence: str
    fix: str
    # The operator's reason.
    waiver: str | None = None
    # For an upgrade check: the release that brings the change, whether that is yet to come out, and a command that cures it.
    release: str | None = None
    provisional: bool | None = None
    patch: str | None = None
    # Where the subject is a Pod: what controls it, as KIND/NAMESPACE/NAME.
    workload: str | None = None

    def as_json(self) -> Json:
        return {name: value for name, value in vars(self).items() if value is not None}


def finding(finding_id: str, subject: str, evidence: str, workload: str | None = None) -> Finding:
    entry = CATALOGUE[finding_id]
    return Finding(finding_id, entry["severity"], subject, evidence, entry["fix"], workload=workload)


def can_be_waived(finding_id: str) -> bool:
    return CATALOGUE[finding_id]["severity"] != "blocker" or bool(CATALOGUE[finding_id].get("waivable"))


def rank_of_risk(finding_id: str) -> int:
    """The costliest is 0. A blocker that is shown as a warning can still stop a later run."""
    entry = CATALOGUE.get(finding_id, {})
    is_a_blocker = (entry.get("severity"), entry.get("scope")) == ("blocker", "migration")
    return _AT_RISK.index("roll" if is_a_blocker else entry.get("at_risk"))


def explained(error: RefitError) -> str:
    """Returns the error's text, with the fix if it is a refusal."""
    return f"{error}. {CATALOGUE[error.finding]['fix']}" if isinstance(error, Refusal) else str(error)


def waiver_for(finding_id: str, subject: str, waivers: dict[str, str], workload: str | None = None) -> str | None:
    """Returns the reason of the waiver that covers this. The one that names the subject itself comes first."""
    covering = (reason for key, reason in waivers.items() if covers(key, finding_id, subject, workload))
    return waivers.get(f"{finding_id}:{subject}") or next(covering, None)


def covers(key: str, finding_id: str, subject: str, workload: str | None = None) -> bool:
    """Whether a waiver's key, ID or ID:PATTERN, covers this. The pattern may name the subject or its workload, with its kind or without."""
    waived_id, has_pattern, pattern = key.partition(":")
    if waived_id != finding_id or not has_pattern:
        return waived_id == finding_id
    names = [subject, workload] if workload else [subject]
    names += [name.partition("/")[2] for name in names if name[:1].isupper() and name.count("/") == 2]
    return any(name == pattern or fnmatchcase(name.lower(), pattern.lower()) for name in names)


def apply_waivers(findings: Iterable[Finding], waivers: dict[str, str], by_node: dict[str, dict[str, str]] | None = None) -> list[Finding]:
    """A waived blocker becomes a warning that carries the reason. A finding about a Node in `by_node` takes only that Node's waivers."""
    result = []
    for item in findings:
        if reason := waiver_for(item.id, item.subject, (by_node or {}).get(item.subject.removeprefix("Node/"), waivers), item.workload):
            item = replace(item, waiver=reason, severity="warning" if item.severity == "blocker" else item.severity)
        result.append(item)
    return result


def blockers(findings: Iterable[Finding]) -> list[Finding]:
    return [item for item in findings if item.severity == "blocker"]


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first, and each once."""
    unique = {(SEVERITIES.index(item.severity), item.id, item.subject, item.evidence): item for item in findings}
    return [unique[key] for key in sorted(unique)]
