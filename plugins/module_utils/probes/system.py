"""The operating system, its cgroup hierarchy and its bootloader."""

import os
import re
from typing import Any, Dict, List

from .. import shutdown
from ..boot import entry_files, loaders, trial
from ..boot import facts as boot_facts
from ..errors import RefitError
from ..host import Host
from ..reboot import table
from ..runtimes import runtimes
from ..units import read_environment_file
from . import next_boot

# For an image, where systemctl cannot be asked.
# The hook after_drain asks for a reboot with this file. It outlasts a dead controller, and the reboot removes it.
REBOOT_FILE = "/run/refit-reboot"
_SYSTEMD_219 = [("amzn", "2"), ("centos", "7"), ("rhel", "7"), ("ol", "7")]


def probe(host: Host) -> Dict[str, Any]:
    release = read_environment_file(host, "/etc/os-release")
    build = host.output("systemctl", "--version")
    systemd = re.match(r"systemd (\d+)", build)
    has_systemd_219 = (release.get("ID"), release.get("VERSION_ID", "").partition(".")[0]) in _SYSTEMD_219
    boot = next_boot.NextBoot(host)
    return {
        "boot_id": host.boot_id(),
        "os": release.get("PRETTY_NAME") or release.get("ID"),
        "os_id": release.get("ID"),
        "kernel": os.uname().release if host.is_live else None,
        "architecture": os.uname().machine if host.is_live else None,
        "glibc": glibc_version() if host.is_live else None,
        "systemd": int(systemd.group(1)) if systemd else 219 if has_systemd_219 else None,
        "swap_at_boot": next_boot.swap(boot),
        "slices_at_boot": next_boot.slices(boot),
        "reboot_differences": table.differences(boot),
        "hook_wants_reboot": host.exists(REBOOT_FILE),
        "stop_seconds": _stop_seconds(host) if host.is_live else 0,
        "cgroup_mode": cgroup_mode(host),
        "cgroup_controllers": host.text("/sys/fs/cgroup/cgroup.controllers").split(),
        "command_line": host.text("/proc/cmdline").split(),
        "defaults_to_v1": boot_facts.defaults_to_v1(build),
        **boot_facts.probe(host, loaders.detect(host, release)),
    }


def files(facts: Dict[str, Any]) -> List[str]:
    of_the_trial = {"debian-grub": list(trial.FILES), "bls": [entry_files.TRIAL_ENTRY]}
    return [*facts["boot_sources"], *of_the_trial.get(facts["bootloader"], [])]


def glibc_version() -> str:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").replace("glibc ", "")
    except (ValueError, OSError):
        return ""


def cgroup_mode(host: Host) -> str:
    """Hybrid hosts mount cgroup2 as well, so only the type of /sys/fs/cgroup itself tells."""
    types = {fields[1]: fields[2] for fields in next_boot.mount_table(host, "/proc/self/mounts")}
    if "/sys/fs/cgroup" not in types:
        return "unknown"
    if types["/sys/fs/cgroup"] == "cgroup2":
        return "v2"
    return "hybrid" if "cgroup2" in (types.get("/sys/fs/cgroup/unified"), types.get("/sys/fs/cgroup/systemd")) else "v1"


def _stop_seconds(host: Host) -> int:
    """0 where no runtime answers, since no Pod is then waited for."""
    try:
        return shutdown.longest_seconds(runtimes.client(host))
    except (RefitError, OSError):
        return 0
