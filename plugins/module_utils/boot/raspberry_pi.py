"""The Raspberry Pi's firmware, which reads one line of cmdline.txt."""

from typing import Dict, List

from ..host import Host
from . import arguments
from .loader import Loader

# Where both exist, the second only points to the first.
FILES = ("/boot/firmware/cmdline.txt", "/boot/cmdline.txt")
# Undoes the cgroup_disable=memory that the device tree puts in front.
_MEMORY = "cgroup_enable=memory"


class RaspberryPi(Loader):
    NAME = "raspberry-pi"

    def sources(self, host: Host) -> List[str]:
        return [path for path in FILES if host.exists(path)][:1]

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        ((path, text),) = texts.items()
        line, newline, rest = text.partition("\n")
        return {path: arguments.replaced(line, [_MEMORY] * (_MEMORY not in line.split()) + [arguments.V2]) + newline + rest}

    def entries(self, host: Host) -> List[List[str]]:
        return [arguments.among(host.text(path).partition("\n")[0]) for path in self.sources(host)]
