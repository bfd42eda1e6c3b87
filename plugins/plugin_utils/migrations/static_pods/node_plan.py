"""All the writes that take a node's static Pods off the API, or bring their copies up to date. Pure."""

import dataclasses
import hashlib
import posixpath
import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ....module_utils import selinux
from ....module_utils.errors import Refusal
from ....module_utils.probes.static_pods import FOLDER, RECORDS
from ....module_utils.sandboxes import REVISION
from ...formats import kubelet
from ...model.edits import Edit
from ...model.nested import Json, dig
from ...model.node import Operation, writing
from ...model.reading import Reading
from . import conversion, gate, manifest, objects, pull_secrets, records, resident
from . import pod as pods
from .conversion import Conversion
from .environment import Surroundings
from .resident import Resident

_STEP = "Write the files and swap the manifests"


@dataclass(frozen=True)
class Request:
    kubelet_version: str | None
    copy_image: str | None
    # The IDs of findings.
    waived: Collection[str]


@dataclass(repr=False)
class Plan:
    # Copies that are no longer needed, and may be in the way of new ones.
    removals: list[Edit] = field(default_factory=list)
    files: list[Edit] = field(default_factory=list)
    credentials: list[Edit] = field(default_factory=list)
    manifests: list[Edit] = field(default_factory=list)
    old_records: list[Edit] = field(default_factory=list)
    gate: list[Edit] = field(default_factory=list)
    # By manifest, the Pods that the kubelet will start anew.
    new_pods: dict[str, Json] = field(default_factory=dict)
    # What the runtime is to show of each converted Pod.
    pods: list[Json] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def restarts_kubelet(self) -> bool:
        """The kubelet reads its gates once, and keeps the credentials that it has read for minutes."""
        return bool(self.gate or self.credentials)

    def edits(self) -> list[Edit]:
        """The kubelet never sees a manifest without its files."""
        return list(dict.fromkeys(self.files)) + self.credentials + self.manifests + self.old_records + self.gate


def needs_label(facts: Mapping[str, Any]) -> bool:
    return bool(facts["selinux"] or dig(facts, "manifests", "selinux", "is_configured"))


def build(reading: Reading, path: str | None, fetch: Callable[[set[str]], objects.Objects], request: Request) -> Plan:
    """`fetch` leaves out an object that may not be read."""
    plan, settings, on_node = Plan(), kubelet.settings(reading), reading.facts["manifests"]
    folder = manifest.load_all(reading, path)
    plan.skipped = folder.unread + folder.skipped
    if not folder.manifests and plan.skipped and reading.listings.get(path or "") == [path]:
        raise Refusal("file.unreadable", plan.skipped[0])
    residents, object_ids = _load(reading, folder.manifests)
    contents = fetch(object_ids)
    surroundings = Surroundings(request.kubelet_version, settings["feature_gates"], on_node["shells"], request.copy_image)
    logins: set[str] = set()
    for item in residents:
        with conversion.naming(item.manifest.path):
            if not (result := _convert_if_due(item, contents, surroundings, plan.warnings)):
                continue
            if refused := [consent for consent in result.consents if consent.finding not in (*request.waived, *item.accepted)]:
                raise refused[0]
            _add(plan, item, result, contents, selinux.LABEL if needs_label(reading.facts) else None)
            # Those that are gone too, so that their entries leave the node.
            names = [entry["name"] for entry in item.original["spec"].get("imagePullSecrets") or [] if dig(entry, "name")]
            logins |= {objects.identify("Secret", item.manifest.namespace, name) for name in names}
    if logins:
        plan.credentials = pull_secrets.edits(reading, {object_id: contents[object_id] for object_id in logins})
    # Only with all of the kubelet's manifests converted is the node clean.
    if not folder.unread and posixpath.normpath(path or "") == posixpath.normpath(settings["static_pod_path"] or ""):
        plan.gate = gate.edits(reading)
    earlier = [item.manifest for item in residents if item.record or item.manifest.path in on_node["rewritten"]]
    running = [sandbox["uid"] for sandbox in on_node["sandboxes"] or []]
    plan.pods = [{**resident.expectation(item.pod), "is_new": False} for item in earlier if item.path not in plan.new_pods]
    plan.pods += [{**resident.expectation(pod), "is_new": True, "replaces": running} for pod in plan.new_pods.values()]
    return plan


def with_revision(pod: Json, revision: int) -> Json:
    annotations = {**dig(pod, "metadata", "annotations", default={}), REVISION: str(revision)}
    return {**pod, "metadata": {**pod["metadata"], "annotations": annotations}}


def _load(reading: Reading, manifests: list[manifest.Manifest]) -> tuple[list[Resident], set[str]]:
    """Also returns the IDs of the objects in use."""
    if duplicate := next(iter(manifest.duplicates(manifests)), None):
        raise duplicate
    residents, object_ids = [], set()
    for item in manifests:
        with conversion.naming(item.path):
            residents.append(Resident(item, reading))
            object_ids |= {source["id"] for source in residents[-1].sources}
    return residents, object_ids


