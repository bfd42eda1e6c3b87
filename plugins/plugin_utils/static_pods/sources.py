"""The Secrets and ConfigMaps that static Pods name."""

from collections.abc import Iterable

from ..api.client import Api, ApiError
from ..nested import Json
from .volumes import payload


def for_snapshot(api: Api, hosts: dict[str, Json]) -> Json:
    named = [source for facts in hosts.values() for pod in facts.get("static_pods", []) for source in pod["sources"]]
    return source_keys(api, (f"{source['kind']}/{source['namespace']}/{source['name']}" for source in named))


def source_object(api: Api, object_id: str) -> Json | None:
    """By name only: refit never lists Secrets."""
    kind, namespace, name = object_id.split("/")
    return api.find(f"/api/v1/namespaces/{namespace}/{kind.lower()}s/{name}")


def source_keys(api: Api, object_ids: Iterable[str]) -> Json:
    """For each Secret or ConfigMap: its keys, None where it does not exist, or `forbidden`."""
    found: Json = {}
    for object_id in sorted(set(object_ids)):
        try:
            api_object = source_object(api, object_id)
            found[object_id] = None if api_object is None else sorted(payload(api_object))
        except ApiError as error:
            if error.code != 403:
                raise
            found[object_id] = "forbidden"
    return found
