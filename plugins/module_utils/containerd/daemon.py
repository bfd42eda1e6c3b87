"""The containerd that the kubelet uses: its processes, and what it gives to containers."""

import itertools
import posixpath
import re
from typing import Any, Dict, List, Optional, Tuple

from .. import cri, versions
from ..host import SEARCH_PATH, Host
from ..runtimes.containerd import UNIT, Containerd
from ..units import Service


def config_path(host: Host) -> str:
    return Containerd(host).config_path()


def program(host: Host) -> str:
    """The file of the running daemon, which may have been replaced on disk."""
    return "/proc/{}/exe".format(host.run("systemctl", "show", "--property=MainPID", UNIT).strip().partition("=")[2])


def search_path(host: Host) -> List[str]:
    return path_of(Service(host, UNIT)).split(":")


def path_of(service: Service) -> str:
    """Returns the PATH that the unit sets, or else the one that systemd gives to all."""
    by_env = [word[len("PATH=") :] for word in _env_words(service) if word.startswith("PATH=")]
    own = "".join(by_env[-1:]) or service.environment().get("PATH") or ":".join(service.values("ExecSearchPath"))
    return own or "".join(re.findall(r"(?m)^PATH=(/.*)", service.host.output("systemctl", "show-environment"))) or SEARCH_PATH


def split_env(exec_start: str) -> Tuple[str, str]:
    """Parts a command into a leading `env NAME=VALUE ...` and the rest."""
    found = re.match(r"""(?:/\S*/)?env +(?:(?:"\w+=[^"]*"|'\w+=[^']*'|\w+=\S*) +)*""", exec_start)
    return (found.group(), exec_start[found.end() :]) if found else ("", exec_start)


def started_by(service: Service) -> str:
    """Returns the program that the unit starts, also through env."""
    return "".join(service.command()[len(_env_words(service)) :][:1])


def _env_words(service: Service) -> List[str]:
    command = service.command()
    if not command or posixpath.basename(command[0]) != "env":
        return []
    return command[:1] + list(itertools.takewhile(lambda word: re.match(r"\w+=", word), command[1:]))


def version_of(host: Host, path: str) -> str:
    """Empty where the program does not run."""
    return "".join(re.findall(r" v?(\d+\.\d+\.\d+)", host.output(path, "--version"))[:1])


def open_files(host: Host, runtime: cri.Runtime) -> Optional[str]:
    """SOFT:HARD, from a running Pod. The unit alone does not tell, since runc has a part in it."""
    pid = runtime.sandbox_process()
    limits = re.search(r"Max open files +(\d+) +(\d+)", host.text(f"/proc/{pid}/limits")) if pid else None
    return ":".join(limits.groups()) if limits else None


def runc(host: Host, configuration: Dict[str, Any]) -> Dict[str, Optional[str]]:
    """`runc_path` is where a newer one would take its place. A package's own file is never replaced."""
    options = ((configuration.get("containerd") or {}).get("runtimes") or {}).get("runc", {}).get("options") or {}
    name = next((value for key, value in sorted(options.items(), reverse=True) if key.lower() == "binaryname" and value), "runc")
    candidates = [name] if name.startswith("/") else [f"{folder}/{name}" for folder in search_path(host)]
    found = next((path for path in candidates if host.exists(path)), None)
    if not found or posixpath.basename(found) != "runc":
        return {"runc": None, "runc_path": None}
    places = [path for path in candidates[: candidates.index(found) + 1] if path.startswith(("/usr/local/", "/opt/"))]
    return {"runc": versions.plain(host.output(found, "--version")) or None, "runc_path": places[-1] if places else None}
