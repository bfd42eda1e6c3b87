"""Turns a visit to a node into facts that hold no secret. Each edit is tried here, so that a refusal comes before any drain."""

import contextlib
import hashlib
import json
from collections.abc import Iterator

from ..module_utils.errors import Refusal
from . import kubelet
from .cgroup import boot
from .containerd.config import Config
from .edits import Edit
from .nested import Json
from .node_reading import Reading
from .static_pods import manifest

FORMAT = 1


class _Rehearsal:
    def __init__(self) -> None:
        self.refusals: dict[str, list[Json]] = {"cgroup": [], "containerd": [], "static_pods": []}
        self.diffs: dict[str, list[str]] = {migration: [] for migration in self.refusals}

    @contextlib.contextmanager
    def step(self, *migrations: str) -> Iterator[list[Edit]]:
        edits: list[Edit] = []
        try:
            yield edits
        except Refusal as refusal:
            for migration in migrations:
                self.refusals[migration].append({"id": refusal.finding, "evidence": refusal.evidence})
        self.diffs[migrations[0]] += [edit.diff() for edit in edits]


def describe(reading: Reading) -> Json:
    facts: Json = {**reading.facts, "format": FORMAT, "kubelet": None, "static_pods": [], "skipped_manifests": []}
    facts["containerd"] = {**facts["containerd"], "config": None}
    rehearsal = _Rehearsal()
    with rehearsal.step("cgroup", "containerd", "static_pods"):
        facts["kubelet"] = {**reading.facts["kubelet"], **kubelet.settings(reading)}
        del facts["kubelet"]["flags"]
    with rehearsal.step("cgroup") as edits:
        edits += boot.edits(reading)
    if facts["kubelet"]:
        with rehearsal.step("cgroup") as edits:
            edits += kubelet.systemd_driver_edits(reading)
        _describe_containerd(reading, facts, rehearsal)
        _describe_static_pods(reading, facts, rehearsal)
    return {**facts, "refusals": rehearsal.refusals, "diffs": rehearsal.diffs}


def manifest_files(reading: Reading, path: str | None) -> dict[str, bytes | None]:
    return {file: reading.files[file] for file in reading.listings.get(path or "", []) if reading.files[file] is not None}


def _describe_containerd(reading: Reading, facts: Json, rehearsal: _Rehearsal) -> None:
    containerd = facts["containerd"]

    def load() -> Config:
        return Config(containerd["config_path"], reading.files[containerd["config_path"]])

    with rehearsal.step("cgroup", "containerd"):
        config = load()
        containerd["config"] = {
            "cgroup_driver": config.cgroup_driver,
            "has_mirrors": config.has_mirrors,
            "sandbox_image": config.sandbox_image,
            "digest": hashlib.sha256(json.dumps(config.without_secrets(), sort_keys=True, default=str).encode()).hexdigest()[:12],
        }
    if not containerd["config"]:
        return
    with rehearsal.step("containerd") as edits:
        config = load()
        config.prepare_for_version_2(containerd["running"])
        # From 2.0 on the runtime's driver overrides the kubelet's, which must not change by surprise.
        config.set_cgroup_driver(facts["kubelet"]["cgroup_driver"])
        edits += config.edits()
    with rehearsal.step("cgroup") as edits:
        config = load()
        config.set_cgroup_driver("systemd")
        edits += config.edits()


def _describe_static_pods(reading: Reading, facts: Json, rehearsal: _Rehearsal) -> None:
    manifests, facts["skipped_manifests"] = manifest.load_all(manifest_files(reading, facts["kubelet"]["static_pod_path"]))
    with rehearsal.step("static_pods"):
        manifest.refuse_duplicates(manifests)
    for pod in manifests:
        described = {"path": pod.path, "namespace": pod.namespace, "name": pod.name, "converted": pod.is_converted, "sources": []}
        facts["static_pods"].append(described)
        described["references"] = [str(reference) for reference in pod.references]
        with rehearsal.step("static_pods") as edits:
            described["sources"] = [source.as_json() for source in pod.sources()]
            edits += pod.manifest_edits()
