"""Merges pull secrets into the kubelet's own registry credentials."""

import json
import re
from collections.abc import Mapping

from ....module_utils.errors import Refusal
from ...formats import limits
from ...model.edits import Edit
from ...model.nested import Json, dig
from ...model.reading import Reading
from .objects import Content

FORMAT = 1
# Says which Secret each entry came from. The kubelet reads only `auths`.
_OWN_KEY = "refit.k8s"


def in_use(reading: Reading) -> Json:
    """The one file that the kubelet reads today. The new file hides it, so it has to hold these too."""
    path = reading.facts["manifests"]["credentials"]["in_use"]
    config = _parse(path, reading.files[path] or b"{}", is_legacy=path.endswith(".dockercfg")) if path else {"auths": {}}
    if dig(config, _OWN_KEY, "format", default=FORMAT) != FORMAT:
        raise Refusal("static_pods.record_unreadable", f"{path} was written by a newer release")
    return config


def edits(reading: Reading, secrets: Mapping[str, Content | None]) -> list[Edit]:
    """Each Secret's entries take the place of those that came from it before."""
    before = in_use(reading)
    owners = dig(before, _OWN_KEY, "sources", default={})
    auths = {registry: entry for registry, entry in before["auths"].items() if owners.get(registry) not in secrets}
    owners = {registry: owner for registry, owner in owners.items() if registry in auths}
    for object_id, content in sorted(secrets.items()):
        for registry, entry in _auths(object_id, content).items():
            # The kubelet takes these for one registry, and tries the credentials of each.
            spellings = [registry, *(scheme + re.sub("^https?://", "", registry) for scheme in ("", "https://", "http://"))]
            if any(auths.get(spelling) == entry and spelling not in owners for spelling in spellings):
                continue
            if not (free := [spelling for spelling in spellings if spelling not in auths]):
                raise Refusal("static_pods.layout_unsupported", f"the node has three logins for a registry of {object_id} already")
            auths[free[0]], owners[free[0]] = entry, object_id
    if auths == before["auths"]:
        return []
    config = {**before, "auths": auths, _OWN_KEY: {"format": FORMAT, "sources": owners}}
    target = reading.facts["manifests"]["credentials"]["target"]
    return [Edit(target, after=json.dumps(config, indent=2).encode() + b"\n", mode=0o600, is_secret=True)]


def _auths(object_id: str, content: Content | None) -> Json:
    for key in (".dockerconfigjson", ".dockercfg"):
        if content and key in content.values:
            return dict(_parse(object_id, content.values[key], is_legacy=key == ".dockercfg")["auths"])
    return {}


def _parse(name: str, content: bytes, is_legacy: bool) -> Json:
    try:
        config = limits.load_json(name, content)
        config = {"auths": config} if is_legacy else config
        return {**config, "auths": {**(config.get("auths") or {})}}
    except (ValueError, TypeError, AttributeError):
        raise Refusal("file.unreadable", f"{name} does not hold registry credentials in JSON") from None
