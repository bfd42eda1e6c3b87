"""Builds the nodes' disk and a containerd 2.x tarball, once per version of the recipe."""

import fcntl
import hashlib
import os
import re
import shutil
import tarfile

from . import container_images
from .binaries import binary
from .layout import CACHE, GATEWAY, MACHINES, SOURCE
from .process import LabError, progress, run

_PACKAGES = (
    "linux-image-cloud-amd64 grub-pc systemd-sysv dbus udev openssh-server python3 sudo iproute2 iptables nftables ipset ipvsadm "
    "conntrack kmod netbase busybox-static curl procps containerd runc containernetworking-plugins debian-archive-keyring zstd"
).split()
_UNUSED_UNITS = (
    "apt-daily.timer apt-daily-upgrade.timer systemd-networkd-wait-online getty.target modprobe@.service e2scrub_reap ipvsadm "
    "systemd-pstore sys-kernel-debug.mount sys-kernel-tracing.mount dev-hugepages.mount systemd-binfmt"
).split()
_KEYRING = "usr/share/keyrings/debian-archive-keyring.gpg"
_RECIPE = ("image.py", "container_images.py", "layout.py")


def qemu(disk, disk_format, cpus=1):
    with open("/proc/cpuinfo") as cpuinfo:
        has_kvm = re.search(r"\b(vmx|svm)\b", cpuinfo.read()) and os.path.exists("/dev/kvm")
    emulated = ["-accel", "tcg,thread=multi,tb-size=1024", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"]
    return [
        "qemu-system-x86_64", *(["-accel", "kvm", "-cpu", "host"] if has_kvm else emulated), "-smp", cpus, "-m", "3072", "-nodefaults",
        "-display", "none", "-device", "virtio-rng-pci", "-drive", f"file={disk},format={disk_format},if=virtio,cache=unsafe",
    ]  # fmt: skip


def folder():
    """Holds disk.raw, the SSH key and artifacts/. Named for the recipe, so that a changed recipe is built again."""
    sources = [SOURCE / name for name in _RECIPE] + sorted(path for path in (SOURCE / "rootfs").rglob("*") if path.is_file())
    return CACHE / ("image-" + hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12])


def containerd_version():
    return next(folder().glob("artifacts/*.tar.gz")).name.split("-")[1]


def build():
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "image.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder().exists():
            return
        work = CACHE / "building"
        shutil.rmtree(work, ignore_errors=True)
        root, result = work / "root", work / "result"
        result.mkdir(parents=True)
        _install_system(root)
        _configure(root, result)
        progress("image 2/4: packing containerd 2.x from Debian forky")
        _pack_containerd_2(_unpack(root, "forky", "containerd"), result / "artifacts")
        _import_container_images(root)
        _make_disk(root, result / "disk.raw")
        result.rename(folder())
        shutil.rmtree(work)


def _install_system(root):
    progress("image 1/4: installing Debian 12")
    run(
        "mmdebstrap", "--variant=minbase", "--include=" + ",".join(_PACKAGES), f"--keyring=/{_KEYRING}",
        "--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/locale/*",
        f'--essential-hook=cp -r "{SOURCE}/rootfs/etc/initramfs-tools" "$1/etc/"', "bookworm", root,
    )  # fmt: skip


def _configure(root, result):
    shutil.copytree(SOURCE / "rootfs", root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    # copytree takes folder modes from the checkout, whose umask sudo and sshd may not accept.
    for path in [SOURCE / "rootfs", *(SOURCE / "rootfs").rglob("*")]:
        (root / path.relative_to(SOURCE / "rootfs")).chmod(0o755 if path.is_dir() else 0o644)
    for name in ("kubelet", "kubeadm"):
        shutil.copy(binary(name), root / "usr/bin")
    for name in ("resolv.conf", "machine-id"):
        (root / "etc" / name).unlink(missing_ok=True)
        (root / "etc" / name).touch()
    for machine in MACHINES:
        routes = "".join(f"\n[Route]\nDestination={other.pod_range}\nGateway={other.address}\n" for other in MACHINES if other != machine)
        (root / f"etc/systemd/network/{machine.host}.network").write_text(
            f"[Match]\nMACAddress={machine.mac}\n\n[Network]\nAddress={machine.address}/24\nGateway={GATEWAY}\n{routes}"
        )
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", result / "ssh-key")
    run("chroot", root, "useradd", "--create-home", "--password=*", "lab")
    (root / "home/lab/.ssh").mkdir()
    shutil.copy(result / "ssh-key.pub", root / "home/lab/.ssh/authorized_keys")
    run("chroot", root, "systemctl", "enable", "systemd-networkd", "kubelet")
    run("chroot", root, "systemctl", "mask", *_UNUSED_UNITS)


def _import_container_images(root):
    progress("image 3/4: adding container images")
    container_images.write_archives(root, _unpack(root, "trixie", "etcd-server") / "etcd", root / "lab")
    run("unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "chroot", root, "sh", "/lab/import-images.sh", timeout=600)


def _unpack(root, suite, package):
    """Returns the folder with the package's programs."""
    # The node's keyring is newer than that of many hosts. Forky's index expires in a week, so a lagging mirror serves an old, signed one.
    run(
        "mmdebstrap", "--variant=extract", f"--include={package}", f"--keyring={root / _KEYRING}",
        '--aptopt=Acquire::Check-Valid-Until "false"', suite, root.parent / suite,
    )  # fmt: skip
    return root.parent / suite / "usr/bin"


def _pack_containerd_2(programs, artifacts):
    version = re.search(r" v?(2\.\d+\.\d+)", run(programs / "containerd", "--version")).group(1)
    artifacts.mkdir()
    tarball = artifacts / f"containerd-{version}-linux-amd64.tar.gz"
    with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
        for name in ("containerd", "containerd-shim-runc-v2", "ctr"):
            archive.add(programs / name, f"bin/{name}")
    (artifacts / f"{tarball.name}.sha256sum").write_text(f"{hashlib.sha256(tarball.read_bytes()).hexdigest()}  {tarball.name}\n")


def _make_disk(root, disk):
    progress("image 4/4: installing GRUB")
    with open(disk, "wb") as raw:
        raw.truncate(8 << 30)
    run("sfdisk", disk, stdin="start=2048, type=83, bootable\n")
    run("mke2fs", "-q", "-t", "ext4", "-E", "offset=1048576", "-d", root, disk, "8000M")
    console = run(
        *qemu(disk, "raw"), "-no-reboot", "-serial", "stdio", "-kernel", next(root.glob("boot/vmlinuz-*")), "-initrd", next(root.glob("boot/initrd.img-*")),
        "-append", "root=/dev/vda1 rw console=ttyS0 quiet panic=-1 mitigations=off norandmaps init=/bin/sh -- /lab/install-grub.sh", timeout=900,
    )  # fmt: skip
    if "GRUB is installed" not in console:
        raise LabError(f"GRUB could not be installed:\n{console[-4000:]}")
