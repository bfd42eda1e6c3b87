"""The one way from bytes to text and back."""

import re
from typing import Optional

BOM = "\ufeff"
# What `decode` makes of a byte that is not UTF-8.
STRAY_BYTE = re.compile("[\udc80-\udcff]")


def decode(content: Optional[bytes]) -> str:
    """Loses nothing, so that an edited file keeps every other byte."""
    return (content or b"").decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def readable(content: Optional[bytes]) -> str:
    """Returns text for facts and messages, which Ansible wants valid. It is never written back."""
    return STRAY_BYTE.sub("\ufffd", decode(content)).lstrip(BOM)
