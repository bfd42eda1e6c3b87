"""What the next boot will set up, read from the node's files."""

import posixpath
import re
from typing import List

from ..host import Host
from ..units import Service

_WANTED = "/etc/systemd/system/*.wants"
# Their units run a script, and so do not name swapon.
_SWAP_SERVICES = ("zramswap", "zram-config", "zram-swap", "armbian-zram-config", "dphys-swapfile", "systemd-swap", "swapspace")
# The first that exists counts.
_GENERATOR_FILES = [f"{folder}/systemd/zram-generator.conf" for folder in ("/etc", "/usr/local/lib", "/usr/lib")]
_TURNS_SWAP_ON = re.compile(r"(?m)^(?![ \t]*#).*\bswapon[ \t]+(?!-s\b|--show|--summary)")


def swap(host: Host) -> List[str]:
    found = [f"{name}.service" for name in _enabled_services(host) if name in _SWAP_SERVICES or _runs_swapon(host, name)]
    if _TURNS_SWAP_ON.search(host.text("/etc/rc.local")):
        found.append("/etc/rc.local")
    if host.resolve("/etc/systemd/system/swap.target") == "/dev/null":
        return found
    rows = [fields for fields in mount_table(host, "/etc/fstab") if fields[2] == "swap" and "noauto" not in "".join(fields[3:4])]
    generator = [path for path in _GENERATOR_FILES if host.exists(path) or host.resolve(path) == "/dev/null"][:1]
    drop_ins = [path for main in _GENERATOR_FILES for path in host.listing(f"{main}.d", ".conf")]
    units = [path for path in host.glob(f"{_WANTED}/*.swap") + generator + drop_ins if re.search(r"(?m)^\s*\[", host.text(path))]
    return [f"{fields[0]} in /etc/fstab" for fields in rows] + units + found


def slices(host: Host) -> List[str]:
    """Names the slices that systemd makes by the time that the kubelet starts."""
    names = {"system.slice", "user.slice", *map(posixpath.basename, host.glob(f"{_WANTED}/*.slice"))}
    for name in {"kubelet", "containerd", *_enabled_services(host)}:
        service = Service(host, name)
        words = " ".join(value for key in ("Slice", "Wants", "Requires") for value in service.values(key)).split()
        names.update(word for word in words if word.endswith(".slice"))
    parts = [name[: -len(".slice")].split("-") for name in names]
    return sorted({"-".join(path[:length]) + ".slice" for path in parts for length in range(1, len(path) + 1)})


def mount_table(host: Host, path: str) -> List[List[str]]:
    return [fields for fields in map(str.split, host.text(path).splitlines()) if len(fields) > 2 and not fields[0].startswith("#")]


def _enabled_services(host: Host) -> List[str]:
    return sorted({posixpath.basename(path)[: -len(".service")] for path in host.glob(f"{_WANTED}/*.service")})


def _runs_swapon(host: Host, name: str) -> bool:
    """Looks at the unit's start commands, and into the scripts that they name."""
    unit = "".join(map(host.text, host.glob(f"{_WANTED}/{name}.service"))).replace("\\\n", " ")
    commands = "\n".join(re.findall(r"(?m)^\s*ExecStart\w*\s*=(.*)", unit))
    scripts = [host.text(path) for path in re.findall(r"/[\w./@+-]+", commands) if host.is_script(path)]
    return any(_TURNS_SWAP_ON.search(text) for text in [commands, *scripts])
