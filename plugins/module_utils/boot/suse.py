"""GRUB on SUSE."""

from typing import Dict, List

from ..host import Host
from . import arguments, grub_menu
from .loader import GRUB_DEFAULTS, Loader

_MENU = "/boot/grub2/grub.cfg"


class SuseGrub(Loader):
    NAME = "suse-grub"
    COMMAND = ("grub2-mkconfig", "-o", _MENU)

    def sources(self, host: Host) -> List[str]:
        return [GRUB_DEFAULTS]

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        return {path: arguments.set_in_shell(path, text, ["GRUB_CMDLINE_LINUX_DEFAULT"]) for path, text in texts.items()}

    def entries(self, host: Host) -> List[List[str]]:
        # Recovery entries do not take that variable.
        return grub_menu.own_entries(host.text(_MENU))[:1]
