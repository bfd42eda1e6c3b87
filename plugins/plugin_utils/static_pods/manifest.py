"""One static Pod manifest, and its conversion to hostPath volumes."""

import dataclasses
import json
import posixpath
import re
from collections.abc import Iterator, Mapping

import yaml

from ...module_utils.errors import Refusal
from ..edits import Edit, decode, text_edit
from ..nested import Json, dig
from ..yaml_text import Document
from . import references
from .volumes import Source

# Apart from the journal, so that pruning backups cannot break a Pod.
FOLDER = "/var/lib/refit-static-pods"
SOURCES_FORMAT = 1
_VOLUME_KEYS = set(
    "name secret secretName configMap items key path mode defaultMode optional hostPath type mountPath subPath readOnly".split()
)
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")


class Manifest:
    def __init__(self, path: str, content: bytes | None) -> None:
        self.path = path
        self._content = content
        self._document = Document(path, decode(path, content))
        pod = self._document.data
        if dig(pod, "kind") != "Pod" or not isinstance(pod.get("spec"), dict):
            raise Refusal("file.unreadable", f"{path} is no Pod manifest")
        self._spec: Json = pod["spec"]
        self.name = str(dig(pod, "metadata", "name"))
        self.namespace = str(dig(pod, "metadata", "namespace") or "default")
        try:
            self.references = references.find(self._spec)
        except (AttributeError, TypeError):
            raise Refusal("file.unreadable", f"{path} has a list or a mapping in the wrong place") from None
        self._folder = f"{FOLDER}/{self.namespace}_{self.name}"

    @property
    def is_converted(self) -> bool:
        return any(str(dig(volume, "hostPath", "path")).startswith(FOLDER + "/") for volume in self._spec.get("volumes") or [])

    def sources(self) -> list[Source]:
        """Refuses a Pod that cannot be converted whole, since the kubelet would still reject half of one."""
        if others := [str(reference) for reference in self.references if not reference.is_convertible]:
            raise Refusal("static_pods.reference_unsupported", f"{self.path} has: {', '.join(others)}")
        try:
            sources = [source for volume in self._spec.get("volumes") or [] if (source := Source.of(volume, self.namespace))]
            for name in [self.name, self.namespace] * bool(sources) + [name for source in sources for name in (source.volume, source.name)]:
                if not _NAME.fullmatch(name):
                    raise Refusal("static_pods.manifest_invalid", f"{name!r} is no valid name")
            self._refuse_what_files_cannot_keep({source.volume for source in sources})
        except (AttributeError, KeyError, TypeError):
            raise Refusal("static_pods.manifest_invalid", f"{self.path} has a volume or a mount that lacks a field") from None
        except Refusal as refusal:
            raise Refusal(refusal.finding, f"{self.path}: {refusal.evidence}") from None
        return sources

    def manifest_edits(self) -> list[Edit]:
        names = {source.volume for source in self.sources()}
        if not names:
            return []
        document = Document(self.path, decode(self.path, self._content))
        for index, volume in enumerate(self._spec["volumes"]):
            if volume.get("name") in names:
                kind = "secret" if volume.get("secret") is not None else "configMap"
                # DirectoryOrCreate would hide missing files.
                document.replace(
                    ("spec", "volumes", index, kind), "hostPath", {"path": f"{self._folder}/{volume['name']}", "type": "Directory"}
                )
        for key, index, container in self._containers():
            for mount_index, mount in enumerate(container.get("volumeMounts") or []):
                if mount["name"] in names:
                    document.set(("spec", key, index, "volumeMounts", mount_index, "readOnly"), True)
        return [self._without_neighbours(edit, document.data["spec"]) for edit in text_edit(self.path, self._content, document.result())]

    def edits(self, objects: Mapping[str, Json | None]) -> list[Edit]:
        """The files come first, so that the kubelet never sees a manifest without them."""
        sources = self.sources()
        if not sources:
            return []
        # The folders that Pods mount keep the kubelet's modes; this one keeps other host users out.
        edits = [Edit(FOLDER, mode=0o700), Edit(self._folder, mode=0o700)]
        for source in sources:
            edits += source.edits(
                f"{self._folder}/{source.volume}", objects.get(source.object_id), dig(self._spec, "securityContext", "fsGroup")
            )
        for source in sources:
            record = json.dumps({"format": SOURCES_FORMAT, "manifest": self.path, **source.as_json()}, indent=1)
            edits.append(Edit(f"{self._folder}/_{source.volume}.json", after=record.encode(), mode=0o600, is_secret=True))
        return edits + self.manifest_edits()

    def _containers(self) -> Iterator[tuple[str, int, Json]]:
        for key in references.CONTAINER_LISTS:
            yield from ((key, index, container) for index, container in enumerate(self._spec.get(key) or []))

    def _without_neighbours(self, edit: Edit, edited: Json) -> Edit:
        """In JSON or flow style an edited line can also hold a password. Then only the volumes and their mounts are shown."""
        changed = [line for line in edit.diff().splitlines()[2:] if not line.startswith("@@")]
        if {key for line in changed for key in re.findall(r"(\w+)[\"']?\s*:", line)} <= _VOLUME_KEYS:
            return edit
        return dataclasses.replace(edit, shown=(_volumes_of(self._spec), _volumes_of(edited)))

    def _refuse_what_files_cannot_keep(self, names: set[str]) -> None:
        if names and self._spec.get("hostUsers") is False:
            raise Refusal("static_pods.layout_unsupported", "the Pod has a user namespace of its own")
        for _key, _index, container in self._containers():
            mounts = [(mount["name"], posixpath.normpath(mount["mountPath"])) for mount in container.get("volumeMounts") or []]
            for name, outer in mounts:
                if name in names and (inner := [path for _name, path in mounts if path.startswith(outer + "/")]):
                    raise Refusal("static_pods.layout_unsupported", f"{inner[0]} is mounted inside the volume {name}")


def _volumes_of(spec: Json) -> str:
    containers = [container for key in references.CONTAINER_LISTS for container in spec.get(key) or []]
    mounts = {f"volumeMounts of {container.get('name')}": container.get("volumeMounts") for container in containers}
    return yaml.safe_dump({**mounts, "volumes": spec["volumes"]}, sort_keys=False)


def load_all(files: Mapping[str, bytes | None]) -> tuple[list[Manifest], list[str]]:
    """Also returns why the kubelet skips each of the other files."""
    manifests, skipped = [], []
    for path, content in files.items():
        try:
            manifests.append(Manifest(path, content))
        except Refusal as refusal:
            skipped.append(refusal.evidence)
    return manifests, skipped


def refuse_duplicates(manifests: list[Manifest]) -> None:
    for manifest in manifests:
        twins = [other.path for other in manifests if (other.namespace, other.name) == (manifest.namespace, manifest.name)]
        if manifest.references and len(twins) > 1:
            raise Refusal("static_pods.duplicate", f"{' and '.join(twins)} define the same Pod, {manifest.namespace}/{manifest.name}")
