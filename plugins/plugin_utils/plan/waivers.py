"""Finds the waivers that do nothing, since a slip in one would otherwise go unseen. Pure."""

from collections.abc import Iterator

from ..api.symptoms import UNWELL
from ..migrations.registry import MIGRATIONS
from ..model.findings import CATALOGUE, Finding, covers, finding
from ..model.nested import Json
from ..model.settings import Settings

UNUSED = "plan.waiver_unused"


def unused(command: str, settings: Settings, cluster: Json, findings: list[Finding]) -> Iterator[Finding]:
    waived = [item for item in findings if item.waiver]
    workloads = {workload for of_node in cluster["workloads"].values() for workload in of_node}
    # This run could not have the findings of these groups.
    unchecked = set(MIGRATIONS) - set(settings.migrations)
    if command == "assess":
        unchecked.add("rehearsal")
    for key in settings.waivers:
        is_used = any(covers(key, item.id, item.subject, item.workload) for item in waived)
        is_for_later = CATALOGUE[key.partition(":")[0]].get("only_in_a_roll") or any(
            covers(key, UNWELL, workload) for workload in workloads
        )
        if not is_used and not is_for_later and key.partition(".")[0] not in unchecked:
            yield finding(UNUSED, key, "no finding of this run has this ID and subject")
