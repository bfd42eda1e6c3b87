"""Which bootloader a node has, and bringing its entries in line with its files."""

import io
import os
import shlex
from typing import Any, Dict, List, Optional, Set

from .. import path_state, versions
from ..errors import RefitError
from ..host import SEARCH_PATH, Host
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
        ("zipl", host.exists("/etc/zipl.conf") and not host.exists(grub2.MENU) and not host.exists(debian.MENU)),
        ("raspberry-pi", not by_grub and any(host.exists(path) for path in raspberry_pi.FILES)),
        # An installer that came by PXE can leave that word in GRUB's own line.
        ("pxe", not by_grub and " BOOTIF=" in booted),
        ("unified-image", any(host.listing(f"{folder}/EFI/Linux", ".efi") for folder in ("/boot", "/boot/efi", "/efi"))),
        ("systemd-boot", has_entries and (" initrd=\\" in booted or not (has_grub2 or host.exists(debian.MENU)))),
        ("pxe", host.is_live and not by_grub),
        ("unknown", not defaults and not has_entries),
        ("bls", has_entries and has_grub2 and bls_setting != "false"),
    )
    found = next((name for name, present in signs if present), None) or _by_programs(host)
    return found or ("unknown" if host.is_live else _of_an_image(host, family, release.get("VERSION_ID")))


def _by_programs(host: Host) -> Optional[str]:
    """Tells a GRUB without BLS entries by its menu, and by the program that maintains that."""
    if host.exists(debian.MENU) and host.has_program("update-grub"):
        return "debian-grub"
    if not host.exists(grub2.menu(host)):
        return None
    # The grubby that is a script edits only BLS entries.
    if host.has_program("grubby") and not any(host.is_script(f"{folder}/grubby") for folder in SEARCH_PATH.split(":")):
        return "grubby"
    if not host.has_program("grub2-mkconfig"):
        return None
    return "suse-grub" if host.has_program("update-bootloader") else _grub2(host)


def _of_an_image(host: Host, family: Set[str], version: Optional[str]) -> str:
    """An image may get its bootloader later, so that only the system's name is there to go by."""
    if not family or family & {"debian", "ubuntu"}:
        return "debian-grub"
    if family & {"suse", "sles", "opensuse"}:
        return "suse-grub"
    if family & {"rhel", "fedora", "centos"} and versions.parse(version) >= (8,):
        return _grub2(host)
    return "grubby" if family & {"rhel", "fedora", "centos", "amzn", "openEuler", "kylin"} else "unknown"


def _grub2(host: Host) -> str:
    return "grub2-esp" if grub2.boots_from_the_esp(host) else "grub2"


def describe_for_undo(host: Host, name: str) -> Dict[str, Any]:
    loader = SUPPORTED[name]
    # After a trial boot, the running line is no longer the default entry's.
    entries = loader.entries(host) or [arguments.among(host.text("/proc/cmdline"))]
    return {"loader": name, "arguments": entries[0], "entries": loader.entry_files(host)}


def generate_for_v2(host: Host, name: str) -> None:
    loader = SUPPORTED[name]
    loader.update(host, [arguments.V2])
    os.sync()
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
        loader.update(host, entry["arguments"])
        os.sync()


def shown(command: List[str]) -> str:
    return " ".join(map(shlex.quote, command))
