"""Turns a visit to a node into facts that hold no secret. Each edit is tried here, so that a refusal comes before any drain."""

from ..formats import kubelet
from ..migrations.cgroup import boot, kubelet_edits
from ..migrations.containerd import facts as containerd_facts
from ..migrations.kube_proxy import host_files
from ..migrations.static_pods import facts as static_pod_facts
from ..model.nested import Json
from ..model.reading import Reading
from ..model.rehearsal import Rehearsal

FORMAT = 1


def describe(reading: Reading, targets: Json | None = None) -> Json:
    """`targets` are the settings of the run that the edits are for."""
    facts: Json = {**reading.facts, "format": FORMAT, "kubelet": None, "static_pods": [], "skipped_manifests": []}
    facts["containerd"] = {**facts["containerd"], "config": None}
    rehearsal = Rehearsal()
    with rehearsal.step("cgroup", "containerd", "static_pods"):
        facts["kubelet"] = {**reading.facts["kubelet"], **kubelet.settings(reading)}
        del facts["kubelet"]["flags"]
    with rehearsal.step("cgroup") as edits:
        edits += boot.edits(reading)
    if facts["kubelet"]:
        with rehearsal.step("cgroup") as edits:
            edits += kubelet_edits.for_v2(reading, bool((targets or {}).get("single_process_oom_kill")))
        containerd_facts.describe(reading, facts, rehearsal, targets or {})
        static_pod_facts.describe(reading, facts, rehearsal)
    own = host_files.describe(reading)
    facts["proxy"] = {**facts["proxy"], "own_installation": own}
    return {**facts, "refusals": rehearsal.refusals, "diffs": rehearsal.diffs}
