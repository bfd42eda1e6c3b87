"""Turns a visit to a node into facts that hold no secret. Each edit is tried here, so that a refusal comes before any drain."""

import hashlib
import json

from . import kubelet
from .cgroup import boot
from .containerd.config import Config
from .nested import Json
from .node_reading import Reading
from .rehearsal import Rehearsal
from .static_pods import facts as static_pod_facts

FORMAT = 1


def describe(reading: Reading) -> Json:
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
            edits += kubelet.systemd_driver_edits(reading)
        _describe_containerd(reading, facts, rehearsal)
        static_pod_facts.describe(reading, facts, rehearsal)
    return {**facts, "refusals": rehearsal.refusals, "diffs": rehearsal.diffs}


def _describe_containerd(reading: Reading, facts: Json, rehearsal: Rehearsal) -> None:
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
