"""One boot with cgroup v2 on a GRUB that reads BLS entries: a copy of the saved entry, chosen through `next_entry`."""

import re
from typing import Dict, Optional

from ..host import Host
from . import entry_files, grub2, trial

_KERNEL = re.compile(r"(?m)^[ \t]*linux[ \t]+(\S+)")


def obstacle(host: Host) -> Optional[str]:
    menu, environment = grub2.menu(host), grub2.environment(host)
    if "next_entry" not in host.text(menu) or not host.exists(environment):
        return f"{menu} does not read a one-time entry"
    # By a number, or by none, a further entry could itself become the default.
    if "${saved_entry}" not in host.text(menu) or not default_entry(host):
        return "saved_entry does not name GRUB's default entry"
    return trial.unwritable(host, environment)


def default_entry(host: Host) -> Optional[str]:
    texts = {path: host.text(path) for path in entry_files.BlsGrub().entry_files(host)}
    return _saved(texts, host.text(grub2.environment(host)))


def kernel_of(entry: Optional[str]) -> Optional[str]:
    return next(iter(_KERNEL.findall(entry or "")), None)


def entry(texts: Dict[str, str]) -> str:
    """Returns the text of the trial entry. `texts` holds the loader's sources, by path."""
    saved = _saved(texts, texts[entry_files.named("grubenv", texts)]) or ""
    kept = [line for line in saved.splitlines() if line.split()[:1] not in ([], ["title"], ["id"], ["options"])]
    options = trial.command_line(entry_files.options_of(saved, entry_files.shared_line(texts)))
    return "\n".join(["title Trial of cgroup v2", *kept, f"options {options}", ""])


def _saved(texts: Dict[str, str], environment: str) -> Optional[str]:
    return next((text for path, text in texts.items() if entry_files.is_saved(path, text, environment)), None)
