"""How systemd starts a service, read from its files: this also works when it is stopped, and in an image."""

import posixpath
import re
import shlex
from typing import Dict, List, Optional, Tuple

from .errors import RefitError
from .host import Host

_UNIT_FOLDERS = (
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
)


class Service:
    def __init__(self, host: Host, name: str, without: Optional[str] = None) -> None:
        """`without` leaves out the drop-ins whose path ends with it."""
        self.host = host
        self.name = name
        self.drop_ins = [path for path in self._find_drop_ins() if not (without and path.endswith(without))]
        units = [f"{folder}/{name}.service" for folder in _UNIT_FOLDERS if host.exists(f"{folder}/{name}.service")]
        self._unit_files = units[:1] + self.drop_ins
        self._settings = [setting for path in self._unit_files for setting in _assignments(host.text(path))]

    def files(self) -> List[str]:
        """All that make up the command line: the unit, its drop-ins and its environment files."""
        return self._unit_files + self.environment_files()

    def exec_start(self) -> str:
        """As written, with its variables. Empty where there is no such service."""
        return "".join(self.values("ExecStart")[-1:])

    def environment(self) -> Dict[str, str]:
        variables: Dict[str, str] = {}
        for value in self.values("Environment"):
            variables.update(word.partition("=")[::2] for word in self._words(value) if "=" in word)
        for path in self.environment_files():
            variables.update(read_environment_file(self.host, path))
        return variables

    def command(self) -> List[str]:
        variables = self.environment()
        command: List[str] = []
        for word in self._words(self.exec_start().lstrip("-+!")):
            if re.fullmatch(r"\$\w+", word):
                command += self._words(variables.get(word[1:], ""))
            else:
                command.append(re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match.group(1), ""), word))
        return command

    def environment_files(self) -> List[str]:
        return [path for pattern in self.values("EnvironmentFile") for path in self.host.glob(pattern.lstrip("-"))]

    def _find_drop_ins(self) -> List[str]:
        by_name: Dict[str, str] = {}
        for folder in _UNIT_FOLDERS:
            for path in self.host.listing(f"{folder}/{self.name}.service.d", ".conf"):
                by_name.setdefault(posixpath.basename(path), path)
        return [by_name[name] for name in sorted(by_name)]

    def values(self, key: str) -> List[str]:
        values: List[str] = []
        for name, value in self._settings:
            if name == key:
                values = values + [value] if value else []
        return values

    def _words(self, text: str) -> List[str]:
        try:
            return shlex.split(text)
        except ValueError:
            raise RefitError(f"{self.name}.service has a command or a variable with an unclosed quote") from None


def services(host: Host) -> List[str]:
    return sorted({name[: -len(".service")] for folder in _UNIT_FOLDERS for name in host.names(folder) if name.endswith(".service")})


def is_enabled(host: Host, name: str) -> bool:
    folders = [f"{_UNIT_FOLDERS[0]}/{folder}" for folder in host.names(_UNIT_FOLDERS[0]) if folder.endswith(".wants")]
    return any(f"{name}.service" in host.names(folder) for folder in folders)


def is_running(host: Host, name: str) -> bool:
    """systemd keeps this link for as long as it runs the unit."""
    return f"invocation:{name}.service" in host.names("/run/systemd/units")


def read_environment_file(host: Host, path: str) -> Dict[str, str]:
    """A quoted value may span lines, and so may one whose lines end with a backslash."""
    text = host.text(path).replace("\r\n", "\n").replace("\\\n", "")
    pairs = re.findall(r"""^[ \t]*(\w+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*))""", text, re.MULTILINE)
    return {name: double.replace('\\"', '"') or single or bare.strip() for name, double, single, bare in pairs}


def flag(command: List[str], *names: str) -> Optional[str]:
    values = flag_values(command, *names)
    return values[-1] if values else None


def flag_values(command: List[str], *names: str) -> List[str]:
    """Of each `--name=value` and `--name value`, in order."""
    values = []
    for word, following in zip(command, command[1:] + [""]):
        name, equals, attached = word.partition("=")
        if name.replace("_", "-") in names:
            values.append(attached if equals else following)
    return values


def _assignments(text: str) -> List[Tuple[str, str]]:
    lines = "\n".join(line.strip() for line in text.splitlines() if not line.lstrip().startswith(("#", ";")))
    pairs = (line.partition("=") for line in lines.replace("\\\n", " ").splitlines())
    return [(name.strip(), value.strip()) for name, equals, value in pairs if equals]
