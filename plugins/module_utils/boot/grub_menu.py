"""Reads a generated grub.cfg."""

import re
import shlex
from typing import Dict, List, NamedTuple, Optional, Tuple

from . import arguments, grubenv

KERNEL_LINE = re.compile(r"^([ \t]*linux(?:efi|16)?[ \t]+(\S+))(.*)", re.MULTILINE)
_OWN_SECTION = re.compile(r"### BEGIN /etc/grub\.d/10_linux(?:_zfs)? ###.*?### END", re.DOTALL)


class Item(NamedTuple):
    names: Tuple[str, ...]
    body: str
    is_submenu: bool


def own_lines(menu: str) -> List[str]:
    """The arguments of each entry of this system's own kernels."""
    return [words for _start, _kernel, words in KERNEL_LINE.findall("".join(_OWN_SECTION.findall(menu)))]


def with_words(menu: str, words: List[str]) -> str:
    """Returns the menu in which these words choose the hierarchy of this system's own kernels."""

    def edited(section: str) -> str:
        return KERNEL_LINE.sub(lambda line: f"{line.group(1)} {arguments.for_the_kernel(line.group(3), words).lstrip()}", section)

    return _OWN_SECTION.sub(lambda section: edited(section.group()), menu)


def expanded(line: str, menu: str, environment: str) -> str:
    """Replaces GRUB's variables by their values in its environment block, or else in the menu."""
    values = dict(re.findall(r'(?m)^[ \t]*set (\w+)="(.*)"', menu))
    values.update({name: value for name, value in grubenv.variables(environment).items() if value})
    return re.sub(r"\$\{?(\w+)\}?", lambda variable: values.get(variable.group(1), ""), line)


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
