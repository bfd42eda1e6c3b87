"""The files in which a node remembers what worked before its drain, so that a resumed run can still compare."""

import io
import json
from typing import Any, Dict

from . import journal, path_state
from .errors import RefitError
from .host import Host

FORMAT = 1


def load(host: Host, name: str) -> Dict[str, Any]:
    """Returns an empty record where none was saved."""
    path = _path(name)
    if not host.exists(path):
        return {}
    try:
        record = json.loads(host.text(path))
        found = record["format"]
    except (ValueError, TypeError, KeyError):
        raise RefitError(f"{path} is damaged. It holds only what worked before the last drain, so you can delete it") from None
    if found != FORMAT:
        raise RefitError(f"{path} has format {found}. Use a newer refit.k8s")
    return dict(record)


def save(host: Host, name: str, record: Dict[str, Any]) -> None:
    content = json.dumps({**record, "format": FORMAT}).encode()
    with journal.writing(host):
        path_state.put(host.locate(_path(name)), {"type": "file", "mode": 0o600}, io.BytesIO(content))


def _path(name: str) -> str:
    return f"{journal.FOLDER}/{name}-baseline.json"
