"""The files in which a node remembers what worked before its drain, so that a resumed run can still compare."""

import io
import json
from typing import Any, Dict

from . import journal, path_state, shapes
from .errors import RefitError
from .host import Host

FORMAT = 1


def load(host: Host, name: str, shape: shapes.Shape) -> Dict[str, Any]:
    """Returns an empty record where none was saved."""
    path = _path(name)
    if not host.exists(path):
        return {}
    try:
        record: Dict[str, Any] = json.loads(host.text(path))
        shapes.MAPPING(record, "the baseline")
        if record.get("format") not in (None, FORMAT):
            raise RefitError(f"{path} has format {record['format']}. Use a newer refit.k8s")
        shape(record, "the baseline")
    except (ValueError, RecursionError, shapes.Mismatch) as error:
        raise RefitError(f"{path} is damaged: {error}. Delete it, and the next drain takes a new baseline") from None
    return record


def save(host: Host, name: str, record: Dict[str, Any]) -> None:
    content = json.dumps({**record, "format": FORMAT}).encode()
    with journal.writing(host):
        path_state.put(host.locate(_path(name)), {"type": "file", "mode": 0o600}, io.BytesIO(content))


def _path(name: str) -> str:
    return f"{journal.FOLDER}/{name}-baseline.json"
