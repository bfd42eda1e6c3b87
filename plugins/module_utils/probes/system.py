"""The operating system, its cgroup hierarchy and its bootloader."""

import os
import re
from typing import Any, Dict, List

from .. import grub
from ..host import Host
from ..units import read_environment_file


def probe(host: Host) -> Dict[str, Any]:
    release = read_environment_file(host, "/etc/os-release")
    systemd = re.match(r"systemd (\d+)", host.output("systemctl", "--version"))
    return {
        "boot_id": host.boot_id(),
        "not_started_at_boot": _not_started_at_boot(host),
        "os": release.get("PRETTY_NAME") or release.get("ID"),
        "kernel": os.uname().release if host.is_live else None,
        "architecture": os.uname().machine if host.is_live else None,
        "glibc": glibc_version() if host.is_live else None,
        "systemd": int(systemd.group(1)) if systemd else None,
        "swap_in_fstab": [
            fields[0] for fields in _table(host, "/etc/fstab") if fields[2] == "swap" and "noauto" not in "".join(fields[3:4])
        ],
        "cgroup_mode": cgroup_mode(host),
        "cgroup_controllers": host.text("/sys/fs/cgroup/cgroup.controllers").split(),
        "command_line": host.text("/proc/cmdline").split(),
        "bootloader": _bootloader(host, release),
        "grub_sources": grub.sources(host),
        "grub_entries": grub.generated_entries(host),
    }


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


def _not_started_at_boot(host: Host) -> List[str]:
    units = host.output("systemctl", "show", "--property=Id,WantedBy,RequiredBy", "kubelet", "containerd").split("\n\n")
    return [name for unit in units if not re.search(r"By=\S", unit) for name in re.findall(r"Id=(\S+)", unit)]


def _table(host: Host, path: str) -> List[List[str]]:
    return [fields for fields in map(str.split, host.text(path).splitlines()) if len(fields) > 2 and not fields[0].startswith("#")]


def _bootloader(host: Host, release: Dict[str, str]) -> str:
    family = set(f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split())
    has_entries = any(host.listing(f"{folder}/loader/entries", ".conf") for folder in ("/boot", "/boot/efi", "/efi"))
    has_grub2 = host.exists("/boot/grub2") or "GRUB_ENABLE_BLSCFG" in host.text(grub.DEFAULTS)
    signs = (
        ("none: the node is a container", host.exists("/run/systemd/container")),
        ("ostree", host.exists("/run/ostree-booted") or host.exists("/ostree")),
        ("Flatcar's GRUB", "flatcar" in family),
        ("Raspberry Pi's cmdline.txt", host.exists("/boot/firmware/cmdline.txt") or host.exists("/boot/cmdline.txt")),
        ("grubby or BLS", family & {"rhel", "fedora", "centos", "amzn", "openEuler"} or (has_entries and has_grub2)),
        ("SUSE's GRUB", family & {"suse", "sles", "opensuse"}),
        ("systemd-boot", has_entries and not host.exists(grub.GENERATED)),
        ("unknown", not host.exists(grub.DEFAULTS) or (family and not family & {"debian", "ubuntu"})),
        # GRUB may be installed and unused, as under PXE. It adds this word when it is the one that boots.
        ("unknown", host.is_live and not (host.exists(grub.GENERATED) and "BOOT_IMAGE=" in host.text("/proc/cmdline"))),
    )
    return next((name for name, present in signs if present), "debian-grub")
