"""apt and dnf, as far as one upgrade and its undoing need them."""

import os
import re
import shutil
from typing import Dict, List, Union

from .. import versions
from ..errors import RefitError
from ..host import Host
from . import package_locks

# systemctl then ignores the restart that a package's scripts ask for.
_HELD_BACK = {"SYSTEMD_OFFLINE": "1", "DEBIAN_FRONTEND": "noninteractive"}
_DNF = ("dnf", "--assumeyes", "--disableplugin=versionlock", "--downloadonly")
# There a version lock is an exclude.
_DNF5 = ("dnf5", "download", "--setopt=disable_excludes=*")
_NO_WAY_BACK = (
    "{} is in no repository any more, so there would be no way back. Use refit_containerd_source=tarball, which leaves it installed"
)


class Apt:
    def __init__(self, host: Host) -> None:
        self.host = host

    def owner(self, program: str) -> str:
        return self.host.output("dpkg-query", "--search", program).partition(":")[0]

    def download(self, package: str, version: str, new: str, old: str) -> None:
        if not self._offered(package, version):
            package_locks.run(self.host, "apt-get", "update")
        offered = self._offered(package, version)
        if not offered:
            raise RefitError(f"apt offers no {package} {version}")
        options = ["--simulate", "--no-install-recommends", "--no-remove", "--allow-change-held-packages"]
        plan = self.host.run("apt-get", "install", *options, f"{package}={offered}")
        for name, installed, wanted in re.findall(r"^Inst (\S+) (?:\[(\S+)\] )?\((\S+)", plan, re.MULTILINE):
            self.host.run("apt-get", "download", f"{name}={wanted}", folder=new)
            if installed:
                self._keep(name, installed, old)

    def extract(self, package_file: str, folder: str) -> None:
        self.host.run("dpkg-deb", "--extract", package_file, folder)

    def name_of(self, package_file: str) -> str:
        return os.path.basename(package_file).partition("_")[0]

    def install(self, package_files: List[str]) -> None:
        held = set(self.host.run("apt-mark", "showhold").split()) & set(map(self.name_of, package_files))
        package_locks.run(self.host, "dpkg", "--install", "--force-confold", "--force-downgrade", *package_files, variables=_HELD_BACK)
        if held:
            package_locks.run(self.host, "apt-mark", "hold", *sorted(held))

    def remove(self, packages: List[str]) -> None:
        package_locks.run(self.host, "dpkg", "--remove", *packages, variables=_HELD_BACK)

    def _offered(self, package: str, version: str) -> str:
        rows = re.findall(r"\| +(\S+) +\|", self.host.run("apt-cache", "madison", package))
        return next((row for row in rows if versions.plain(row.rpartition(":")[2]) == version), "")

    def _keep(self, name: str, version: str, folder: str) -> None:
        cached = self.host.glob("/var/cache/apt/archives/{}_{}_*.deb".format(name, version.replace(":", "%3a")))
        try:
            shutil.copy(cached[0], folder) if cached else self.host.run("apt-get", "download", f"{name}={version}", folder=folder)
        except RefitError:
            raise RefitError(_NO_WAY_BACK.format(f"{name} {version}")) from None


class Dnf:
    def __init__(self, host: Host) -> None:
        self.host = host

    def owner(self, program: str) -> str:
        return self.host.output("rpm", "--query", "--file", "--queryformat=%{NAME}", program)

    def download(self, package: str, version: str, new: str, old: str) -> None:
        self._fetch_with_dependencies(f"{package}-{version}", new)
        for installed in filter(None, (self.host.output("rpm", "--query", self.name_of(path)).strip() for path in self.host.listing(new))):
            try:
                self._fetch_again(installed, old)
            except RefitError:
                raise RefitError(_NO_WAY_BACK.format(installed)) from None
        # dnf checks signatures only when it installs.
        self.host.run("rpmkeys", "--checksig", *self.host.listing(new), *self.host.listing(old))

    def extract(self, package_file: str, folder: str) -> None:
        self.host.run("sh", "-c", 'rpm2archive - <"$0" | tar -xzf - -C "$1"', package_file, folder)

    def name_of(self, package_file: str) -> str:
        return os.path.basename(package_file).rsplit("-", 2)[0]

    def install(self, package_files: List[str]) -> None:
        package_locks.run(self.host, "rpm", "--upgrade", "--oldpackage", "--replacepkgs", *package_files, variables=_HELD_BACK)

    def remove(self, packages: List[str]) -> None:
        for package in [package for package in packages if self.host.output("rpm", "--query", package)]:
            package_locks.run(self.host, "rpm", "--erase", package, variables=_HELD_BACK)

    def _fetch_with_dependencies(self, package: str, folder: str) -> None:
        self.host.run(*_DNF, f"--destdir={folder}", "install", package)

    def _fetch_again(self, package: str, folder: str) -> None:
        self.host.run(*_DNF, f"--destdir={folder}", "reinstall", package)


class Dnf5(Dnf):
    """It wants a command's options after the command, and its `install` has no --destdir."""

    def _fetch_with_dependencies(self, package: str, folder: str) -> None:
        self.host.run(*_DNF5, "--resolve", f"--destdir={folder}", package)

    def _fetch_again(self, package: str, folder: str) -> None:
        self.host.run(*_DNF5, f"--destdir={folder}", package)


Manager = Union[Apt, Dnf]


def brings_runc(host: Host) -> bool:
    """Whether runc is a file of containerd's own package, as it is of Docker's. Asking dpkg itself would be slow."""
    listed = "".join(host.text(path) for path in host.glob("/var/lib/dpkg/info/containerd*.list"))
    if not listed and host.exists("/usr/bin/rpm"):
        listed = host.output("rpm", "--query", "--list", "containerd.io")
    return "bin/runc\n" in listed


def of(host: Host) -> Manager:
    managers: Dict[str, Manager] = {"/usr/bin/apt-get": Apt(host), "/usr/bin/dnf5": Dnf5(host), "/usr/bin/dnf": Dnf(host)}
    for program, manager in managers.items():
        if host.exists(program):
            return manager
    raise RefitError("this node has neither apt nor dnf. Use refit_containerd_source=tarball")
