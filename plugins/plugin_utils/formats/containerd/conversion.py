"""The smallest edits that keep a config's meaning on containerd 2, or put it on a cgroup driver."""

import posixpath
from collections.abc import Iterable

from ....module_utils import versions
from ....module_utils.errors import Refusal
from ...model.edits import Edit, text_edit
from ...model.findings import Finding, finding
from ...model.nested import Json, dig
from ...model.reading import Reading
from ...model.releases import CONTAINERD, CONTAINERD_KEYS
from ..toml_statements import Path
from ..toml_text import Document, leaves
from . import formats, handlers, hosts_files, keys
from .config_set import ConfigSet
from .keys import CRI

REGISTRY = (*CRI, "registry")
# As `containerd config default` writes them.
_TRACING_DEFAULTS = ("", "containerd", 1.0)


class Conversion:
    def __init__(self, reading: Reading, path: str | None = None, is_1x: bool | None = None) -> None:
        """`is_1x` says whose meaning the files have. By default it is the running daemon's, or that of 1.x for a file that was put back."""
        containerd = reading.facts["containerd"]
        if not path and containerd["flags_unknown"]:
            raise Refusal("node.flags_unknown", containerd["flags_unknown"])
        self.path = path or containerd["config_path"]
        self.running: Json | None = containerd["running"] if self.path == containerd["config_path"] else None
        self.config = ConfigSet(self.path, reading.files, containerd["imports"])
        runs_1x = versions.older(dig(self.running, "version", default="1"), "2")
        # What is known of refit's upgrade, once that has taken effect.
        self.upgrade: Json | None = None if runs_1x else containerd.get("upgrade")
        if is_1x is None:
            is_1x = runs_1x or bool(self.upgrade and (self.upgrade["is_config_put_back"] or self.config.version == 1))
        self.is_1x = self.config.version <= 2 and is_1x
        self._old_defaults = (
            self.running if runs_1x else _noted_defaults(self.upgrade, dig(reading.facts, "journal", "origins", "containerd"))
        )
        self.findings: list[Finding] = []
        # For the proof: each replaced key's successor, and the keys that are meant to change or to leave the config.
        self.successors: dict[Path, Path] = {}
        self.intended: list[Path] = []
        self.wanted_driver: str | None = None
        self._files, self._hosts_folders = reading.files, containerd["hosts_folders"]
        self._hosts_edits: list[Edit] = []
        self._drop_marks = False
        self._modernize()

    def edits(self) -> list[Edit]:
        """The hosts files come first: the config is what puts them in force."""
        return self._hosts_edits + self.config.edits(self._drop_marks)

    def set_driver(self, driver: str) -> None:
        self.wanted_driver = driver
        if self.driver != driver:
            self._put_misplaced_keys_in_place()
        handlers.set_driver(self.config, driver, self.is_1x)

    def prepare_for(self, target: str, config_version: int | None = None) -> None:
        """At version 2 the result still suits 1.x."""
        self._drop_marks = True
        version = max(config_version or 2, self.config.version)
        if version > CONTAINERD["target_lines"][versions.line(target)]:
            raise Refusal("containerd.config_version", f"containerd {target} cannot read a config of version {version}")
        if self.has_mirrors and target in CONTAINERD["broken_with_mirrors"]:
            raise Refusal("containerd.mirrors_break_target", f"{self.path} has mirrors, and the target is {target}")
        self._refuse_losses()
        self._put_misplaced_keys_in_place()
        if self.is_1x:
            self._note_differences()
        if self.is_1x or self.upgrade:
            self._pin_defaults()
        formats.rename_listed_plugins(self.config)
        self._convert_registries(target)
        self._keep_the_pull_path(target)
        if not versions.older(target, "2.4"):
            self._prepare_for_2_4()
        left = self._imports_that_keep_their_version(target, version)
        self._declare_runc_where_needed(self.config.documents if version == 2 else left)
        if version < self.safe_version(target):
            evidence = f"NVIDIA's toolkit may write {self._toolkits_files()[0].name} again at version 4, and the main file has {version}"
            self.findings.append(finding("containerd.drop_in_version", self.path, evidence))
        formats.raise_to(self.config, version, target, left)

    def safe_version(self, target: str) -> int:
        """The lowest config version that stays safe. NVIDIA's toolkit writes its import at the highest that the daemon reads."""
        highest: int = CONTAINERD["target_lines"][versions.line(target)]
        return highest if self._toolkits_files() and _reads_each_file_alone(target) else 2

    def obstacle_to_the_start(self, release: str) -> str | None:
        """Says why that 2.x would not start with these files."""
        main = self.config.version_of(self.config.main)
        for document in self.config.documents:
            version = self.config.version_of(document)
            if version > CONTAINERD["target_lines"][versions.line(release)]:
                return f"{document.name} has version {version}, which containerd {release} cannot read"
            if version > main and _reads_each_file_alone(release):
                return f"{document.name} has version {version}, and containerd {release} refuses an import above the main file's {main}"
        return None

    def _toolkits_files(self) -> list[Document]:
        return [document for document in self.config.documents[1:] if "nvidia" in posixpath.basename(document.name)]

    def _imports_that_keep_their_version(self, target: str, version: int) -> list[Document]:
        """An edit of the toolkit's file would not last, and would then stand in the way of a rollback."""
        if not _reads_each_file_alone(target):
            return []
        is_main_raised = self.config.version_of(self.config.main) < version
        imports = self._toolkits_files() if is_main_raised else self.config.documents[1:]
        return [document for document in imports if document.get("version")]

    @property
    def has_logins(self) -> bool:
        return any(value and {"auth", "auths"} & set(path) for path, value in leaves(self.config.get(*REGISTRY) or {}))

    @property
    def has_mirrors(self) -> bool:
        return bool(self.config.get(*REGISTRY, "mirrors"))

    def _modernize(self) -> None:
        """Comes first for either migration: the removed runtimes cannot use cgroup v2 either."""
        if self.is_1x:
            self._drop_dormant_tables()
        formats.to_version_2(self.config)
        self.intended += handlers.replaced_types(self.config)
        self.successors = handlers.modernize(self.config)
        if any("default_runtime" in path for path in self.successors):
            self.intended.append((*handlers.TABLE, "default_runtime_name"))
        self.driver = handlers.driver(self.config, self.is_1x)
        if misplaced := [path for _document, path in formats.misplaced(self.config)]:
            self.findings.append(finding("containerd.setting_misplaced", self.path, f"version 2's table holds {_names(misplaced)}"))

    def _drop_dormant_tables(self) -> None:
        """A version line, or 2.x, would put them in force."""
        dormant = formats.dormant(self.config)
        if not dormant:
            return
        self.intended += dormant
        for table in dict.fromkeys(path[:2] for path in dormant):
            for document in self.config.documents:
                document.remove(table)
        self.findings.append(
            finding("containerd.settings_kept_off", self.path, f"it has no version line, so 1.x ignores {_names(dormant)}")
        )

    def _note_returning_settings(self) -> None:
        """They cannot be dropped, since they are in force whenever the import is away."""
        in_force = dict(leaves(self.config.as_1x_reads_it()))
        returning = {path: value for path, value in leaves(self.config.merged()) if path not in in_force}
        self.intended += returning
        woken = [path for path, value in returning.items() if not self._changes_nothing(path, value)]
        if woken:
            evidence = f"on 1.x an import replaces a plugin's whole table; 2.x merges them, which brings back {_names(woken)}"
            self.findings.append(finding("containerd.settings_wake_up", self.path, evidence))
        path = (*handlers.TABLE, "snapshotter")
        if path in woken and (name := self.config.get(*path)) not in ("", "overlayfs"):
            self.findings.append(
                finding("containerd.snapshotter_wakes_up", self.path, f"the snapshotter would change from overlayfs to {name}")
            )

    def _changes_nothing(self, path: Path, value: object) -> bool:
        """Whether the node has this value anyway. The cgroup driver is set to the kubelet's in any case."""
        today = {
            (*CRI, "sandbox_image"): dig(self._old_defaults, "sandbox_image"),
            (*CRI, "cni", "bin_dir"): dig(self._old_defaults, "cni_bin_dir"),
            (*handlers.TABLE, "snapshotter"): "overlayfs",
            (*handlers.TABLE, "default_runtime_name"): "runc",
            (*handlers.RUNTIMES, "runc", "runtime_type"): handlers.RUNC,
        }
        return value in ("", today.get(path)) or path[-1].lower() == "systemdcgroup"

    def _put_misplaced_keys_in_place(self) -> None:
        for document, path in list(formats.misplaced(self.config)):
            if not document.has(*keys.step_to(path, 3)):
                document.move(path, keys.step_to(path, 3))
            document.remove(path)
            for table in (path[:length] for length in range(len(path) - 1, 1, -1)):
                if document.is_empty_table(*table):
                    document.remove(table)

    def _refuse_losses(self) -> None:
        losses = [keys.shown(path) for path, value in leaves(self.config.merged()) if value and keys.is_removed(path)]
        if "aufs" in self._snapshotters():
            losses.append('snapshotter = "aufs"')
        if losses:
            raise Refusal("containerd.setting_removed", f"{self.path} uses what containerd 2 has no successor for: {', '.join(losses)}")

    def _prepare_for_2_4(self) -> None:
        losses = [path for path, value in leaves(self.config.merged()) if keys.is_removed_in_2_4(path) and value not in _TRACING_DEFAULTS]
        if self.config.get(*CRI, "enable_cdi") is False:
            losses.append((*CRI, "enable_cdi"))
        if losses:
            raise Refusal("containerd.setting_removed", f"{self.path} uses what containerd 2.4 has no successor for: {_names(losses)}")
        # 1.x does not know the list, but no Pod starts between this edit and the upgrade.
        folder = (*CRI, "cni", "bin_dir")
        for document in self.config.holders(*folder):
            self.config.set(document, (*CRI, "cni", "bin_dirs"), [self.config.get(*folder)])
        self.config.remove(*folder)
        self.intended.append((*CRI, "enable_cdi"))

    def _note_differences(self) -> None:
        self._note_returning_settings()
        now_on = [key for key in CONTAINERD_KEYS["now_on"] if self.config.get(*CRI, key) is None]
        changes = f"2.x turns on {', '.join(now_on)}" if now_on else "2.x blocks io_uring in its default seccomp profile"
        self.findings.append(finding("containerd.defaults_change", self.path, changes))
        if self.config.get(*CRI, "enable_cdi") is False:
            self.findings.append(finding("containerd.defaults_change", self.path, "enable_cdi stays off, but 2.4 always enables CDI"))
        if shims := handlers.third_party(self.config):
            evidence = ", ".join(f"the handler {name} uses {kind}" for name, kind in shims.items())
            self.findings.append(finding("containerd.third_party_shim", self.path, evidence))

    def _pin_defaults(self) -> None:
        """Built-in defaults differ between versions, and between Debian's build and upstream's."""
        config, image, folder = self.config, dig(self._old_defaults, "sandbox_image"), dig(self._old_defaults, "cni_bin_dir")
        if image and not (config.get(*CRI, "sandbox_image") or config.get(*keys.IMAGES, "pinned_images", "sandbox")):
            config.set(config.main, (*CRI, "sandbox_image"), image)
        if folder and folder != CONTAINERD["cni_bin_dir"] and not any(config.get(*CRI, "cni", key) for key in ("bin_dir", "bin_dirs")):
            config.set(config.main, (*CRI, "cni", "bin_dir"), folder)

    def _declare_runc_where_needed(self, documents: list[Document]) -> None:
        """2.3 migrates each file alone, so each needs a handler of its own."""
        for document in documents:
            table = dig(document.data, *handlers.TABLE, default={})
            if not table.get("runtimes") and set(table) & set(CONTAINERD_KEYS["lost_without_runtimes"]):
                self.config.set(document, (*handlers.RUNTIMES, "runc", "runtime_type"), handlers.RUNC)

    def _convert_registries(self, target: str) -> None:
        registry = self.config.get(*REGISTRY) or {}
        folders = str(registry.get("config_path") or "")
        if dead := hosts_files.dead_keys(registry):
            self._drop_dead_keys(dead)
            registry = self.config.get(*REGISTRY) or {}
        if files := hosts_files.build(registry):
            if folders:
                raise Refusal("containerd.setting_removed", f"{self.path} has registry.config_path beside mirrors or TLS settings")
            self._replace_with_hosts_files(registry, files)
        elif not folders and self.is_1x and not versions.older(target, CONTAINERD["default_config_path"]):
            self._keep_hosts_folders_unread(target)

    def _keep_hosts_folders_unread(self, target: str) -> None:
        """Names an empty folder, since without one the target reads those that 1.x ignores."""
        ignored = [folder for folder, found in self._hosts_folders.items() if found and folder.endswith("/certs.d")]
        if not ignored:
            return
        evidence = f"{target} reads {' and '.join(ignored)}, which 1.x ignores"
        empty = posixpath.join(posixpath.dirname(self.path), "refit-certs.d")
        if self._hosts_folders[empty]:
            self.findings.append(finding("containerd.settings_wake_up", self.path, evidence))
            return
        self.intended.append((*REGISTRY, "config_path"))
        for document in self.config.holders(*CRI)[-1:] or [self.config.main]:
            self.config.set(document, (*REGISTRY, "config_path"), empty)
        self.findings.append(finding("containerd.settings_kept_off", self.path, evidence))

    def _drop_dead_keys(self, dead: list[Path]) -> None:
        paths = [(*REGISTRY, *path) for path in dead]
        self.intended += paths
        for path in paths:
            self.config.remove(*path)
        self.findings.append(finding("containerd.registry_key_dead", self.path, f"no pull has ever matched {_names(paths)}"))

    def _keep_the_pull_path(self, target: str) -> None:
        """The transfer service, which newer versions pull through, reads one hosts folder and unpacks for few snapshotters."""
        has_several_folders = ":" in str(self.config.get(*REGISTRY, "config_path") or "")
        has_other_snapshotter = any(name not in ("", *CONTAINERD["transfer_service_snapshotters"]) for name in self._snapshotters())
        if (has_several_folders or has_other_snapshotter) and not versions.older(target, CONTAINERD["pulls_by_transfer_service"]):
            self.config.set(self.config.main, (*keys.IMAGES, "use_local_image_pull"), True)

    def _snapshotters(self) -> list[str]:
        """The default one, and those of the handlers."""
        return [value for path, value in leaves(self.config.get(*CRI) or {}) if path[-1] == "snapshotter"]

    def _replace_with_hosts_files(self, registry: Json, files: dict[str, str]) -> None:
        # Whatever lies in a folder already has been ignored so far, and must not come into force.
        for folder in (posixpath.join(posixpath.dirname(self.path), name) for name in ("certs.d", "refit-certs.d")):
            wanted = {f"{folder}/{name}/hosts.toml": text for name, text in files.items()}
            if all(path in wanted and self._files[path] == wanted[path].encode() for path in self._hosts_folders[folder]):
                break
        else:
            raise Refusal("containerd.setting_removed", f"{folder} holds other files, so the mirrors cannot move there")
        self._hosts_edits = [edit for path, text in wanted.items() for edit in text_edit(path, self._files.get(path), text)]
        old = [(*REGISTRY, "mirrors"), *((*REGISTRY, "configs", host, "tls") for host in dig(registry, "configs", default={}))]
        self.intended += [*old, (*REGISTRY, "config_path")]
        for document in {document: None for path in old for document in self.config.holders(*path)}:
            self.config.set(document, (*REGISTRY, "config_path"), folder)
        for path in old:
            self.config.remove(*path)


def _reads_each_file_alone(release: str) -> bool:
    return not versions.older(release, CONTAINERD["migrates_each_file_alone"])


def _noted_defaults(upgrade: Json | None, origin: str | None) -> Json | None:
    """Releases up to 0.2.0 took no note, so upstream's pause image for the node's old line stands in."""
    if not upgrade:
        return None
    return upgrade["defaults"] or {"sandbox_image": CONTAINERD["pause_images_of_1x"].get(versions.line(origin or ""))}


def _names(paths: Iterable[Path]) -> str:
    names = [keys.shown(path) for path in paths]
    return ", ".join(names) if len(names) <= 8 else f"{', '.join(names[:8])} and {len(names) - 8} more"
