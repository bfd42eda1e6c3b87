"""A Pod without the texts that could be passwords. It converts as the Pod does, so facts and diffs carry it in the Pod's place."""

import json
import re
from typing import Any

from ....module_utils.sandboxes import REVISION
from ...model.nested import Json, dig
from . import pod as pods
from . import shell_wrapper, variables

_HIDDEN = "(not shown)"
_VARIABLE_NAME = re.compile(r"[-._A-Za-z0-9]+")
_SPEC_FIELDS = ("serviceAccountName", "serviceAccount", "imagePullSecrets", "resourceClaims", "hostUsers", "restartPolicy")
_CONTAINER_FIELDS = ("name", "image", "imagePullPolicy", "envFrom", "volumeMounts", "securityContext", "resources")
_VOLUME_FIELDS = ("name", "secret", "configMap", "projected", "hostPath", "emptyDir", "downwardAPI")
_HANDLERS = ("startupProbe", "livenessProbe", "readinessProbe", "lifecycle", "postStart", "preStop", "exec")


def of(pod: Json) -> Json:
    spec = pod["spec"]
    outline = _pick(spec, _SPEC_FIELDS)
    if dig(spec, "securityContext", "fsGroup") is not None:
        outline["securityContext"] = _pick(spec["securityContext"], ("fsGroup",))
    outline.update({key: [_container(item) for item in spec[key]] for key in pods.CONTAINER_LISTS if spec.get(key)})
    if spec.get("volumes"):
        outline["volumes"] = [_volume(volume) for volume in spec["volumes"]]
    metadata = _pick(pod["metadata"], ("name", "namespace", "uid"))
    if pods.revision(pod):
        metadata["annotations"] = _pick(pod["metadata"]["annotations"], (REVISION,))
    return dict(json.loads(json.dumps({"metadata": metadata, "spec": outline}, default=str)))


def _container(container: Json) -> Json:
    outline = {**_pick(container, _CONTAINER_FIELDS), **_commands(container)}
    if container.get("env"):
        outline["env"] = [
            {**_pick(entry, ("name", "valueFrom")), **({"value": _masked(entry["value"])} if entry.get("value") else {})}
            for entry in container["env"]
        ]
    return outline


def _commands(holder: Json) -> Json:
    found = {key: [_word(word) for word in _list(holder[key])] for key in ("command", "args") if holder.get(key)}
    inner = {key: _commands(holder[key]) for key in _HANDLERS if holder.get(key)}
    return {**found, **{key: commands for key, commands in inner.items() if commands}}


def _volume(volume: Json) -> Json:
    """The options of other kinds can hold credentials."""
    others = {kind: _pick(source, ("secretRef",)) for kind, source in volume.items() if kind not in _VOLUME_FIELDS and source is not None}
    return {**_pick(volume, _VOLUME_FIELDS), **others}


def _word(word: Any) -> str:
    is_plain = shell_wrapper.is_shell(word) or word in [*shell_wrapper.PREFIX, "cp"] or re.fullmatch(rf"/{pods.HELPER}[-\w./]*", str(word))
    return str(word) if is_plain else _masked(word)


def _masked(text: Any) -> str:
    return " ".join([_HIDDEN, *(f"$({name})" for name in sorted(variables.references(text)) if _VARIABLE_NAME.fullmatch(name))])


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TypeError
    return value


def _pick(mapping: Json, keys: tuple[str, ...]) -> Json:
    return {key: value for key, value in mapping.items() if key in keys}
