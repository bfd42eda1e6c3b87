"""Keeps registry credentials out of diffs, facts and messages. It adds what only the keys and comments of a config tell."""

import re
from typing import Any

from ...model.masking import MASK, masked
from ..toml_statements import Path

_SECRET_KEY = re.compile(r"auths?|headers?|password|identitytoken|env", re.IGNORECASE)
_COMMENT = re.compile(r"#[^\r\n]*")
_OLD_SECRET_KEY = re.compile(r"\b(?=\w*?(?:auth|password|token))\w+[^\w=:]*[=:]", re.IGNORECASE)


def mask(path: Path, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: mask((*path, key), item) for key, item in value.items()}
    if any(_SECRET_KEY.fullmatch(key) for key in path):
        return MASK
    if isinstance(value, list):
        return [mask(path, item) for item in value]
    return masked(_COMMENT.sub(_mask_comment, value)) if isinstance(value, str) else value


def _mask_comment(comment: re.Match[str]) -> str:
    """Masks the value in a line that someone has commented out."""
    key = _OLD_SECRET_KEY.search(comment.group())
    return f"{comment.group()[: key.end()]} {MASK}" if key else comment.group()
