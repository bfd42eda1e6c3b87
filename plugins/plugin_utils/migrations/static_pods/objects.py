"""What a Secret or a ConfigMap holds, and which part of it a Pod uses."""

import base64
import hashlib
import hmac
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ....module_utils.errors import Refusal
from ....module_utils.texts import STRAY_BYTE, decode
from ...model.nested import Json, dig
from ...model.releases import STATIC_PODS
from . import pod as pods

_KEY = re.compile(r"(?!\.\.|\.$)[-._A-Za-z0-9]+")
# What can keep a value out of an environment, each with a sample that has only this trait.
_TRAITS = {
    "empty": b"",
    "apostrophe": b"'",
    "crlf": b"\r\n",
    "binary": b"\0",
    "large": b"x" * (STATIC_PODS["env_file_value_bytes"] + 1),
}


@dataclass(frozen=True, repr=False)
class Content:
    values: Mapping[str, bytes]
    # A ConfigMap's binaryData, which the environment does not see.
    files_only: frozenset[str] = frozenset()
    # A Secret's. Only those who may read the Secret are told it.
    uid: str | None = None

    @classmethod
    def of(cls, api_object: Json) -> "Content":
        is_secret = api_object["kind"] == "Secret"
        encoded, plain = ("data", "stringData") if is_secret else ("binaryData", "data")
        try:
            decoded = {key: base64.b64decode("".join(_text(value).split()), validate=True) for key, value in _items(api_object, encoded)}
            values = decoded | {key: _text(value).encode() for key, value in _items(api_object, plain)}
        except (ValueError, AttributeError):
            name = f"{api_object['kind']} {dig(api_object, 'metadata', 'name')}"
            raise Refusal("static_pods.source_missing", f"{name} has a value that is no string, or no base64 under {encoded}") from None
        return cls(values, uid=dig(api_object, "metadata", "uid")) if is_secret else cls(values, frozenset(decoded))

    @classmethod
    def stand_in(cls, keys: list[str], traits_by_key: Mapping[str, list[str]]) -> "Content":
        """Converts as the real one does, and holds none of its values."""
        values = {key: b"".join(_TRAITS.get(trait, b"x") for trait in traits_by_key.get(key, ["plain"])) for key in keys}
        return cls(values, frozenset(key for key, found in traits_by_key.items() if "files_only" in found))

    @property
    def variables(self) -> dict[str, bytes]:
        return {key: value for key, value in self.values.items() if key not in self.files_only}

    def traits(self, keys: list[str] | None) -> dict[str, list[str]]:
        found = {key: [*traits(value), "files_only"] if key in self.files_only else traits(value) for key, value in self.values.items()}
        return {key: names for key, names in found.items() if names and (keys is None or key in keys)}


# By ID. None where the object does not exist.
Objects = Mapping[str, Content | None]


def traits(value: bytes) -> list[str]:
    is_text = b"\0" not in value and not STRAY_BYTE.search(decode(value))
    holds = (not value, b"'" in value, b"\r\n" in value, not is_text, len(value) >= len(_TRAITS["large"]))
    return [name for name, is_so in zip(_TRAITS, holds, strict=True) if is_so]


def identify(kind: str, namespace: str, name: object) -> str:
    return f"{kind}/{pods.valid_name(namespace)}/{pods.valid_name(name)}"


def lookup(objects: Objects, object_id: str, selector: Json, user: str) -> Content:
    """An optional object that does not exist is an empty one."""
    content = objects.get(object_id)
    if content is None and selector.get("optional") is not True:
        raise Refusal("static_pods.source_missing", f"{user} needs {object_id}, which does not exist")
    return content or Content({})


def has_key(values: Mapping[str, bytes], key: str, object_id: str, selector: Json, user: str) -> bool:
    if key not in values and selector.get("optional") is not True:
        raise Refusal("static_pods.source_missing", f"{user} needs the key {key} of {object_id}")
    return key in values


