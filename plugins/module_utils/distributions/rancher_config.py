"""The config files of k3s and RKE2. They are flat, so the node can read them without a YAML parser, and keep their tokens to itself."""

import json
import re
from typing import Any, Dict, Iterable, List, Tuple

from ..errors import Refusal
from ..host import Host

_QUOTED = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\n]|'')*'"""
_KEY = re.compile(r"""["']?([\w.-]+\+?)["']?[ \t]*:(?:\s+|$)(.*)""", re.DOTALL)
# A bare value starts with none of YAML's signs for a block, an anchor, a tag or a collection.
_BARE = r"""(?:[^\s"'|>&*!\[\]{}-]|-\S)"""


def files(host: Host, main: str) -> List[str]:
    """Returns them in the order in which they are merged."""
    return ([main] if host.exists(main) else []) + [path for path in host.listing(main + ".d") if path.lower().endswith((".yaml", ".yml"))]


def merged(host: Host, paths: Iterable[str], keys: Iterable[str]) -> Dict[str, List[str]]:
    """Returns the values of these keys. A later file's replace the earlier ones, unless its key ends with a plus."""
    values: Dict[str, List[str]] = {key: [] for key in keys}
    for path in paths:
        for key, items in read(host, path, values):
            name = key.rstrip("+")
            values[name] = items if key == name else values[name] + items
    return values


def read(host: Host, path: str, keys: Iterable[str]) -> List[Tuple[str, List[str]]]:
    """Returns those of a file's entries that have one of these keys."""
    text = re.sub(r"(?m)^(---|\.\.\.)?[ \t]*(#.*)?$", "", host.text(path).replace("\r\n", "\n"))
    try:
        if text.lstrip().startswith("{"):
            return [(key, _of_json(value)) for key, value in json.loads(text).items() if key.rstrip("+") in keys]
        return [(key, _of_yaml(value)) for key, value in _entries(text) if key.rstrip("+") in keys]
    except ValueError:
        raise Refusal("node.flags_unknown", f"{path} has more than keys with plain values or lists of those") from None


def _of_json(value: Any) -> List[str]:
    return [item if isinstance(item, str) else json.dumps(item) for item in (value if isinstance(value, list) else [value])]


def _entries(text: str) -> List[Tuple[str, str]]:
    lines = [line for line in text.split("\n") if line]
    margin = len(lines[0]) - len(lines[0].lstrip()) if lines else 0
    blocks: List[str] = []
    for line in (line[margin:] for line in lines):
        if blocks and line.startswith((" ", "\t", "-", "]")):
            blocks[-1] += "\n" + line
        else:
            blocks.append(line)
    matches = [_KEY.fullmatch(block) for block in blocks]
    if not all(matches):
        raise ValueError
    return [(match.group(1), match.group(2)) for match in matches if match]


def _of_yaml(value: str) -> List[str]:
    value = re.sub(rf"({_QUOTED})|(?:^|[ \t])#.*", lambda match: match.group(1) or "", value).strip()
    if value.startswith("[") and value.endswith("]"):
        items = re.findall(rf"(?:{_QUOTED}|[^,])+", value[1:-1])
    elif re.match(r"-\s", value):
        items = re.split(r"(?m)^\s*-\s", value)
    else:
        items = [value]
    return [_scalar(item.strip()) for item in items if item.strip()]


def _scalar(text: str) -> str:
    if re.fullmatch(_QUOTED, text):
        return str(json.loads(text)) if text[0] == '"' else text[1:-1].replace("''", "'")
    if not re.fullmatch(_BARE + ".*", text):
        raise ValueError
    return text
