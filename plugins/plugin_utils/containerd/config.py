"""containerd's config file: what it means, and the smallest edits that keep that meaning."""

import re
from collections.abc import Iterator
from typing import Any

from ...module_utils import versions
from ...module_utils.errors import Refusal
from ..edits import Edit, decode, text_edit
from ..nested import Json, dig, strings
from ..releases import CONTAINERD
from .toml_text import Document

_CRI = "io.containerd.grpc.v1.cri"
_RUNTIME_PLUGIN_FROM_VERSION_3 = "io.containerd.cri.v1.runtime"
_RUNC = "io.containerd.runc.v2"
_SECRET_KEY = re.compile(r"auths?|headers?|password|identitytoken", re.IGNORECASE)


class Config:
    def __init__(self, path: str, content: bytes | None) -> None:
        self.path = path
        self._content = content
        self._document = Document(path, decode(path, content))
        self._has_settings = bool(self._document.data)
        self._is_edited = False
        self._refuse_what_cannot_be_read()
        plugin = _CRI if self._document.data.get("version", 2) == 2 else _RUNTIME_PLUGIN_FROM_VERSION_3
        self._cri = ("plugins", plugin)
        self._runtimes = (*self._cri, "containerd", "runtimes")

    @property
    def cgroup_driver(self) -> str:
        """`mixed` where runc-based handlers disagree."""
        drivers = {"systemd" if self._uses_systemd(name) else "cgroupfs" for name in self._runc_handlers()}
        return "mixed" if len(drivers) > 1 else next(iter(drivers), "none")

    @property
    def has_mirrors(self) -> bool:
        return bool(self._get("registry", "mirrors"))

    @property
    def sandbox_image(self) -> str | None:
        pinned = dig(self._document.data, "plugins", "io.containerd.cri.v1.images", "pinned_images", "sandbox")
        return self._get("sandbox_image") or pinned or None

    def without_secrets(self) -> Json:
        return _replace_secrets(self._document.data)

    def edits(self) -> list[Edit]:
        if not self._is_edited:
            return []
        return text_edit(self.path, self._content, self._document.text, tuple(_secrets(self._document.data)))

    def set_cgroup_driver(self, driver: str) -> None:
        for name in self._runc_handlers():
            if self._uses_systemd(name) != (driver == "systemd"):
                if not self._get("containerd", "runtimes", name, "runtime_type"):
                    self._set((*self._runtimes, name), "runtime_type", _RUNC)
                for spelling in self._driver_spellings(name) or ["SystemdCgroup"]:
                    self._set((*self._runtimes, name, "options"), spelling, driver == "systemd")

    def prepare_for_version_2(self, running: Json | None) -> None:
        """`running` is what the old daemon says of itself. The result still suits 1.x."""
        if self._cri[1] != _CRI or (running and not versions.older(running["version"], "2")):
            return
        if losses := list(self._losses()):
            raise Refusal("containerd.setting_removed", f"{self.path} uses what containerd 2 drops or misreads: {', '.join(losses)}")
        self._is_edited = self._is_edited or (self._content or b"").startswith(b"\xef\xbb\xbf")
        if not self._get("containerd", "runtimes") and any(
            self._get("containerd", key) is not None for key in CONTAINERD["lost_without_runtimes"]
        ):
            self._set((*self._runtimes, "runc"), "runtime_type", _RUNC)
        # Built-in defaults differ between versions, and between Debian's build and upstream's.
        if (image := dig(running, "sandbox_image")) and not self._get("sandbox_image"):
            self._set(self._cri, "sandbox_image", image)
        if (folder := dig(running, "cni_bin_dir")) and folder != CONTAINERD["cni_bin_dir"] and not self._get("cni", "bin_dir"):
            self._set((*self._cri, "cni"), "bin_dir", folder)

    def _refuse_what_cannot_be_read(self) -> None:
        data = self._document.data
        if {"cri", _CRI} & set(strings(data.get("disabled_plugins"))):
            raise Refusal("containerd.cri_disabled", f"{self.path} turns the CRI plugin off, so the kubelet does not use this file")
        if data.get("imports"):
            raise Refusal("containerd.config_imports", f"{self.path} imports {', '.join(strings(data['imports']))}")
        if data and data.get("version") not in (2, 3, 4):
            raise Refusal("containerd.config_version", f"{self.path} has no `version = 2` line")
        if data.get("version", 2) > 2 and dig(data, "plugins", _CRI, "containerd"):
            raise Refusal("containerd.config_version", f"{self.path} has version {data['version']}, and runtimes in version 2's table")

    def _losses(self) -> Iterator[str]:
        for pattern in CONTAINERD["removed_settings"]:
            yield from (".".join(path) for path, value in _matches(self._get(), pattern.split(".")) if value)
        for path, runtime_type in _matches(self._get(), ["containerd", "runtimes", "*", "runtime_type"]):
            if runtime_type in CONTAINERD["removed_runtimes"]:
                yield f"{'.'.join(path)} = {runtime_type}"
        if self._get("containerd", "snapshotter") == "aufs":
            yield "the aufs snapshotter"
        if ":" in str(self._get("registry", "config_path")):
            yield "registry.config_path with several folders"

    def _runc_handlers(self) -> list[str]:
        declared = self._get("containerd", "runtimes") or {}
        names = [name for name in declared if dig(declared, name, "runtime_type", default=_RUNC if name == "runc" else None) == _RUNC]
        is_built_in = "runc" not in declared and (self._get("containerd", "default_runtime_name") or "runc") == "runc"
        return names + ["runc"] * is_built_in

    def _driver_spellings(self, handler: str) -> list[str]:
        """Option names match in any case, and the last in sorted order wins."""
        return sorted(name for name in self._get("containerd", "runtimes", handler, "options") or {} if name.lower() == "systemdcgroup")

    def _uses_systemd(self, handler: str) -> bool:
        return any(self._get("containerd", "runtimes", handler, "options", name) is True for name in self._driver_spellings(handler)[-1:])

    def _get(self, *keys: str) -> Any:
        return dig(self._document.data, *self._cri, *keys)

    def _set(self, table: tuple[str, ...], key: str, value: Any) -> None:
        if not self._has_settings:
            self._document.set((), "version", 2)
        self._document.set(table, key, value)
        self._is_edited = True


def _matches(data: Any, pattern: list[str], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if not pattern:
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            if pattern[0].lower() in ("*", key.lower()):
                yield from _matches(value, pattern[1:], (*path, key))


def _secrets(data: Any) -> list[str]:
    if not isinstance(data, dict):
        return [password for text in strings(data) for password in re.findall(r"://([^/@]+)@", text)]
    return [secret for key, value in data.items() for secret in (strings(value) if _SECRET_KEY.fullmatch(key) else _secrets(value))]


def _replace_secrets(data: Json) -> Json:
    return {
        key: _replace_secrets(value) if isinstance(value, dict) else value
        for key, value in data.items()
        if not _SECRET_KEY.fullmatch(key) and (isinstance(value, dict) or not _secrets(value))
    }
