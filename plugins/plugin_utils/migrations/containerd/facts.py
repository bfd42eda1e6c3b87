"""What the controller makes of a node's containerd config, and the edits tried on it."""

from ....module_utils import cri, versions
from ...model.nested import Json
from ...model.reading import Reading
from ...model.rehearsal import Rehearsal
from ...model.releases import CONTAINERD
from ...model.settings import Settings
from .conversion import Conversion
from .keys import CRI


def describe_config(reading: Reading, facts: Json, rehearsal: Rehearsal, settings: Settings) -> None:
    containerd = facts["containerd"] = {**facts["containerd"], "config": None}
    if not facts["kubelet"]:
        return
    with rehearsal.step("containerd"):
        today = Conversion(reading)
        containerd["config"] = {
            "cgroup_driver": today.driver,
            "has_mirrors": today.has_mirrors,
            "sandbox_image": today.config.get(*CRI, "sandbox_image") or None,
            "socket": today.config.get("grpc", "address") or cri.SOCKET,
            "digest": today.config.digest(),
            "findings": [item.as_json() for item in today.findings],
            "driver_findings": [item.as_json() for item in today.findings],
            "is_proven": False,
        }
    if not containerd["config"]:
        return
    version = settings.containerd_version
    if today.is_1x and versions.line(version) in CONTAINERD["target_lines"]:
        with rehearsal.step("containerd") as edits:
            conversion = candidate(reading, version, settings.containerd_config_version, facts["kubelet"]["cgroup_driver"])
            edits += conversion.edits()
            containerd["config"]["findings"] = [item.as_json() for item in conversion.findings]
            containerd["config"]["is_proven"] = containerd["proven"] == proof_digest(conversion, version)


def candidate(reading: Reading, version: str, config_version: int | None, kubelet_driver: str) -> Conversion:
    conversion = Conversion(reading)
    conversion.prepare_for(version, config_version)
    # From 2.0 on the runtime's driver overrides the kubelet's, which must not change by surprise.
    conversion.set_driver(kubelet_driver)
    return conversion


def pause_image(conversion: Conversion, version: str) -> str:
    by_line = CONTAINERD["pause_images"]
    return str(conversion.config.get(*CRI, "sandbox_image") or by_line.get(versions.line(version), by_line["newer"]))


def proof_digest(conversion: Conversion, version: str) -> str:
    return f"{version}-{conversion.config.digest()}"
