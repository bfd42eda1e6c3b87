"""What a runtime's back end has to say."""

import posixpath
import re
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..errors import Refusal
from ..host import Host
from ..texts import decode
from ..units import Service


class Driver(NamedTuple):
    # None where nothing sets it, and its default depends on the hierarchy.
    name: Optional[str]
    # Where it is set, or would be.
    path: str


class Runtime:
    """`driver` and `on_systemd` read only the `sources`, so that the controller can run them on a reading."""

    # As CRI and the Node name it.
    NAME = ""
    LABEL = ""
    # The file name of its socket.
    SOCKET = ""
    DATA: Sequence[str] = ()

    def __init__(self, host: Host) -> None:
        self.host = host

    def units(self) -> List[str]:
        """In the order in which they start."""
        raise NotImplementedError

    def sources(self) -> List[str]:
        """The files that decide its cgroup driver. They need not exist. Empty for containerd, whose TOML the controller reads."""
        return []

    def driver(self) -> Driver:
        """That of its next start."""
        raise NotImplementedError

    def on_systemd(self) -> Dict[str, str]:
        """The new texts of the files that put it on the systemd driver."""
        raise NotImplementedError

    def data_folders(self) -> List[str]:
        return list(self.DATA)

    def shims(self) -> List[str]:
        """The processes that outlive its Pods, and that a new daemon must not inherit."""
        return []

    def _daemon(self, program: str) -> Service:
        service = Service(self.host, self.units()[0])
        started = "".join(service.command()[:1])
        if posixpath.basename(started) != program:
            raise Refusal("node.flags_unknown", f"{service.name}.service starts {started or 'nothing'}, not {program} itself")
        return service

    def _replacing(self, paths: List[str], setting: str) -> Dict[str, str]:
        """Puts systemd for the cgroupfs that follows the pattern `setting`, outside comments."""
        before = {path: decode(self.host.read(path)) for path in paths}
        after = {path: re.sub(rf"(?m)^(?![ \t]*[#;])(.*{setting})cgroupfs", r"\1systemd", text) for path, text in before.items()}
        if after == before:
            raise Refusal("file.not_editable", f"{self.LABEL} gets its cgroup driver in a way that refit cannot edit")
        return {path: text for path, text in after.items() if text != before[path]}
