"""refit's drop-in for containerd.service."""

import posixpath
import re
from typing import List, Optional

from ..errors import Refusal
from ..host import SEARCH_PATH, Host
from ..launch import OWN_DROP_IN
from ..units import Service
from . import daemon

INSTALL_FOLDER = "/usr/local/bin"
DROP_IN = OWN_DROP_IN
SHIM = "containerd-shim-runc-v2"
_DAEMON = INSTALL_FOLDER + "/containerd"


def drop_in(host: Host, open_files: Optional[str], from_tarball: bool) -> str:
    """The unit of 2.x sets no limit, and a package update brings that unit at any time."""
    lines = [f"LimitNOFILE={open_files}"] * bool(open_files) + (_start_lines(host) if from_tarball else [])
    return "\n".join(["# Written by refit.k8s.", "[Service]", *lines, ""]) if lines else ""


def own_limit(host: Host) -> str:
    """For a node with no Pod to ask."""
    shown = dict(line.partition("=")[::2] for line in host.run("systemctl", "show", "containerd").splitlines())
    return "{}:{}".format(shown.get("LimitNOFILESoft", shown["LimitNOFILE"]), shown["LimitNOFILE"])


def package_version(host: Host) -> Optional[str]:
    """Of the program that the unit would start without the drop-in. None where that is no other program, and empty where it does not run."""
    if not host.is_live or "ExecStart" not in host.text(DROP_IN):
        return None
    program = "".join(Service(host, "containerd", without=DROP_IN).command()[:1])
    # A bare name is looked up in a PATH where the new program comes first.
    return None if program == "containerd" else program and daemon.version_of(host, program)


def _start_lines(host: Host) -> List[str]:
    service = Service(host, "containerd", without=DROP_IN)
    program, _space, arguments = service.exec_start().partition(" ")
    if not re.fullmatch(r"(/\S*/)?containerd", program):
        raise Refusal("containerd.unit_unsupported", f"containerd.service starts {program or 'nothing'}, not containerd itself")
    lines = _path_lines(host, service)
    if program == _DAEMON:
        return lines
    for path in service.drop_ins:
        if posixpath.basename(path) >= posixpath.basename(DROP_IN) and "ExecStart" in host.text(path):
            raise Refusal("containerd.unit_unsupported", f"{path} would override the ExecStart in {DROP_IN}")
    return [*lines, "ExecStart=", f"ExecStart={_DAEMON} {arguments}".rstrip()]


def _path_lines(host: Host, service: Service) -> List[str]:
    """Puts the new shim first where the unit has a PATH of its own, since the daemon looks it up there."""
    own = service.environment().get("PATH", SEARCH_PATH)
    first = next((folder for folder in own.split(":") if folder == INSTALL_FOLDER or host.exists(f"{folder}/{SHIM}")), INSTALL_FOLDER)
    if first == INSTALL_FOLDER:
        return []
    later = [path for path in service.drop_ins if posixpath.basename(path) >= posixpath.basename(DROP_IN)]
    # An environment file overrules every Environment line.
    for path in later + service.environment_files():
        if re.search(r"(?m)^[^#\n]*\bPATH\s*=", host.text(path)):
            raise Refusal("containerd.unit_unsupported", f"the PATH in {path} finds the old shim in {first} first, and overrules {DROP_IN}")
    return [f'Environment="PATH={INSTALL_FOLDER}:{own}"']
