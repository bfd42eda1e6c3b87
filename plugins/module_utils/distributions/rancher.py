"""k3s and RKE2: one unit writes the configs, and runs the kubelet, containerd and kube-proxy."""

import re
from typing import Any, Dict, List, Optional, Sequence

from .. import units
from ..errors import Refusal
from ..host import Host
from ..launch import Launch
from ..units import flag, flag_values
from . import rancher_config
from .distribution import Containerd, Distribution

KUBELET_KEY = "kubelet-arg"
PROXY_KEY = "kube-proxy-arg"
_KEYS = (KUBELET_KEY, PROXY_KEY, "data-dir", "container-runtime-endpoint", "docker", "disable-kube-proxy", "protect-kernel-defaults")
_STATE = "/run/k3s/containerd"


class K3s(Distribution):
    NAME = LABEL = "k3s"
    # The installer can give the unit a suffix.
    UNITS: Sequence[str] = ("k3s", "k3s-*")
    TRIED_ON = "files and an imitation of RKE2"
    CONVERTS_STATIC_PODS = True
    CONTAINERD_2 = ("1.31.6", "1.32.2")
    NFTABLES: Sequence[str] = ("1.31.0",)
    _PROGRAMS: Sequence[str] = ("data/current/bin", "data/current/bin/aux")

    def __init__(self, host: Host, unit: str) -> None:
        super().__init__(host, unit)
        service = self.service()
        self._command, self._variables = service.command(), service.environment()
        self._main = self._variable("CONFIG_FILE") or flag(self._command, "--config", "-c") or f"/etc/rancher/{self.NAME}/config.yaml"
        self._files = rancher_config.files(host, self._main)
        self._obstacle: Optional[str] = None
        self._config: Dict[str, List[str]] = {key: [] for key in _KEYS}
        try:
            self._config = rancher_config.merged(host, self._files, _KEYS)
        except Refusal as refusal:
            self._obstacle = refusal.evidence
        if not {"server", "agent"} & set(self._command[1:]):
            self._obstacle = f"{unit}.service does not start `{self.NAME} server` or `{self.NAME} agent`"
        given = flag(self._command, "--data-dir", "-d") or "".join(self._config["data-dir"]) or self._variable("DATA_DIR")
        self._data = (given or f"/var/lib/rancher/{self.NAME}").rstrip("/")
        self._kubelet_folder = f"{self._data}/agent/etc/kubelet.conf.d"

    def kubelet(self) -> Launch:
        return Launch(self._command[:1] + _as_flags(self._values(KUBELET_KEY)), f"{self.unit}.service", self._obstacle)

    def kubelet_defaults(self) -> List[str]:
        flags = [f"--kubeconfig={self._data}/agent/kubelet.kubeconfig", f"--container-runtime-endpoint={self._endpoint()}"]
        if self._is_on("protect-kernel-defaults"):
            flags.append("--protect-kernel-defaults")
        if self._has_kubelet_folder():
            return flags
        # Before 1.32 the kubelet gets only flags.
        flags += [f"--pod-manifest-path={self._data}/agent/pod-manifests", "--fail-swap-on=false"]
        return [*flags, "--cgroup-driver=systemd"] if self.containerd() else flags

    def kubelet_configs(self, command: List[str]) -> List[str]:
        """Each start copies what --config and --config-dir name into the folder, so the sources stand in the copies' places."""
        if not self._has_kubelet_folder():
            return super().kubelet_configs(command)
        places = {path: path for path in self.host.walk(self._kubelet_folder, ".conf")}
        main, folder = flag(command, "--config"), (flag(command, "--config-dir") or "").rstrip("/")
        if main and not main.startswith(self._kubelet_folder):
            places[f"{self._kubelet_folder}/10-cli-config.conf"] = main
        for path in self.host.walk(folder, ".conf") if folder and not folder.startswith(self._kubelet_folder) else []:
            places[f"{self._kubelet_folder}/20-cli-config-dir{path[len(folder) :]}"] = path
        return [places[place] for place in sorted(places, key=lambda place: place.split("/"))]

    def kubelet_argument_files(self) -> List[str]:
        return [] if self._ranchers_file() or flag(self._command, f"--{KUBELET_KEY}") else self._files

    def containerd(self) -> Optional[Containerd]:
        socket, config = f"{_STATE}/containerd.sock", f"{self._data}/agent/etc/containerd/config.toml"
        if not self._endpoint().endswith(socket):
            return None
        folders = [f"{self._data}/{folder}" for folder in self._PROGRAMS]
        command = [f"{folders[0]}/containerd", "-c", config, "-a", socket, "--state", _STATE, "--root", f"{self._data}/agent/containerd"]
        return Containerd(self.unit, socket, config, command, folders)

    def stale_containerd_files(self) -> List[str]:
        templates = [f"{self._data}/agent/etc/containerd/{name}.toml.tmpl" for name in ("config-v3", "config")]
        return [
            f"{path} does not extend the base template, so it keeps the paths and settings of the release that it was copied from"
            for path in [path for path in templates if self.host.exists(path)][:1]
            if not re.search(r'\{\{-?\s*template\s+"base"', self.host.text(path))
        ]

    def data_folders(self) -> List[str]:
        return [f"{self._data}/{name}" for name in ("agent/containerd", "server/db", "storage")]

    def is_server(self) -> bool:
        return "server" in self._command[1:]

    def has_etcd(self) -> bool:
        return self.is_server() and self.host.is_folder(f"{self._data}/server/db/etcd/member")

    def etcd_config(self) -> Optional[str]:
        return f"{self._data}/server/db/etcd/config" if self.has_etcd() else None

    def proxy(self) -> Optional[Dict[str, Any]]:
        if self._is_on("disable-kube-proxy"):
            return None
        drop_in, unsupported = f"{self._main}.d/zz-refit-kube-proxy.yaml", self._obstacle
        in_the_unit = _as_flags(flag_values(self._command, f"--{PROXY_KEY}"))
        found: Dict[str, Any] = {"flags": _as_flags(self._values(PROXY_KEY)), "drop_in": drop_in, "unsupported": unsupported}
        if unsupported:
            return found
        others = [path for path in self._files if path != drop_in]
        later = [path for path in others if path != self._main and path > drop_in and rancher_config.read(self.host, path, [PROXY_KEY])]
        if self._ranchers_file():
            unsupported = f"Rancher writes {self._ranchers_file()}; set {PROXY_KEY} in the cluster's machineGlobalConfig"
        elif later:
            unsupported = f"{later[0]} sets {PROXY_KEY}, and would overrule {drop_in}"
        found["flags_without_drop_in"] = _as_flags(rancher_config.merged(self.host, others, [PROXY_KEY])[PROXY_KEY]) + in_the_unit
        found["command_files"] = self.service().files() if flag(in_the_unit, "--proxy-mode") else []
        return dict(found, unsupported=unsupported, is_running=units.is_running(self.host, self.unit))

    def _values(self, key: str) -> List[str]:
        return self._config[key] + flag_values(self._command, f"--{key}")

    def _is_on(self, key: str) -> bool:
        given = [word.partition("=")[2] or "true" for word in self._command if word.partition("=")[0] == f"--{key}"]
        return "".join((self._config[key] + given)[-1:]).lower() in ("true", "yes", "on", "1")

    def _variable(self, name: str) -> Optional[str]:
        return self._variables.get(f"{self.NAME.upper()}_{name}")

    def _endpoint(self) -> str:
        own = "/run/k3s/cri-dockerd/cri-dockerd.sock" if self._is_on("docker") else f"{_STATE}/containerd.sock"
        return "".join(self._values("container-runtime-endpoint")[-1:]) or f"unix://{own}"

    def _has_kubelet_folder(self) -> bool:
        return self.host.exists(f"{self._kubelet_folder}/00-{self.NAME}-defaults.conf")

    def _ranchers_file(self) -> str:
        return "".join(path for path in self._files if path.endswith("/50-rancher.yaml"))


class Rke2(K3s):
    NAME = "rke2"
    LABEL = "RKE2"
    UNITS: Sequence[str] = ("rke2-server", "rke2-agent")
    TRIED_ON = "an imitation"
    NFTABLES: Sequence[str] = ("1.34.10", "1.35.7", "1.36.3")
    IS_NFTABLES_EXPERIMENTAL = True
    _PROGRAMS: Sequence[str] = ("bin",)


def _as_flags(arguments: List[str]) -> List[str]:
    """An argument may have dashes or not, and a switch no value."""
    return ["--" + argument.lstrip("-") + ("" if "=" in argument else "=true") for argument in arguments]
