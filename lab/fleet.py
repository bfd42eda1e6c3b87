"""Fleet nodes: the same disk under user-mode Linux, whose kernel is a process and whose programs run natively."""

import os
import shlex
import sys
from pathlib import Path

from . import kernel
from .layout import PARTITION_OFFSET, Machine, state_dir
from .process import run


def disk_of(machine: Machine) -> Path:
    return state_dir() / machine.host / "disk.raw"


def create(machine: Machine, image: Path) -> list[str]:
    """Makes the machine's disk and its network device. Returns the command that runs it, with the console on its output."""
    folder = state_dir() / machine.host
    memory, disk, launcher = folder / "memory", disk_of(machine), folder / "launch"
    memory.mkdir(parents=True)
    # The guest's memory is a file in TMPDIR, which has to allow execution and should never be written to a disk.
    run("mount", "--types=tmpfs", f"--options=size={machine.megabytes + 64}m", "memory", memory)
    run("cp", "--sparse=always", image, disk)
    _add_module_index(disk)
    # The tap transport panics on an SMP kernel, so the guest has a raw socket on one end of a veth pair.
    inner = f"{machine.host}-guest"
    run("ip", "link", "add", "name", machine.host, "type", "veth", "peer", "name", inner)
    run("ip", "link", "set", inner, "addrgenmode", "none", "promisc", "on", "arp", "off", "up")
    boot = [
        sys.executable, "-m", f"{__package__}.fleet_boot", str(launcher), str(disk), str(kernel.FOLDER / "linux"),
        f"mem={machine.megabytes}M", "ncpus=1", "seccomp=on", "umid=uml", f"uml_dir={folder}", "con=null", "con0=null,fd:1", "ssl=null",
        f"ubd0={disk}", "root=/dev/ubda1", "rw", "fstab=no", f"vec0:transport=raw,ifname={inner},mac={machine.mac},depth=64,gro=1",
    ]  # fmt: skip
    launcher.write_text(f"#!/bin/sh\nTMPDIR={shlex.quote(str(memory))} exec {shlex.join(boot)}\n")
    launcher.chmod(0o755)
    # Each system call passes from a program's process to the kernel's and back, which is faster on one core than between two.
    cores = sorted(os.sched_getaffinity(0))
    return ["taskset", "--cpu-list", str(cores[machine.number % len(cores)]), str(launcher)]


def _add_module_index(disk: Path) -> None:
    (modules,) = kernel.FOLDER.glob("lib/modules/*")
    script = [f"mkdir /usr/lib/modules/{modules.name}", f"cd /usr/lib/modules/{modules.name}"]
    script += [f"write {path.name} {path.name}" for path in modules.iterdir()]
    run("debugfs", "-w", "-f", "-", f"{disk}?offset={PARTITION_OFFSET}", stdin="\n".join(script) + "\n", cwd=modules)
