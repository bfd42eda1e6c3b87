"""What refit remembers on the node about a converted Pod. docs/static-pods.md has the format."""

import hashlib
import json
from dataclasses import asdict, dataclass

from ....module_utils.errors import Refusal
from ....module_utils.probes.static_pods import RECORDS
from ...model.edits import Edit
from ...model.nested import Json
from ...model.reading import Reading
from . import pod as pods

FORMAT = 1


@dataclass(frozen=True, repr=False)
class Record:
    revision: int
    # The Pod with its references, and as refit wrote it.
    original: Json
    written: Json
    # Each object in use, with its seal.
    sources: list[Json]
    # By path, what the copies have to look like.
    files: dict[str, Json]
    # A digest of the credentials that went to the node.
    credentials: str
    # The waivers that the conversion needed. A rotation does not ask for them again.
    accepted: list[str]

    def edit(self) -> Edit:
        content = json.dumps({"format": FORMAT, **asdict(self)}, indent=1, default=str)
        return Edit(path_of(self.written, self.revision), after=content.encode(), mode=0o600, is_secret=True)


def path_of(pod: Json, revision: object) -> str:
    """One file a revision, so that the manifest has its record wherever a run is cut off."""
    return f"{RECORDS}/{pods.namespace(pod)}_{pod['metadata']['name']}.{revision}.json"


def owner(path: str) -> str:
    """The name of the Pod's folder."""
    return path.removeprefix(f"{RECORDS}/").rsplit(".", 2)[0]


def load(reading: Reading, pod: Json) -> dict[str, Record]:
    """All of this Pod's, by path."""
    paths = [path for path in reading.facts["manifests"]["records"] if owner(path) == owner(path_of(pod, 0))]
    return {path: _parse(path, reading.files[path] or b"") for path in paths}


def state_of(edit: Edit) -> Json:
    """In the terms of the node's path_state."""
    content = {"type": "folder"} if edit.after is None else {"type": "file", "sha256": hashlib.sha256(edit.after).hexdigest()}
    return {**content, "mode": edit.mode, **({} if edit.gid is None else {"gid": edit.gid})}


def _parse(path: str, content: bytes) -> Record:
    try:
        fields = json.loads(content)
        if (found := fields.pop("format")) != FORMAT:
            raise Refusal("static_pods.record_unreadable", f"{path} has format {found}, and this release reads format {FORMAT}")
        return Record(**fields)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Refusal("static_pods.record_unreadable", f"{path} is damaged") from None
