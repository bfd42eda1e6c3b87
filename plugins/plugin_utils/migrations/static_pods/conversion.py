"""One Pod without its references to the API. Pure: the same code converts the real Pod and tries its outline in an assessment."""

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import dataclass

from ....module_utils.errors import Refusal
from ...model.edits import Edit
from ...model.nested import Json, dig
from . import environment, references, variables, volumes
from . import objects as api_objects
from . import pod as pods
from .environment import Surroundings


@dataclass(frozen=True, repr=False)
class Conversion:
    pod: Json
    # Below the Pod's own folder, parents first.
    files: list[Edit]
    # The IDs of the Secrets whose credentials the node needs.
    pull_secrets: list[str]
    # What may only be done behind a waiver.
    consents: list[Refusal]


def convert(original: Json, objects: api_objects.Objects, surroundings: Surroundings | None) -> Conversion:
    """Whole or not at all, since the kubelet would still reject half of a Pod. Without surroundings, the environment is left as it is."""
    pod = copy.deepcopy(original)
    spec = pod["spec"]
    if others := [str(reference) for reference in references.find(spec) if not reference.is_convertible]:
        raise Refusal("static_pods.reference_unsupported", f"no file can stand for: {', '.join(others)}")
    pods.folder_name(pod)
    if not spec.get("containers") or spec.get("ephemeralContainers"):
        raise Refusal("static_pods.manifest_invalid", "a static Pod needs containers, and can have no ephemeral ones")
    if dig(pod, "metadata", "uid"):
        raise Refusal("static_pods.layout_unsupported", "with metadata.uid set, the kubelet does not start a changed Pod anew")
    files = volumes.convert(pod, objects)
    env_files, consents = environment.convert(pod, objects, surroundings) if surroundings else ([], [])
    if (files or env_files) and spec.get("hostUsers") is False:
        raise Refusal("static_pods.layout_unsupported", "the Pod has a user namespace of its own")
    _drop_service_account(spec)
    pull_secrets = _take_pull_secrets(pod, objects)
    consents += [Refusal("static_pods.pull_secret", f"the Pod pulls with {object_id}") for object_id in pull_secrets]
    return Conversion(pod, files + env_files, pull_secrets, consents)


@contextlib.contextmanager
def naming(path: str) -> Iterator[None]:
    """Says which manifest a refusal is about, and turns a Pod of the wrong shape into one."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.finding, f"{path}: {refusal.evidence.removeprefix(path).lstrip(': ')}") from None
    except KeyError as error:
        raise Refusal("static_pods.manifest_invalid", f"{path}: an entry lacks the field {error}") from None
    except (AttributeError, TypeError):
        raise Refusal("static_pods.manifest_invalid", f"{path}: a field has a value of the wrong type") from None


def _drop_service_account(spec: Json) -> None:
    """A static Pod never got its token. All that it could see was the name."""
    names = [spec.pop(key) for key in ("serviceAccountName", "serviceAccount") if spec.get(key)]
    for entry in (entry for container in pods.containers(spec) for entry in container.get("env") or []):
        if names and dig(entry, "valueFrom", "fieldRef", "fieldPath") == "spec.serviceAccountName":
            pods.swap(entry, "valueFrom", "value", variables.literal(entry["name"], names[0])["value"])


def _take_pull_secrets(pod: Json, objects: api_objects.Objects) -> list[str]:
    """The kubelet passes over one that does not exist."""
    names = [entry["name"] for entry in pod["spec"].get("imagePullSecrets") or [] if dig(entry, "name")]
    if names:
        del pod["spec"]["imagePullSecrets"]
    object_ids = [api_objects.identify("Secret", pods.namespace(pod), name) for name in dict.fromkeys(names)]
    return [object_id for object_id in object_ids if objects.get(object_id)]
