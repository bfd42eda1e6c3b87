"""Reads a generated grub.cfg."""

import re
import shlex
from typing import Dict, List, NamedTuple, Optional, Tuple

from . import arguments

KERNEL_LINE = re.compile(r"^([ \t]*linux(?:efi|16)?[ \t]+(\S+))(.*)", re.MULTILINE)


class Item(NamedTuple):
    names: Tuple[str, ...]
    body: str
    is_submenu: bool


def own_entries(menu: str) -> List[List[str]]:
    """For each entry of this system's own kernels, the arguments that choose the hierarchy."""
    sections = re.findall(r"### BEGIN /etc/grub\.d/10_linux(?:_zfs)? ###(.*?)### END", menu, re.DOTALL)
    return [arguments.among(words) for _start, _kernel, words in KERNEL_LINE.findall("".join(sections))]


def default_entry(menu: str, variables: Dict[str, str]) -> Optional[str]:
    """The body of the entry that boots if nobody chooses another."""
    defaults = [value for value in re.findall(r'^\s*set default="(.*)"', menu, re.MULTILINE) if "next_entry" not in value]
    choice = "".join(defaults[-1:]).replace("${saved_entry}", variables.get("saved_entry", "")) or "0"
    items, item = _items(menu), None
    for name in choice.split(">"):
        item = next((item for index, item in enumerate(items) if name in (str(index), *item.names)), None)
        if not item:
            return None
        items = _items(item.body)
    return item.body if item and not item.is_submenu and KERNEL_LINE.search(item.body) else None


def _items(text: str) -> List[Item]:
    """grub-mkconfig closes each block with a brace at the depth of its opening line."""
    items = []
    for match in re.finditer(r"^([ \t]*)(menuentry|submenu) (.*)\{[ \t]*\n((?:.*\n)*?)\1\}", text, re.MULTILINE):
        _indent, kind, header, body = match.groups()
        words = shlex.split(header)
        ids = [word for option, word in zip(words, words[1:]) if option in ("--id", "$menuentry_id_option")]
        items.append(Item((words[0], *ids), body, kind == "submenu"))
    return items
