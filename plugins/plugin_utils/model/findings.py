"""Findings, as data/findings/ and each migration's findings.yml define them, and waivers. An ID is public, and never changes its meaning.

A blocker of the scope `migration` stops a run before any drain; one of the scope `upgrade` stands in the way of a newer Kubernetes.
One with `waivable` gives way to an entry in refit_waivers.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ...module_utils.errors import RefitError, Refusal
from .data_files import DATA, load
from .nested import Json

FILES = sorted([*DATA.glob("findings/*.yml"), *Path(__file__).parents[1].glob("migrations/*/findings.yml")])
CATALOGUE: dict[str, Json] = {
    name: {"link": file["link"], "scope": file.get("scope", "migration"), **entry}
    for file in map(load, FILES)
    for name, entry in file["findings"].items()
}
SEVERITIES = ("blocker", "warning", "info")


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

    def as_json(self) -> Json:
        return {name: value for name, value in vars(self).items() if value is not None}


def finding(finding_id: str, subject: str, evidence: str) -> Finding:
    entry = CATALOGUE[finding_id]
    return Finding(finding_id, entry["severity"], subject, evidence, entry["fix"])


def explained(error: RefitError) -> str:
    """Returns the error's text, with the fix if it is a refusal."""
    return f"{error}. {CATALOGUE[error.finding]['fix']}" if isinstance(error, Refusal) else str(error)


def waiver_for(finding_id: str, subject: str, waivers: dict[str, str]) -> str | None:
    return waivers.get(f"{finding_id}:{subject}") or waivers.get(finding_id)


def apply_waivers(findings: Iterable[Finding], waivers: dict[str, str]) -> list[Finding]:
    """A waived blocker becomes a warning that carries the reason."""
    result = []
    for item in findings:
        if reason := waiver_for(item.id, item.subject, waivers):
            item = replace(item, waiver=reason, severity="warning" if item.severity == "blocker" else item.severity)
        result.append(item)
    return result


def blockers(findings: Iterable[Finding]) -> list[Finding]:
    return [item for item in findings if item.severity == "blocker"]


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first, and each once."""
    unique = {(SEVERITIES.index(item.severity), item.id, item.subject, item.evidence): item for item in findings}
    return [unique[key] for key in sorted(unique)]
