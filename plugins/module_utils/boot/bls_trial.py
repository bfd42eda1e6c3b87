"""One boot with cgroup v2 on a GRUB that reads BLS entries: a copy of the saved entry, chosen through `next_entry`."""

import posixpath
import re
from typing import Dict, Optional

from ..host import Host
from . import entry_files, grub2, grubenv, trial
from .entry_files import GRUBENV

_KERNEL = re.compile(r"(?m)^[ \t]*linux[ \t]+(\S+)")


def obstacle(host: Host) -> Optional[str]:
    menu = grub2.menu(host)
    if "next_entry" not in host.text(menu) or not host.exists(GRUBENV):
        return f"{menu} does not read a one-time entry"
    # By a number, or by none, a further entry could itself become the default.
    if "${saved_entry}" not in host.text(menu) or not default_entry(host):
        return "saved_entry does not name GRUB's default entry"
    return trial.unwritable(host, GRUBENV)


def default_entry(host: Host) -> Optional[str]:
    texts = {path: host.text(path) for path in entry_files.BlsGrub().entry_files(host)}
    return _saved(texts, grubenv.variables(host.text(GRUBENV)))


def kernel_of(entry: Optional[str]) -> Optional[str]:
    return next(iter(_KERNEL.findall(entry or "")), None)


def entry(texts: Dict[str, str], environment: str) -> str:
    """Returns the text of the trial entry. `texts` holds the others, by path."""
    variables = grubenv.variables(environment)
    saved = _saved(texts, variables) or ""
    kept = [line for line in saved.splitlines() if line.split()[:1] not in ([], ["title"], ["id"], ["options"])]
    return "\n".join(["title Trial of cgroup v2", *kept, f"options {trial.command_line(entry_files.options_of(saved, variables))}", ""])


def _saved(texts: Dict[str, str], variables: Dict[str, str]) -> Optional[str]:
    folder = posixpath.dirname(entry_files.TRIAL_ENTRY)
    for path, text in texts.items():
        names = [posixpath.basename(path)[: -len(".conf")], *re.findall(r"(?m)^[ \t]*title[ \t]+(.*?)\s*$", text)]
        if posixpath.dirname(path) == folder and variables.get("saved_entry") in names:
            return text
    return None
