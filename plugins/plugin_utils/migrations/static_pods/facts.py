"""The static Pods among a node's facts. They hold no value from a manifest that could be a password."""

from ....module_utils.errors import Refusal
from ...model.nested import Json, dig
from ...model.reading import Reading
from ...model.rehearsal import Rehearsal
from ...model.settings import Settings
from . import conversion, gate, manifest, node_plan, objects, outline, pull_secrets, resident, variables
from . import pod as pods
from .manifest import Manifest
from .resident import Resident


def describe_pods(reading: Reading, facts: Json, rehearsal: Rehearsal, settings: Settings) -> None:
    facts.update(static_pods=[], skipped_manifests=[], unread_manifests=[])
    if not facts["kubelet"]:
        return
    folder = manifest.load_all(reading, facts["kubelet"]["static_pod_path"])
    facts.update(skipped_manifests=folder.skipped, unread_manifests=folder.unread)
    for duplicate in manifest.duplicates(folder.manifests):
        with rehearsal.step("static_pods"):
            raise duplicate
    facts["static_pods"] = [_describe_pod(item, reading, rehearsal) for item in folder.manifests]
    if not folder.unread:
        with rehearsal.step("static_pods") as edits:
            edits += gate.edits(reading)
            facts["manifests"] = {**facts["manifests"], "gate_files": [edit.path for edit in edits]}


def _describe_pod(item: Manifest, reading: Reading, rehearsal: Rehearsal) -> Json:
    # RKE2 gives kube-proxy the control plane's label on every node.
    labels = {name: dig(item.pod, "metadata", "labels", name) for name in ("tier", "component")}
    described: Json = {
        "path": item.path,
        **resident.expectation(item.pod),
        "references": [str(reference) for reference in item.references],
        "converted": bool(pods.revision(item.pod)) or item.path in reading.facts["manifests"]["rewritten"],
        "control_plane": labels.get("tier") == "control-plane" and labels.get("component") != "kube-proxy",
        "images": [str(dig(container, "image")) for container in pods.containers(item.pod["spec"])],
        "sources": [],
    }
    try:
        with conversion.naming(item.path):
            known = Resident(item, reading)
            if item.references or known.record:
                described.update(sources=known.sources, altered_copies=known.altered_copies, accepted=known.accepted)
                described["outline"] = outline.of(known.original)
            if item.references:
                _rehearse(known, reading, rehearsal)
    except Refusal as refusal:
        # For a converted Pod, it matters only once a refresh is due.
        described["obstacle"] = {"id": refusal.finding, "evidence": refusal.evidence}
    return described


def _rehearse(item: Resident, reading: Reading, rehearsal: Rehearsal) -> None:
    """Tries the part of the edit that depends on no object and on no kubelet."""
    result = conversion.convert(item.original, objects.assumed(item.original), None)
    if result.pull_secrets:
        pull_secrets.in_use(reading)
    edit = item.manifest.edit_to(node_plan.with_revision(result.pod, item.next_revision) if item.sources else result.pod)
    names = [container["name"] for container in pods.containers(item.original["spec"]) if variables.has_sources(container)]
    notes = [f"# The environment of container {name} is rewritten too; --check --diff shows how.\n" for name in names]
    rehearsal.edits["static_pods"].append(edit)
    rehearsal.diffs["static_pods"].append("".join([edit.diff(), *notes]))
