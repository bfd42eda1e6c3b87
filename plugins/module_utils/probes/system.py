"""The operating system, its cgroup hierarchy and its bootloader."""

import os
import re
from typing import Any, Dict, List, Optional

from ..boot import debian, grub_menu, loaders, trial
from ..host import Host
from ..units import read_environment_file

# For an image, where systemctl cannot be asked.
_SYSTEMD_219 = [("amzn", "2"), ("centos", "7"), ("rhel", "7"), ("ol", "7")]


def probe(host: Host) -> Dict[str, Any]:
    release = read_environment_file(host, "/etc/os-release")
    systemd = re.match(r"systemd (\d+)", host.output("systemctl", "--version"))
    has_systemd_219 = (release.get("ID"), release.get("VERSION_ID", "").partition(".")[0]) in _SYSTEMD_219
    return {
        "boot_id": host.boot_id(),
        "not_started_at_boot": _not_started_at_boot(host),
        "os": release.get("PRETTY_NAME") or release.get("ID"),
        "os_id": release.get("ID"),
        "kernel": os.uname().release if host.is_live else None,
        "architecture": os.uname().machine if host.is_live else None,
        "glibc": glibc_version() if host.is_live else None,
        "systemd": int(systemd.group(1)) if systemd else 219 if has_systemd_219 else None,
        "swap_at_boot": _swap_at_boot(host),
        "cgroup_mode": cgroup_mode(host),
        "cgroup_controllers": host.text("/sys/fs/cgroup/cgroup.controllers").split(),
        "command_line": host.text("/proc/cmdline").split(),
        **_boot(host, loaders.detect(host, release)),
    }


def files(facts: Dict[str, Any]) -> List[str]:
    return [*facts["boot_sources"], *(trial.FILES if facts["bootloader"] == "debian-grub" else ())]


def has_selinux(host: Host) -> bool:
    """A kernel without AppArmor mounts selinuxfs even with no policy, and then labels everything `kernel`."""
    return host.exists("/sys/fs/selinux/enforce") and host.text("/proc/self/attr/current").strip("\0\n") != "kernel"


def glibc_version() -> str:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").replace("glibc ", "")
    except (ValueError, OSError):
        return ""


def cgroup_mode(host: Host) -> str:
    """Hybrid hosts mount cgroup2 as well, so only the type of /sys/fs/cgroup itself tells."""
    types = {fields[1]: fields[2] for fields in _table(host, "/proc/self/mounts")}
    if "/sys/fs/cgroup" not in types:
        return "unknown"
    if types["/sys/fs/cgroup"] == "cgroup2":
        return "v2"
    return "hybrid" if "cgroup2" in (types.get("/sys/fs/cgroup/unified"), types.get("/sys/fs/cgroup/systemd")) else "v1"


def _not_started_at_boot(host: Host) -> Optional[List[str]]:
    """None where systemd does not answer."""
    shown = host.output("systemctl", "show", "--property=Id,WantedBy,RequiredBy", "kubelet", "containerd")
    if not shown:
        return None
    units = shown.split("\n\n")
    return [name for unit in units if not re.search(r"By=\S", unit) for name in re.findall(r"Id=(\S+)", unit)]


def _table(host: Host, path: str) -> List[List[str]]:
    return [fields for fields in map(str.split, host.text(path).splitlines()) if len(fields) > 2 and not fields[0].startswith("#")]


def _swap_at_boot(host: Host) -> List[str]:
    if host.resolve("/etc/systemd/system/swap.target") == "/dev/null":
        return []
    rows = [fields for fields in _table(host, "/etc/fstab") if fields[2] == "swap" and "noauto" not in "".join(fields[3:4])]
    units = host.glob("/etc/systemd/system/*.wants/*.swap") + host.glob("/etc/systemd/zram-generator.conf")
    return [f"{fields[0]} in /etc/fstab" for fields in rows] + [path for path in units if "[" in host.text(path)]


def _boot(host: Host, name: str) -> Dict[str, Any]:
    loader, is_debian = loaders.SUPPORTED.get(name), name == "debian-grub"
    default = grub_menu.KERNEL_LINE.search(trial.default_entry(host) or "") if is_debian else None
    kernels = [default.group(2)] if default else host.glob("/boot/vmlinuz-[1-9]*")
    return {
        "bootloader": name,
        "boot_sources": loader.sources(host) if loader else [],
        "boot_entries": loader.entries(host) if loader else [],
        "trial_obstacle": trial.obstacle(host) if is_debian else f"refit makes a trial boot only with Debian's GRUB, and this is {name}",
        "boot_drift": debian.differences_from_this_boot(host) if is_debian else [],
        "has_trial_entry": is_debian and trial.ENTRY_ID in host.text(trial.CUSTOM),
        "next_kernel": max((path.rpartition("vmlinuz")[2].lstrip("-") for path in kernels), key=_numbers, default=None),
    }


def _numbers(kernel: str) -> List[int]:
    return [int(number) for number in re.findall(r"\d+", kernel)]
