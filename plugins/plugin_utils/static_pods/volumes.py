"""The files that the kubelet would have put in a secret or configMap volume."""

import base64
import posixpath
import stat
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from ...module_utils.errors import Refusal
from ..edits import Edit
from ..nested import Json

_DEFAULT_MODE = 0o644


@dataclass(frozen=True)
class Source:
    volume: str
    kind: str
    namespace: str
    name: str
    optional: bool
    default_mode: int
    items: list[Json]

    @classmethod
    def of(cls, volume: Json, namespace: str) -> "Source | None":
        for key, kind, name_key in (("secret", "Secret", "secretName"), ("configMap", "ConfigMap", "name")):
            if (spec := volume.get(key)) is not None:
                default_mode = _mode(spec.get("defaultMode"), _DEFAULT_MODE)
                items = [
                    {"key": str(item["key"]), "path": _inside(item["path"]), "mode": _mode(item.get("mode"), default_mode)}
                    for item in spec.get("items") or []
                ]
                return cls(
                    volume["name"], kind, namespace, str(spec.get(name_key) or ""), spec.get("optional") is True, default_mode, items
                )
        return None

    @property
    def object_id(self) -> str:
        return f"{self.kind}/{self.namespace}/{self.name}"

    def as_json(self) -> Json:
        return asdict(self)

    def select(self, keys: Collection[str] | None) -> list[Json]:
        """The items to write, given the object's keys, or None for an object that does not exist."""
        if keys is None and not self.optional:
            raise Refusal("static_pods.source_missing", f"volume {self.volume} needs {self.object_id}, which does not exist")
        missing = [item["key"] for item in self.items if item["key"] not in (keys or ())]
        if missing and not self.optional:
            raise Refusal("static_pods.source_missing", f"volume {self.volume} needs the key {missing[0]} of {self.object_id}")
        if self.items:
            return [item for item in self.items if item["key"] not in missing]
        return [{"key": key, "path": _inside(key), "mode": self.default_mode} for key in sorted(keys or ())]

    def edits(self, folder: str, api_object: Json | None, fs_group: int | None) -> list[Edit]:
        data = None if api_object is None else payload(api_object)
        items = {item["path"]: item for item in self.select(data)}
        folders = {folder} | {posixpath.join(folder, *path.split("/")[:depth]) for path in items for depth in range(1, path.count("/") + 1)}
        # The kubelet does not manage a hostPath's ownership, so fsGroup is applied here.
        folder_mode, file_bits = (0o755, 0) if fs_group is None else (0o755 | stat.S_ISGID, 0o440)
        return [Edit(path, mode=folder_mode, gid=fs_group) for path in sorted(folders)] + [
            Edit(f"{folder}/{path}", after=(data or {})[item["key"]], mode=item["mode"] | file_bits, gid=fs_group, is_secret=True)
            for path, item in items.items()
        ]


def payload(api_object: Json) -> dict[str, bytes]:
    encoded, plain = ("data", "stringData") if api_object["kind"] == "Secret" else ("binaryData", "data")
    try:
        data = {
            key: base64.b64decode("".join((value or "").split()), validate=True) for key, value in (api_object.get(encoded) or {}).items()
        }
        return data | {key: (value or "").encode() for key, value in (api_object.get(plain) or {}).items()}
    except (ValueError, AttributeError):
        name = api_object["metadata"]["name"]
        raise Refusal(
            "static_pods.source_missing", f"{api_object['kind']} {name} has a value that is no string, or no base64 under {encoded}"
        ) from None


def _mode(value: Any, default: int) -> int:
    if value is not None and (isinstance(value, bool) or not isinstance(value, int) or not 0 <= value <= 0o777):
        raise Refusal("static_pods.manifest_invalid", f"the mode {value!r} is not a number from 0 to 0777")
    return default if value is None else value


def _inside(path: Any) -> str:
    normal = posixpath.normpath(str(path))
    if normal.startswith(("/", "..")) or normal == "." or ".." in str(path).split("/") or "\0" in normal:
        raise Refusal("static_pods.manifest_invalid", f"the path {path!r} leads out of its volume")
    return normal
