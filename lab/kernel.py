"""Builds the fleet nodes' kernel from Debian's source. Debian's own user-mode kernel lacks cpusets and nftables' ip family."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from . import cache, debian
from .layout import SOURCE
from .process import LabError, progress, run

_OPTIONS = SOURCE / "kernel.options"
# Holds `linux`, and lib/modules/RELEASE for the guests.
FOLDER = cache.folder_for("kernel", _OPTIONS, Path(__file__))
_PACKAGE_OF = {
    "gcc": "gcc",
    "/usr/include/stdio.h": "libc6-dev",
    "flex": "flex",
    "bison": "bison",
    "bc": "bc",
    "xz": "xz-utils",
    "depmod": "kmod",
}
# About as many as these options compile. It serves only to show progress.
_OBJECTS = 1100


def build() -> None:
    cache.build_once(FOLDER, _build)


def _build(work: Path, result: Path) -> None:
    debian.install(_PACKAGE_OF)
    progress("kernel 1/2: fetching Debian's Linux source")
    (archive,) = debian.unpack(work, "forky", "linux-source").glob("usr/src/linux-source-*.tar.xz")
    tree = work / "linux"
    tree.mkdir()
    run("tar", "--extract", "--strip-components=1", "--file", archive, "--directory", tree)
    take_one_event_at_a_time(tree)
    _configure(tree)
    progress("kernel 2/2: compiling, which takes about 15 CPU-minutes")
    _compile(tree)
    _collect(tree, result)


def take_one_event_at_a_time(tree: Path) -> None:
    """Keeps the kernel from losing interrupts.

    It fetches all ready devices into one array, which a nested interrupt overwrites. A disk whose event is lost can stall for good.
    """
    source = tree / "arch/um/os-Linux/irq.c"
    text, count = re.subn(r"(?m)^(#define MAX_EPOLL_EVENTS)\s+\d+$", r"\1 1", source.read_text())
    if count != 1:
        raise LabError(f"this kernel's {source.name} has changed. See whether it still loses interrupts, and correct lab/kernel.py")
    source.write_text(text)


def _configure(tree: Path) -> None:
    words = re.sub(r"#.*", "", _OPTIONS.read_text()).split()
    wanted = [f"CONFIG_{word}" if "=" in word else f"CONFIG_{word}=y" for word in words]
    (tree / "lab.config").write_text("".join(f"{line}\n" for line in wanted))
    run("make", "ARCH=um", "KCONFIG_ALLCONFIG=lab.config", "allnoconfig", cwd=tree)
    # The suite moves, and Kconfig drops without a word what it no longer knows.
    if dropped := set(wanted) - set((tree / ".config").read_text().splitlines()):
        raise LabError(f"this kernel does not take {', '.join(sorted(dropped))}. Correct {_OPTIONS.name}")


def _compile(tree: Path) -> None:
    command = ["make", "ARCH=um", f"--jobs={len(os.sched_getaffinity(0))}", "linux", "modules"]
    lines, shown = [], time.monotonic()
    with subprocess.Popen(command, cwd=tree, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as make:
        for line in make.stdout or []:
            lines.append(line)
            if time.monotonic() - shown > 30:
                shown = time.monotonic()
                progress(f"kernel 2/2: {sum(' CC ' in line for line in lines)} of about {_OBJECTS} files")
    if make.returncode:
        raise LabError(f"the kernel did not compile:\n{''.join(lines[-40:])}")


def _collect(tree: Path, result: Path) -> None:
    """Keeps the kernel, and the index that tells modprobe what is built in."""
    shutil.copy(tree / "linux", result)
    release = (tree / "include/config/kernel.release").read_text().strip()
    modules = result / "lib/modules" / release
    modules.mkdir(parents=True)
    for name in ("modules.builtin", "modules.builtin.modinfo", "modules.order"):
        shutil.copy(tree / name, modules)
    run("depmod", "--basedir", result, release)
