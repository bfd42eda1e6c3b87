"""GRUB's environment block. GRUB and kernel updates write it too, so the journal holds single variables, not the file."""

import io
import re
from typing import Dict, Optional

from .. import path_state
from ..errors import RefitError
from ..host import Host
from ..texts import decode, encode

_HEADER = "# GRUB Environment Block\n"
_SIZE = 1024


def variables(text: str) -> Dict[str, str]:
    return dict(re.findall(r"^([^#=\n]+)=(.*)", text, re.MULTILINE))


def with_variable(text: str, name: str, value: Optional[str]) -> str:
    """None removes it. The block keeps its size, since GRUB writes it in place."""
    lines = (text or _HEADER).rstrip("#").splitlines(True)
    place = next((index for index, line in enumerate(lines) if line.startswith(name + "=")), len(lines))
    lines[place : place + 1] = [] if value is None else [f"{name}={value}\n"]
    content, size = "".join(lines), max(len(encode(text)), _SIZE)
    if len(encode(content)) > size:
        raise RefitError(f"GRUB's environment block has no room for {name}")
    return content + "#" * (size - len(encode(content)))


def write(host: Host, path: str, name: str, value: Optional[str]) -> None:
    content = encode(with_variable(decode(host.read(path)), name, value))
    path_state.put(host.locate(path), path_state.capture(host.locate(path)), io.BytesIO(content))
