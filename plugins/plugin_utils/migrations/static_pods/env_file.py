"""Secret variables through fileKeyRef. It reads only from an emptyDir, so an init container copies the host's files into one."""

import itertools
import re

from ...model.nested import Json, dig
from . import objects
from . import pod as pods
from .variables import Variable

_HOST_VOLUME = f"{pods.HELPER}-host"
_PLAIN_KEY = re.compile(r"[-._A-Za-z][-._A-Za-z0-9]{0,99}")
_NOBODY = 65534
_UNFIT = {"apostrophe": "holds an apostrophe", "crlf": "holds a carriage return before a newline", "large": "is too long"}


def obstacles(variables: list[Variable]) -> list[str]:
    return [f"{item.name} {_UNFIT[trait]}" for item in variables if item.secret for trait in objects.traits(item.secret) if trait in _UNFIT]


def rewrite(container: Json, variables: list[Variable]) -> tuple[list[Json], dict[str, bytes]]:
    """Returns the container's env, and the file that it reads."""
    path, entries = f"{container['name']}.env", []
    lines: dict[str, bytes] = {}
    for variable in variables:
        if variable.entry is not None:
            entries.append(variable.entry)
            continue
        stem = variable.name if _PLAIN_KEY.fullmatch(variable.name) else "VALUE"
        key = next(key for key in itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2))) if key not in lines)
        lines[key] = b"%s='%s'\n" % (key.encode(), variable.secret)
        entries.append({"name": variable.name, "valueFrom": {"fileKeyRef": {"volumeName": pods.HELPER, "path": path, "key": key}}})
    return entries, {path: b"".join(lines.values())}


def add_to_pod(spec: Json, folder: str, paths: list[str], image: str) -> None:
    copier: Json = {
        "name": pods.HELPER,
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["cp", *(f"/{_HOST_VOLUME}/{path}" for path in paths), f"/{pods.HELPER}/"],
        "securityContext": {
            "runAsUser": _NOBODY,
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": _HOST_VOLUME, "mountPath": f"/{_HOST_VOLUME}", "readOnly": True},
            {"name": pods.HELPER, "mountPath": f"/{pods.HELPER}"},
        ],
    }
    # Those of a container that it has leave the Pod's QoS class and its total as they are.
    for kind in ("requests", "limits"):
        amounts = dig(spec["containers"][0], "resources", kind, default={})
        if shared := {name: amount for name, amount in amounts.items() if name in ("cpu", "memory")}:
            copier.setdefault("resources", {})[kind] = shared
    spec["initContainers"] = [copier, *(spec.get("initContainers") or [])]
    pods.append(
        spec, "volumes", {"name": _HOST_VOLUME, "hostPath": pods.host_path(folder)}, {"name": pods.HELPER, "emptyDir": {"medium": "Memory"}}
    )
