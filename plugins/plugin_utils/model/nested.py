"""Reading nested data whose shape is not guaranteed."""

from typing import Any

Json = dict[str, Any]


def dig(data: Any, *keys: str, default: Any = None) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return default if data is None else data


def strings(data: Any) -> list[str]:
    if isinstance(data, dict):
        data = list(data.values())
    if isinstance(data, list):
        return [text for item in data for text in strings(item)]
    return [data] if isinstance(data, str) else []
