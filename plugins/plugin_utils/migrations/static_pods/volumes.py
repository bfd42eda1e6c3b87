"""Turns secret, configMap and projected volumes into read-only hostPath folders that hold what the kubelet would have put there."""

import posixpath
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ....module_utils.errors import Refusal
from ...model.edits import Edit
from ...model.nested import Json, dig
from . import objects as api_objects
from . import pod as pods

_DEFAULT_MODE = 0o644
_FOLDER_MODE = 0o755
_FS_GROUP_BITS = 0o440
_FILE_HOST_PATHS = ("File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice")


@dataclass
class _Tree:
    """Paths are relative to the volume."""

    files: dict[str, tuple[bytes, int]] = field(default_factory=dict, repr=False)
    folders: set[str] = field(default_factory=set)
    # Items that only the kubelet can fill in, by path.
    downward: dict[str, Json] = field(default_factory=dict)

    def has_file(self, path: str) -> bool:
        return path in self.files or path in self.downward

    def all_folders(self) -> set[str]:
        parents = {"/".join(path.split("/")[:depth]) for path in {*self.files, *self.folders} for depth in range(path.count("/") + 1)}
        return {"", *self.folders, *parents}


def convert(pod: Json, objects: api_objects.Objects) -> list[Edit]:
    """Changes the Pod, and returns its files and folders."""
    spec = pod["spec"]
    volumes = [volume for volume in spec.get("volumes") or [] if api_objects.volume_parts(volume)]
    trees = {pods.valid_name(volume["name"]): _tree(volume, pods.namespace(pod), objects) for volume in volumes}
    for volume in volumes:
        kind = next(kind for kind in ("secret", "configMap", "projected") if volume.get(kind) is not None)
        if trees[volume["name"]].downward:
            _split_off_downward(spec, volume["name"], trees[volume["name"]])
        pods.swap(volume, kind, "hostPath", pods.host_path(f"{pods.folder(pod)}/{volume['name']}"))
    for container in pods.containers(spec):
        for mount in container.get("volumeMounts") or []:
            if mount["name"] in trees:
                mount["readOnly"] = True
                _add_mount_points(trees, mount, container["volumeMounts"], spec["volumes"])
    fs_group = dig(spec, "securityContext", "fsGroup")
    if trees and fs_group is not None and not _is_number(fs_group, 2**31 - 1):
        raise Refusal("static_pods.manifest_invalid", f"the fsGroup {fs_group!r} is no group ID")
    return [edit for name, tree in trees.items() for edit in _edits(f"{pods.folder(pod)}/{name}", tree, fs_group)]


def _tree(volume: Json, namespace: str, objects: api_objects.Objects) -> _Tree:
    """Sources merge in order, and a later path wins."""
    tree, user = _Tree(), f"volume {volume['name']}"
    settings = next(volume[kind] for kind in ("secret", "configMap", "projected") if volume.get(kind) is not None)
    default_mode = _mode(settings.get("defaultMode"), _DEFAULT_MODE)
    for kind, selector in api_objects.volume_parts(volume):
        items = selector.get("items") or []
        if settings.get("defaultUser") is not None or any(item.get("user") is not None for item in items):
            raise Refusal("static_pods.layout_unsupported", f"{user} gives its files an owner, which is an alpha feature")
        if kind == "downwardAPI":
            tree.downward.update({_inside(item["path"]): {**item, "mode": _mode(item.get("mode"), default_mode)} for item in items})
            continue
        object_id = api_objects.identify(kind, namespace, selector.get("name"))
        values = api_objects.lookup(objects, object_id, selector, user).values
        for item in items or [{"key": key, "path": key} for key in sorted(values)]:
            path, mode = _inside(item["path"]), _mode(item.get("mode"), default_mode)
            if api_objects.has_key(values, str(item["key"]), object_id, selector, user):
                tree.files[path] = (values[str(item["key"])], mode)
                tree.downward.pop(path, None)
    # Empty files, for the kubelet's own to be mounted on.
    tree.files.update({path: (b"", item["mode"]) for path, item in tree.downward.items()})
    return tree


