"""Debian's GRUB: where the kernel's arguments come from, and what the generated entries say."""

import os
import re
from typing import List

from .errors import RefitError
from .host import Host

DEFAULTS = "/etc/default/grub"
DROP_INS = "/etc/default/grub.d"
GENERATED = "/boot/grub/grub.cfg"
V2_ARGUMENT = "systemd.unified_cgroup_hierarchy=1"
# systemd takes `-` and `_` in a key for the same, and a bare key for true.
HIERARCHY_ARGUMENT = (
    r"(?:systemd\.unified[-_]cgroup[-_]hierarchy|systemd\.legacy[-_]systemd[-_]cgroup[-_]controller"
    r"|SYSTEMD[-_]CGROUP[-_]ENABLE[-_]LEGACY[-_]FORCE)(?:=\w+|=\\?\"\w+\\?\")?"
)


def sources(host: Host) -> List[str]:
    """In the order that grub-mkconfig runs them."""
    return [DEFAULTS] + host.listing(DROP_INS, ".cfg")


def generated_entries(host: Host) -> List[List[str]]:
    """For each entry of this system's own kernels, the arguments that choose the hierarchy."""
    section = re.search(r"### BEGIN /etc/grub\.d/10_linux ###(.*?)### END", host.text(GENERATED), re.DOTALL)
    lines = re.findall(r"^\s*linux(?:efi|16)?\s(.*)", section.group(1) if section else "", re.MULTILINE)
    return [[word for word in line.split() if re.fullmatch(HIERARCHY_ARGUMENT, word)] for line in lines]


def boots_v2(entries: List[List[str]]) -> bool:
    return bool(entries) and all(words == [V2_ARGUMENT] for words in entries)


def regenerate_for_v2(host: Host) -> None:
    host.run("update-grub")
    os.sync()
    entries = generated_entries(host)
    if not boots_v2(entries):
        raise RefitError(f"after update-grub, the entries in {GENERATED} have {entries}, where each should have only {V2_ARGUMENT}")
