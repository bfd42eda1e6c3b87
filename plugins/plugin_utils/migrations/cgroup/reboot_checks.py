"""What the boot on cgroup v2 brings with it. plan/reboot.py has what any reboot changes."""

from collections.abc import Iterator

from ...model.findings import Finding
from ...model.nested import Json
from ...model.target import Target
from . import boot


def findings(target: Target, system: Json, kubelet: Json) -> Iterator[Finding]:
    old_line = f"The kernel's command line is: {' '.join(system['command_line'])}"
    if boot.is_reboot_pending(system) and not target.facts["refusals"]["cgroup"]:
        yield target.finding(
            "cgroup.reboot_pending", f"the boot entries ask for v2 already, and {system['cgroup_mode']} is mounted. {old_line}"
        )
    elif not target.settings.trial_boot:
        yield target.finding("cgroup.no_trial_boot", f"refit_trial_boot is off. {old_line}")
    elif system["trial_obstacle"]:
        yield target.finding("cgroup.no_trial_boot", f"{system['trial_obstacle']}. {old_line}")
    if words := system["boot_drift"]:
        yield target.finding("cgroup.boot_files_differ", f"the reboot also changes the kernel's arguments: {' '.join(words)}")
    if system["next_kernel"] and system["kernel"] and system["next_kernel"] != system["kernel"]:
        yield target.finding("cgroup.new_kernel", f"the reboot also changes the kernel from {system['kernel']} to {system['next_kernel']}")
    for manager in ("cpu", "memory"):
        if str(kubelet.get(f"{manager}_manager_policy")).lower() == "static":
            yield target.finding("cgroup.manager_checkpoint", f"the {manager} manager's policy is static")


def diffs(system: Json) -> list[str]:
    kept = [item for item in system["reboot_differences"] if item.get("file") and system["cgroup_mode"] != "v2"]
    files = sorted({item["file"] for item in kept})
    return [
        f"+++ {path} (stays after a rollback)\n" + "".join(f"+{item['line']}\n" for item in kept if item["file"] == path) for path in files
    ]
