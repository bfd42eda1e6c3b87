"""The one write that puts the kubelet on the systemd driver and makes the node boot cgroup v2."""

from dataclasses import dataclass, replace

from ....module_utils.boot import arguments, entry_files, loaders
from ...model.node import Operation, writing
from ...model.reading import Reading
from . import boot, kubelet_edits


@dataclass(frozen=True)
class Switch:
    operations: list[Operation]
    is_trial: bool
    restart_required: bool
    reboot_required: bool
    # Still owed inside an image.
    commands: list[str]


def plan(step: str, run: str, reading: Reading, wants_trial: bool, single_process_oom_kill: bool) -> Switch:
    system = reading.facts["system"]
    # Made for a trial too, so that whatever would refuse them does so before the reboot.
    permanent_edits = boot.edits(reading)
    # RHEL 9 makes this file anew when GRUB's defaults are newer.
    permanent_edits.sort(key=lambda edit: edit.path == entry_files.FOR_NEW_KERNELS)
    driver_edits = kubelet_edits.for_v2(reading, single_process_oom_kill)
    is_trial, loader = wants_trial and boot.can_try(system), None
    if is_trial:
        boot_edits = boot.trial_edits(reading)
    else:
        boot_edits = permanent_edits + (boot.end_of_trial(reading) if system["cgroup_mode"] == "v2" else [])
        if permanent_edits or boot.needs_generating(reading):
            loader = system["bootloader"]
    operations = writing(step, run, "cgroup", driver_edits + boot_edits, boot.way_back(reading.facts) if reading.is_live else None, loader)
    if boot.falls_back_to_v1(system):
        consequence = "Until this is put right, the node's next boot may be on cgroup v1"
        operations = [replace(operation, consequence=consequence) for operation in operations]
    command = loaders.SUPPORTED[loader].command([arguments.V2]) if loader and not reading.is_live else []
    return Switch(
        operations,
        is_trial,
        restart_required=bool(driver_edits),
        reboot_required=system["cgroup_mode"] != "v2" if reading.is_live else bool(boot_edits),
        commands=[loaders.shown(command)] if command else [],
    )
