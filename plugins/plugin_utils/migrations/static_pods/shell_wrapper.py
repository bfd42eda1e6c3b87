"""Secret variables for a kubelet without fileKeyRef: a shell reads them from a host file, and then becomes the container's command."""

import re
import shlex
from collections.abc import Iterator

from ....module_utils.texts import decode
from ...model.nested import Json
from . import pod as pods
from .variables import Variable, references

PREFIX = ["/bin/sh", "-c", f'. /.{pods.HELPER}/variables && exec "$@"', pods.HELPER]
_SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# A shell resets these or refuses to set them, and its complaint may quote the value.
_RESERVED = re.compile(r"_|IFS|OPTIND|LINENO|PPID|E?UID|GROUPS|RANDOM|SECONDS|SHLVL|PWD|OLDPWD|SHELLOPTS|BASH(OPTS|PID|_\w+)?")
_SHELLS = re.compile(r"(/usr)?/bin/(ba|da|a)?sh|(ba|da|a)?sh")


def is_shell(word: object) -> bool:
    return isinstance(word, str) and bool(_SHELLS.fullmatch(word))


def has_shell(container: Json, seen_in_image: bool | None) -> bool | None:
    """None where neither the image nor the manifest tells."""
    commands = [container.get("command") or [None], *(action["command"] for action in pods.exec_actions(container))]
    return (any(is_shell(command[0]) for command in commands) or None) if seen_in_image is None else seen_in_image


def obstacles(container: Json, variables: list[Variable], seen_in_image: bool | None) -> Iterator[str]:
    if seen_in_image is False:
        yield f"the image {container.get('image')} has no /bin/sh"
    if not container.get("command"):
        yield "it has no command in the manifest"
    hidden: set[str] = set()
    for variable in variables:
        yield from (f"the variable {variable.name} expands $({name})" for name in sorted(variable.uses & hidden))
        if variable.secret:
            hidden.add(variable.name)
        if not _SHELL_NAME.fullmatch(variable.name) or _RESERVED.fullmatch(variable.name):
            yield f"a shell does not pass on a variable named {variable.name}"
    expanded = {
        "command": container.get("command") or [],
        "args": container.get("args") or [],
        "subPathExpr": [mount.get("subPathExpr") for mount in container.get("volumeMounts") or []],
    }
    for field, texts in expanded.items():
        yield from (f"{field} expands $({name})" for name in sorted(hidden) if any(name in references(text) for text in texts))


def rewrite(container: Json, variables: list[Variable]) -> tuple[list[Json], dict[str, bytes]]:
    """Wraps the container's commands. Returns its env, and the file that they read."""
    for holder in (container, *pods.exec_actions(container)):
        holder["command"] = PREFIX + holder["command"]
    mount = {"name": pods.HELPER, "mountPath": f"/.{pods.HELPER}", "subPath": container["name"], "readOnly": True}
    pods.append(container, "volumeMounts", mount)
    script = "".join(f"export {item.name}={shlex.quote(decode(item.secret))}\n" for item in variables if item.secret)
    return [item.entry for item in variables if item.entry is not None], {f"{container['name']}/variables": script.encode()}


def add_to_pod(spec: Json, folder: str) -> None:
    pods.append(spec, "volumes", {"name": pods.HELPER, "hostPath": pods.host_path(folder)})
