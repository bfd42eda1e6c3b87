"""The findings for what a node's reboot would change. module_utils/reboot/table.py has the rows."""

from collections.abc import Iterator

from ...module_utils.reboot.table import ROWS
from ..model.findings import Finding, finding, waiver_for
from ..model.nested import Json
from ..model.settings import Settings
from ..model.work import Disruption, NodeWork

FINDINGS = sorted({row.finding for row in ROWS.values() if row.finding})


def findings(node: str, system: Json) -> Iterator[Finding]:
    for item in system["reboot_differences"]:
        if item.get("is_unknown") and item["finding"].startswith("cgroup."):
            yield finding("cgroup.not_checked", node, item["evidence"])
        elif item.get("is_unknown"):
            yield finding("reboot.not_checked", node, item["evidence"])
        elif item.get("file"):
            yield finding("cgroup.kept_for_boot", node, item["evidence"])
        elif item.get("unless_node") != node:
            yield finding(item["finding"], node, item["evidence"])


def is_due(work: NodeWork) -> bool:
    """Whether the findings hold this work back. A migration that is halfway through has passed them before it was touched."""
    return work.reboots and (work.starts_with_the_drain or work.action == "rollback")


def is_up_to_a_hook(work: NodeWork, settings: Settings) -> bool:
    return work.drains and work.action == "migrate" and "after_drain" in settings.hooks


def is_compared(work: NodeWork, settings: Settings) -> bool:
    """Whether the node may reboot in this work, or may have before an interruption."""
    changes = [change for change in work.changes if change.disruption == Disruption.REBOOT]
    by_a_migration = any(not change.goal or change.goal != change.before for change in changes)
    return by_a_migration or work.hook_wants_reboot or is_up_to_a_hook(work, settings)


def waived(work: NodeWork, settings: Settings) -> list[str]:
    return [name for name in FINDINGS if waiver_for(name, work.node, settings.waivers)]
