"""containerd, as a unit or as a part of the distribution."""

import contextlib
import re
from typing import List

from .. import launch
from ..distributions import distributions
from ..units import flag
from .runtime import Runtime

UNIT = "containerd"
_USUAL_CONFIG = "/etc/containerd/config.toml"


class Containerd(Runtime):
    NAME = LABEL = "containerd"
    SOCKET = "containerd.sock"
    DATA = ("/var/lib/containerd",)

    def units(self) -> List[str]:
        bundled = distributions.detect(self.host).containerd()
        return [bundled.unit if bundled else UNIT]

    def config_path(self) -> str:
        bundled = distributions.detect(self.host).containerd()
        return bundled.config if bundled else flag(launch.find(self.host, UNIT).words, "--config", "-c") or _USUAL_CONFIG

    def data_folders(self) -> List[str]:
        top_level = re.split(r"(?m)^\s*\[", self.host.text(self.config_path()))[0]
        return re.findall(r"""(?m)^\s*root\s*=\s*["'](/[^"']+)""", top_level) or list(self.DATA)

    def shims(self) -> List[str]:
        """Those of the kubelet's Pods."""
        found = []
        for process in self.host.processes("containerd-shim"):
            with contextlib.suppress(OSError):
                if "k8s.io" in self.host.text(f"{process}/cmdline").split("\0"):
                    found.append(process)
        return found
