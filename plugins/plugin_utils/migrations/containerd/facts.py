"""What the controller makes of a node's containerd config, and the edits tried on it."""

from ....module_utils import cri, versions
from ....module_utils.errors import Refusal
from ...formats.containerd.conversion import Conversion
from ...formats.containerd.keys import CRI
from ...model.nested import Json, dig
from ...model.reading import Reading
from ...model.rehearsal import Rehearsal
from ...model.releases import CONTAINERD
from ...model.settings import Settings
from . import drift


def describe_config(reading: Reading, facts: Json, rehearsal: Rehearsal, settings: Settings) -> None:
    containerd = facts["containerd"] = {**facts["containerd"], "config": None, "config_drift": None}
    if not facts["kubelet"] or facts["runtime"]["name"] != "containerd":
        return
    running = dig(containerd, "running", "version", default="1")
    if versions.line(running) in CONTAINERD["target_lines"] and not containerd["flags_unknown"] and not facts["runtime"]["is_bundled"]:
        containerd["config_drift"] = _drift(reading, running, facts["kubelet"]["cgroup_driver"])
    with rehearsal.step("containerd"):
        today = Conversion(reading)
        containerd["config"] = {
            "cgroup_driver": today.driver,
            "has_mirrors": today.has_mirrors,
            "has_logins": today.has_logins,
            "sandbox_image": today.config.get(*CRI, "sandbox_image") or None,
            "socket": today.config.get("grpc", "address") or cri.SOCKET,
            "digest": today.config.digest(),
            "findings": [item.as_json() for item in today.findings],
            "driver_findings": [item.as_json() for item in today.findings],
            "is_proven": False,
        }
    if not containerd["config"] or facts["runtime"]["is_bundled"]:
        return
    runs_1x = versions.older(running, "2")
    version = settings.containerd_version if runs_1x else running
    is_pending = today.is_1x if runs_1x else containerd["config_drift"] or drift.of_program(containerd)
    if is_pending and versions.line(version) in CONTAINERD["target_lines"]:
        with rehearsal.step("containerd") as edits:
            conversion = candidate(reading, version, settings.containerd_config_version, facts["kubelet"]["cgroup_driver"])
            edits += conversion.edits()
            containerd["config"]["findings"] = [item.as_json() for item in conversion.findings]
            containerd["config"]["is_proven"] = containerd["proven"] == proof_digest(conversion, version)


def _drift(reading: Reading, version: str, kubelet_driver: str) -> str | None:
    """Says what is wrong with the config of a node that runs this 2.x.

    On a node that refit has upgraded, that is whatever the conversion would have to change again. On others it is only what stops the start.
    """
    try:
        conversion = Conversion(reading)
        obstacle = conversion.obstacle_to_the_start(version)
        if obstacle or not conversion.upgrade:
            return obstacle
        conversion.prepare_for(version)
        if conversion.is_1x:
            conversion.set_driver(kubelet_driver)
    except Refusal as refusal:
        return refusal.evidence
    # A hosts file changes only together with the config that names it.
    paths = [edit.path for edit in conversion.edits() if edit.is_shared]
    return f"{' and '.join(paths)} would have to be converted again to mean the same to containerd {version}" if paths else None


def candidate(reading: Reading, version: str, config_version: int | None, kubelet_driver: str) -> Conversion:
    conversion = Conversion(reading)
    conversion.prepare_for(version, config_version or conversion.safe_version(version))
    # From 2.0 on the runtime's driver overrides the kubelet's, which must not change by surprise.
    conversion.set_driver(kubelet_driver)
    return conversion


def pause_image(conversion: Conversion, version: str) -> str:
    by_line = CONTAINERD["pause_images"]
    return str(conversion.config.get(*CRI, "sandbox_image") or by_line.get(versions.line(version), by_line["newer"]))


def proof_digest(conversion: Conversion, version: str) -> str:
    return f"{version}-{conversion.config.digest()}"
