"""How large and how deep a parsed file may be. The parsers are pure Python, so these keep a refusal to seconds."""

import json
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.texts import STRAY_BYTE

MAX_DEPTH = 100
MAX_YAML_NODES = 20_000
MAX_TOML_BYTES = 256 << 10


def too_deep(name: str) -> Refusal:
    return Refusal("file.unreadable", f"{name} is nested more than {MAX_DEPTH} levels deep, the most that refit reads")


def too_large(name: str, limit: str) -> Refusal:
    return Refusal("file.unreadable", f"{name} holds more than {limit}, the most that refit reads")


def check_utf8(name: str, text: str) -> None:
    """Kubernetes and containerd 2 take no other YAML or TOML."""
    if stray := STRAY_BYTE.search(text):
        line = text.count("\n", 0, stray.start()) + 1
        raise Refusal("file.unreadable", f"{name}, line {line}: not UTF-8")


def load_json(name: str, content: bytes) -> Any:
    try:
        data = json.loads(content)
    except RecursionError:
        raise too_deep(name) from None
    check_depth(name, data)
    return data


def check_depth(name: str, data: Any) -> None:
    level = [data]
    for _depth in range(MAX_DEPTH):
        level = [child for item in level if isinstance(item, (dict, list)) for child in (item.values() if isinstance(item, dict) else item)]
    if level:
        raise too_deep(name)
