"""Docker behind cri-dockerd, which takes Docker's driver when it starts."""

import contextlib
import json
import re
from typing import Any, Dict, List

from .. import units
from ..errors import Refusal
from ..texts import decode
from ..units import Service, flag, flag_values
from .runtime import Driver, Runtime

_OPTION = "native.cgroupdriver="


class Docker(Runtime):
    NAME = "docker"
    LABEL = "Docker"
    SOCKET = "cri-dockerd.sock"
    DATA = ("/var/lib/docker",)

    def units(self) -> List[str]:
        """Kubespray has its own name for the second."""
        return ["docker", "cri-dockerd" if "cri-dockerd" in units.services(self.host) else "cri-docker"]

    def sources(self) -> List[str]:
        return [*self._service().files(), self._path()]

    def driver(self) -> Driver:
        service = self._daemon("dockerd")
        by_flag = flag_values(service.command(), "--exec-opt")
        names = [option[len(_OPTION) :] for option in by_flag or self._config().get("exec-opts") or [] if option.startswith(_OPTION)]
        return Driver(names[-1] if names else None, f"{service.name}.service" if by_flag else self._path())

    def on_systemd(self) -> Dict[str, str]:
        """Docker does not start with an option that is both a flag and in its file."""
        driver, path = self.driver(), self._path()
        if driver.name == "systemd":
            return {}
        if driver.name or driver.path != path:
            return self._replacing([path] if driver.path == path else self._service().files(), re.escape(_OPTION))
        config, text = self._config(), decode(self.host.read(path))
        options = [*(config.get("exec-opts") or []), _OPTION + "systemd"]
        if not config or "exec-opts" in config:
            return {path: json.dumps({**config, "exec-opts": options}, indent=2) + "\n"}
        return {path: re.sub(r"\{(\s*)", rf'{{\1"exec-opts": {json.dumps(options)},\1', text, count=1)}

    def data_folders(self) -> List[str]:
        root = flag(self._service().command(), "--data-root")
        with contextlib.suppress(Refusal):
            root = root or self._config().get("data-root")
        return [str(root)] if root else list(self.DATA)

    def _service(self) -> Service:
        return Service(self.host, self.units()[0])

    def _path(self) -> str:
        return flag(self._service().command(), "--config-file") or "/etc/docker/daemon.json"

    def _config(self) -> Dict[str, Any]:
        with contextlib.suppress(ValueError, AttributeError, RecursionError):
            config: Dict[str, Any] = json.loads(self.host.text(self._path()).strip() or "{}")
            options = config.get("exec-opts") or []
            if isinstance(options, list) and all(isinstance(option, str) for option in options):
                return config
        raise Refusal("file.unreadable", f"{self._path()} is no JSON object with a list as its exec-opts")
