"""Boot Loader Specification entries, as GRUB on the RHEL family and systemd-boot read them."""

import re
from typing import Dict, List, Sequence

from ..host import Host
from . import arguments, grub2, grubenv
from .loader import GRUB_DEFAULTS, Loader

FOLDERS = ("/boot/loader/entries", "/boot/efi/loader/entries", "/efi/loader/entries")
GRUBENV = "/boot/grub2/grubenv"
TRIAL_ENTRY = "/boot/loader/entries/refit-trial.conf"
FOR_NEW_KERNELS = "/etc/kernel/cmdline"
_VENDOR_DEFAULT = "/usr/lib/kernel/cmdline"
_OPTIONS = re.compile(r"^[ \t]*options\b[^\r\n]*", re.MULTILINE)
_KERNELOPTS = re.compile(r"\$\{?kernelopts\b\}?")


class SystemdBoot(Loader):
    NAME = "systemd-boot"

    def sources(self, host: Host) -> List[str]:
        return self.entry_files(host) + [FOR_NEW_KERNELS, _VENDOR_DEFAULT]

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        edited = {path: with_words(text, [arguments.V2]) for path, text in texts.items() if path.startswith(FOLDERS)}
        # With neither file, a new kernel takes the running command line.
        template = texts[FOR_NEW_KERNELS] or texts[_VENDOR_DEFAULT]
        return {**edited, **({FOR_NEW_KERNELS: _command_line_file(template)} if template else {})}

    def entries(self, host: Host) -> List[List[str]]:
        variables = grubenv.variables(host.text(GRUBENV))
        return [arguments.among(options_of(host.text(path), variables)) for path in self.entry_files(host)]

    def entry_files(self, host: Host) -> List[str]:
        paths = sorted({host.resolve(path) for folder in FOLDERS for path in host.listing(folder, ".conf") if path != TRIAL_ENTRY})
        return [path for path in paths if re.search(r"^[ \t]*linux\s", host.text(path), re.MULTILINE)]


class BlsGrub(SystemdBoot):
    """Makes grubby's edits, but through the journal."""

    NAME = "bls"

    def sources(self, host: Host) -> List[str]:
        return super().sources(host) + [GRUB_DEFAULTS, GRUBENV]

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        edited, shared = super().edit(texts), grubenv.variables(texts[GRUBENV]).get("kernelopts")
        if shared is not None:
            edited.update({path: with_words(text, []) for path, text in edited.items() if _KERNELOPTS.search(text)})
            edited[GRUBENV] = grubenv.with_variable(texts[GRUBENV], "kernelopts", arguments.replaced(shared))
        if texts[GRUB_DEFAULTS]:
            edited[GRUB_DEFAULTS] = arguments.set_in_shell(GRUB_DEFAULTS, texts[GRUB_DEFAULTS], grub2.Grub2.VARIABLES)
        return edited


def options_of(entry: str, variables: Dict[str, str]) -> str:
    """Returns an entry's kernel arguments, with those that all entries share through GRUB's environment."""
    line = " ".join(found.strip()[len("options") :].strip() for found in _OPTIONS.findall(entry))
    return _KERNELOPTS.sub(lambda _match: variables.get("kernelopts", ""), line)


def with_words(entry: str, words: Sequence[str]) -> str:
    """They go at the end of the last `options` line."""
    lines = list(_OPTIONS.finditer(entry))
    if not lines:
        return entry + "\n" * (not entry.endswith("\n")) + f"options {' '.join(words)}\n"
    return _OPTIONS.sub(lambda line: arguments.replaced(line.group(), words if line.start() == lines[-1].start() else []), entry)


def _command_line_file(text: str) -> str:
    last = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")][-1:]
    before, line, after = text.rpartition(last[0]) if last else (text, "", "\n")
    return arguments.removed(before) + arguments.replaced(line) + after
