"""Reads the Secrets and ConfigMaps that static Pods name, each by its name: refit never lists Secrets."""

from collections.abc import Iterable

from ...api.client import Api
from ...api.errors import ignoring
from ...model.nested import Json, dig
from . import objects
from .objects import Content

FORBIDDEN = "forbidden"
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


def read(api: Api, object_ids: Iterable[str]) -> dict[str, Content | None]:
    """Leaves out those that these credentials may not read."""
    found = {}
    for object_id in sorted(set(object_ids)):
        kind, namespace, name = object_id.split("/")
        if (answer := _unless_forbidden(api, f"/api/v1/namespaces/{namespace}/{kind.lower()}s/{name}")) != {}:
            found[object_id] = None if answer is None else Content.of(answer)
    return found


def for_snapshot(api: Api, hosts: dict[str, Json]) -> Json:
    pods = [pod for facts in hosts.values() for pod in facts.get("static_pods", []) if pod["sources"] or pod["references"]]
    contents = read(api, (source["id"] for pod in pods for source in pod["sources"]))
    reasons = {namespace: _why_no_mirror(api, namespace) for namespace in sorted({pod["namespace"] for pod in pods if pod.get("outline")})}
    return {**describe(pods, contents), "no_mirror": {namespace: reason for namespace, reason in reasons.items() if reason}}


def describe(pods: list[Json], contents: objects.Objects) -> Json:
    """By ID each object's keys, None where it does not exist, or `forbidden`. Beside them, what stands in for the values."""
    found: Json = {"traits": {}, "seals": {}}
    for source in {(objects.use_id(source), source["sets_variables"]): source for pod in pods for source in pod["sources"]}.values():
        object_id, content = source["id"], contents.get(source["id"])
        found[object_id] = FORBIDDEN if object_id not in contents else content and sorted(content.values)
        if object_id in contents:
            found["seals"][objects.use_id(source)] = objects.seal(source, content)
        if content and source["sets_variables"]:
            found["traits"].setdefault(object_id, {}).update(content.traits(source["keys"]))
    return found


def stand_ins(described: Json, object_ids: Iterable[str]) -> objects.Objects:
    return {
        object_id: Content.stand_in(described[object_id], dig(described, "traits", object_id, default={}))
        for object_id in object_ids
        if described[object_id] is not None
    }


def _why_no_mirror(api: Api, namespace: str) -> str | None:
    """The kubelet runs a static Pod even where the API refuses its mirror."""
    answer = _unless_forbidden(api, f"/api/v1/namespaces/{namespace}")
    if answer is None:
        return f"the namespace {namespace} does not exist"
    level = dig(answer, "metadata", "labels", _POD_SECURITY, default="privileged")
    return None if level == "privileged" else f"the namespace {namespace} enforces the Pod Security level {level}, which forbids hostPath"


def _unless_forbidden(api: Api, path: str) -> Json | None:
    """Empty where the read is forbidden."""
    with ignoring(403):
        return api.find(path)
    return {}
