"""Stands in for GRUB at each boot of a fleet node: takes the kernel arguments from the node's own disk, and becomes its kernel.

Usage: python -m lab.fleet_boot LAUNCHER DISK KERNEL ARGUMENT...
"""

import os
import re
import subprocess
import sys

from .layout import PARTITION_OFFSET
from .process import LabError, run

_GRUBENV = "/boot/grub/grubenv"
_BLOCK_SIZE = 4096
# These describe the QEMU guest's hardware.
_DROPPED = ("root", "ro", "console", "highres")


def arguments(disk: str) -> list[str]:
    """Returns the arguments of the one-time entry, which is then forgotten, or else those of the first entry."""
    _replay_journal(disk)
    menu = _debugfs(disk, "cat /boot/grub/grub.cfg")
    environment = _debugfs(disk, f"cat {_GRUBENV}")
    if next_entry := re.search(r"(?m)^next_entry=(.+)$", environment):
        _overwrite(disk, _GRUBENV, environment.replace(next_entry.group(), "next_entry=").ljust(len(environment), "#"))
        menu = _debugfs(disk, "cat /boot/grub/custom.cfg").partition(f"--id {next_entry.group(1)} ")[2] or menu
    line = re.search(r"(?m)^\s*linux\s+(.*)", menu)
    if not line:
        raise LabError(f"{disk} has no boot entry")
    image, *words = line.group(1).split()
    return [f"BOOT_IMAGE={image}", *(word for word in words if word.partition("=")[0] not in _DROPPED)]


def _replay_journal(disk: str) -> None:
    """After a power cut, the latest writes are only in the journal."""
    done = subprocess.run(["e2fsck", "-p", "-E", "journal_only", _partition(disk)], capture_output=True, text=True, check=False)
    # After a replay e2fsck opens the disk again without the offset, and fails. So the empty journal is the proof.
    if not re.search(r"Journal start: +0\n", run("dumpe2fs", "-h", _partition(disk))):
        raise LabError(f"the journal of {disk} was not replayed:\n{done.stdout}{done.stderr}")


def _partition(disk: str) -> str:
    return f"{disk}?offset={PARTITION_OFFSET}"


def _debugfs(disk: str, request: str) -> str:
    return run("debugfs", "-R", request, _partition(disk))


def _overwrite(disk: str, path: str, text: str) -> None:
    """Writes a file of one block in place, as GRUB does."""
    block = int(_debugfs(disk, f"bmap {path} 0"))
    with open(disk, "r+b") as raw:
        raw.seek(PARTITION_OFFSET + block * _BLOCK_SIZE)
        raw.write(text.encode())


def _main(launcher: str, disk: str, kernel: str, *fixed: str) -> None:
    # A reboot executes argv[0] in the old kernel's process, which still holds the disk's lock and the memory file.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    os.execv(kernel, [launcher, *fixed, *arguments(disk)])


if __name__ == "__main__":
    _main(*sys.argv[1:])
