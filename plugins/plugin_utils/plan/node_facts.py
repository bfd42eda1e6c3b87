"""Turns a visit to a node into facts that hold no secret. Each edit is tried here, so that a refusal comes before any drain."""

from typing import cast

from ...module_utils.probes.node import SUBJECTS
from ..formats import kubelet
from ..migrations.registry import MIGRATIONS
from ..model.facts import HostFacts
from ..model.nested import Json, dig
from ..model.node import Node, Operation, reading
from ..model.reading import Reading
from ..model.rehearsal import Rehearsal
from ..model.settings import Settings

FORMAT = 1


def inspect(node: Node, settings: Settings, result: Json | None = None) -> tuple[Reading, HostFacts]:
    """Reads all of a node, unless the `result` of that is given. A wrong guess at its manifests' folder costs a second visit."""
    read = Reading.from_result(result or node.visit([operation(None)])[0])
    facts = describe(read, settings)
    if (path := dig(facts, "kubelet", "static_pod_path")) and path not in read.listings:
        read = Reading.from_result(node.visit([operation(facts)])[0])
        facts = describe(read, settings)
    return read, facts


def describe(read: Reading, settings: Settings | None = None) -> HostFacts:
    """The settings are those of the run that the edits are for."""
    facts: Json = {**read.facts, "format": FORMAT, "kubelet": None}
    rehearsal = Rehearsal(MIGRATIONS)
    with rehearsal.step(*MIGRATIONS):
        facts["kubelet"] = {**read.facts["kubelet"], **kubelet.settings(read)}
        del facts["kubelet"]["flags"], facts["kubelet"]["flags_unknown"]
    for migration in MIGRATIONS.values():
        migration.describe(read, facts, rehearsal, settings or Settings())
    return cast(HostFacts, {**facts, "refusals": rehearsal.refusals, "diffs": rehearsal.diffs})


def operation(earlier: HostFacts | None) -> Operation:
    """Returns the operation that reads all of a node."""
    manifests = dig(earlier, "kubelet", "static_pod_path")
    return reading(SUBJECTS, [manifests] if manifests else [], [path for migration in MIGRATIONS.values() for path in migration.files])
