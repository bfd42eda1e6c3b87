"""cgroup v1 to v2."""

from collections.abc import Iterator

from ....module_utils import versions
from ...model.facts import daemon_of
from ...model.findings import Finding
from ...model.nested import Json, dig
from ...model.releases import CGROUP
from ...model.target import Target
from ...model.work import State
from .. import runtime_checks
from . import boot, drift, reboot_checks, workloads

NEEDED_CONTROLLERS = {"memory", "cpu", "cpuset", "pids"}


def state(target: Target) -> State:
    """A node on v2 is not done if its drivers are not both systemd, or if its next boot would be v1."""
    facts = target.facts
    if facts["system"]["cgroup_mode"] == "unknown":
        return "unknown"
    drivers = {dig(facts, "kubelet", "cgroup_driver")}
    if target.distribution.KEEPS_CGROUPFS:
        drivers = set()
    elif runtime_checks.is_known(target):
        of_runtime = {dig(daemon_of(facts), source, "cgroup_driver") for source in ("running", "config")}
        # The daemon or its file is witness enough. None stands for a driver that is unknown.
        drivers |= (of_runtime - {None}) or {None}
    # An interrupted run makes its own trial boot last, with no further restart.
    is_underway = target.interrupted and "cgroup" in target.interrupted.migrations
    stays_on_v2 = facts["system"]["cgroup_mode"] == "v2" and (is_underway or not boot.falls_back_to_v1(facts["system"]))
    if not stays_on_v2 or drivers - {None, "none", "systemd"}:
        return "pending"
    return "unknown" if None in drivers else "done"


def findings(target: Target, is_pending: bool) -> Iterator[Finding]:
    if target.facts["system"]["cgroup_mode"] == "unknown":
        yield target.finding("cgroup.not_checked", "nothing is mounted at /sys/fs/cgroup")
    elif state(target) == "unknown":
        yield from target.refusals("cgroup")
    if not is_pending:
        return
    if not runtime_checks.is_known(target) or (target.distribution.KEEPS_CGROUPFS and not target.facts["runtime"]["is_bundled"]):
        yield target.finding("cgroup.runtime_unsupported", f"the runtime is {target.node['runtime']}")
        return
    yield from drift.findings(target)
    yield from target.refusals("cgroup")
    yield from runtime_checks.restart_findings(target)
    yield from runtime_checks.config_findings(target, "driver_findings")
    system, kubelet = target.facts["system"], target.facts["kubelet"] or {}
    yield from _about_the_distribution(target)
    changes_driver = not target.distribution.SETS_DRIVER and kubelet.get("cgroup_driver") != "systemd"
    for key in ("kube_reserved_cgroup", "system_reserved_cgroup"):
        if kubelet.get(key) and changes_driver and not (name := kubelet[key].rstrip("/")).endswith(".slice"):
            yield target.finding("cgroup.reserved_cgroup", f"the systemd driver would take {name} for {name.rpartition('/')[2]}.slice")
    yield from _about_the_groups(target, system, kubelet)
    gpus = [name for name in target.node["extended_resources"] if name.startswith("nvidia.com/")]
    if gpus and changes_driver:
        yield target.finding("cgroup.gpu_reload", f"the node has {', '.join(gpus)}, and moves to the systemd driver")
    if target.settings.single_process_oom_kill and versions.older(target.node["kubelet"], CGROUP["kubelet_with_single_process_oom_kill"]):
        yield target.finding("cgroup.oom_setting_unknown", f"kubelet {target.node['kubelet']} has no singleProcessOOMKill")
    if system["cgroup_mode"] != "v2":
        yield from _about_the_system(target, system)
        yield from reboot_checks.findings(target, system, kubelet)
        yield from workloads.findings(target)


def _about_the_distribution(target: Target) -> Iterator[Finding]:
    yield from _about_the_quorum(target)
    if not target.distribution.SETS_DRIVER or target.distribution.KEEPS_CGROUPFS or not target.facts["kubelet"]:
        return
    if target.facts["kubelet"]["cgroup_driver"] != "systemd":
        files = " and ".join(target.facts["kubelet"]["driver_files"])
        yield target.finding("cgroup.driver_overridden", f"the kubelet takes the cgroupfs driver from {files}")
    daemon = daemon_of(target.facts)
    if target.facts["runtime"]["is_bundled"] and dig(daemon, "config", "cgroup_driver") in ("cgroupfs", "mixed"):
        yield target.finding("cgroup.driver_overridden", f"{daemon['config_path']} is generated with the cgroupfs driver")


