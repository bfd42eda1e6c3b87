"""cgroup v1 to v2."""

from collections.abc import Iterator

from ...module_utils import versions
from ..nested import Json, dig
from ..releases import CGROUP
from . import runtime
from .target import Target


def state(target: Target) -> str:
    """A node on v2 whose drivers are not both systemd is not done."""
    facts = target.facts
    drivers = [dig(facts, "kubelet", "cgroup_driver")]
    if target.runs_containerd:
        drivers += [dig(facts, "containerd", "running", "cgroup_driver"), dig(facts, "containerd", "config", "cgroup_driver")]
    return "done" if facts["system"]["cgroup_mode"] == "v2" and set(drivers) - {None, "none"} == {"systemd"} else "pending"


def findings(target: Target, is_pending: bool) -> Iterator[Json]:
    if not is_pending:
        return
    if not target.runs_containerd:
        yield target.finding("cgroup.runtime_unsupported", f"the runtime is {target.node['runtime']}")
        return
    yield from target.refusals("cgroup")
    yield from runtime.restart_findings(target)
    kubelet = target.facts["kubelet"] or {}
    for key in ("kube_reserved_cgroup", "system_reserved_cgroup"):
        if kubelet.get(key) and kubelet["cgroup_driver"] != "systemd" and not kubelet[key].rstrip("/").endswith(".slice"):
            yield target.finding("cgroup.reserved_cgroup", f"{kubelet[key]} is no slice")
    if target.facts["system"]["cgroup_mode"] != "v2":
        yield from _before_the_reboot(target, target.facts["system"], kubelet)


def _before_the_reboot(target: Target, system: Json, kubelet: Json) -> Iterator[Json]:
    for part in ("kernel", "systemd"):
        if versions.older(system[part], CGROUP[part]["floor"]):
            yield target.finding("cgroup.system_too_old", f"{part} {system[part]} is older than {CGROUP[part]['floor']}")
        elif versions.older(system[part], CGROUP[part]["advised"]):
            yield target.finding("cgroup.system_old", f"{part} {system[part]} is older than {CGROUP[part]['advised']}")
    if system["not_started_at_boot"]:
        yield target.finding("cgroup.not_started_at_boot", f"nothing starts {' or '.join(system['not_started_at_boot'])} after a reboot")
    for word in system["command_line"]:
        if word.startswith("cgroup_disable=") and {"memory", "cpu", "cpuset", "pids"} & set(word.partition("=")[2].split(",")):
            yield target.finding("cgroup.controller_disabled", f"the kernel was booted with {word}")
    if system["swap_in_fstab"] and kubelet.get("fail_swap_on"):
        yield target.finding("cgroup.swap_returns", f"/etc/fstab has swap on {', '.join(system['swap_in_fstab'])}")
    for manager in ("cpu", "memory"):
        if str(kubelet.get(f"{manager}_manager_policy")).lower() == "static":
            yield target.finding("cgroup.manager_checkpoint", f"the {manager} manager's policy is static")


def rollback_findings(target: Target, origin: str | None) -> Iterator[Json]:
    if origin == "v2":
        return
    systemd, kubelet = target.facts["system"]["systemd"], target.node["kubelet"]
    if systemd and not versions.older(systemd, CGROUP["systemd_without_v1"]):
        yield target.finding("rollback.v1_impossible", f"systemd {systemd} has no cgroup v1")
    fails_by_default = versions.parse(kubelet) >= versions.parse(CGROUP["kubelet_fails_on_v1"])
    if dig(target.facts, "kubelet", "fail_cgroup_v1", default=fails_by_default):
        yield target.finding("rollback.v1_impossible", f"kubelet {kubelet} exits on cgroup v1 unless its config says `failCgroupV1: false`")
