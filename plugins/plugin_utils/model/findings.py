"""Findings, as data/findings/ and each migration's findings.yml define them, and waivers. An ID is public, and never changes its meaning.

A blocker of the scope `migration` stops a run before any drain; one of the scope `upgrade` stands in the way of a newer Kubernetes.
One with `waivable` gives way to an entry in refit_waivers.
"""

from collections.abc import Iterable
from pathlib import Path

from .data_files import DATA, load
from .nested import Json

FILES = sorted([*DATA.glob("findings/*.yml"), *Path(__file__).parents[1].glob("migrations/*/findings.yml")])
CATALOGUE: dict[str, Json] = {
    name: {"link": file["link"], "scope": file.get("scope", "migration"), **entry}
    for file in map(load, FILES)
    for name, entry in file["findings"].items()
}
SEVERITIES = ("blocker", "warning", "info")


def finding(finding_id: str, subject: str, evidence: str) -> Json:
    entry = CATALOGUE[finding_id]
    return {"id": finding_id, "severity": entry["severity"], "subject": subject, "evidence": evidence, "fix": entry["fix"]}


def waiver_for(finding_id: str, subject: str, waivers: dict[str, str]) -> str | None:
    return waivers.get(f"{finding_id}:{subject}") or waivers.get(finding_id)


def apply_waivers(findings: Iterable[Json], waivers: dict[str, str]) -> list[Json]:
    """A waived blocker becomes a warning that carries the reason."""
    result = []
    for item in findings:
        if reason := waiver_for(item["id"], item["subject"], waivers):
            item = {**item, "waiver": reason, "severity": "warning" if item["severity"] == "blocker" else item["severity"]}
        result.append(item)
    return result


def blockers(findings: Iterable[Json]) -> list[Json]:
    return [item for item in findings if item["severity"] == "blocker"]


def in_order(findings: Iterable[Json]) -> list[Json]:
    """The gravest first, and each once."""
    unique = {(SEVERITIES.index(item["severity"]), item["id"], item["subject"], item["evidence"]): item for item in findings}
    return [unique[key] for key in sorted(unique)]
