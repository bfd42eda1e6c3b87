"""refit's own ConfigMaps, in kube-system."""

from ..model.nested import Json
from .client import Api

_COLLECTION = "/api/v1/namespaces/kube-system/configmaps"


def path_of(name: str) -> str:
    return f"{_COLLECTION}/{name}"


def put(api: Api, name: str, content: Json) -> None:
    """Creates the ConfigMap, or replaces these keys in it and keeps the others."""
    if api.find(path_of(name)) or not api.create(_COLLECTION, {"metadata": {"name": name}, **content}):
        api.request("PATCH", path_of(name), content)
