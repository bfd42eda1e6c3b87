"""The operations around a node's reboot. Each is made to share a visit with others."""

from ...module_utils.errors import Refusal
from ...module_utils.reboot.table import ROWS
from ..migrations.parts import Direction
from ..model.findings import apply_waivers, blockers
from ..model.nested import Json
from ..model.node import Operation
from ..model.settings import Settings
from ..model.work import NodeWork
from ..plan import reboot


def before(work: NodeWork, settings: Settings) -> list[Operation]:
    operations = []
    if work.reboots or (work.starts_with_the_drain and reboot.is_up_to_a_hook(work, settings)):
        operations.append(Operation("Keep modules and sysctls that were set by hand", "reboot_keep", {"run": work.run}))
    if reboot.is_compared(work, settings):
        operations.append(Operation("Note what a reboot could change", "reboot_baseline", {"run": work.run}))
    return operations


def is_unprepared(planned: NodeWork, now: NodeWork, settings: Settings) -> bool:
    """Whether something other than the hook after_drain has asked for a reboot since the plan was made."""
    return now.reboots and not reboot.is_compared(planned, settings)


def refuse_losses(work: NodeWork, settings: Settings, system: Json) -> None:
    """Looks again, since time has passed since the assessment, and only now is it known whether a hook wants a reboot."""
    if reboot.is_due(work) and (found := blockers(apply_waivers(reboot.findings(work.node, system), settings.waivers))):
        raise Refusal(found[0].id, "; ".join(item.evidence for item in found))


def check(work: NodeWork, settings: Settings, direction: Direction) -> list[Operation]:
    """A restore cannot mend a loss, so it first runs to its end."""
    if direction == "restore" or not reboot.is_compared(work, settings):
        return []
    arguments = {"run": work.run, "node": work.node, "waived": reboot.waived(work, settings), "timeout": settings.verify_timeout}
    return [Operation("Check that the reboot has lost nothing", "reboot_check", arguments)]


def comparison(work: NodeWork, settings: Settings, direction: Direction) -> list[Operation]:
    """For a healthy node, whose Pods have set up again what is theirs."""
    if not reboot.is_compared(work, settings):
        return []
    waived = reboot.waived(work, settings)
    if direction == "restore":
        # Back in service, its Pods would write to the empty folders in the place of their data.
        waived += [name for name in reboot.FINDINGS if name != ROWS["mounts"].finding]
    return [Operation("Compare with before the reboot", "reboot_compare", {"run": work.run, "node": work.node, "waived": waived})]
