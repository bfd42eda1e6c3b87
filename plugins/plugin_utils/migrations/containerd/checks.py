"""containerd 1.x to 2.x."""

from collections.abc import Iterator
from datetime import date

from ....module_utils import versions
from ....module_utils.containerd import release
from ....module_utils.errors import Refusal
from ....module_utils.runtimes.containerd import UNIT
from ...model.findings import Finding, finding
from ...model.nested import Json, dig
from ...model.releases import CONTAINERD, RUNC
from ...model.target import Target
from ...model.work import State
from .. import runtime_checks
from . import artifacts, drift, hops, work

# For the first start of 2.x, which rewrites its database.
_NEEDED_BYTES = 100 << 20


def state(target: Target) -> State:
    if _is_runtime_unknown(target):
        return "unknown"
    if not target.runs_containerd:
        return "not_applicable"
    if target.facts["runtime"]["is_bundled"]:
        return "done" if drift.runs_2x(target) else "not_applicable"
    if not drift.runs_2x(target) or any(drift.findings(target)):
        return "pending"
    return "unknown" if target.facts["containerd"].get("flags_unknown") else "done"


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
    if target.facts["runtime"]["is_bundled"]:
        yield from _about_the_bundled(target)
        return
    if drift.runs_2x(target):
        yield from _about_the_running_2x(target, is_pending, date.today())
    # Halfway through a run, the files and the daemon differ on purpose.
    if is_pending:
        wanted = work.goal_of(target)
        yield from drift.findings(target)
    if is_pending and (obstacles := list(runtime_checks.restart_findings(target))):
        yield from obstacles
        return
    yield from (item for item in runtime_checks.config_findings(target, "findings") if is_pending or item.severity != "blocker")
    if is_pending:
        yield from target.refusals("containerd")
        yield from _about_the_config(target, containerd, containerd["config"] or {}, wanted)
        if not work.has_release(target, wanted):
            yield from _about_the_release(target, current, wanted)
            yield from _about_the_host(target, containerd, wanted)
            yield from _about_the_daemon(target, containerd["running"], wanted)


def _about_the_bundled(target: Target) -> Iterator[Finding]:
    label, firsts = target.distribution.LABEL, target.distribution.CONTAINERD_2
    if not drift.runs_2x(target):
        release = versions.first_with(target.node["kubelet"], firsts) or firsts[-1]
        yield target.finding(
            "containerd.bundled", f"{label} brings containerd {target.runtime_version}, and 2.x from its release {release} on"
        )
    yield from (target.finding("containerd.stale_template", text) for text in target.facts["distribution"]["stale_files"])


def _about_the_running_2x(target: Target, is_pending: bool, today: date) -> Iterator[Finding]:
    current, line = target.runtime_version, versions.line(target.runtime_version)
    if not is_pending and versions.older(current, target.settings.containerd_version):
        yield target.finding("containerd.already_2", f"it runs {current}, and stays there")
    if end := _ended(line, today):
        yield target.finding("containerd.past_end_of_life", f"it runs {current}, and upstream's support of {line} ended on {end}")
    if not is_pending and (obstacle := target.facts["containerd"].get("flags_unknown")):
        yield target.finding("containerd.not_checked", f"its next start is not known: {obstacle}")


def _about_the_config(target: Target, containerd: Json, config: Json, wanted: str) -> Iterator[Finding]:
    if config and not config["is_proven"] and not drift.runs_2x(target):
        yield target.finding("containerd.unproven", f"containerd {wanted} has not yet read this node's config")
    driver = dig(target.facts, "kubelet", "cgroup_driver")
    if config and config["cgroup_driver"] not in (driver, "none"):
        yield target.finding("containerd.driver_mismatch", f"the kubelet uses {driver}, and containerd {config['cgroup_driver']}")
    if containerd["written_by"]:
        yield target.finding("containerd.config_managed", f"{containerd['written_by']} writes {containerd['config_path']}")
    if containerd["written_by"] == "Kubespray" and config.get("has_logins"):
        yield target.finding("containerd.kubespray_logins", f"{containerd['config_path']} holds a registry's credentials")
    if containerd["shared_with_docker"]:
        yield target.finding("containerd.shared_with_docker", "Docker uses this containerd too")


def _about_the_host(target: Target, containerd: Json, wanted: str) -> Iterator[Finding]:
    source, runc = target.settings.containerd_source, containerd["running"].get("runc")
    if containerd["unit_obstacle"] and source == "tarball":
        yield target.finding("containerd.unit_unsupported", containerd["unit_obstacle"])
    if containerd.get("has_apparmor_2") and wanted in CONTAINERD["need_apparmor_3"]:
        yield target.finding("containerd.apparmor_too_old", f"{wanted} needs /etc/apparmor.d/abi/3.0, which came with AppArmor 3")
    if source == "package" and containerd.get("package_brings_runc") and versions.older(runc, RUNC["new_cpu_weights"]):
        yield target.finding("containerd.package_brings_runc", f"containerd's package also replaces runc {runc}")


def _about_the_release(target: Target, current: str, wanted: str) -> Iterator[Finding]:
    system, names = target.facts["system"], target.settings.artifacts
    try:
        artifacts.check_target(wanted)
        tarball = artifacts.tarball_name(wanted, system["architecture"], system["glibc"])
    except Refusal as refusal:
        yield target.finding(refusal.finding, refusal.evidence)
        return
    is_staged = drift.runs_2x(target) and release.staged_name(wanted, "tarball") in target.facts["containerd"]["staged"]
    files = [tarball] if target.settings.containerd_source == "tarball" and not is_staged else []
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
        yield target.finding("rollback.containerd_missing", f"the program that {UNIT}.service started before is gone, or does not run")
    if versions.older(goal, "2") and versions.parse(target.node["kubelet"]) >= versions.parse(CONTAINERD["kubelet_without_1x"]):
        yield target.finding("rollback.containerd_1_rejected", f"kubelet {target.node['kubelet']} is expected to refuse containerd {goal}")


def _ended(line: str, today: date) -> str | None:
    end: str | None = CONTAINERD["end_of_life"].get(line)
    return end if end and end < today.isoformat() else None


def support_findings(version: str, today: date) -> Iterator[Finding]:
    """Whether upstream still looks after a release."""
    line = versions.line(version)
    if line not in CONTAINERD["end_of_life"]:
        return
    if end := _ended(line, today):
        yield finding("containerd.target_ended", "cluster", f"the target is {version}, and upstream's support of {line} ended on {end}")
    lacking = []
    for name, releases in CONTAINERD["security_fixes"].items():
        fixed = next((first for first in releases if versions.line(first) == line), None)
        if not fixed or versions.older(version, fixed):
            lacking.append(f"{name} (in {fixed})" if fixed else name)
    if lacking:
        yield finding("containerd.target_insecure", "cluster", f"the target, {version}, lacks the fix for {' and '.join(lacking)}")
