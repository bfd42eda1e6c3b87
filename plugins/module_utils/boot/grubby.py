"""GRUB without BLS entries on openEuler and its like, whose grubby edits the grub.cfg that boots."""

import re
from typing import List

from ..host import Host
from . import arguments
from .grub2 import Grub2
from .loader import Loader

_KEYS = ("systemd.unified_cgroup_hierarchy", "systemd.legacy_systemd_cgroup_controller", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE")


class Grubby(Grub2):
    NAME = "grubby"

    def entries(self, host: Host) -> List[List[str]]:
        lines = re.findall(r'^args="(.*)"', host.output("grubby", "--info=ALL"), re.MULTILINE)
        entries, default = [arguments.among(line) for line in lines], super().entries(host)
        return sorted(entries, key=lambda words: words not in default)

    def update(self, host: Host, words: List[str]) -> None:
        # grubby changes no other argument.
        Loader.update(self, host, words)

    def command(self, words: List[str]) -> List[str]:
        # --args replaces the value of a key that is there already.
        kept = {word.partition("=")[0] for word in words}
        gone = [spelling for key in _KEYS for spelling in (key, key.replace("_", "-")) if spelling not in kept]
        return ["grubby", "--update-kernel=ALL", "--remove-args=" + " ".join(gone)] + ["--args=" + " ".join(words)] * bool(words)
