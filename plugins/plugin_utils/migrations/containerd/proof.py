"""Compares what the old binary makes of the old config with what the new one makes of the candidate."""

import copy
from collections.abc import Iterator
from typing import Any

from ....module_utils.errors import RefitError
from ...formats.containerd import keys, secrets
from ...formats.containerd.conversion import Conversion
from ...formats.containerd.keys import CRI
from ...formats.toml_statements import Path, inline, parse
from ...formats.toml_text import leaves
from ...model.nested import Json, dig
from ...model.releases import CONTAINERD_KEYS

# These have to stay even where they are a default.
_ALWAYS = [
    ("root",),
    ("state",),
    (*CRI, "sandbox_image"),
    (*CRI, "cni", "bin_dir"),
    (*CRI, "cni", "conf_dir"),
    (*CRI, "containerd", "snapshotter"),
]
# 1.x reads these only for the removed v1 runtime, whose handlers take them over as options.
_NEVER = [("version",), ("imports",), (*CRI, "systemd_cgroup"), (*CRI, "containerd", "no_pivot")]
_NEVER += [("plugins", name) for name in CONTAINERD_KEYS["removed_plugins"]]


def candidate_files(conversion: Conversion) -> list[str]:
    """For a folder where they are named 0.toml, 1.toml and so on. Only the first imports, and it imports all."""
    documents = copy.deepcopy(conversion.config.documents)
    for document in documents:
        document.remove(("imports",))
    documents[0].set(("imports",), [f"{index}.toml" for index in range(1, len(documents))])
    return [document.text for document in documents]


def losses(conversion: Conversion, dumps: dict[str, str]) -> list[str]:
    """`dumps` has `old`, `old_defaults` and `new`."""
    old, defaults, new = (_read(name, dumps[name]) for name in ("old", "old_defaults", "new"))
    written = dict(leaves(conversion.config.merged()))
    found = {_folded(path): value for path, value in leaves(new)}
    return [
        f"{keys.shown(path)} was {_shown(path, value)} and would be {_shown(path, now)}"
        for path, value in _settings(old, defaults, written, conversion)
        if not _is_kept(path, value, now := _value_in(found, conversion.successors.get(path, path), new["version"]), dig(defaults, *path))
    ]


def _settings(old: Json, defaults: Json, written: dict[Path, Any], conversion: Conversion) -> Iterator[tuple[Path, Any]]:
    exempt = {_folded(path) for path in _NEVER + conversion.intended}
    for path, value in leaves(old):
        is_written = any(keys.moved(path, version) in written for version in (2, 3, 4))
        # A handler's dump has every field, and those that nobody set are empty.
        is_set = (value != dig(defaults, *path) and value) or (is_written and (value or value is False))
        if conversion.wanted_driver and path[-1].lower() == "systemdcgroup":
            value, is_set = conversion.wanted_driver == "systemd", True
        if (is_set or path in _ALWAYS) and not any(_folded(path[:length]) in exempt for length in range(len(path) + 1)):
            yield path, value


def _value_in(found: dict[Path, Any], path: Path, version: int) -> Any:
    if path[-2:] == ("cni", "bin_dir"):
        return _value_in(found, (*path[:-1], "bin_dirs"), version) or found.get(_folded(keys.moved(path, version)))
    if path[-1] == "sched_core":
        return "SCHED_CORE=1" in found.get(("plugins", "io.containerd.shim.v1.manager", "env"), [])
    return found.get(_folded(keys.moved(path, version)))


def _is_kept(path: Path, old: Any, new: Any, old_default: Any) -> bool:
    if new is None:
        return not old or (old == old_default and path not in _ALWAYS)
    if isinstance(old, list) and isinstance(new, list):
        # A later version adds fields to the tables in a list, and names to the lists of plugins.
        return all(any(_holds(item, other) for other in new) for item in old) or path[0].endswith("_plugins")
    return bool(new in (old, [old]))


def _holds(old: Any, new: Any) -> bool:
    return all(dig(new, *path) == value for path, value in leaves(old))


def _folded(path: Path) -> Path:
    """Option names match in any case."""
    return tuple(name.lower() for name in path)


def _shown(path: Path, value: Any) -> str:
    return "gone" if value is None else inline(secrets.mask(path, value))


def _read(name: str, dump: str) -> Json:
    if not (data := parse(dump)):
        raise RefitError(f"containerd's dump of the {name.replace('_', ' ')} config is no TOML")
    # 1.x dumps a file without a version under its short names.
    plugins = sorted(dig(data, "plugins", default={}).items(), key=lambda item: "." not in item[0])
    return {**data, "plugins": {keys.full_name(plugin): table for plugin, table in plugins}}
