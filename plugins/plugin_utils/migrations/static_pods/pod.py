"""Reading and changing a Pod as plain data."""

import re
from typing import Any

from ....module_utils.errors import Refusal
from ....module_utils.probes.static_pods import FOLDER
from ....module_utils.sandboxes import REVISION
from ...model.nested import Json, dig

CONTAINER_LISTS = ("initContainers", "containers", "ephemeralContainers")
# In the name of everything that refit adds to a Pod for its secret variables.
HELPER = "refit-env"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")


def namespace(pod: Json) -> str:
    return str(dig(pod, "metadata", "namespace") or "default")


def revision(pod: Json) -> str | None:
    """Counts refit's conversions of the Pod. A new value makes the kubelet start it anew."""
    value = dig(pod, "metadata", "annotations", REVISION)
    return None if value is None else str(value)


def folder_name(pod: Json) -> str:
    return f"{valid_name(namespace(pod))}_{valid_name(pod['metadata']['name'])}"


def folder(pod: Json) -> str:
    return f"{FOLDER}/{folder_name(pod)}"


def containers(spec: Json) -> list[Json]:
    return [container for key in CONTAINER_LISTS for container in spec.get(key) or []]


def exec_actions(container: Json) -> list[Json]:
    """Of its probes and hooks. The runtime starts them beside the container's own process."""
    handlers = [container.get(key) for key in ("startupProbe", "livenessProbe", "readinessProbe")]
    handlers += [dig(container, "lifecycle", key) for key in ("postStart", "preStop")]
    return [dig(handler, "exec") for handler in handlers if dig(handler, "exec", "command")]


def host_path(path: str) -> Json:
    # DirectoryOrCreate would hide missing files.
    return {"path": path, "type": "Directory"}


def valid_name(name: Any) -> str:
    """Names become parts of paths, on the node and in the API."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise Refusal("static_pods.manifest_invalid", f"{name!r} is no valid name")
    return name


def append(mapping: Json, key: str, *items: Any) -> None:
    mapping[key] = [*(mapping.get(key) or []), *items]


def swap(mapping: Json, old_key: str, new_key: str, value: Any) -> None:
    """Keeps the key's place."""
    items = [(new_key, value) if key == old_key else (key, item) for key, item in mapping.items() if key != new_key]
    mapping.clear()
    mapping.update(items)
