"""refit's drop-in for containerd.service."""

import posixpath
import re
from typing import Dict, List, Optional

from ..errors import Refusal
from ..host import Host
from ..launch import OWN_DROP_IN, OWN_ENVIRONMENT
from ..runtimes.containerd import UNIT
from ..units import Service
from . import daemon

INSTALL_FOLDER = "/usr/local/bin"
_FOLDER = f"/etc/systemd/system/{UNIT}.service.d"
DROP_IN = f"{_FOLDER}/{OWN_DROP_IN}"
_ENVIRONMENT = f"{_FOLDER}/{OWN_ENVIRONMENT}"
_HEADER = "# Written by refit.k8s."
SHIM = "containerd-shim-runc-v2"
_DAEMON = INSTALL_FOLDER + "/containerd"


def drop_in(host: Host, open_files: Optional[str], from_tarball: bool) -> str:
    """The unit of 2.x sets no limit, and a package update brings that unit at any time."""
    lines = [f"LimitNOFILE={open_files}"] * bool(open_files) + (_start_lines(host) if from_tarball else [])
    return "\n".join([_HEADER, "[Service]", *lines, ""]) if lines else ""


def own_limit(host: Host) -> str:
    """For a node with no Pod to ask."""
    shown = dict(line.partition("=")[::2] for line in host.run("systemctl", "show", UNIT).splitlines())
    return "{}:{}".format(shown.get("LimitNOFILESoft", shown["LimitNOFILE"]), shown["LimitNOFILE"])


def package_version(host: Host) -> Optional[str]:
    """Of the program that the unit would start without the drop-in. None where that is no other program, and empty where it does not run."""
    if not host.is_live or "ExecStart" not in host.text(DROP_IN):
        return None
    program = daemon.started_by(_without_own_files(host))
    # A bare name is looked up in a PATH where the new program comes first.
    return None if program == "containerd" else program and daemon.version_of(host, program)


def _start_lines(host: Host) -> List[str]:
    service = _without_own_files(host)
    by_env, rest = daemon.split_env(service.exec_start())
    program, _space, arguments = rest.partition(" ")
    if not re.fullmatch(r"(/\S*/)?containerd", program):
        raise Refusal("containerd.unit_unsupported", f"{UNIT}.service starts {program or 'nothing'}, not containerd itself")
    wanted = _new_path(service)
    lines = [f'Environment="PATH={wanted}"'] if wanted else []
    if path_files(host):
        lines = [f"EnvironmentFile={_ENVIRONMENT}"]
    if by_env and wanted:
        # What env sets beats all that the unit does.
        by_env += f'"PATH={wanted}" '
    elif program == _DAEMON:
        return lines
    for path in _later_drop_ins(service):
        if "ExecStart" in host.text(path):
            raise Refusal("containerd.unit_unsupported", f"{path} would override the ExecStart in {DROP_IN}")
    return [*lines, "ExecStart=", f"ExecStart={by_env}{_DAEMON} {arguments}".rstrip()]


def path_files(host: Host) -> Dict[str, str]:
    """Returns the further files that put the new shim first, where an Environment line in the drop-in would be overruled.

    An environment file beats every Environment line, and the last file beats the others.
    """
    service = _without_own_files(host)
    path, later = _new_path(service), _later_drop_ins(service)
    if not path or not any(re.search(r"(?m)^[^#\n]*\bPATH\s*=", host.text(name)) for name in later + service.environment_files()):
        return {}
    files = {_ENVIRONMENT: f'{_HEADER}\nPATH="{path}"\n'}
    if later:
        files[f"{_FOLDER}/{posixpath.basename(later[-1])}-{OWN_DROP_IN}"] = f"{_HEADER}\n[Service]\nEnvironmentFile={_ENVIRONMENT}\n"
    return files


def _new_path(service: Service) -> Optional[str]:
    """Puts the new shim first where the unit's PATH finds another, since the daemon looks it up there."""
    own = daemon.path_of(service)
    folders = [folder for folder in own.split(":") if folder == INSTALL_FOLDER or service.host.exists(f"{folder}/{SHIM}")]
    return f"{INSTALL_FOLDER}:{own}" if folders and folders[0] != INSTALL_FOLDER else None


def _later_drop_ins(service: Service) -> List[str]:
    return [path for path in service.drop_ins if posixpath.basename(path) >= OWN_DROP_IN]


def _without_own_files(host: Host) -> Service:
    return Service(host, UNIT, without=OWN_DROP_IN)
