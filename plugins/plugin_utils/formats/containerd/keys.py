"""Where each setting lives in each version of containerd's config."""

from ...model.releases import CONTAINERD_KEYS
from ..toml_statements import Path, dotted

CRI = ("plugins", "io.containerd.grpc.v1.cri")
RUNTIME = ("plugins", "io.containerd.cri.v1.runtime")
IMAGES = ("plugins", "io.containerd.cri.v1.images")
_TABLES = {"CRI": CRI, "RUNTIME": RUNTIME, "IMAGES": IMAGES}


def _path(text: str) -> Path:
    first, *rest = text.split()
    return (*(_TABLES.get(first) or (("plugins", first) if "." in first else (first,))), *rest)


# By the version that they lead to. The first that fits a key counts.
_MOVES = {version: [(_path(old), _path(new)) for old, new in moves.items()] for version, moves in CONTAINERD_KEYS["moves"].items()}
_REMOVED = [_path(text) for text in CONTAINERD_KEYS["removed"]]
_REMOVED_IN_2_4 = [_path(text) for text in CONTAINERD_KEYS["removed_in_2_4"]]


def full_name(plugin: str) -> str:
    """Of a plugin that a file without a version calls by its short name."""
    if "." in plugin:
        return plugin
    kind = "service.v1" if plugin.endswith("-service") else CONTAINERD_KEYS["short_names"].get(plugin, "grpc.v1")
    return f"io.containerd.{kind}.{plugin}"


def moved(path: Path, version: int) -> Path:
    """Where version 2's key is in that version."""
    for step in range(3, version + 1):
        path = step_to(path, step)
    return path


def step_to(path: Path, version: int) -> Path:
    for old, new in _MOVES[version]:
        if _starts_with(path, old):
            return (*(path[old.index("*")] if name == "*" else name for name in new), *path[len(old) :])
    return path


def splits(table: Path, version: int) -> bool:
    """Whether the table's keys go to different places in that version."""
    return any(len(old) > len(table) and _starts_with(table, old[: len(table)]) for old, _new in _MOVES[version])


def is_removed(path: Path) -> bool:
    return any(_starts_with(path, removed) for removed in _REMOVED)


def is_removed_in_2_4(path: Path) -> bool:
    return any(_starts_with(path, removed) for removed in _REMOVED_IN_2_4)


def shown(path: Path) -> str:
    """Without the long name of a CRI plugin."""
    return dotted(path[2:] if path[:2] in _TABLES.values() and path[2:] else path)


def _starts_with(path: Path, pattern: Path) -> bool:
    return len(path) >= len(pattern) and all(wanted.lower() in ("*", name.lower()) for name, wanted in zip(path, pattern, strict=False))
