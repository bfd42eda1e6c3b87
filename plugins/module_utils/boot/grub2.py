"""GRUB whose menu grub2-mkconfig generates: on SUSE, and on RHEL 8 and later without BLS entries, which are all that their grubby edits."""

from typing import Dict, List

from ..host import Host
from . import arguments, grub_menu
from .loader import GRUB_DEFAULTS, Loader

MENU = "/boot/grub2/grub.cfg"
# A link to the menu that UEFI boots. That is in the ESP on RHEL 8, and from 9 on it is MENU.
_UEFI_LINK = "/etc/grub2-efi.cfg"


def boots_from_the_esp(host: Host) -> bool:
    return host.exists("/sys/firmware/efi") and host.exists(_UEFI_LINK) and host.resolve(_UEFI_LINK) != host.resolve(MENU)


def menu(host: Host) -> str:
    return host.resolve(_UEFI_LINK) if boots_from_the_esp(host) else MENU


class Grub2(Loader):
    NAME = "grub2"
    COMMAND = ("grub2-mkconfig", "-o", MENU)
    VARIABLES = ["GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT"]

    def sources(self, host: Host) -> List[str]:
        return [GRUB_DEFAULTS]

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        return {path: arguments.set_in_shell(path, text, self.VARIABLES) for path, text in texts.items()}

    def entries(self, host: Host) -> List[List[str]]:
        # Recovery entries may not take the variable.
        return grub_menu.own_entries(host.text(menu(host)))[:1]


class Grub2InEsp(Grub2):
    NAME = "grub2-esp"
    # Given the link itself, grub2-mkconfig may replace it.
    COMMAND = ("sh", "-c", f'grub2-mkconfig -o "$(readlink -e {_UEFI_LINK})"')


class SuseGrub(Grub2):
    NAME = "suse-grub"
    VARIABLES = ["GRUB_CMDLINE_LINUX_DEFAULT"]
