"""Finds workloads that were well before the migration, and are unwell on migrated nodes. Pure.

A canary comes back empty, so it is the later drains that show how workloads fare on it.
"""

from collections.abc import Iterator, Mapping

from ..api.symptoms import UNWELL, is_watched
from ..model.facts import NodeFacts
from ..model.findings import Finding, finding
from ..model.nested import dig


def findings(nodes: Mapping[str, NodeFacts], workloads: Mapping[str, Mapping[str, str | None]]) -> Iterator[Finding]:
    """`workloads` is the census by node. The baseline is what each node recorded before its drain, and the untouched nodes as they are."""
    records = {name: well for name, node in nodes.items() if (well := dig(node, "progress", "well")) is not None}
    baseline = [entry for well in records.values() for entry in well.items()]
    untouched = [name for name in workloads if not dig(nodes.get(name), "progress", "edits")]
    baseline += [(workload, not symptom) for name in untouched if name not in records for workload, symptom in workloads[name].items()]
    were_well = {workload for workload, is_well in baseline if is_well} - {workload for workload, is_well in baseline if not is_well}
    for name in sorted(name for name in records if is_watched(nodes[name]["progress"])):
        for workload, symptom in workloads.get(name, {}).items():
            if symptom and workload in were_well:
                yield finding(UNWELL, workload, f"it was well before, and on the migrated node {name} {symptom}")
