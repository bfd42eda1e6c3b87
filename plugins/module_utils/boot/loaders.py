"""Which bootloader a node has, and bringing its entries in line with its files."""

import io
import os
import shlex
from typing import Any, Dict, List

from .. import path_state, versions
from ..errors import RefitError
from ..host import Host
from ..texts import decode, encode
from ..units import read_environment_file
from . import arguments, debian, entry_files, grub2, grubby, raspberry_pi
from .loader import GRUB_DEFAULTS, Loader

_BACK_ENDS = (
    debian.DebianGrub,
    entry_files.BlsGrub,
    grub2.Grub2,
    grub2.Grub2InEsp,
    grubby.Grubby,
    grub2.SuseGrub,
    entry_files.SystemdBoot,
    raspberry_pi.RaspberryPi,
)
SUPPORTED: Dict[str, Loader] = {back_end.NAME: back_end() for back_end in _BACK_ENDS}


def detect(host: Host, release: Dict[str, str]) -> str:
    """A name in SUPPORTED, or of something that refit does not edit."""
    family = set(f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split())
    is_rhel, is_suse = family & {"rhel", "fedora", "centos", "amzn", "openEuler", "kylin"}, family & {"suse", "sles", "opensuse"}
    is_rhel_8 = family & {"rhel", "fedora", "centos"} and versions.parse(release.get("VERSION_ID")) >= (8,)
    defaults, booted = host.text(GRUB_DEFAULTS), " " + host.text("/proc/cmdline")
    bls_setting = "".join(read_environment_file(host, GRUB_DEFAULTS).get("GRUB_ENABLE_BLSCFG", "").split()[:1])
    has_entries = any(host.listing(folder, ".conf") for folder in entry_files.FOLDERS)
    has_grub2 = host.exists("/boot/grub2") or "GRUB_ENABLE_BLSCFG" in defaults
    # GRUB may be installed and unused. When it is the one that boots, it adds the first word and not the second.
    by_grub = " BOOT_IMAGE=" in booted and " initrd=" not in booted
    signs = (
        ("container", host.exists("/run/systemd/container")),
        ("ostree", host.exists("/run/ostree-booted") or host.exists("/ostree")),
        ("flatcar", "flatcar" in family),
        ("transactional", host.exists("/usr/sbin/transactional-update")),
        ("raspberry-pi", not by_grub and any(host.exists(path) for path in raspberry_pi.FILES)),
        # An installer that came by PXE can leave that word in GRUB's own line.
        ("pxe", not by_grub and " BOOTIF=" in booted),
        ("unified-image", any(host.listing(f"{folder}/EFI/Linux", ".efi") for folder in ("/boot", "/boot/efi", "/efi"))),
        ("systemd-boot", has_entries and (" initrd=\\" in booted or not (has_grub2 or host.exists(debian.MENU)))),
        ("pxe", host.is_live and not by_grub),
        ("unknown", not defaults and not has_entries),
        ("bls", has_entries and has_grub2 and bls_setting != "false"),
        ("suse-grub", is_suse),
        ("grub2-esp", is_rhel_8 and grub2.boots_from_the_esp(host)),
        ("grub2", is_rhel_8),
        ("grubby", is_rhel),
        ("unknown", (family and not family & {"debian", "ubuntu"}) or (host.is_live and not host.exists(debian.MENU))),
    )
    return next((name for name, present in signs if present), "debian-grub")


def describe_for_undo(host: Host, name: str) -> Dict[str, Any]:
    loader = SUPPORTED[name]
    words = arguments.among(host.text("/proc/cmdline")) if host.is_live else [word for entry in loader.entries(host)[:1] for word in entry]
    return {"loader": name, "arguments": words, "entries": loader.entry_files(host)}


def generate_for_v2(host: Host, name: str) -> None:
    loader = SUPPORTED[name]
    _run(host, loader.command([arguments.V2]))
    entries = loader.entries(host)
    if not arguments.all_choose_v2(entries):
        raise RefitError(f"read back, the boot entries have {entries}, where each should have only {arguments.V2}")


def undo(host: Host, entry: Dict[str, Any]) -> None:
    """After the files have been restored. A kernel that came later has taken the new argument, and gets the old ones."""
    loader = SUPPORTED[entry["loader"]]
    for path in [path for path in loader.entry_files(host) if path not in entry["entries"] and arguments.V2 in host.text(path)]:
        content = encode(entry_files.with_words(decode(host.read(path)), entry["arguments"]))
        path_state.put(host.locate(path), path_state.capture(host.locate(path)), io.BytesIO(content))
    if host.is_live:
        _run(host, loader.command(entry["arguments"]))


def shown(command: List[str]) -> str:
    return " ".join(map(shlex.quote, command))


def _run(host: Host, command: List[str]) -> None:
    if command:
        host.run(*command)
        os.sync()
