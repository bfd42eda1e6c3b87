"""containerd 1.x to 2.x."""

from collections.abc import Iterator

from ...module_utils import versions
from ...module_utils.errors import Refusal
from ..containerd import artifacts
from ..nested import Json, dig
from ..releases import CONTAINERD
from . import runtime
from .target import Target


def version(target: Target) -> str:
    return versions.plain(dig(target.facts, "containerd", "running", "version") or target.node["runtime"])


def state(target: Target) -> str:
    if not target.runs_containerd:
        return "not_applicable"
    return "pending" if versions.older(version(target), "2") else "done"


def findings(target: Target, is_pending: bool) -> Iterator[Json]:
    current, wanted = version(target), target.settings["containerd_version"]
    if not target.runs_containerd:
        yield target.finding("containerd.other_runtime", f"the runtime is {target.node['runtime']}")
    elif not is_pending and versions.older(current, wanted):
        yield target.finding("containerd.already_2", f"it runs {current}, and stays there")
    if not is_pending:
        return
    containerd, system = target.facts["containerd"], target.facts["system"]
    yield from target.refusals("containerd")
    yield from runtime.restart_findings(target)
    try:
        artifacts.check_target(wanted)
        artifacts.tarball_name(wanted, system["architecture"], system["glibc"])
    except Refusal as refusal:
        yield target.finding(refusal.finding, refusal.evidence)
    if versions.line(wanted) not in CONTAINERD["supported_upgrades"].get(versions.line(current), []):
        yield target.finding("containerd.unsupported_upgrade", f"upstream does not support going from {current} straight to {wanted}")
    if dig(containerd, "config", "has_mirrors") and wanted in CONTAINERD["broken_with_mirrors"]:
        yield target.finding("containerd.mirrors_break_target", f"{containerd['config_path']} has mirrors, and the target is {wanted}")
    if containerd["unit_obstacle"]:
        yield target.finding("containerd.unit_unsupported", containerd["unit_obstacle"])
    if containerd["shared_with_docker"]:
        yield target.finding("containerd.shared_with_docker", "Docker uses this containerd too")


def with_package_version(origins: Json, facts: Json) -> Json:
    """Where a package's program was only set aside, a rollback arrives at whatever the package has become since."""
    package_version = dig(facts, "containerd", "package_version")
    return {**origins, "containerd": package_version} if package_version and "containerd" in origins else origins


def rollback_findings(target: Target, origin: str | None) -> Iterator[Json]:
    if target.facts["containerd"]["package_version"] == "":
        yield target.finding("rollback.containerd_missing", "the program that containerd.service started before is gone, or does not run")
    if versions.older(origin, "2") and versions.parse(target.node["kubelet"]) >= versions.parse(CONTAINERD["kubelet_without_1x"]):
        yield target.finding(
            "rollback.containerd_1_rejected", f"kubelet {target.node['kubelet']} is expected to refuse containerd {origin}"
        )
