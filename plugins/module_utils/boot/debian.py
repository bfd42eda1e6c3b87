"""GRUB on Debian and Ubuntu."""

import re
from typing import Dict, List

from ..errors import Refusal
from ..host import Host
from . import arguments
from .generated import GeneratedMenu
from .loader import GRUB_DEFAULTS

MENU = "/boot/grub/grub.cfg"
_DROP_INS = "/etc/default/grub.d"
# Letters sort after digits, so a 99- prefix would lose to a vendor's file.
_DROP_IN = f"{_DROP_INS}/zz-refit-cgroup-v2.cfg"
_DROP_IN_TEXT = f'# Written by refit.k8s.\nGRUB_CMDLINE_LINUX="${{GRUB_CMDLINE_LINUX}} {arguments.V2}"\n'


class DebianGrub(GeneratedMenu):
    NAME = "debian-grub"
    COMMAND = ("update-grub",)

    def sources(self, host: Host) -> List[str]:
        return [GRUB_DEFAULTS] + host.listing(_DROP_INS, ".cfg")

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        for path, text in texts.items():
            if (
                path != GRUB_DEFAULTS
                and path > _DROP_IN
                and re.search(r"^[^#\n]*GRUB_CMDLINE_LINUX=(?!\"?\$\{?GRUB_CMDLINE_LINUX\b)", text, re.M)
            ):
                raise Refusal("cgroup.argument_elsewhere", f"{path} sets GRUB_CMDLINE_LINUX after {_DROP_IN} would")
        return {**{path: arguments.removed_from_shell(path, text) for path, text in texts.items()}, _DROP_IN: _DROP_IN_TEXT}

    def menu(self, host: Host) -> str:
        return MENU
