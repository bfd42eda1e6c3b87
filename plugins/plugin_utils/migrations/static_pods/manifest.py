"""The files from which the kubelet loads static Pods."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from ....module_utils.errors import Refusal
from ....module_utils.texts import decode, encode
from ...formats.yaml_splice import dump
from ...formats.yaml_text import Document
from ...model.edits import Edit
from ...model.nested import Json, dig
from ...model.reading import Reading
from . import outline, references
from . import pod as pods

# The lists and mappings of a Pod in which references are looked for.
# A list holds the shape of its entries. A key that is not named here may hold anything.
_CONTAINER: Json = {"env": [{}], "envFrom": [{}]}
_SPEC = {
    **{key: [_CONTAINER] for key in pods.CONTAINER_LISTS},
    "imagePullSecrets": [{}],
    "resourceClaims": [{}],
    "volumes": [{"projected": {"sources": [{}]}}],
}


class _NoPod(Refusal):
    """The file was read, and the kubelet runs nothing from it."""


class Manifest:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self._content = content
        self.text = decode(content)
        document = Document(path, self.text)
        self.pod: Json = document.data
        if not _is_pod(self.pod):
            raise _NoPod("file.unreadable", f"{path} is no Pod manifest")
        if not dig(self.pod, "metadata", "name"):
            raise _NoPod("file.unreadable", f"{path} gives its Pod no name")
        self.name = str(self.pod["metadata"]["name"])
        self.namespace = pods.namespace(self.pod)
        self.has_more_documents = document.has_more_documents
        _check_shape(path, "spec", self.pod["spec"], _SPEC)
        self.references = references.find(self.pod["spec"])

    def edit_to(self, pod: Json) -> Edit:
        document = Document(self.path, self.text)
        document.data = pod
        text = document.result()
        edit = Edit(self.path, self._content, encode(text), shown=(self.text, text))
        # An edited line can also hold a password. Unless all its words are known to be harmless, the outlines are compared instead.
        outlines = dump(outline.of(self.pod)), dump(outline.of(pod))
        changed = "\n".join(line for line in edit.diff().splitlines()[2:] if not line.startswith("@@"))
        without_modes = re.sub(r"[mM]ode\W+0o?[0-7]{3}\b", lambda match: match.group()[:4], changed)
        return edit if _words(without_modes) <= _words(" ".join(outlines)) else dataclasses.replace(edit, shown=outlines)


@dataclasses.dataclass
class Folder:
    manifests: list[Manifest] = dataclasses.field(default_factory=list)
    # The reasons, each with its file: for what the kubelet passes over, and for what refit cannot read although the kubelet might.
    skipped: list[str] = dataclasses.field(default_factory=list)
    unread: list[str] = dataclasses.field(default_factory=list)


def load_all(reading: Reading, path: str | None) -> Folder:
    folder = Folder()
    if path and path not in reading.listings:
        folder.unread.append(f"{path} was not listed")
    for file in reading.listings.get(path or "", []):
        if file in reading.facts["manifests"]["oversized"]:
            folder.skipped.append(f"{file} is larger than the kubelet reads")
        elif (content := reading.files[file]) is not None:
            try:
                folder.manifests.append(Manifest(file, content))
            except Refusal as refusal:
                # A Pod spells out its kind. In UTF-16 the letters have zeros between them.
                may_be_pod = not isinstance(refusal, _NoPod) and b"Pod" in content.replace(b"\0", b"")
                (folder.unread if may_be_pod else folder.skipped).append(refusal.evidence)
    folder.skipped += [
        f"{item.path} has several documents, and only the first counts" for item in folder.manifests if item.has_more_documents
    ]
    return folder


def duplicates(manifests: list[Manifest]) -> Iterator[Refusal]:
    """Which file wins depends on the kubelet's version and on chance."""
    paths: dict[str, list[str]] = {}
    for manifest in manifests:
        paths.setdefault(f"{manifest.namespace}/{manifest.name}", []).append(manifest.path)
    for name, twins in paths.items():
        if len(twins) > 1:
            yield Refusal("static_pods.duplicate", f"{' and '.join(twins)} define the same Pod, {name}")


def _is_pod(data: object) -> bool:
    """The kubelet matches these two keys, and no others, in any case."""
    if not isinstance(data, dict) or not isinstance(data.get("spec"), dict):
        return False
    pairs = [(key.lower(), value) for key, value in data.items()]
    return ("kind", "Pod") in pairs and (("apiversion", "v1") in pairs or ("apiversion", "/v1") in pairs)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _check_shape(path: str, place: str, value: Any, shape: Any) -> None:
    """Refuses a Pod in which a reference could be overlooked, and names the key."""
    if not isinstance(value, type(shape)):
        raise Refusal("file.unreadable", f"{path}: {place} has to be {'a list' if isinstance(shape, list) else 'a mapping'}")
    if isinstance(shape, list):
        for index, entry in enumerate(value):
            _check_shape(path, f"{place}[{index}]", entry, shape[0])
        return
    for key, inner in shape.items():
        if value.get(key) is not None:
            _check_shape(path, f"{place}.{key}", value[key], inner)