def _split_off_downward(spec: Json, name: str, tree: _Tree) -> None:
    """These items get a volume of their own, and each is mounted at its old place."""
    new_name = f"{name[:54]}-downward"
    if any(volume["name"] == new_name for volume in spec["volumes"]):
        raise Refusal("static_pods.layout_unsupported", f"refit needs the volume name {new_name}, which is taken")
    pods.append(spec, "volumes", {"name": new_name, "downwardAPI": {"items": list(tree.downward.values())}})
    for container in pods.containers(spec):
        for mount in [mount for mount in container.get("volumeMounts") or [] if mount["name"] == name]:
            if mount.get("subPathExpr"):
                raise Refusal("static_pods.layout_unsupported", f"volume {name} has downwardAPI items and is mounted with subPathExpr")
            for path in tree.downward:
                if path == _sub_path(mount):
                    mount.update(name=new_name, readOnly=True)
                elif relative := _below(f"/{path}", f"/{_sub_path(mount)}"):
                    place = posixpath.join(mount["mountPath"], relative)
                    if all(_place(other) != _place({"mountPath": place}) for other in container["volumeMounts"]):
                        pods.append(container, "volumeMounts", {"name": new_name, "mountPath": place, "subPath": path, "readOnly": True})


def _add_mount_points(trees: dict[str, _Tree], mount: Json, mounts: list[Json], volumes: list[Json]) -> None:
    """The runtime cannot create them inside a read-only mount."""
    tree, base = trees[mount["name"]], _sub_path(mount)
    if not tree.has_file(base):
        tree.folders.add(base)
    inside = [other for other in mounts if _below(_place(other), _place(mount))]
    for inner in [inner for inner in inside if not any(_below(_place(inner), _place(other)) for other in inside)]:
        if mount.get("subPathExpr"):
            raise Refusal("static_pods.layout_unsupported", f"{inner['mountPath']} lies inside a mount with subPathExpr")
        path = posixpath.join(base, _below(_place(inner), _place(mount)))
        if _is_file(inner, trees, volumes):
            tree.files.setdefault(path, (b"", _DEFAULT_MODE))
        elif not tree.has_file(path):
            tree.folders.add(path)


def _is_file(mount: Json, trees: dict[str, _Tree], volumes: list[Json]) -> bool:
    if mount["name"] in trees:
        return trees[mount["name"]].has_file(_sub_path(mount))
    volume: Json = next((volume for volume in volumes if volume["name"] == mount["name"]), {})
    parts = [volume, *dig(volume, "projected", "sources", default=[])]
    downward = [_inside(item["path"]) for part in parts for item in dig(part, "downwardAPI", "items", default=[])]
    return dig(volume, "hostPath", "type") in _FILE_HOST_PATHS or _sub_path(mount) in downward


def _edits(folder: str, tree: _Tree, fs_group: int | None) -> Iterator[Edit]:
    if both := sorted(tree.all_folders() & set(tree.files)):
        raise Refusal("static_pods.manifest_invalid", f"volume {posixpath.basename(folder)} needs {both[0]} as a file and as a folder")
    # The kubelet does not manage a hostPath's ownership, so fsGroup is applied here.
    folder_bits, file_bits = (0, 0) if fs_group is None else (stat.S_ISGID, _FS_GROUP_BITS)
    for path in sorted(tree.all_folders()):
        yield Edit(f"{folder}/{path}".rstrip("/"), mode=_FOLDER_MODE | folder_bits, gid=fs_group)
    for path, (content, mode) in tree.files.items():
        yield Edit(f"{folder}/{path}", after=content, mode=mode | file_bits, gid=fs_group, is_secret=True)


def _place(mount: Json) -> str:
    return posixpath.normpath(f"/{mount['mountPath'].lstrip('/')}")


def _below(path: str, folder: str) -> str:
    """The relative path, or nothing where it does not lie below the folder."""
    prefix = folder.rstrip("/") + "/"
    return path.removeprefix(prefix) if path.startswith(prefix) else ""


def _sub_path(mount: Json) -> str:
    return "" if posixpath.normpath(mount.get("subPath") or "") == "." else _inside(mount["subPath"])


def _is_number(value: Any, maximum: int) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and 0 <= value <= maximum


def _mode(value: Any, default: int) -> int:
    if value is not None and not _is_number(value, 0o777):
        raise Refusal("static_pods.manifest_invalid", f"the mode {value!r} is not a number from 0 to 0777")
    return default if value is None else value


def _inside(path: Any) -> str:
    normal = posixpath.normpath(str(path))
    if normal.startswith(("/", "..")) or normal == "." or ".." in str(path).split("/") or "\0" in normal:
        raise Refusal("static_pods.manifest_invalid", f"the path {path!r} leads out of its volume")
    return normal
