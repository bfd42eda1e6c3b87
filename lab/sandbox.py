"""Runs a command in namespaces of its own, where a lab can live.

The network has no uplink, and the kernel ends every process in it when the command ends, however that happens.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from . import balancer, debian, el_image, image, inventory, kernel, monitoring, newer_kernel, releases, startup
from .binaries import binary, newer_runc
from .layout import CACHE
from .process import LabError
from .scenario import MACHINES, NAME

_PACKAGE_OF = {
    "qemu-system-x86_64": "qemu-system-x86",
    "qemu-img": "qemu-utils",
    "mmdebstrap": "mmdebstrap",
    "mke2fs": "e2fsprogs",
    "sfdisk": "fdisk",
    "ip": "iproute2",
    "ssh": "openssh-client",
    "openssl": "openssl",
    f"/{debian.KEYRING}": "debian-archive-keyring",
}
_NAMESPACES = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def check_host() -> None:
    """Says why the lab cannot run here, before anything slow begins."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        reason = "it needs Linux on x86_64"
    elif os.geteuid():
        reason = "it needs root, to make a network namespace and a disk image"
    elif not os.path.exists("/dev/net/tun"):
        reason = "/dev/net/tun is missing"
    elif subprocess.run([*_NAMESPACES, "true"], check=False).returncode:
        reason = "namespaces cannot be made here (an unprivileged container?)"
    elif debian.missing(_PACKAGE_OF) and not shutil.which("apt-get"):
        reason = f"it needs {', '.join(debian.missing(_PACKAGE_OF))}, and there is no apt-get to install them"
    else:
        return
    raise LabError(f"the VM lab cannot run: {reason}. `make no-lab` runs everything that needs no lab.")


def enter(command: list[str]) -> int:
    check_host()
    debian.install(_PACKAGE_OF)
    if balancer.IS_NEEDED:
        balancer.install()
    tools = binary("kubectl").parent
    newer_runc()
    image.build()
    releases.build()
    monitoring.build()
    if NAME == "faults":
        newer_kernel.build()
    if any(machine.kind == "el" for machine in MACHINES):
        el_image.build()
    if any(machine.kind == "fleet" for machine in MACHINES):
        kernel.build()
    with tempfile.TemporaryDirectory(prefix="lab-", dir=CACHE) as folder:
        environment = {
            **os.environ,
            "REFIT_LAB": folder,
            "ANSIBLE_INVENTORY": f"{folder}/inventory.yml",
            "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
            # Molecule would otherwise remember an earlier lab as created.
            "MOLECULE_EPHEMERAL_DIRECTORY": f"{folder}/molecule",
            "KUBECONFIG": f"{folder}/super-admin.conf",
            "PATH": f"{os.environ['PATH']}:{tools}",
            # Two labs have the same addresses, and must not share SSH connections.
            "ANSIBLE_SSH_CONTROL_PATH_DIR": f"{folder}/ssh",
        }
        status = subprocess.run(
            [*_NAMESPACES, sys.executable, "-m", __package__, "init", *command], env=environment, check=False
        ).returncode
        if (failures := Path(folder, "failures")).exists():
            print(failures.read_text(), end="", file=sys.stderr)
        if status and (report := Path(folder, "report/report.json")).exists():
            # Only the end of a long log may be kept, and molecule has said much since.
            print(*(json.loads(report.read_text())["run"] or {}).get("messages", []), sep="\n", file=sys.stderr)
        if status:
            show_consoles(Path(folder))
        return status


def show_consoles(folder: Path) -> None:
    """A test sees only a silent node, and the consoles go with the sandbox."""
    for console in sorted(folder.glob("vm?.log")):
        text = console.read_text(errors="replace")
        before, panic, after = text.rpartition("Kernel panic")
        shown = f"{before[-1000:]}{panic}{after[:4000]}" if panic else text[-600:]
        print(f"The console of {console.stem}:\n{shown}", file=sys.stderr)


def init(command: list[str]) -> int:
    """Process 1 of the sandbox: it has to reap the orphans that `lab up` leaves to it."""
    startup.create_network()
    inventory.write()
    child = os.posix_spawnp(command[0], command, os.environ)
    while True:
        pid, status = os.wait()
        if pid == child:
            return os.waitstatus_to_exitcode(status)
