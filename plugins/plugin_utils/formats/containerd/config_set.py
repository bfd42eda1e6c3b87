"""containerd's main config file and its imports, as one set."""

import hashlib
import json
import posixpath
from collections.abc import Iterable, Mapping
from typing import Any

from ....module_utils.errors import Refusal
from ....module_utils.texts import BOM, decode
from ...model.edits import Edit
from ...model.nested import Json, dig, strings
from ..toml_statements import Path
from ..toml_text import Document, Register, leaves
from . import keys, secrets

_VERSIONS = (1, 2, 3, 4)


class ConfigSet:
    """`files` has the contents by path, and `imports` the files that each import's absolute pattern stands for."""

    def __init__(self, path: str, files: Mapping[str, bytes | None], imports: Mapping[str, list[str]]) -> None:
        self._files = files
        self._register: Register = {}
        self.documents = list(_load(path, files, imports, self._register))
        self.main = self.documents[0]
        self._order = {document.name: index for index, document in enumerate(self.documents)}
        self._refuse_what_cannot_be_read()
        self._may_lack_a_version = True

    @property
    def version(self) -> int:
        return max(self.version_of(document) for document in self.documents)

    def version_of(self, document: Document) -> int:
        """An import that names no version has the main file's."""
        return int(document.get("version") or self.main.get("version") or 1)

    def merged(self) -> Json:
        """As 2.x reads the set: key by key, and the later file wins."""
        result: Json = {}
        for document in self.documents:
            _merge(result, document.data)
        return result

    def as_1x_reads_it(self) -> Json:
        """A later file's table of a plugin replaces the whole of an earlier one."""
        plugins = {name: table for document in self.documents for name, table in dig(document.data, "plugins", default={}).items()}
        return {**self.merged(), "plugins": plugins}

    def get(self, *path: str) -> Any:
        """By version 2's name for the key, whichever version each file has."""
        result: Json = {}
        for document in self.holders(*path):
            _merge(result, {"value": document.get(*self.place(document, path))})
        return result.get("value")

    def place(self, document: Document, path: Path) -> Path:
        return keys.moved(path, self.version_of(document))

    def holders(self, *path: str) -> list[Document]:
        names = {name for version in _VERSIONS for name in self._register.get(keys.moved(path, version), ())}
        candidates = [self.documents[index] for index in sorted(self._order[name] for name in names)]
        return [document for document in candidates if document.has(*self.place(document, path))]

    def set(self, document: Document, path: Path, value: Any) -> None:
        if self._may_lack_a_version and self.version == 1:
            self.main.set(("version",), 2)
        self._may_lack_a_version = False
        document.set(self.place(document, path), value)

    def remove(self, *path: str) -> None:
        for document in self.holders(*path):
            document.remove(self.place(document, path))

    def digest(self) -> str:
        masked = [secrets.mask((), document.data) for document in self.documents]
        return hashlib.sha256(json.dumps(masked, sort_keys=True, default=str).encode()).hexdigest()[:12]

    def edits(self, drop_marks: bool) -> list[Edit]:
        """With `drop_marks`, a byte order mark alone is reason enough to write a file."""
        edits = []
        for document in self.documents:
            before = self._files[document.name]
            original = decode(before)
            if document.text != (original if drop_marks else original.removeprefix(BOM)):
                shown = Document(document.name, original).masked(secrets.mask), document.masked(secrets.mask)
                edits.append(Edit(document.name, before, document.text.encode(), shown=shown, is_shared=True))
        return edits

    def _refuse_what_cannot_be_read(self) -> None:
        for document in self.documents:
            version = document.data.get("version", 1)
            if isinstance(version, bool) or not isinstance(version, int):
                raise Refusal(
                    "file.unreadable", f"{document.name} has a version that is no whole number. Write it without quotes, as in version = 2"
                )
            if version not in _VERSIONS:
                raise Refusal("containerd.config_version", f"{document.name} has version {version}")
            for path, _value in leaves(document.data):
                if path[0] == "plugins" and len(path) < 3:
                    raise Refusal("file.unreadable", f"{document.name} has a value where the table {'.'.join(path)} belongs")
            if {"cri", keys.CRI[1]} & set(strings(document.data.get("disabled_plugins"))):
                raise Refusal("containerd.cri_disabled", f"{document.name} turns the CRI plugin off, so the kubelet does not use this file")


def _load(main: str, files: Mapping[str, bytes | None], imports: Mapping[str, list[str]], register: Register) -> Iterable[Document]:
    """In containerd's order: breadth first, and each file once."""
    queue, queued, patterns = [main], {main}, set()
    for path in queue:
        document = Document(path, decode(files[path]), register)
        for entry in strings(document.data.get("imports")):
            pattern = posixpath.normpath(posixpath.join(posixpath.dirname(path), entry))
            if pattern in patterns:
                continue
            patterns.add(pattern)
            found = imports.get(pattern)
            if found is None or any(files[name] is None for name in found):
                raise Refusal("containerd.config_imports", f"{path} imports {entry}, which cannot be read")
            queue += [name for name in found if name not in queued]
            queued.update(found)
        yield document


def _merge(into: Json, other: Json) -> None:
    for key, value in other.items():
        if isinstance(value, dict):
            if not isinstance(into.get(key), dict):
                into[key] = {}
            _merge(into[key], value)
        else:
            into[key] = value
