"""One boot with cgroup v2 on Debian's GRUB: a copy of the default entry, which GRUB forgets as it starts it."""

import os
import re
from typing import Optional

from ..host import Host
from . import arguments, debian, grub_menu, grubenv

ENTRY_ID = "refit-trial"
CUSTOM = "/boot/grub/custom.cfg"
GRUBENV = "/boot/grub/grubenv"
FILES = (debian.MENU, CUSTOM, GRUBENV)
_BEGIN, _END = "### BEGIN refit.k8s trial ###\n", "### END refit.k8s trial ###\n"
_WRITABLE_FILESYSTEMS = ("ext2", "ext3", "ext4", "xfs", "vfat")
# Without it, a kernel that panics waits for someone to press the button.
_RESET_ON_PANIC = "panic=10"


def obstacle(host: Host) -> Optional[str]:
    menu = host.text(debian.MENU)
    if "next_entry" not in menu or "custom.cfg" not in menu or not host.exists(GRUBENV):
        return f"{debian.MENU} does not read a one-time entry"
    if not default_entry(host):
        return "GRUB's default entry cannot be told"
    return unwritable(host, GRUBENV)


def default_entry(host: Host) -> Optional[str]:
    return grub_menu.default_entry(host.text(debian.MENU), grubenv.variables(host.text(GRUBENV)))


def with_entry(custom: str, menu: str, environment: str) -> str:
    body = re.sub(r"(?m)^\s*savedefault\n", "", grub_menu.default_entry(menu, grubenv.variables(environment)) or "")
    body = grub_menu.KERNEL_LINE.sub(lambda line: line.group(1) + command_line(line.group(3)), _with_initrd(body))
    # At the top, so that taking it out again leaves the file as it was.
    return f"{_BEGIN}menuentry 'Trial of cgroup v2' --unrestricted --id {ENTRY_ID} {{\n{body}}}\n{_END}{without_entry(custom)}"


def without_entry(custom: str) -> str:
    return re.sub(f"{_BEGIN}.*?{_END}", "", custom, flags=re.DOTALL)


def _with_initrd(body: str) -> str:
    """Ubuntu's cloud images first try without an initrd, and fall back in a second boot. A one-time entry never gets that one."""
    body = re.sub(r'(?ms)^([ \t]*)if \[ "\$\{initrdfail\}" = 1 \]; then\n(.*?)^\1else\n.*?^\1fi\n', r"\2", body)
    return re.sub(r"(?m)^[ \t]*initrdfail\n", "", body)


def command_line(line: str) -> str:
    return arguments.for_the_kernel(line, [_RESET_ON_PANIC, arguments.V2])


def unwritable(host: Host, environment: str) -> Optional[str]:
    """Says why GRUB could not clear `next_entry`, which would make the trial entry stick."""
    if not host.is_live:
        return None
    number = os.stat(environment).st_dev
    device = f"{os.major(number)}:{os.minor(number)}"
    types = re.findall(rf"(?m)^\S+ \S+ {device} .* - (\S+) ", host.text("/proc/self/mountinfo"))
    if not set(types) & set(_WRITABLE_FILESYSTEMS):
        return f"GRUB cannot write its environment on {types[0] if types else 'this filesystem'}"
    if re.search(r"/(dm-|md)\d", os.path.realpath(f"/sys/dev/block/{device}")):
        return "GRUB cannot write its environment on LVM, RAID or an encrypted disk"
    return None
