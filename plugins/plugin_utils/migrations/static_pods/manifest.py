"""The files from which the kubelet loads static Pods."""

import codecs
import dataclasses
import re
from collections.abc import Iterator

from ....module_utils.errors import Refusal
from ...formats.yaml_splice import dump
from ...formats.yaml_text import Document
from ...model.edits import Edit, decode
from ...model.nested import Json, dig
from ...model.reading import Reading
from . import outline, references
from . import pod as pods

# The kubelet's parser takes these as well. Windows tools write the first.
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Manifest:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self._content = content
        self._encoding = _UTF_16.get(content[:2], "utf-8")
        try:
            self.text = decode(path, content) if self._encoding == "utf-8" else content.decode(self._encoding)
        except UnicodeDecodeError:
            raise Refusal("file.unreadable", f"{path} is not the UTF-16 that it starts as") from None
        document = Document(path, self.text)
        self.pod: Json = document.data
        if (dig(self.pod, "apiVersion"), dig(self.pod, "kind")) != ("v1", "Pod") or not isinstance(self.pod.get("spec"), dict):
            raise Refusal("file.unreadable", f"{path} is no Pod manifest")
        if not dig(self.pod, "metadata", "name"):
            raise Refusal("file.unreadable", f"{path} gives its Pod no name")
        self.name = str(self.pod["metadata"]["name"])
        self.namespace = pods.namespace(self.pod)
        self.has_more_documents = document.has_more_documents
        try:
            self.references = references.find(self.pod["spec"])
        except (AttributeError, TypeError):
            raise Refusal("file.unreadable", f"{path} has a list or a mapping in the wrong place") from None

    def edit_to(self, pod: Json) -> Edit:
        document = Document(self.path, self.text)
        document.data = pod
        text = document.result()
        edit = Edit(self.path, self._content, text.encode(self._encoding), shown=(self.text, text))
        # An edited line can also hold a password. Unless all its words are known to be harmless, the outlines are compared instead.
        outlines = dump(outline.of(self.pod)), dump(outline.of(pod))
        changed = "\n".join(line for line in edit.diff().splitlines()[2:] if not line.startswith("@@"))
        without_modes = re.sub(r"[mM]ode\W+0o?[0-7]{3}\b", lambda match: match.group()[:4], changed)
        return edit if _words(without_modes) <= _words(" ".join(outlines)) else dataclasses.replace(edit, shown=outlines)


def load_all(reading: Reading, path: str | None) -> tuple[list[Manifest], list[str]]:
    """Also returns what the kubelet skips there, and why."""
    manifests, skipped = [], []
    for file in reading.listings.get(path or "", []):
        if file in reading.facts["manifests"]["oversized"]:
            skipped.append(f"{file} is larger than the kubelet reads")
        elif (content := reading.files[file]) is not None:
            try:
                manifests.append(Manifest(file, content))
            except Refusal as refusal:
                skipped.append(refusal.evidence)
    skipped += [
        f"{manifest.path} has several documents, and only the first counts" for manifest in manifests if manifest.has_more_documents
    ]
    return manifests, skipped


def duplicates(manifests: list[Manifest]) -> Iterator[Refusal]:
    """Which file wins depends on the kubelet's version and on chance."""
    paths: dict[str, list[str]] = {}
    for manifest in manifests:
        paths.setdefault(f"{manifest.namespace}/{manifest.name}", []).append(manifest.path)
    for name, twins in paths.items():
        if len(twins) > 1:
            yield Refusal("static_pods.duplicate", f"{' and '.join(twins)} define the same Pod, {name}")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
