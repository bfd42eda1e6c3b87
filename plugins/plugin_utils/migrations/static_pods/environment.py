"""Takes a Pod's environment off the API. A Secret's value never goes into the manifest, which the mirror Pod publishes."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ....module_utils import versions
from ....module_utils.errors import RefitError, Refusal
from ...model.edits import Edit
from ...model.nested import Json, dig
from ...model.releases import STATIC_PODS
from . import env_file, shell_wrapper, variables
from . import objects as api_objects
from . import pod as pods
from .variables import Variable

_STRICT_NAME = re.compile(r"[-._A-Za-z][-._A-Za-z0-9]*")
_RELAXED_NAME = re.compile(r"[ -<>-~]+")


@dataclass(frozen=True)
class Surroundings:
    """What decides how a Pod gets its secret variables."""

    kubelet_version: str | None = None
    gates: Mapping[str, object] = field(default_factory=dict)
    # By image, where the node could look into it.
    shells: Mapping[str, bool | None] = field(default_factory=dict)
    copy_image: str | None = None
    # A Pod that has the wrapper keeps it, so that a rotation brings no other change.
    keeps_wrapper: bool = False

    def without_env_files(self) -> str | None:
        """Why fileKeyRef is not used. With the gate off, it would leave the variables empty."""
        if not versions.parse(self.kubelet_version):
            raise RefitError("kubelet_version is needed for a Pod that takes a variable from a Secret")
        if versions.older(self.kubelet_version, STATIC_PODS["env_files"]):
            return f"the kubelet is older than {STATIC_PODS['env_files']}"
        if not self.gates.get("EnvFiles", self.gates.get("AllBeta", True)):
            return "the kubelet's gate EnvFiles is off"
        return "the Pod has the shell wrapper already" if self.keeps_wrapper else None


def convert(pod: Json, objects: api_objects.Objects, surroundings: Surroundings) -> tuple[list[Edit], list[Refusal]]:
    """Changes the Pod. Returns its files, and what needs a waiver."""
    spec = pod["spec"]
    resolved = [
        (item, variables.resolve(item, pods.namespace(pod), objects)) for item in pods.containers(spec) if variables.has_sources(item)
    ]
    secretive = [(container, found) for container, found in resolved if any(variable.secret for variable in found)]
    why_wrapper = surroundings.without_env_files() if secretive else None
    problems = [
        f"container {container['name']}: {', '.join(dict.fromkeys(obstacles))}"
        for container, found in resolved
        if (obstacles := list(_obstacles(container, found, surroundings, bool(why_wrapper))))
    ]
    if problems:
        way = f"{why_wrapper}, and a shell wrapper does not fit" if why_wrapper else "the variables cannot be passed on"
        raise Refusal("static_pods.environment_unsupported", f"{way}: {'; '.join(problems)}")
    consents = list(_consents([container for container, _found in secretive], surroundings, why_wrapper)) if why_wrapper else []
    files: dict[str, bytes] = {}
    for container, found in resolved:
        entries = [variable.entry for variable in found if variable.entry is not None]
        if len(entries) < len(found):
            pods.valid_name(container["name"])
            entries, own_files = (shell_wrapper if why_wrapper else env_file).rewrite(container, found)
            files.update(own_files)
        _set_env(container, entries)
    return (_add_files(pod, files, surroundings, bool(why_wrapper)) if files else []), consents


def _obstacles(container: Json, found: list[Variable], surroundings: Surroundings, with_wrapper: bool) -> Iterator[str]:
    names = _STRICT_NAME if versions.older(surroundings.kubelet_version, STATIC_PODS["relaxed_variable_names"]) else _RELAXED_NAME
    for variable in (variable for variable in found if variable.is_fetched):
        if not names.fullmatch(variable.name):
            yield f"this kubelet takes no variable named {variable.name}"
        if "binary" in api_objects.traits(variable.secret or dig(variable.entry, "value").encode()):
            yield f"{variable.name} holds a NUL or is no UTF-8"
    if not any(variable.secret for variable in found):
        return
    if with_wrapper:
        yield from shell_wrapper.obstacles(container, found, surroundings.shells.get(container["image"]))
    else:
        yield from env_file.obstacles(found)


def _consents(containers: list[Json], surroundings: Surroundings, why_wrapper: str) -> Iterator[Refusal]:
    for container in containers:
        yield Refusal("static_pods.shell_wrapper", f"container {container['name']} takes a variable from a Secret, and {why_wrapper}")
        if shell_wrapper.has_shell(container, surroundings.shells.get(container["image"])) is None:
            yield Refusal("static_pods.shell_unconfirmed", f"refit cannot see whether the image {container['image']} has /bin/sh")


def _set_env(container: Json, entries: list[Json]) -> None:
    if "env" in container:
        container["env"] = entries
        container.pop("envFrom", None)
    else:
        pods.swap(container, "envFrom", "env", entries)
    if not entries:
        del container["env"]


def _add_files(pod: Json, files: dict[str, bytes], surroundings: Surroundings, with_wrapper: bool) -> list[Edit]:
    # No volume's name starts like this.
    spec, folder = pod["spec"], f"{pods.folder(pod)}/_env"
    if taken := [item["name"] for item in pods.containers(spec) + (spec.get("volumes") or []) if item["name"].startswith(pods.HELPER)]:
        raise Refusal("static_pods.layout_unsupported", f"refit needs the name {taken[0]}, which is taken")
    if with_wrapper:
        shell_wrapper.add_to_pod(spec, folder)
    else:
        env_file.add_to_pod(spec, folder, list(files), surroundings.copy_image or STATIC_PODS["copy_image"])
    # Any user of the container could read its environment too.
    folders = [Edit(path, mode=0o755) for path in sorted({folder, *(posixpath.dirname(f"{folder}/{path}") for path in files)})]
    return folders + [Edit(f"{folder}/{path}", after=content, mode=0o644, is_secret=True) for path, content in files.items()]
