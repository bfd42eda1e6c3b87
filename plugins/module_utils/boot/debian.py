"""GRUB on Debian and Ubuntu."""

import re
from typing import Dict, List, Set

from ..errors import Refusal
from ..host import Host
from . import arguments, grub_menu
from .loader import GRUB_DEFAULTS, Loader

MENU = "/boot/grub/grub.cfg"
_DROP_INS = "/etc/default/grub.d"
# Letters sort after digits, so a 99- prefix would lose to a vendor's file.
_DROP_IN = f"{_DROP_INS}/zz-refit-cgroup-v2.cfg"
_DROP_IN_TEXT = f'# Written by refit.k8s.\nGRUB_CMDLINE_LINUX="${{GRUB_CMDLINE_LINUX}} {arguments.V2}"\n'
_ADDED_BY_GRUB = ("BOOT_IMAGE", "root", "rootflags", "ro", "panic", "vt.handoff")


class DebianGrub(Loader):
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

    def entries(self, host: Host) -> List[List[str]]:
        return grub_menu.own_entries(host.text(MENU))


def differences_from_this_boot(host: Host) -> List[str]:
    """The kernel arguments that update-grub would add (+) or drop (-), because grub.cfg or its sources were edited alone."""
    script = 'for file; do . "$file"; done; printf "\\n%s" "$GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT"'
    answer = host.output("sh", "-c", script, "sh", *DebianGrub().sources(host))
    generated, booted = (_own_words(line) for line in (answer.rpartition("\n")[2], host.text("/proc/cmdline")))
    return sorted([f"+{word}" for word in generated - booted] + [f"-{word}" for word in booted - generated]) if answer else []


def _own_words(line: str) -> Set[str]:
    """Returns the arguments that the files decide. One with spaces stays whole and in quotes, so that a password in it can be masked."""
    words = [re.sub("[\"']", "", word) for word in re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", line.replace("\\", ""))]
    own = [word for word in words if word and word.partition("=")[0] not in _ADDED_BY_GRUB and "$" not in word]
    return {f'"{word}"' if " " in word else word for word in own}
