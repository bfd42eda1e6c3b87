"""Builds the nodes' disk, once for each Kubernetes and each version of the recipe."""

import shutil
from pathlib import Path

from . import cache, container_images, debian, qemu
from .binaries import binary
from .layout import GATEWAY, MOST_MACHINES, PARTITION_OFFSET, SOURCE, Machine
from .process import LabError, progress, run
from .scenario import KUBERNETES_VERSION

_PACKAGES = (
    "linux-image-cloud-amd64 grub-pc systemd-sysv dbus udev openssh-server python3 sudo iproute2 iptables nftables ipset ipvsadm "
    "conntrack kmod netbase busybox-static curl procps containerd runc containernetworking-plugins debian-archive-keyring zstd"
).split()
_UNUSED_UNITS = (
    "apt-daily.timer apt-daily-upgrade.timer systemd-networkd-wait-online getty.target modprobe@.service e2scrub_reap ipvsadm "
    "systemd-pstore sys-kernel-debug.mount sys-kernel-tracing.mount dev-hugepages.mount systemd-binfmt"
).split()
_RECIPE = [SOURCE / name for name in ("image.py", "container_images.py", "layout.py")]
_RECIPE += sorted(path for path in (SOURCE / "rootfs").rglob("*") if path.is_file())
# Holds disk.raw and the SSH key.
FOLDER = cache.folder_for(f"image-{KUBERNETES_VERSION}", *_RECIPE)


def build() -> None:
    cache.build_once(FOLDER, _build)


def _build(work: Path, result: Path) -> None:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", result / "ssh-key")
    root = make_root(work, result / "ssh-key.pub")
    make_disk(root, result / "disk.raw")
    _install_grub(root, result / "disk.raw")


def make_root(work: Path, public_key: Path, *more_packages: str) -> Path:
    root = work / "root"
    progress("image 1/3: installing Debian 12")
    run(
        "mmdebstrap", "--variant=minbase", "--include=" + ",".join([*_PACKAGES, *more_packages]), f"--keyring=/{debian.KEYRING}",
        "--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
        f'--essential-hook=cp -r "{SOURCE}/rootfs/etc/initramfs-tools" "$1/etc/"', "bookworm", root,
    )  # fmt: skip
    _configure(root, public_key)
    _import_container_images(root)
    return root


def _configure(root: Path, public_key: Path) -> None:
    shutil.copytree(SOURCE / "rootfs", root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    # copytree takes folder modes from the checkout, whose umask sudo and sshd may not accept.
    for path in [SOURCE / "rootfs", *(SOURCE / "rootfs").rglob("*")]:
        (root / path.relative_to(SOURCE / "rootfs")).chmod(0o755 if path.is_dir() else 0o644)
    for name in ("kubelet", "kubeadm"):
        shutil.copy(binary(name), root / "usr/bin")
    for name in ("resolv.conf", "machine-id"):
        (root / "etc" / name).unlink(missing_ok=True)
        (root / "etc" / name).touch()
    machines = [Machine(number + 1) for number in range(MOST_MACHINES)]
    for machine in machines:
        routes = "".join(f"\n[Route]\nDestination={other.pod_range}\nGateway={other.address}\n" for other in machines if other != machine)
        (root / f"etc/systemd/network/{machine.host}.network").write_text(
            f"[Match]\nMACAddress={machine.mac}\n\n[Network]\nAddress={machine.address}/24\nGateway={GATEWAY}\n{routes}"
        )
    run("chroot", root, "useradd", "--create-home", "--password=*", "lab")
    (root / "home/lab/.ssh").mkdir()
    shutil.copy(public_key, root / "home/lab/.ssh/authorized_keys")
    run("chroot", root, "systemctl", "enable", "systemd-networkd", "kubelet", "fleet-node")
    run("chroot", root, "systemctl", "mask", *_UNUSED_UNITS)


def _import_container_images(root: Path) -> None:
    progress("image 2/3: adding container images")
    container_images.write_archives(root, debian.unpack(root.parent, "trixie", "etcd-server") / "usr/bin/etcd", root / "lab")
    run("unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "chroot", root, "sh", "/lab/import-images.sh", timeout=600)


def make_disk(root: Path, disk: Path) -> None:
    progress("image 3/3: making the disk")
    with open(disk, "wb") as raw:
        raw.truncate(8 << 30)
    run("sfdisk", disk, stdin=f"start={PARTITION_OFFSET // 512}, type=83, bootable\n")
    run("mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", f"offset={PARTITION_OFFSET}", "-d", root, disk, "8000M")


def _install_grub(root: Path, disk: Path) -> None:
    console = run(
        *qemu.command(disk, "raw", 1024), "-no-reboot", "-serial", "stdio",
        "-kernel", next(root.glob("boot/vmlinuz-*")), "-initrd", next(root.glob("boot/initrd.img-*")),
        "-append", "root=/dev/vda1 rw console=ttyS0 quiet panic=-1 mitigations=off norandmaps init=/bin/sh -- /lab/install-grub.sh", timeout=900,
    )  # fmt: skip
    if "GRUB is installed" not in console:
        raise LabError(f"GRUB could not be installed:\n{console[-4000:]}")