def volume_parts(volume: Json) -> list[tuple[str, Json]]:
    """The kind and the selector of each source of a secret, configMap or projected volume."""
    if volume.get("secret") is not None:
        return [("Secret", {**volume["secret"], "name": volume["secret"].get("secretName")})]
    kinds = {"secret": "Secret", "configMap": "ConfigMap", "downwardAPI": "downwardAPI"}
    entries = dig(volume, "projected", "sources", default=[{"configMap": volume.get("configMap")}])
    parts = [(kind, entry[key]) for entry in entries for key, kind in kinds.items() if entry.get(key) is not None]
    return parts if any(kind != "downwardAPI" for kind, _selector in parts) else []


def variable_source(entry: Json) -> tuple[str, Json] | None:
    """The kind and the selector of an entry of env or envFrom."""
    kinds = {"configMapRef": "ConfigMap", "secretRef": "Secret", "configMapKeyRef": "ConfigMap", "secretKeyRef": "Secret"}
    place = entry.get("valueFrom") or entry
    return next(((kind, place[key]) for key, kind in kinds.items() if dig(place, key, "name")), None)


def sources(pod: Json) -> list[Json]:
    """Each object once: its `id`, the `keys` in use (None for all), and whether it `sets_variables`."""
    found: dict[str, Json] = {}
    for kind, name, keys, sets_variables in _uses(pod["spec"]):
        object_id = identify(kind, pods.namespace(pod), name)
        source = found.setdefault(object_id, {"id": object_id, "keys": [], "sets_variables": False})
        source["keys"] = None if None in (keys, source["keys"]) else sorted({*source["keys"], *(keys or [])})
        source["sets_variables"] |= sets_variables
    return [found[object_id] for object_id in sorted(found)]


def assumed(pod: Json) -> Objects:
    """Objects with every key that the Pod names."""
    keys: dict[str, list[str]] = {}
    for kind, name, named, _sets_variables in _uses(pod["spec"]):
        keys.setdefault(identify(kind, pods.namespace(pod), name), []).extend(named or [])
    return {object_id: Content.stand_in(found, {}) for object_id, found in keys.items()}


def seal(source: Json, content: Content | None) -> str | None:
    """Changes with the values in use. A Secret's is keyed with its UID, so that a snapshot does not help to guess them."""
    if content is None:
        return "absent"
    if source["id"].startswith("Secret/") and not content.uid:
        return None
    used = {key: value.hex() for key, value in content.values.items() if source["keys"] is None or key in source["keys"]}
    return hmac.new((content.uid or "").encode(), json.dumps(used, sort_keys=True).encode(), hashlib.sha256).hexdigest()[:16]


def use_id(source: Json) -> str:
    """Two Pods may use different keys of one object."""
    return ":".join([source["id"], *(source["keys"] or [])])


def _uses(spec: Json) -> Iterator[tuple[str, object, list[str] | None, bool]]:
    for volume in spec.get("volumes") or []:
        for kind, selector in volume_parts(volume):
            if kind != "downwardAPI":
                yield kind, selector.get("name"), [_key(item) for item in selector.get("items") or []] or None, False
    for container in pods.containers(spec):
        for entry in [*(container.get("envFrom") or []), *(container.get("env") or [])]:
            if source := variable_source(entry):
                yield source[0], source[1]["name"], [_key(source[1])] if "valueFrom" in entry else None, True
    yield from (("Secret", entry["name"], None, False) for entry in spec.get("imagePullSecrets") or [] if dig(entry, "name"))


def _key(selector: Json) -> str:
    if not _KEY.fullmatch(key := str(selector["key"])):
        raise Refusal("static_pods.manifest_invalid", f"{key!r} is no valid key")
    return key


def _items(api_object: Json, field: str) -> Iterator[tuple[str, object]]:
    return ((str(key), value) for key, value in (api_object.get(field) or {}).items())


def _text(value: object) -> str:
    if not isinstance(value, str | None):
        raise ValueError
    return value or ""
