"""Says where another controller may replace a node while refit restarts it. Pure."""

from collections.abc import Iterator

from ..api import objects
from ..model.findings import Finding
from ..model.releases import OPERATORS
from ..model.target import Target

_FINDING = "node.may_be_replaced"
_PAUSES = {row["manager"]: row["pause"] for row in OPERATORS["machines"]}


def findings(target: Target) -> Iterator[Finding]:
    if machine := target.node["machine"]:
        pause = _PAUSES[machine["manager"]]
        yield target.finding(_FINDING, f"{machine['manager']} owns it as the Machine {machine['name']}. To pause a health check, {pause}")
    row, labels = OPERATORS["health_check"], target.node["labels"]
    for check in target.cluster["health_checks"]:
        if objects.selects(check["selector"], labels) and labels.get(row["exempt"]) != "true":
            seen = f"the NodeHealthCheck {check['name']} watches it" if check["name"] else f"refit may not read {row['resource']}"
            yield target.finding(_FINDING, f"{seen}. To pause a health check, {row['pause']}")
