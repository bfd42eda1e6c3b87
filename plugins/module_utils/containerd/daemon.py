"""The containerd that the kubelet uses: its processes, and what it gives to containers."""

import contextlib
import posixpath
import re
from typing import Any, Dict, List, Optional

from .. import cri, launch, versions
from ..host import SEARCH_PATH, Host
from ..probes import kubelet
from ..units import Service, flag

_USUAL_CONFIG = "/etc/containerd/config.toml"


def runtime(host: Host) -> cri.Runtime:
    return cri.Runtime(kubelet.runtime_socket(host, kubelet.probe(host)))


def config_path(host: Host) -> str:
    return flag(launch.find(host, "containerd").words, "--config", "-c") or _USUAL_CONFIG


def program(host: Host) -> str:
    """The file of the running daemon, which may have been replaced on disk."""
    return "/proc/{}/exe".format(host.run("systemctl", "show", "--property=MainPID", "containerd").strip().partition("=")[2])


def search_path(host: Host) -> List[str]:
    return Service(host, "containerd").environment().get("PATH", SEARCH_PATH).split(":")


def version_of(host: Host, path: str) -> str:
    """Empty where the program does not run."""
    return "".join(re.findall(r" v?(\d+\.\d+\.\d+)", host.output(path, "--version"))[:1])


def shims(host: Host) -> List[str]:
    """Those of the kubelet's Pods."""
    found = []
    for process in host.processes("containerd-shim"):
        with contextlib.suppress(OSError):
            found += [process] * ("k8s.io" in host.text(f"{process}/cmdline").split("\0"))
    return found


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
