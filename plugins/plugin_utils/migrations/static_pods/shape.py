"""The lists and mappings of a Pod in which references are looked for."""

from typing import Any

from ....module_utils.errors import Refusal
from ...model.nested import Json
from .pod import CONTAINER_LISTS

# A list holds the shape of its entries. A key that is not named here may hold anything.
_CONTAINER: Json = {"env": [{}], "envFrom": [{}]}
_SPEC = {
    **{key: [_CONTAINER] for key in CONTAINER_LISTS},
    "imagePullSecrets": [{}],
    "resourceClaims": [{}],
    "volumes": [{"projected": {"sources": [{}]}}],
}


def check(path: str, pod: Json) -> None:
    """Refuses a Pod in which a reference could be overlooked, and names the key."""
    _check(path, "spec", pod["spec"], _SPEC)


def _check(path: str, place: str, value: Any, shape: Any) -> None:
    if not isinstance(value, type(shape)):
        raise Refusal("file.unreadable", f"{path}: {place} has to be {'a list' if isinstance(shape, list) else 'a mapping'}")
    if isinstance(shape, list):
        for index, entry in enumerate(value):
            _check(path, f"{place}[{index}]", entry, shape[0])
        return
    for key, inner in shape.items():
        if value.get(key) is not None:
            _check(path, f"{place}.{key}", value[key], inner)
