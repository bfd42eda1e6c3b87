"""GRUB whose menu grub2-mkconfig generates: on SUSE, and on RHEL 8 and later without BLS entries, which are all that their grubby edits."""

import posixpath
import re
from typing import Dict, List

from ..host import Host
from . import arguments
from .generated import GeneratedMenu
from .loader import GRUB_DEFAULTS

MENU = "/boot/grub2/grub.cfg"
# A link to the menu that UEFI boots. That is in the ESP on RHEL 8, and from 9 on it is MENU.
_UEFI_LINK = "/etc/grub2-efi.cfg"


def boots_from_the_esp(host: Host) -> bool:
    if not host.exists("/sys/firmware/efi") or not host.exists(_UEFI_LINK) or host.resolve(_UEFI_LINK) == host.resolve(MENU):
        return False
    # A cloud image's menu in the ESP may only hand over to MENU.
    commands = set(re.findall(r"(?m)^[ \t]*(configfile|blscfg|menuentry)\b", host.text(_UEFI_LINK)))
    return commands != {"configfile"}


def menu(host: Host) -> str:
    return host.resolve(_UEFI_LINK) if boots_from_the_esp(host) else MENU


def environment(host: Host) -> str:
    """GRUB reads the block beside its menu. The one in /boot/grub2 is not always a link to that."""
    return posixpath.join(posixpath.dirname(menu(host)), "grubenv")


class Grub2(GeneratedMenu):
    NAME = "grub2"
    COMMAND = ("grub2-mkconfig", "-o", MENU)
    VARIABLES = ["GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT"]

    def sources(self, host: Host) -> List[str]:
        return [GRUB_DEFAULTS]

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        return {path: arguments.set_in_shell(path, text, self.VARIABLES) for path, text in texts.items()}

    def entries(self, host: Host) -> List[List[str]]:
        # Recovery entries may not take the variable.
        return super().entries(host)[:1]

    def menu(self, host: Host) -> str:
        return menu(host)


class Grub2InEsp(Grub2):
    NAME = "grub2-esp"
    # Given the link itself, grub2-mkconfig may replace it.
    COMMAND = ("sh", "-c", f'grub2-mkconfig -o "$(readlink -e {_UEFI_LINK})"')


class SuseGrub(Grub2):
    NAME = "suse-grub"
    VARIABLES = ["GRUB_CMDLINE_LINUX_DEFAULT"]
