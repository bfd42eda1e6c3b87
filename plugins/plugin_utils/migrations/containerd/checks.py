"""containerd 1.x to 2.x."""

from collections.abc import Iterator
from datetime import date

from ....module_utils import versions
from ....module_utils.errors import Refusal
from ...model.findings import Finding, finding
from ...model.nested import Json, dig
from ...model.releases import CONTAINERD, RUNC
from ...model.target import Target
from ...model.work import State
from . import artifacts, hops, runtime_checks, work

# For the first start of 2.x, which rewrites its database.
_NEEDED_BYTES = 100 << 20


def state(target: Target) -> State:
    if _is_runtime_unknown(target):
        return "unknown"
    if not target.runs_containerd:
        return "not_applicable"
    return "pending" if versions.older(target.runtime_version, "2") else "done"


def _is_runtime_unknown(target: Target) -> bool:
    """A kubelet that cannot reach its runtime reports the version as Unknown."""
    return not target.node["runtime"] or (target.runs_containerd and not target.runtime_version)


def findings(target: Target, is_pending: bool) -> Iterator[Finding]:
    current, wanted, containerd = target.runtime_version, target.settings.containerd_version, target.facts["containerd"]
    if _is_runtime_unknown(target):
        yield target.finding("containerd.not_checked", "neither the Node nor a running daemon gives the runtime's version")
        return
    if target.node["runtime"].startswith("docker:"):
        yield target.finding("containerd.cri_dockerd", f"the kubelet uses {target.node['runtime']}, through cri-dockerd")
        return
    if not target.runs_containerd:
        yield target.finding("containerd.other_runtime", f"the runtime is {target.node['runtime']}")
        return
    if not is_pending and not versions.older(current, "2") and versions.older(current, wanted):
        yield target.finding("containerd.already_2", f"it runs {current}, and stays there")
    if is_pending and (obstacles := list(runtime_checks.restart_findings(target))):
        yield from obstacles
        return
    yield from (item for item in runtime_checks.config_findings(target, "findings") if is_pending or item.severity != "blocker")
    if is_pending:
        yield from target.refusals("containerd")
        yield from _about_the_config(target, containerd, containerd["config"] or {}, wanted)
        yield from _about_the_release(target, current, wanted)
        yield from _about_the_daemon(target, containerd["running"], wanted)


def _about_the_config(target: Target, containerd: Json, config: Json, wanted: str) -> Iterator[Finding]:
    if config and not config["is_proven"]:
        yield target.finding("containerd.unproven", f"containerd {wanted} has not yet read this node's config")
    driver = dig(target.facts, "kubelet", "cgroup_driver")
    if config and config["cgroup_driver"] not in (driver, "none"):
        yield target.finding("containerd.driver_mismatch", f"the kubelet uses {driver}, and containerd {config['cgroup_driver']}")
    if containerd["written_by"]:
        yield target.finding("containerd.config_managed", f"{containerd['written_by']} writes {containerd['config_path']}")
    if containerd["unit_obstacle"] and target.settings.containerd_source == "tarball":
        yield target.finding("containerd.unit_unsupported", containerd["unit_obstacle"])
    if containerd["shared_with_docker"]:
        yield target.finding("containerd.shared_with_docker", "Docker uses this containerd too")


def _about_the_release(target: Target, current: str, wanted: str) -> Iterator[Finding]:
    system, names = target.facts["system"], target.settings.artifacts
    try:
        artifacts.check_target(wanted)
        tarball = artifacts.tarball_name(wanted, system["architecture"], system["glibc"])
    except Refusal as refusal:
        yield target.finding(refusal.finding, refusal.evidence)
        return
    files = [tarball] if target.settings.containerd_source == "tarball" else []
    if work.upgrades_runc(target, wanted):
        files.append(artifacts.runc_name(system["architecture"]))
    for name in [name for name in files if names is not None and name not in names]:
        yield target.finding("containerd.artifact_missing", f"refit_artifact_dir has no {name}")
    path = work.path(target, wanted)
    for old, new in hops.unsupported(current, path):
        supported = " to ".join(hops.path(current, wanted, artifacts.published_stops(system["glibc"])))
        yield target.finding(
            "containerd.unsupported_upgrade", f"upstream does not support going from {old} to {new}; its path is {current} to {supported}"
        )
    if len(path) > 1:
        yield target.finding("containerd.several_hops", f"it goes from {current} to {' to '.join(path)}, in one drain")


def _about_the_daemon(target: Target, running: Json, wanted: str) -> Iterator[Finding]:
    if in_use := [name for name in running.get("deprecations", []) if name in CONTAINERD["blocking_deprecations"]]:
        yield target.finding("containerd.removed_feature_in_use", f"the daemon has seen {', '.join(in_use)}")
    if images := running.get("schema_1_images"):
        yield target.finding("containerd.schema_1_image", ", ".join(images))
    if running.get("free_bytes", _NEEDED_BYTES) < _NEEDED_BYTES:
        yield target.finding("containerd.no_space", f"{running['root']} has {running['free_bytes'] >> 20} MiB free")
    if "runc" in running and not running["runc"]:
        yield target.finding("containerd.not_checked", "no runc was found that gives its version")
    elif not work.upgrades_runc(target, wanted):
        if versions.older(running.get("runc"), RUNC["needed"]):
            yield target.finding("containerd.runc_too_old", f"the config names a runc {running['runc']} that belongs to the system")
        elif versions.older(running.get("runc"), work.advised_runc(wanted)):
            yield target.finding(
                "containerd.runc_old", f"runc is {running['runc']}, and upstream tests {wanted} with {work.advised_runc(wanted)}"
            )


def rollback_findings(target: Target, goal: str | None) -> Iterator[Finding]:
    yield from runtime_checks.lone_rollback_findings(target, "cgroup")
    if target.facts["containerd"]["package_version"] == "":
        yield target.finding("rollback.containerd_missing", "the program that containerd.service started before is gone, or does not run")
    if versions.older(goal, "2") and versions.parse(target.node["kubelet"]) >= versions.parse(CONTAINERD["kubelet_without_1x"]):
        yield target.finding("rollback.containerd_1_rejected", f"kubelet {target.node['kubelet']} is expected to refuse containerd {goal}")


def support_findings(version: str, today: date) -> Iterator[Finding]:
    """Whether upstream still looks after a release."""
    line = versions.line(version)
    if line not in CONTAINERD["end_of_life"]:
        return
    if (end := CONTAINERD["end_of_life"][line]) < today.isoformat():
        yield finding("containerd.target_ended", "cluster", f"the target is {version}, and upstream's support of {line} ended on {end}")
    lacking = []
    for name, releases in CONTAINERD["security_fixes"].items():
        fixed = next((release for release in releases if versions.line(release) == line), None)
        if not fixed or versions.older(version, fixed):
            lacking.append(f"{name} (in {fixed})" if fixed else name)
    if lacking:
        yield finding("containerd.target_insecure", "cluster", f"the target, {version}, lacks the fix for {' and '.join(lacking)}")
