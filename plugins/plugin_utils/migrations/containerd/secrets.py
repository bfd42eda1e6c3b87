"""Keeps registry credentials out of diffs, facts and messages."""

import re
from typing import Any

from ...formats.toml_statements import Path

MASK = "********"
_SECRET_KEY = re.compile(r"auths?|headers?|password|identitytoken|env", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+(?=@)")
# A line that someone has commented out.
_OLD_SECRET = re.compile(r"(#.*?(?:auth|password|token)\w*\W*?[=:])[^\r\n]*", re.IGNORECASE)


def mask(path: Path, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: mask((*path, key), item) for key, item in value.items()}
    if any(_SECRET_KEY.fullmatch(key) for key in path):
        return MASK
    if isinstance(value, list):
        return [mask(path, item) for item in value]
    return _URL_PASSWORD.sub(MASK, _OLD_SECRET.sub(rf"\1 {MASK}", value)) if isinstance(value, str) else value
