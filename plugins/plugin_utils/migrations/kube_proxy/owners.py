"""Who would put kube-proxy's old mode back. data/operators.yml has the rows. Pure."""

from collections.abc import Iterable, Iterator

from ...model.nested import Json, dig
from ...model.releases import OPERATORS


def of_objects(items: list[Json]) -> str | None:
    """Returns the owner of any of these API objects, and where its mode is set. One with a row comes before one that is only named."""
    keys = [key for item in items for part in ("labels", "annotations") for key in dig(item, "metadata", part, default={})]
    managers = {entry.get("manager") for item in items for entry in _writes(item)}
    for row in OPERATORS["proxy_owners"]:
        if managers & set(row.get("managers", [])) or any(key.startswith(tuple(row.get("marks", []))) for key in keys):
            return f"{row['owner']}; set {row['setting']}"
    return next((f"{name}; set `mode` there" for item in items for name in _named(item)), None)


def installer_of(paths: Iterable[str]) -> Json | None:
    """Returns the row of the installer that writes one of these files of a node's own kube-proxy."""
    return next((row for path in paths for row in OPERATORS["proxy_installers"] if row["file"] == path), None)


def _writes(item: Json) -> list[Json]:
    return [entry for entry in dig(item, "metadata", "managedFields", default=[]) if not entry.get("subresource")]


def _named(item: Json) -> Iterator[str]:
    """Yields the owners that the object names in one of the common ways, the surest first."""
    labels = dig(item, "metadata", "labels", default={})
    for owner in dig(item, "metadata", "ownerReferences", default=[]):
        yield f"{owner['kind']} {owner['name']}"
    if manager := labels.get("app.kubernetes.io/managed-by"):
        yield manager
    for entry in _writes(item):
        # Whoever applies an object on the server's side holds its whole desired state. With kubectl, that is a person.
        if entry.get("operation") == "Apply" and not entry.get("manager", "").startswith("kubectl"):
            yield f"the field manager {entry.get('manager')}"
    # Argo CD before 3.0 tracks its objects by this label alone.
    if instance := labels.get("app.kubernetes.io/instance"):
        yield f"the application {instance}"
