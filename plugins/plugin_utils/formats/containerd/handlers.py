"""The CRI's runtime handlers: their cgroup driver, and the ways of declaring them that 2.x has removed."""

from collections.abc import Iterator

from ....module_utils.errors import Refusal
from ...model.nested import Json, dig
from ...model.releases import CONTAINERD_KEYS
from ..toml_statements import Path
from ..toml_text import Document, leaves
from .config_set import ConfigSet
from .keys import CRI

RUNC = "io.containerd.runc.v2"
TABLE = (*CRI, "containerd")
RUNTIMES = (*TABLE, "runtimes")
_V1_RUNTIME = "io.containerd.runtime.v1.linux"
_OLD_HANDLERS = {"default_runtime": "default", "untrusted_workload_runtime": "untrusted"}


def driver(config: ConfigSet, is_1x: bool) -> str:
    """`mixed` where the runc-based handlers disagree, and `none` where there is none."""
    table = _table(config, is_1x)
    drivers = {"systemd" if _uses_systemd(handler) else "cgroupfs" for handler in _runc_based(table).values()}
    return "mixed" if len(drivers) > 1 else next(iter(drivers), "none")


def third_party(config: ConfigSet) -> dict[str, str]:
    types = {name: dig(handler, "runtime_type", default=RUNC) for name, handler in (config.get(*RUNTIMES) or {}).items()}
    return {name: kind for name, kind in types.items() if kind != RUNC}


def set_driver(config: ConfigSet, wanted: str, is_1x: bool) -> None:
    for name, handler in _runc_based(_table(config, is_1x=False)).items():
        if _uses_systemd(handler) != (wanted == "systemd"):
            for document in config.holders(*RUNTIMES, name) or [config.main]:
                _set_driver_in(config, document, name, wanted)
    if not is_1x:
        return
    differing = [name for name, handler in _runc_based(_table(config, is_1x)).items() if _uses_systemd(handler) != (wanted == "systemd")]
    # The last file with a CRI table is all that 1.x reads.
    for document in config.holders(*CRI)[-1:]:
        for name in differing:
            _set_driver_in(config, document, name, wanted)


def modernize(config: ConfigSet) -> dict[Path, Path]:
    """Replaces what only 1.x knows with what 1.x and 2.x both do. Returns each replaced key's successor."""
    successors: dict[Path, Path] = {}
    # The same the other way round, since a successor may be replaced in its turn.
    replaced_by: dict[Path, list[Path]] = {}
    for document in [document for document in config.documents if config.version_of(document) == 2]:
        for old, new in _replacements(config, document):
            for path, _value in leaves(document.get(*old)):
                source, target = (*old, *path), (*new, *path)
                firsts = replaced_by.pop(source, [])
                if source not in successors:
                    firsts.append(source)
                successors.update(dict.fromkeys(firsts, target))
                replaced_by.setdefault(target, []).extend(firsts)
            document.move(old, new)
    return successors


def replaced_types(config: ConfigSet) -> list[Path]:
    """The keys whose value `modernize` changes on purpose."""
    types = [(path, value) for path, value in leaves(config.get(*TABLE) or {}, TABLE) if path[-1] == "runtime_type"]
    return [path for path, value in types if value in CONTAINERD_KEYS["removed_runtimes"]]


def _replacements(config: ConfigSet, document: Document) -> Iterator[tuple[Path, Path]]:
    """Each is made before the next is looked for."""
    for old, name in _OLD_HANDLERS.items():
        if document.get(*TABLE, old, "runtime_type"):
            if document.get(*RUNTIMES, name):
                raise Refusal("containerd.setting_removed", f"{document.name} has both containerd.{old} and a handler named {name}")
            if not document.get(*RUNTIMES):
                # Declaring a handler takes the built-in one away from 1.x.
                document.set((*RUNTIMES, "runc", "runtime_type"), RUNC)
            yield (*TABLE, old), (*RUNTIMES, name)
            if name == "default":
                document.set((*TABLE, "default_runtime_name"), name)
    on_v1_runtime = False
    for name, handler in document.get(*RUNTIMES, default={}).items():
        options = (*RUNTIMES, name, "options")
        for old, option in (("runtime_engine", "BinaryName"), ("runtime_root", "Root")):
            if dig(handler, old):
                yield (*RUNTIMES, name, old), (*options, _spellings(handler, option)[-1])
        if dig(handler, "runtime_type") in CONTAINERD_KEYS["removed_runtimes"]:
            document.set((*RUNTIMES, name, "runtime_type"), RUNC)
        if dig(handler, "runtime_type") == _V1_RUNTIME:
            on_v1_runtime = True
            _leave_the_v1_runtime(config, document, name)
    if on_v1_runtime:
        for path in ((*CRI, "systemd_cgroup"), (*TABLE, "no_pivot"), ("plugins", _V1_RUNTIME)):
            document.remove(path)


def _leave_the_v1_runtime(config: ConfigSet, document: Document, name: str) -> None:
    options = (*RUNTIMES, name, "options")
    for old, new in (("Runtime", "BinaryName"), ("RuntimeRoot", "Root")):
        document.move((*options, old), (*options, new))
    # Only that runtime read these.
    inherited = {
        "SystemdCgroup": config.get(*CRI, "systemd_cgroup"),
        "NoPivotRoot": config.get(*TABLE, "no_pivot"),
        "BinaryName": config.get("plugins", _V1_RUNTIME, "runtime"),
        "Root": config.get("plugins", _V1_RUNTIME, "runtime_root"),
    }
    for option, value in inherited.items():
        if value and value != "runc" and not document.get(*options, option):
            document.set((*options, option), value)


def _set_driver_in(config: ConfigSet, document: Document, name: str, wanted: str) -> None:
    handler = document.get(*config.place(document, (*RUNTIMES, name)), default={})
    if not handler.get("runtime_type"):
        config.set(document, (*RUNTIMES, name, "runtime_type"), RUNC)
    for spelling in _spellings(handler, "SystemdCgroup"):
        config.set(document, (*RUNTIMES, name, "options", spelling), wanted == "systemd")


def _table(config: ConfigSet, is_1x: bool) -> Json:
    return dict(dig(config.as_1x_reads_it(), *TABLE, default={}) if is_1x else config.get(*TABLE) or {})


def _runc_based(table: Json) -> dict[str, Json]:
    declared = table.get("runtimes") or {}
    found = {name: handler for name, handler in declared.items() if dig(handler, "runtime_type", default=name == "runc" and RUNC) == RUNC}
    is_built_in = "runc" not in declared and (table.get("default_runtime_name") or "runc") == "runc"
    return {**found, **({"runc": {}} if is_built_in else {})}


def _spellings(handler: Json, option: str) -> list[str]:
    """Option names match in any case, and the last in sorted order wins."""
    return sorted(name for name in dig(handler, "options", default={}) if name.lower() == option.lower()) or [option]


def _uses_systemd(handler: Json) -> bool:
    return dig(handler, "options", _spellings(handler, "SystemdCgroup")[-1]) is True
