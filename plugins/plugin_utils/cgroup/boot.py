"""The edits that make Debian's GRUB boot cgroup v2."""

import re

from ...module_utils import grub
from ...module_utils.errors import Refusal
from ..edits import Edit, text_edit
from ..node_reading import Reading

# Letters sort after digits, so a 99- prefix would lose to a vendor's file.
DROP_IN = f"{grub.DROP_INS}/zz-refit-cgroup-v2.cfg"
_DROP_IN_TEXT = f'# Written by refit.k8s.\nGRUB_CMDLINE_LINUX="${{GRUB_CMDLINE_LINUX}} {grub.V2_ARGUMENT}"\n'
_WORD = rf"(?<![^\s\"'=]){grub.HIERARCHY_ARGUMENT}(?![^\s\"'\\;])"
# Takes one neighbouring space along, so that the other words stay as they were.
_WORD_AND_SPACE = re.compile(rf"(?<=\S) {_WORD}|{_WORD}(?: (?![ #]))?")


def needs_update_grub(reading: Reading) -> bool:
    system = reading.facts["system"]
    return system["cgroup_mode"] != "v2" and reading.is_live and not grub.boots_v2(system["grub_entries"])


def edits(reading: Reading) -> list[Edit]:
    system = reading.facts["system"]
    if system["cgroup_mode"] == "v2":
        return []
    if system["bootloader"] != "debian-grub":
        raise Refusal("cgroup.bootloader_unsupported", f"the bootloader is {system['bootloader']}")
    planned = []
    for path in system["grub_sources"]:
        text = (reading.files[path] or b"").decode("utf-8", "surrogateescape")
        if path == DROP_IN:
            continue
        if path != grub.DEFAULTS and path > DROP_IN and re.search(r"^[^#\n]*GRUB_CMDLINE_LINUX=", text, re.MULTILINE):
            raise Refusal("cgroup.argument_elsewhere", f"{path} sets GRUB_CMDLINE_LINUX after {DROP_IN} would")
        edited = "".join(
            line if line.lstrip().startswith("#") else _WORD_AND_SPACE.sub("", line) for line in text.splitlines(keepends=True)
        )
        if re.search(rf"^[^#\n]*{grub.HIERARCHY_ARGUMENT}", edited, re.MULTILINE):
            raise Refusal("cgroup.argument_elsewhere", f"{path} builds a cgroup argument from shell variables or quotes")
        planned += text_edit(path, reading.files[path], edited)
    return planned + text_edit(DROP_IN, reading.files.get(DROP_IN), _DROP_IN_TEXT)
