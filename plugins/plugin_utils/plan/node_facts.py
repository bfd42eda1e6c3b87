"""Turns a visit to a node into facts that hold no secret. Each edit is tried here, so that a refusal comes before any drain."""

from collections.abc import Iterator, Sequence
from typing import cast

from ...module_utils.probes.node import SUBJECTS
from ..formats import kubelet
from ..migrations.registry import MIGRATIONS, REPORT_PARTS
from ..model.edits import Edit
from ..model.facts import HostFacts
from ..model.nested import Json, dig
from ..model.node import Node, Operation, reading
from ..model.reading import Reading
from ..model.rehearsal import Rehearsal
from ..model.settings import Settings
from . import owners

FORMAT = 1


def inspect(node: Node, settings: Settings, result: Json | None = None, more: Sequence[str] = ()) -> tuple[Reading, HostFacts]:
    """Reads all of a node and any `more` subjects, unless the `result` of that is given.

    A wrong guess at its manifests' folder costs a second visit.
    """
    read = Reading.from_result(result or node.visit([operation(None, more)])[0])
    facts = describe(read, settings)
    if (path := dig(facts, "kubelet", "static_pod_path")) and path not in read.listings:
        read = Reading.from_result(node.visit([operation(facts, more)])[0])
        facts = describe(read, settings)
    return read, facts


def describe(read: Reading, settings: Settings | None = None) -> HostFacts:
    """The settings are those of the run that the edits are for."""
    settings = settings or Settings()
    facts, rehearsal = _rehearse(read, settings)
    # An agent's list can have thousands of files. Only those that refit edits are kept.
    agents = facts.pop("agents")
    facts["owned_files"] = list(_owned_files(read, settings, rehearsal, agents)) if agents else []
    return cast(HostFacts, {**facts, "refusals": rehearsal.refusals, "diffs": rehearsal.diffs})


def _rehearse(read: Reading, settings: Settings) -> tuple[Json, Rehearsal]:
    facts: Json = {**read.facts, "format": FORMAT, "kubelet": None}
    rehearsal = Rehearsal(MIGRATIONS)
    with rehearsal.step(*MIGRATIONS):
        facts["kubelet"] = {**read.facts["kubelet"], **kubelet.settings(read)}
        del facts["kubelet"]["flags"], facts["kubelet"]["flags_unknown"]
    for migration in MIGRATIONS.values():
        migration.describe(read, facts, rehearsal, settings)
    return facts, rehearsal


def _owned_files(read: Reading, settings: Settings, rehearsal: Rehearsal, agents: list[Json]) -> Iterator[Json]:
    """Yields each edit of a file that an agent may put back, with the file's finished text or else the edit's diff."""
    last_edits = _last_edits(read, settings)
    for name in MIGRATIONS:
        more = REPORT_PARTS[name].more_edits(read, settings) if name in REPORT_PARTS else []
        edits: list[tuple[str | None, Edit]] = [(None, edit) for edit in rehearsal.edits[name]]
        for occasion, edit in edits + more:
            if claims := owners.claims(agents, edit):
                text = last_edits.get(edit.path, edit).finished()
                shown = {"text": edit.diff() if text is None else text, "is_whole": text is not None}
                yield {"migration": name, "occasion": occasion, "path": edit.path, "agents": claims, **shown}


def _last_edits(read: Reading, settings: Settings) -> dict[str, Edit]:
    """Returns each file's last edit, where the run's migrations edit one after the other as they do in a roll."""
    found = {}
    for name in sorted(settings.migrations or MIGRATIONS, key=lambda name: MIGRATIONS[name].disruption):
        edits = _rehearse(read, settings)[1].edits[name]
        found.update({edit.path: edit for edit in edits})
        read = read.after(edits)
    return found


def operation(earlier: HostFacts | None, more: Sequence[str] = ()) -> Operation:
    """Returns the operation that reads all of a node."""
    manifests = dig(earlier, "kubelet", "static_pod_path")
    files = [path for migration in MIGRATIONS.values() for path in migration.files]
    return reading([*SUBJECTS, *more], [manifests] if manifests else [], files)
