"""What one visit to a node brought back. It holds the files' secrets, so it never becomes a variable."""

import base64
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...module_utils.host import Host
from ...module_utils.probes import containerd, kubelet
from .edits import Edit
from .nested import Json


@dataclass(frozen=True, repr=False)
class Reading:
    facts: Json
    files: dict[str, bytes | None]
    listings: dict[str, list[str]]
    is_live: bool
    # The files that `after` has renewed.
    edited: frozenset[str] = frozenset()

    @classmethod
    def from_result(cls, result: Json) -> "Reading":
        files = {path: None if content is None else base64.b64decode(content) for path, content in result["files"].items()}
        return cls(result["facts"], files, result["listings"], result["is_live"])

    def as_host(self) -> Host:
        return _FilesAsHost(self.files)

    def after(self, edits: Iterable[Edit]) -> "Reading":
        """Returns the reading as it will be once these edits are made, so that the next edit starts from their result.

        The files are renewed, and so is what the probes derive from them. What the node runs, and how it boots, stay as read.
        """
        written = {edit.path: edit.after for edit in edits if edit.is_removal or (edit.after is not None and not edit.variables)}
        if not written:
            return self
        files = {**self.files, **written}
        host, facts = _FilesAsHost(files), dict(self.facts)
        # Behind a script, the flags came from the process, and no edit reaches them.
        if "kubelet" in facts and not facts["kubelet"]["wrapper"]:
            facts["kubelet"] = {**facts["kubelet"], **kubelet.probe(host)}
        if runtime := facts.get("containerd"):
            folders = {
                folder: sorted({*(path for path in paths if path not in written), *host.glob(f"{folder}/*/*")})
                for folder, paths in runtime["hosts_folders"].items()
            }
            facts["containerd"] = {**runtime, "hosts_folders": folders, "imports": containerd.imports(host, [runtime["config_path"]])}
        listings = {path: listed if listed == [path] else host.listing(path) for path, listed in self.listings.items()}
        return Reading(facts, files, listings, self.is_live, self.edited.union(written))


class _FilesAsHost(Host):
    """A host that has only the files of a reading, so that the node's own probes can run on them."""

    def __init__(self, files: dict[str, bytes | None]) -> None:
        self.is_live = False
        self._files = {posixpath.normpath(path): content for path, content in files.items() if content is not None}

    def exists(self, path: str) -> bool:
        return self.read(path) is not None

    def is_script(self, path: str) -> bool:
        return False

    def read(self, path: str) -> bytes | None:
        return self._files.get(posixpath.normpath(path))

    def names(self, folder: str) -> list[str]:
        return [posixpath.basename(path) for path in self._files if posixpath.dirname(path) == posixpath.normpath(folder)]

    def listing(self, folder: str, suffix: str = "") -> list[str]:
        return [posixpath.join(folder, name) for name in sorted(self.names(folder)) if name.endswith(suffix) and not name.startswith(".")]

    def walk(self, folder: str, suffix: str) -> list[str]:
        top = posixpath.normpath(folder)
        names = [posixpath.relpath(path, top) for path in self._files if path.startswith(f"{top}/") and path.endswith(suffix)]
        return [posixpath.join(folder, name) for name in sorted(names, key=lambda name: name.split("/"))]

    def glob(self, pattern: str) -> list[str]:
        if self.exists(pattern):
            return [pattern]
        return sorted(path for path in self._files if PurePosixPath(path).match(pattern or "/"))
