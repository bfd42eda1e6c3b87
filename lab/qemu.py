"""QEMU guests, which boot Debian's kernel through the GRUB on their disk."""

from pathlib import Path

from .layout import Machine, state_dir
from .process import run
from .scenario import HAS_KVM

_WITH_KVM = ["-accel", "kvm", "-cpu", "host"]
_EMULATED = ["-accel", "tcg,thread=multi,tb-size=1024", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"]


def command(disk: Path, disk_format: str, megabytes: int) -> list[str]:
    return [
        "qemu-system-x86_64", *(_WITH_KVM if HAS_KVM else _EMULATED), "-m", str(megabytes), "-nodefaults",
        "-display", "none", "-device", "virtio-rng-pci", "-drive", f"file={disk},format={disk_format},if=virtio,cache=unsafe",
    ]  # fmt: skip


def disk_of(machine: Machine) -> Path:
    return state_dir() / f"{machine.host}.qcow2"


def create(machine: Machine, image: Path) -> list[str]:
    """Makes the machine's disk and its network device. Returns the command that runs it, with the console on its output."""
    disk = disk_of(machine)
    run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", image, disk)
    run("ip", "tuntap", "add", "dev", machine.host, "mode", "tap")
    return [
        *command(disk, "qcow2", machine.megabytes), "-smp", "2" if machine.is_control_plane else "1", "-serial", "stdio",
        "-netdev", f"tap,id=net,ifname={machine.host},script=no,downscript=no", "-device", f"virtio-net-pci,netdev=net,mac={machine.mac},romfile=",
    ]  # fmt: skip
