"""Modules and sysctls that a Kubernetes node needs, that were set by hand, and that a reboot would lose.

The files that keep them are not journalled. They hold the state from before refit, which the reboot of a rollback would lose too.
"""

import io
import os
import posixpath
import re
from typing import Any, Dict, List, Optional, Tuple

from . import labels, path_state
from .host import Host
from .probes import kubelet
from .proxy import ipvs
from .units import Service

MODULES_FILE = "/etc/modules-load.d/refit-kept.conf"
SYSCTL_FILE = "/etc/sysctl.d/zz-refit-kept.conf"
FORWARDING = "net.ipv4.ip_forward"
_HEADER = "# Written by refit.k8s, to keep what had been set by hand through a reboot.\n"
# The kernel loads the other modules of a Pod network by itself, on first use.
_MODULES = ("br_netfilter",)
# With the kernel's defaults.
_SYSCTLS = {
    FORWARDING: "0",
    "net.ipv4.ip_nonlocal_bind": "0",
    "net.ipv4.conf.all.rp_filter": "0",
    "net.ipv6.conf.all.forwarding": "0",
    "net.bridge.bridge-nf-call-iptables": "1",
    "net.bridge.bridge-nf-call-ip6tables": "1",
    "vm.max_map_count": "65530",
}
# The kubelet sets these itself, but with protectKernelDefaults it exits instead.
_KUBELETS_SYSCTLS = {"vm.overcommit_memory": "0", "kernel.panic": "0", "kernel.panic_on_oops": "0"}
# A file in a later folder hides one of the same name.
_FOLDERS = ("/usr/lib", "/lib", "/usr/local/lib", "/etc")


def lost_at_boot(host: Host) -> List[Dict[str, Optional[str]]]:
    """Each entry has the `file` and the `line` that would keep it, and any `obstacle`: an administrator's file that says otherwise."""
    lost: List[Dict[str, Optional[str]]] = []
    loaded = [line.partition(" ")[0] for line in host.text("/proc/modules").splitlines()]
    for module in _MODULES:
        if module in loaded and not _is_loaded_at_boot(host, module):
            lost.append({"file": MODULES_FILE, "line": module, "obstacle": _forbidding(host, module)})
    at_boot = sysctls_at_boot(host)
    for name, default in _watched_sysctls(host).items():
        now = host.text("/proc/sys/" + name.replace(".", "/")).strip()
        value, path = at_boot.get(name, (default, ""))
        if now and now != value:
            obstacle = f"{path} sets it to {value}" if path.startswith("/etc/") and path != SYSCTL_FILE else None
            lost.append({"file": SYSCTL_FILE, "line": f"{name} = {now}", "obstacle": obstacle})
    return lost


def keep(host: Host) -> Dict[str, Any]:
    lost = [item for item in lost_at_boot(host) if not item["obstacle"]]
    for path in sorted({str(item["file"]) for item in lost}):
        added = "".join(f"{item['line']}\n" for item in lost if item["file"] == path)
        os.makedirs(host.locate(posixpath.dirname(path)), 0o755, exist_ok=True)
        state = labels.with_default(host, path, {"type": "file", "mode": 0o644})
        path_state.put(host.locate(path), state, io.BytesIO((host.read(path) or _HEADER.encode()) + added.encode()))
    return {"changed": bool(lost)}


def sysctls_at_boot(host: Host) -> Dict[str, Tuple[str, str]]:
    """Returns, by name, the last value that a file sets, and that file."""
    found = {}
    for path in _files(host, "sysctl.d"):
        for name, value in re.findall(r"(?m)^\s*-?([\w./-]+)[ \t]*=[ \t]*(\S+)", host.text(path)):
            found[name.replace("/", ".")] = (value, path)
    return found


def _watched_sysctls(host: Host) -> Dict[str, str]:
    watched = dict(_SYSCTLS)
    if ipvs.has_interface(host):
        # ipvs mode sets it at each start, and the switch to another mode keeps it.
        del watched[FORWARDING]
    if kubelet.may_protect_kernel_defaults(host):
        watched.update(_KUBELETS_SYSCTLS)
    return watched


def _is_loaded_at_boot(host: Host, module: str) -> bool:
    name = module.replace("_", "[-_]")
    listed = any(re.search(rf"(?m)^\s*{name}(\s|$)", host.text(path)) for path in [*_files(host, "modules-load.d"), "/etc/modules"])
    commands = [line for unit in ("containerd", "kubelet") for line in Service(host, unit).values("ExecStartPre")]
    return listed or bool(re.search(rf"(modprobe .*|modules[-_]load=\S*)\b{name}\b", "\n".join([*commands, host.text("/proc/cmdline")])))


def _forbidding(host: Host, module: str) -> Optional[str]:
    pattern = r"(?m)^\s*(blacklist|install)\s+" + module.replace("_", "[-_]") + r"\b"
    return next((f"{path} keeps it from loading" for path in _files(host, "modprobe.d") if re.search(pattern, host.text(path))), None)


def _files(host: Host, folder: str) -> List[str]:
    by_name = {posixpath.basename(path): path for parent in _FOLDERS for path in host.listing(f"{parent}/{folder}", ".conf")}
    return [by_name[name] for name in sorted(by_name)]
