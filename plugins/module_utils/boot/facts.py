"""What a node's bootloader would do at the next boot."""

import re
from typing import Any, Dict, List, Optional

from ..host import Host
from . import arguments, bls_trial, entry_files, grub_menu, loaders, trial
from .loader import Entry, Loader


def probe(host: Host, name: str) -> Dict[str, Any]:
    loader = loaders.SUPPORTED.get(name)
    kernel: Optional[str] = None
    obstacle: Optional[str] = f"refit makes a trial boot only with Debian's GRUB or with BLS entries, and this is {name}"
    if name == "debian-grub":
        line = grub_menu.KERNEL_LINE.search(trial.default_entry(host) or "")
        kernel, obstacle = line.group(2) if line else None, trial.obstacle(host)
    elif name == "bls":
        kernel, obstacle = bls_trial.kernel_of(bls_trial.default_entry(host)), bls_trial.obstacle(host)
    kernels = [kernel] if kernel else host.glob("/boot/vmlinuz-[1-9]*")
    default, running = loader.default(host) if loader else None, host.text("/proc/cmdline")
    # An image has no running line, and GRUB's BLS entries always name the root.
    needed = running or ("root=" if name == "bls" else "")
    return {
        "bootloader": name,
        "boot_sources": loader.sources(host) if loader else [],
        "boot_entries": loader.entries(host) if loader else [],
        "trial_obstacle": obstacle,
        "boot_drift": arguments.differences(running, default.line) if default and running else [],
        "default_entry": {
            "files": _deciding_files(host, loader, default) if loader else [],
            "lacks": arguments.lacking(default.line, needed) if default else [],
            "is_foreign": bool(default and default.is_foreign),
        },
        "has_trial_entry": trial.ENTRY_ID in host.text(trial.CUSTOM) or host.exists(entry_files.TRIAL_ENTRY),
        "next_kernel": max((path.rpartition("vmlinuz")[2].lstrip("-") for path in kernels), key=entry_files.numbers, default=None),
    }


def defaults_to_v1(systemd_version: str) -> bool:
    """Whether this build of systemd mounts v1 when no kernel argument chooses. It takes the output of `systemctl --version`."""
    return bool(re.search(r"default-hierarchy=(legacy|hybrid)", systemd_version))


def _deciding_files(host: Host, loader: Loader, default: Optional[Entry]) -> List[str]:
    """Returns the files that hold the default entry's arguments, and the other sources that ask for v1."""
    files = list(default.files) if default else []
    entries = loader.entry_files(host)
    for path in loader.sources(host):
        if path not in files and path not in entries and arguments.asks_for_v1(host.text(path)):
            files.append(path)
    return files
