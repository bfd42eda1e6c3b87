"""Takes config files from one version of the format to a higher one."""

from collections.abc import Iterator

from ....module_utils import versions
from ...model.nested import strings
from ..toml_statements import Path
from ..toml_text import Document, leaves
from . import keys
from .config_set import ConfigSet

_PLUGIN_LISTS = ("disabled_plugins", "required_plugins")
_SCHED_CORE = ("plugins", "io.containerd.runtime.v2.task", "sched_core")
_SHIM_ENVIRONMENT = ("plugins", "io.containerd.shim.v1.manager", "env")


def dormant(config: ConfigSet) -> list[Path]:
    """Without a version line, 1.x looks only for short plugin names."""
    found = [path for path, _value in leaves(config.merged()) if path[0] == "plugins" and "." in path[1]]
    return found if config.version == 1 else []


def misplaced(config: ConfigSet) -> Iterator[tuple[Document, Path]]:
    """Version 2's keys in a later file. containerd 2.0 to 2.2 ignore them, and 2.3 applies them."""
    for document in [document for document in config.documents if config.version_of(document) > 2]:
        yield from ((document, path) for path, _value in leaves(document.data) if keys.step_to(path, 3) != path)


def to_version_2(config: ConfigSet) -> None:
    """A set that names no plugin means the same in every version, and stays as it is."""
    if config.version > 1 or not any(config.merged().get(key) for key in ("plugins", *_PLUGIN_LISTS)):
        return
    for document in config.documents:
        for name in [name for name in document.get("plugins", default={}) if "." not in name]:
            document.move(("plugins", name), ("plugins", keys.full_name(name)))
        for key in [key for key in _PLUGIN_LISTS if document.data.get(key)]:
            document.set((key,), [keys.full_name(name) for name in strings(document.data[key])])
        if document is config.main or "version" in document.data:
            document.set(("version",), 2)


def rename_listed_plugins(config: ConfigSet) -> None:
    """containerd's own migration leaves the old name in these lists, where it matches nothing. 1.x ignores a disabled name that it does not know."""
    for document in config.documents:
        for key in _PLUGIN_LISTS:
            names = strings(document.data.get(key))
            renamed = [keys.step_to(("plugins", name), 3)[1] if name != keys.CRI[1] else name for name in names]
            if renamed != names:
                document.set((key,), list(dict.fromkeys((names if key == "disabled_plugins" else []) + renamed)))


def raise_to(config: ConfigSet, version: int, target: str, left: list[Document]) -> None:
    """Takes all files but those that are `left` to one version: 2.0 to 2.2 lose settings otherwise."""
    for document, own in [(document, max(config.version_of(document), 2)) for document in config.documents if document not in left]:
        for step in range(own + 1, version + 1):
            (_before_version_3 if step == 3 else _before_version_4)(document)
            _move(document, (), step)
            if step == 3 and not versions.older(target, "2.1"):
                _list_the_cni_folder(document)
        if own < version:
            document.set(("version",), version)


def _move(document: Document, table: Path, version: int) -> None:
    for name, value in list(document.get(*table, default={}).items()):
        path = (*table, name)
        if isinstance(value, dict) and keys.splits(path, version) and not _moves_whole(path, value, version):
            _move(document, path, version)
            if keys.step_to(path, version) != path and not any(leaves(document.get(*path, default={}))):
                document.remove(path)
        elif (new := keys.step_to(path, version)) != path:
            document.move(path, new)


def _moves_whole(table: Path, value: object, version: int) -> bool:
    new = keys.step_to(table, version)
    return new != table and all(keys.step_to((*table, *path), version) == (*new, *path) for path, _leaf in leaves(value))


def _before_version_3(document: Document) -> None:
    if document.get(*_SCHED_CORE):
        document.set(_SHIM_ENVIRONMENT, ["SCHED_CORE=1"])
    document.remove(_SCHED_CORE)
    # Renamed where it stands, so that its handler's table moves as one.
    for name in document.get(*keys.CRI, "containerd", "runtimes", default={}):
        handler = (*keys.CRI, "containerd", "runtimes", name)
        document.move((*handler, "sandbox_mode"), (*handler, "sandboxer"))


def _before_version_4(document: Document) -> None:
    """From version 4 on, the ttrpc socket and the TCP service no longer follow the gRPC socket's settings."""
    grpc = document.get("grpc", default={})
    if grpc.get("address") and not document.get("ttrpc", "address"):
        document.set(("ttrpc", "address"), f"{grpc['address']}.ttrpc")
        for key in [key for key in ("uid", "gid") if grpc.get(key)]:
            document.set(("ttrpc", key), grpc[key])
    for key in [key for key in ("max_recv_message_size", "max_send_message_size") if grpc.get(key) and grpc.get("tcp_address")]:
        document.set((*keys.step_to(("grpc", "tcp_address"), 4)[:2], key), grpc[key])


def _list_the_cni_folder(document: Document) -> None:
    table = (*keys.RUNTIME, "cni")
    if folder := document.get(*table, "bin_dir"):
        document.move((*table, "bin_dir"), (*table, "bin_dirs"))
        document.set((*table, "bin_dirs"), [folder])
