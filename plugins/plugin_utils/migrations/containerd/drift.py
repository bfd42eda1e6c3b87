"""Whether containerd's next start keeps a node as the migration leaves it."""

from collections.abc import Iterator

from ....module_utils import versions
from ....module_utils.containerd import unit
from ....module_utils.runtimes.containerd import UNIT
from ...model.findings import Finding
from ...model.nested import Json, dig
from ...model.target import Target
from .. import runtime_checks


def findings(target: Target) -> Iterator[Finding]:
    containerd = target.facts["containerd"]
    # containerd.service and its config may then belong to another daemon than the kubelet's.
    if any(runtime_checks.restart_findings(target)):
        return
    if (containerd.get("upgrade") or runs_2x(target)) and (problem := of_program(containerd)):
        yield target.finding("containerd.program_undone", f"it runs {target.runtime_version}, and {problem}")
    if problem := containerd.get("config_drift"):
        yield target.finding("containerd.config_undone", problem)


def of_program(containerd: Json) -> str | None:
    """Says why the next start is not 2.x."""
    program = containerd.get("next_start")
    if not program or (program["version"] and not versions.older(program["version"], "2")):
        return None
    what = f"is {program['version']}" if program["version"] else "is gone or does not run"
    problem = f"{program['named_in'] or UNIT + '.service'} starts {program['path']}, which {what}"
    if containerd.get("upgrade") and not program["has_drop_in"]:
        problem += f"; {unit.DROP_IN} is gone"
    return problem


def next_version(target: Target) -> str | None:
    return dig(target.facts, "containerd", "next_start", "version") or None


def runs_2x(target: Target) -> bool:
    return not versions.older(target.runtime_version, "2")
