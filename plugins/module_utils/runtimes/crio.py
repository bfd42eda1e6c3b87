"""CRI-O. Its flags beat its variables, those its drop-ins, and those its main file."""

import re
from typing import Dict, List, Optional

from ..units import Service, flag
from .runtime import Driver, Runtime

_IN_A_FILE = r"""\bcgroup_manager["']?[ \t]*=[ \t]*["']+"""
_IN_THE_UNIT = r"""(?:--cgroup-manager|CONTAINER_CGROUP_MANAGER)[= \t"']+"""


class Crio(Runtime):
    NAME = "cri-o"
    LABEL = "CRI-O"
    SOCKET = "crio.sock"

    def units(self) -> List[str]:
        return ["crio"]

    def sources(self) -> List[str]:
        service = Service(self.host, self.units()[0])
        return service.files() + self._configs(service)

    def driver(self) -> Driver:
        service = self._daemon("crio")
        given = _given(service, "cgroup-manager")
        if given:
            return Driver(given, f"{service.name}.service")
        configs = self._configs(service)
        found = [Driver(name, path) for path in configs for name in re.findall(rf"(?m)^[^#\n]*{_IN_A_FILE}(\w+)", self.host.text(path))]
        return found[-1] if found else Driver("systemd", configs[0])

    def on_systemd(self) -> Dict[str, str]:
        """The only groups for conmon that cgroupfs allows are right for systemd too."""
        service, driver = self._daemon("crio"), self.driver()
        if driver.name == "systemd":
            return {}
        if _given(service, "cgroup-manager"):
            return self._replacing(service.files(), _IN_THE_UNIT)
        return self._replacing([driver.path], _IN_A_FILE)

    def data_folders(self) -> List[str]:
        texts = "\n".join(map(self.host.text, ["/etc/containers/storage.conf", *self.sources()]))
        return re.findall(r"""(?m)^\s*(?:graph)?root\s*=\s*["'](/[^"']+)""", texts)[-1:] or ["/var/lib/containers/storage"]

    def _configs(self, service: Service) -> List[str]:
        """It reads every file in the folder, whatever its suffix."""
        main = _given(service, "config", "-c") or "/etc/crio/crio.conf"
        return [main, *self.host.walk(_given(service, "config-dir", "-d") or "/etc/crio/crio.conf.d", "")]


def _given(service: Service, name: str, *short: str) -> Optional[str]:
    return flag(service.command(), f"--{name}", *short) or service.environment().get("CONTAINER_" + name.upper().replace("-", "_"))
