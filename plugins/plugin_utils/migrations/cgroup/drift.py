"""A cgroup migration that has come undone."""

from collections.abc import Iterator

from ...model.facts import daemon_of
from ...model.findings import Finding
from ...model.nested import dig
from ...model.target import Target
from .. import runtime_checks
from . import boot


def findings(target: Target) -> Iterator[Finding]:
    if target.interrupted and "cgroup" in target.interrupted.migrations:
        return
    system, journal = target.facts["system"], target.facts["journal"]
    was_migrated = "cgroup" in journal["origins"] or "cgroup" in journal["pruned"]
    files = " and ".join(system["default_entry"]["files"]) or "the bootloader's files"
    if boot.falls_back_to_v1(system):
        yield target.finding("cgroup.next_boot_v1", f"the node runs cgroup v2, but its default boot entry in {files} does not ask for it")
    if system["cgroup_mode"] == "v2":
        if not target.distribution.KEEPS_CGROUPFS:
            yield from _about_the_drivers(target, was_migrated)
    elif was_migrated and not system["has_trial_entry"] and not boot.is_reboot_pending(system):
        yield target.finding("cgroup.back_on_v1", f"the node was migrated, and has since booted cgroup v1 from {files}")


def _about_the_drivers(target: Target, was_migrated: bool) -> Iterator[Finding]:
    facts = target.facts
    kubelet = dig(facts, "kubelet", "cgroup_driver")
    configured, running = (dig(daemon_of(facts), source, "cgroup_driver") for source in ("config", "running"))
    # A node that has always had cgroupfs on both sides is only pending.
    if not was_migrated and "systemd" not in (kubelet, configured, running):
        return
    if kubelet not in (None, "none", "systemd"):
        files = " and ".join(dig(facts, "kubelet", "driver_files")) or "its command line"
        yield target.finding("cgroup.driver_reverted", f"the kubelet's next start takes the {kubelet} driver from {files}")
    if configured not in (None, "none", "systemd"):
        path, name = daemon_of(facts)["config_path"], runtime_checks.label(target)
        yield target.finding("cgroup.driver_reverted", f"{name}'s next start takes the {configured} driver from {path}")
