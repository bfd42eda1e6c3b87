"""A disk in the style of RHEL 8: BLS entries, containerd from an RPM, enforcing SELinux, firewalld and Python 3.6.

It is assembled from Debian's packages, and is not RHEL.
"""

import shutil
from pathlib import Path

from plugins.module_utils.boot import grubenv

from . import cache, debian, image, releases
from .binaries import oldest_python
from .layout import SOURCE
from .process import run

PYTHON = "/usr/libexec/platform-python/bin/python"
_FILES = SOURCE / "el"
_PACKAGES = "dnf dnf-plugins-core rpm createrepo-c selinux-policy-default policycoreutils-python-utils firewalld".split()
FOLDER = cache.folder_for(f"el-{image.FOLDER.name}", Path(__file__), *sorted(_FILES.iterdir()))
_SECTOR = 512
# The partition table follows.
_BOOT_CODE_BYTES = 440


def build() -> None:
    cache.build_once(FOLDER, _build)


def _build(work: Path, result: Path) -> None:
    root = image.make_root(work, image.FOLDER / "ssh-key.pub", *_PACKAGES)
    shutil.copytree(oldest_python().parents[1], root / Path(PYTHON).parents[1].relative_to("/"), symlinks=True)
    shutil.copytree(_FILES, root / "lab/el")
    for suite in ("bookworm", "forky"):
        shutil.copytree(releases.program(suite, "containerd").parent, root / "lab/el" / suite, ignore=_all_but_containerd)
    grub = debian.unpack(work, "forky", "grub-pc-bin", "grub2-common")
    _add_boot_files(root, grub)
    run("unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "chroot", root, "sh", "/lab/el/assemble.sh", timeout=900)
    image.make_disk(root, result / "disk.raw")
    _install_grub(grub, result / "disk.raw")


def _all_but_containerd(_folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name not in ("containerd", "containerd-shim-runc-v2", "ctr")]


def _add_boot_files(root: Path, grub: Path) -> None:
    kernel = next(root.glob("boot/vmlinuz-*")).name.removeprefix("vmlinuz-")
    defaults = (root / "etc/default/grub").read_text().splitlines()
    words = [line.partition("=")[2].strip('"') for line in defaults if line.startswith("GRUB_CMDLINE_LINUX")]
    shutil.rmtree(root / "boot/grub", ignore_errors=True)
    shutil.copytree(grub / "usr/lib/grub/i386-pc", root / "boot/grub2/i386-pc")
    options = " ".join(["root=/dev/vda1 ro selinux=1 security=selinux enforcing=1", *words])
    # The environment block has no kernelopts, so the menu supplies it.
    (root / "boot/grub2/grub.cfg").write_text((_FILES / "grub.cfg").read_text().replace("KERNELOPTS", options))
    (root / "boot/grub2/grubenv").write_text(grubenv.with_variable("", "saved_entry", f"lab-{kernel}"))
    (root / "boot/loader/entries").mkdir(parents=True)
    (root / f"boot/loader/entries/lab-{kernel}.conf").write_text(
        f"title Lab ({kernel})\nversion {kernel}\nlinux /boot/vmlinuz-{kernel}\ninitrd /boot/initrd.img-{kernel}\noptions $kernelopts\n"
    )


def _install_grub(grub: Path, disk: Path) -> None:
    """Forky's GRUB is the first of Debian's that reads BLS entries. Its tools need forky's C library, so they run in its own tree."""
    loader = ("/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2", "/usr/bin/grub-mkimage")
    run(
        "chroot",
        grub,
        *loader,
        "--format=i386-pc",
        "--prefix=(hd0,msdos1)/boot/grub2",
        "--output=/core.img",
        "biosdisk",
        "part_msdos",
        "ext2",
    )
    with open(disk, "r+b") as raw:
        raw.write((grub / "usr/lib/grub/i386-pc/boot.img").read_bytes()[:_BOOT_CODE_BYTES])
        raw.seek(_SECTOR)
        raw.write((grub / "core.img").read_bytes())