def _about_the_quorum(target: Target) -> Iterator[Finding]:
    if target.facts["distribution"]["is_server"] and (store := target.distribution.UNKNOWN_STORE):
        yield target.finding("cgroup.quorum_unknown", f"this {target.distribution.LABEL} node may be a voter of {store}")


def _about_the_groups(target: Target, system: Json, kubelet: Json) -> Iterator[Finding]:
    """The kubelet exits without these groups."""
    root, needed = (kubelet.get("cgroup_root") or "").strip("/"), {}
    if root:
        needed[f"cgroupRoot /{root}"] = root.replace("-", "_").replace("/", "-") + ".slice"
    for kind in ("kube", "system"):
        group = (kubelet.get(f"{kind}_reserved_cgroup") or "").rstrip("/")
        if group.endswith(".slice") and f"{kind}-reserved" in str(kubelet.get("enforced")):
            needed[f"{kind}ReservedCgroup {group}"] = group.rpartition("/")[2]
    for setting, name in needed.items():
        if name not in system["slices_at_boot"]:
            yield target.finding("cgroup.group_not_made", f"{setting} needs {name}, and no unit makes that at boot")


def _about_the_system(target: Target, system: Json) -> Iterator[Finding]:
    for part in ("kernel", "systemd"):
        if not versions.parse(system[part]):
            yield target.finding("cgroup.not_checked", f"the {part} version could not be read")
        elif versions.older(system[part], CGROUP[part]["floor"]):
            yield target.finding("cgroup.system_too_old", f"{part} {system[part]} is older than {CGROUP[part]['floor']}")
        elif versions.older(system[part], CGROUP[part]["advised"]):
            yield target.finding("cgroup.system_old", f"{part} {system[part]} is older than {CGROUP[part]['advised']}")
    if versions.parse(system["systemd"]) >= versions.parse(CGROUP["systemd_without_v1"]):
        yield target.finding("cgroup.no_way_back", f"systemd {system['systemd']} is installed, and has no cgroup v1")
    if [system["os_id"], system["bootloader"]] not in CGROUP["booted"]:
        yield target.finding("cgroup.system_untested", f"refit's tests have not booted {system['os']} with {system['bootloader']}")
    for word in system["command_line"]:
        disabled = set(word.partition("=")[2].split(",")) if word.startswith("cgroup_disable=") else set()
        # The Raspberry Pi's own edit turns the memory controller on again.
        if disabled & NEEDED_CONTROLLERS - ({"memory"} if system["bootloader"] == "raspberry-pi" else set()):
            yield target.finding("cgroup.controller_disabled", f"the kernel was booted with {word}")
    yield from (target.finding("cgroup.v1_path", text) for text in target.facts["v1_paths"])
    if names := target.facts["realtime_processes"]:
        yield target.finding("cgroup.realtime_process", f"{', '.join(names)} run with a real-time policy")


def rollback_findings(target: Target, goal: str | None) -> Iterator[Finding]:
    yield from runtime_checks.lone_rollback_findings(target, "containerd")
    yield from _about_the_quorum(target)
    if goal in ("v2", None):
        return
    systemd, kubelet = target.facts["system"]["systemd"], target.node["kubelet"]
    if systemd and not versions.older(systemd, CGROUP["systemd_without_v1"]):
        yield target.finding("rollback.v1_impossible", f"systemd {systemd} has no cgroup v1")
    fails_by_default = versions.parse(kubelet) >= versions.parse(CGROUP["kubelet_fails_on_v1"])
    if dig(target.facts, "kubelet", "fail_cgroup_v1", default=fails_by_default):
        yield target.finding("rollback.v1_impossible", f"kubelet {kubelet} exits on cgroup v1 unless its config says `failCgroupV1: false`")