def _convert_if_due(item: Resident, contents: objects.Objects, surroundings: Surroundings, warnings: list[str]) -> Conversion | None:
    is_refresh = not item.manifest.references
    try:
        if forbidden := [source["id"] for source in item.sources if source["id"] not in contents]:
            raise Refusal("static_pods.source_forbidden", f"these credentials may not read {forbidden[0]}")
        seals = {objects.use_id(source): objects.seal(source, contents[source["id"]]) for source in item.sources}
        if is_refresh and not item.altered_copies and not resident.changed_sources(item.sources, seals):
            return None
        keeps_wrapper = "static_pods.shell_wrapper" in item.accepted
        return conversion.convert(item.original, contents, dataclasses.replace(surroundings, keeps_wrapper=keeps_wrapper))
    except Refusal as refusal:
        if not is_refresh or refusal.finding not in ("static_pods.source_forbidden", "static_pods.source_missing"):
            raise
        warnings.append(f"{item.manifest.path} keeps its copies: {refusal.evidence}")
        return None


def _add(plan: Plan, item: Resident, result: Conversion, contents: objects.Objects, label: str | None) -> None:
    pod = result.pod
    if sources := objects.sources(item.original):
        logins = [sorted(content.values.items()) for object_id in result.pull_secrets if (content := contents[object_id])]
        record = records.Record(
            revision=item.record.revision if item.record else 0,
            original=item.original,
            written=with_revision(pod, item.record.revision if item.record else 0),
            sources=[{**source, "seal": objects.seal(source, contents[source["id"]])} for source in sources],
            files={edit.path: records.state_of(edit) for edit in result.files},
            credentials=hashlib.sha256(repr(logins).encode()).hexdigest(),
            accepted=sorted({consent.finding for consent in result.consents}),
        )
        if not _is_in_force(item, record):
            record = dataclasses.replace(record, revision=item.next_revision, written=with_revision(pod, item.next_revision))
        pod = record.written
        # The folders that Pods mount keep the kubelet's modes; these keep other host users out.
        plan.files += [Edit(path, mode=0o700) for path in ([FOLDER, RECORDS, pods.folder(pod)] if result.files else [FOLDER, RECORDS])]
        plan.files += [*(dataclasses.replace(edit, label=label) for edit in result.files), record.edit()]
        plan.removals += _leftovers(item, record)
        plan.old_records += [Edit(path, is_removal=True) for path in item.records if path != record.edit().path]
    if pod != item.manifest.pod:
        plan.manifests.append(item.manifest.edit_to(pod))
        plan.new_pods[item.manifest.path] = pod


def _is_in_force(item: Resident, record: records.Record) -> bool:
    """An object can change without any effect on the Pod, which then need not restart."""
    if not item.record or item.altered_copies:
        return False
    return (record.written, record.files, record.credentials) == (item.manifest.pod, item.record.files, item.record.credentials)


def _leftovers(item: Resident, record: records.Record) -> list[Edit]:
    """Children first. A folder that the operator now mounts as a hostPath of their own is theirs."""
    own = {posixpath.normpath(path) for volume in item.original["spec"].get("volumes") or [] if (path := dig(volume, "hostPath", "path"))}
    earlier = {path: state["type"] for known in item.records.values() for path, state in known.files.items()}
    unused = [path for path, kind in earlier.items() if kind != dig(record.files, path, "type")]
    removed = [path for path in unused if not any(f"{path}/".startswith(f"{folder}/") for folder in own if folder.startswith(FOLDER))]
    return [Edit(path, is_removal=True) for path in sorted(removed, reverse=True)]


def operations(plan: Plan, reading: Reading, run: str) -> list[Operation]:
    found = []
    if reading.is_live and _needs_rule(plan, reading):
        if not reading.facts["manifests"]["selinux"]["has_semanage"]:
            raise Refusal("static_pods.selinux", "SELinux is on, and the node has no semanage")
        found.append(Operation(_STEP, "selinux_rule", {"run": run}))
    # A write plans all its changes before it makes the first, and a new file may take a removed folder's place.
    return found + writing(_STEP, run, "static_pods", plan.removals) + writing(_STEP, run, "static_pods", plan.edits())


def owed_commands(plan: Plan, reading: Reading) -> list[str]:
    """Returns the commands that an image still needs."""
    return [shlex.join(selinux.ADD_RULE)] if not reading.is_live and _needs_rule(plan, reading) else []


def _needs_rule(plan: Plan, reading: Reading) -> bool:
    return any(edit.label for edit in plan.files) and not reading.facts["manifests"]["selinux"]["has_rule"]
