"""Boot Loader Specification entries, as GRUB on the RHEL family and systemd-boot read them."""

import fnmatch
import posixpath
import re
from typing import Dict, List, Optional, Sequence

from ..host import Host
from . import arguments, grub2, grub_menu, grubenv
from .loader import GRUB_DEFAULTS, Entry, Loader

FOLDERS = ("/boot/loader/entries", "/boot/efi/loader/entries", "/efi/loader/entries")
TRIAL_ENTRY = "/boot/loader/entries/refit-trial.conf"
FOR_NEW_KERNELS = "/etc/kernel/cmdline"
_VENDOR_DEFAULT = "/usr/lib/kernel/cmdline"
_OPTIONS = re.compile(r"^[ \t]*options\b[^\r\n]*", re.MULTILINE)
_KERNELOPTS = re.compile(r"\$\{?kernelopts\b\}?")
# What RHEL 8's menu sets where the environment block has no kernelopts. Its first releases use the longer name.
_FALLBACK = re.compile(r'(?m)^([ \t]*set (?:default_)?kernelopts=")(.*)"')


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
        shared = self._shared_line(host)
        return [arguments.among(options_of(host.text(path), shared)) for path in self._default_first(host)]

    def default(self, host: Host) -> Optional[Entry]:
        paths = self._default_first(host)
        return Entry(options_of(host.text(paths[0]), self._shared_line(host)), paths[:1]) if paths else None

    def entry_files(self, host: Host) -> List[str]:
        paths = sorted({host.resolve(path) for folder in FOLDERS for path in host.listing(folder, ".conf") if path != TRIAL_ENTRY})
        return [path for path in paths if re.search(r"^[ \t]*linux\s", host.text(path), re.MULTILINE)]

    def _default_first(self, host: Host) -> List[str]:
        """Where no entry is chosen, the newest boots."""
        paths = sorted(self.entry_files(host), key=lambda path: numbers(posixpath.basename(path).partition("-")[2]), reverse=True)
        return sorted(paths, key=lambda path: not self._is_chosen(host, path))

    def _is_chosen(self, host: Host, path: str) -> bool:
        settings = host.text(posixpath.join(posixpath.dirname(path), "../loader.conf"))
        patterns = re.findall(r"(?m)^[ \t]*default[ \t]+(\S+)", settings)[-1:]
        return any(fnmatch.fnmatch(posixpath.basename(path), pattern + suffix) for pattern in patterns for suffix in ("", ".conf"))

    def _shared_line(self, host: Host) -> str:
        return ""


class BlsGrub(SystemdBoot):
    """Makes grubby's edits, but through the journal."""

    NAME = "bls"

    def sources(self, host: Host) -> List[str]:
        sources = super().sources(host) + [GRUB_DEFAULTS, grub2.environment(host)]
        if not _kernelopts(host.text(grub2.environment(host))) and _FALLBACK.search(host.text(grub2.menu(host))):
            sources.append(grub2.menu(host))
        return sources

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        edited, shared = super().edit(texts), shared_line(texts)
        if shared:
            edited.update({path: with_words(text, []) for path, text in edited.items() if _KERNELOPTS.search(text)})
            environment, menu = named("grubenv", texts), named("grub.cfg", texts)
            if menu:
                edited[menu] = _FALLBACK.sub(lambda line: f'{line.group(1)}{arguments.replaced(line.group(2))}"', texts[menu])
            else:
                edited[environment] = grubenv.with_variable(texts[environment], "kernelopts", arguments.replaced(shared))
        if texts[GRUB_DEFAULTS]:
            edited[GRUB_DEFAULTS] = arguments.set_in_shell(GRUB_DEFAULTS, texts[GRUB_DEFAULTS], grub2.Grub2.VARIABLES)
        return edited

    def default(self, host: Host) -> Optional[Entry]:
        entry = super().default(host)
        if not entry:
            return None
        menu, environment = grub2.menu(host), grub2.environment(host)
        files = list(entry.files)
        if _KERNELOPTS.search(host.text(files[0])):
            files.append(environment if _kernelopts(host.text(environment)) else menu)
        return Entry(grub_menu.expanded(entry.line, host.text(menu), host.text(environment)), files)

    def _is_chosen(self, host: Host, path: str) -> bool:
        return is_saved(path, host.text(path), host.text(grub2.environment(host)))

    def _shared_line(self, host: Host) -> str:
        return shared_line({path: host.text(path) for path in (grub2.environment(host), grub2.menu(host))})


def named(name: str, texts: Dict[str, str]) -> str:
    """Returns the path of the source with this name, or nothing."""
    return next((path for path in texts if posixpath.basename(path) == name), "")


def shared_line(texts: Dict[str, str]) -> str:
    """Returns the value of $kernelopts: that of GRUB's environment block, or else the menu's."""
    fallback = _FALLBACK.search(texts.get(named("grub.cfg", texts), ""))
    return _kernelopts(texts[named("grubenv", texts)]) or (fallback.group(2).strip() if fallback else "")


def is_saved(path: str, entry: str, environment: str) -> bool:
    names = [posixpath.basename(path)[: -len(".conf")], *re.findall(r"(?m)^[ \t]*title[ \t]+(.*?)\s*$", entry)]
    return posixpath.dirname(path) == posixpath.dirname(TRIAL_ENTRY) and grubenv.variables(environment).get("saved_entry") in names


def numbers(kernel: str) -> List[int]:
    return [int(number) for number in re.findall(r"\d+", kernel)]


def options_of(entry: str, shared: str) -> str:
    """Returns an entry's kernel arguments, with those that all entries share."""
    line = " ".join(found.strip()[len("options") :].strip() for found in _OPTIONS.findall(entry))
    return _KERNELOPTS.sub(lambda _match: shared, line)


def with_words(entry: str, words: Sequence[str]) -> str:
    """They go at the end of the last `options` line."""
    lines = list(_OPTIONS.finditer(entry))
    if not lines:
        return entry + "\n" * (not entry.endswith("\n")) + f"options {' '.join(words)}\n"
    return _OPTIONS.sub(lambda line: arguments.replaced(line.group(), words if line.start() == lines[-1].start() else []), entry)


def _kernelopts(environment: str) -> str:
    return grubenv.variables(environment).get("kernelopts", "")


def _command_line_file(text: str) -> str:
    last = [line for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")][-1:]
    before, line, after = text.rpartition(last[0]) if last else (text, "", "\n")
    return arguments.removed(before) + arguments.replaced(line) + after
