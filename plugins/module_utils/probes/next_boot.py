"""What the next boot will set up, read from the node's files."""

import os
import posixpath
import re
from typing import List, Set

from ..host import Host
from ..runtimes import runtimes
from ..units import Service

_OWN_UNITS = "/etc/systemd/system"
_VENDORS_UNITS = ("/usr/lib/systemd/system", "/lib/systemd/system")
_WANTED = _OWN_UNITS + "/*.wants"
_RC_LOCAL = ("/etc/rc.local", "/etc/rc.d/rc.local")
_CRONTABS = ("/etc/crontab", "/etc/cron.d/*", "/var/spool/cron/root", "/var/spool/cron/crontabs/root")
# Their units run a script, and so do not name swapon.
_SWAP_SERVICES = ("zramswap", "zram-config", "zram-swap", "armbian-zram-config", "dphys-swapfile", "systemd-swap", "swapspace")
# The first that exists counts.
_GENERATOR_FILES = [f"{folder}/systemd/zram-generator.conf" for folder in ("/etc", "/usr/local/lib", "/usr/lib")]
_TURNS_SWAP_ON = re.compile(r"\bswapon[ \t]+(?!-s\b|--show|--summary)")
_TURNS_SWAP_OFF = re.compile(r"\bswapoff[ \t]+(?:-\S+[ \t]+)*(?:-v?av?|--all)\b")


class NextBoot:
    """The units that a boot starts, and the commands that it runs. Those can hold secrets, and never leave the node."""

    def __init__(self, host: Host) -> None:
        self.host = host
        # By the name of a service or of a file: its commands, and the scripts that they name.
        self.commands = {path: self._with_scripts(host.text(path)) for path in _RC_LOCAL if host.exists(path)}
        for path in (path for pattern in _CRONTABS for path in host.glob(pattern)):
            self.commands[path] = self._with_scripts("\n".join(re.findall(r"(?m)^\s*@reboot(.*)", host.text(path))))
        # Those that an administrator or a package has enabled, and all that they pull in.
        self.units: Set[str] = set()
        # The kubelet's comes first.
        self.needed = [f"{name}.service" for name in runtimes.needed_units(host)]
        waiting = {*self.needed, *_linked(host, _OWN_UNITS)}
        while waiting:
            name = waiting.pop()
            if name not in self.units and not self._is_masked(name):
                self.units.add(name)
                waiting.update(self._read_service(name) if name.endswith(".service") else [])

    def starts(self, unit: str) -> bool:
        return unit in self.units or (not self._is_masked(unit) and any(unit in _linked(self.host, folder) for folder in _VENDORS_UNITS))

    def runs(self, pattern: str) -> bool:
        return any(re.search(pattern, text) for text in self.commands.values())

    def _read_service(self, name: str) -> List[str]:
        """Notes its commands, and returns the units that it pulls in."""
        service = Service(self.host, re.sub(r"(?<=@).*", "", name[: -len(".service")]))
        lines = [line for key in ("ExecStartPre", "ExecStart", "ExecStartPost") for line in service.values(key)]
        if not lines:
            # A link may lead out of systemd's folders.
            linked = "".join(map(self.host.text, self.host.glob(f"{_WANTED}/{name}"))).replace("\\\n", " ")
            lines = re.findall(r"(?m)^\s*ExecStart\w*\s*=(.*)", linked)
        self.commands[name] = self._with_scripts("\n".join(lines))
        mounts = [unit_of_mount(path) for value in service.values("RequiresMountsFor") for path in value.split()]
        return mounts + " ".join(value for key in ("Slice", "Wants", "Requires", "BindsTo") for value in service.values(key)).split()

    def _with_scripts(self, commands: str) -> str:
        paths = set(re.findall(r"/[\w./@+-]+", without_comments(commands)))
        # Opening a file of the kernel can do something.
        paths = {path for path in paths if not path.startswith(("/proc/", "/sys/", "/dev/"))}
        scripts = [self.host.text(path) for path in sorted(paths) if _is_small_script(self.host, path)]
        return without_comments("\n".join([commands, *scripts]))

    def _is_masked(self, unit: str) -> bool:
        return self.host.resolve(f"{_OWN_UNITS}/{unit}") == "/dev/null"


def swap(boot: NextBoot) -> List[str]:
    """Names what turns swap on, unless the boot turns it off again for the kubelet."""
    host = boot.host
    if _TURNS_SWAP_OFF.search(boot.commands.get(boot.needed[0], "")):
        return []
    by_commands = sorted(
        name for name, text in boot.commands.items() if name.partition(".")[0] in _SWAP_SERVICES or _TURNS_SWAP_ON.search(text)
    )
    others = "\n".join(text for name, text in boot.commands.items() if name not in by_commands)
    # Which of two commands comes last is not known, but systemd's own swap units come before both.
    if host.resolve(f"{_OWN_UNITS}/swap.target") == "/dev/null" or _TURNS_SWAP_OFF.search(others):
        return by_commands
    turned_off = re.findall(r"\bswapoff[ \t]+(/[\w./-]+)", others)
    rows = [fields for fields in mount_table(host, "/etc/fstab") if fields[2] == "swap" and "noauto" not in "".join(fields[3:4])]
    generator = [path for path in _GENERATOR_FILES if host.exists(path) or host.resolve(path) == "/dev/null"][:1]
    drop_ins = [path for main in _GENERATOR_FILES for path in host.listing(f"{main}.d", ".conf")]
    units = [path for path in host.glob(f"{_WANTED}/*.swap") + generator + drop_ins if re.search(r"(?m)^\s*\[", host.text(path))]
    return [f"{fields[0]} in /etc/fstab" for fields in rows if fields[0] not in turned_off] + units + by_commands


def slices(boot: NextBoot) -> List[str]:
    """Names the slices that systemd makes by the time that the kubelet starts."""
    names = {"system.slice", "user.slice", *(name for name in boot.units if name.endswith(".slice"))}
    parts = [name[: -len(".slice")].split("-") for name in names]
    return sorted({"-".join(path[:length]) + ".slice" for path in parts for length in range(1, len(path) + 1)})


def mount_table(host: Host, path: str) -> List[List[str]]:
    return [fields for fields in map(str.split, host.text(path).splitlines()) if len(fields) > 2 and not fields[0].startswith("#")]


def unit_of_mount(path: str) -> str:
    return re.sub(r"[^\w:./]", lambda match: f"\\x{ord(match.group()):02x}", path.strip("/")).replace("/", "-") + ".mount"


def without_comments(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", "", text)


def _linked(host: Host, folder: str) -> Set[str]:
    """Names the units that another one wants or requires through a link."""
    names = os.listdir(host.locate(folder)) if host.is_folder(folder) else []
    folders = [posixpath.join(folder, name) for name in names if name.endswith((".wants", ".requires"))]
    return {unit for path in folders if host.is_folder(path) for unit in os.listdir(host.locate(path))}


def _is_small_script(host: Host, path: str) -> bool:
    """An installer can carry an archive behind its script."""
    return os.access(host.locate(path), os.R_OK) and host.is_script(path) and os.path.getsize(host.locate(path)) < 1 << 20
