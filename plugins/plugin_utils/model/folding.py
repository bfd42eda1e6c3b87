"""One finding for many Nodes, where a thousand would say the same."""

from collections.abc import Callable, Iterable, Iterator

from .findings import Finding, covers, finding

SUBJECT = "hosts"
NOT_INSPECTED = "node.not_inspected"


def not_inspected(of_the_match: Iterable[Finding]) -> list[str]:
    """Returns the Nodes that matching has left without a host."""
    return sorted(item.subject for item in of_the_match if item.id == NOT_INSPECTED)


def folded(finding_id: str, names: list[str], evidence_of: Callable[[list[str]], str], waivers: dict[str, str]) -> Iterator[Finding]:
    """A single Node keeps its name as the subject, and so does each that a waiver singles out."""
    singling_out = [key for key in waivers if not covers(key, finding_id, SUBJECT)]
    waived = {name for name in names if any(covers(key, finding_id, name) for key in singling_out)}
    for name in sorted(waived):
        yield finding(finding_id, name, evidence_of([name]))
    if others := [name for name in names if name not in waived]:
        is_single = len(others) == 1 and f"{finding_id}:{SUBJECT}" not in waivers
        yield finding(finding_id, others[0] if is_single else SUBJECT, evidence_of(others))
