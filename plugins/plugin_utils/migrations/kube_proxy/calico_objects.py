"""Reads what decides Felix's mode: Calico's DaemonSets and the FelixConfigurations."""

from ....module_utils import versions
from ...api import objects
from ...api.errors import ignoring
from ...api.reads import Reads
from ...model.nested import Json, dig
from . import neighbours

KIND = "felixconfigurations"
# From 3.32 on, the CRDs may be served under the second.
_COLLECTIONS = (f"/apis/crd.projectcalico.org/v1/{KIND}", f"/apis/projectcalico.org/v3/{KIND}")
_VARIABLES = {"FELIX_NFTABLESMODE": "nftablesMode", "FELIX_BPFENABLED": "bpfEnabled"}


def describe(reads: Reads, daemon_sets: list[Json]) -> Json | None:
    """Returns None where no DaemonSet runs Felix. `configurations` is None where they cannot be read."""
    found = [item for item in daemon_sets if "Calico" in neighbours.products(objects.full_name(item), *neighbours.images_of(item))]
    # The first one counts, and a copy under another name may serve only a few nodes.
    found.sort(key=lambda item: item["metadata"]["name"] != "calico-node")
    if not found:
        return None
    return {"daemon_sets": [_of_daemon_set(reads, item) for item in found], "configurations": _configurations(reads)}


def _of_daemon_set(reads: Reads, daemon_set: Json) -> Json:
    containers, namespace = daemon_set["spec"]["template"]["spec"]["containers"], daemon_set["metadata"]["namespace"]
    with_felix = (item for item in containers if "Calico" in neighbours.products(f"/{item['name']}", item["image"]))
    container = next(with_felix, containers[0])
    variables: Json = {}
    for source in container.get("envFrom") or []:
        variables.update(_config_map(reads, namespace, dig(source, "configMapRef", "name")))
    for variable in container.get("env") or []:
        reference = dig(variable, "valueFrom", "configMapKeyRef", default={})
        if variable["name"].upper() in _VARIABLES and "valueFrom" in variable:
            variables[variable["name"]] = _config_map(reads, namespace, reference.get("name")).get(reference.get("key"), "unknown")
        else:
            variables[variable["name"]] = variable.get("value")
    is_operators = any(owner["kind"] == "Installation" for owner in daemon_set["metadata"].get("ownerReferences") or [])
    return {
        "name": objects.full_name(daemon_set),
        "version": versions.plain(container["image"].partition("@")[0].rpartition("/")[2].partition(":")[2]) or None,
        "is_operators": is_operators,
        "environment": {_VARIABLES[name.upper()]: value for name, value in variables.items() if name.upper() in _VARIABLES and value},
        "has_api_address": "KUBERNETES_SERVICE_HOST" in variables,
    }


def _config_map(reads: Reads, namespace: str, name: str | None) -> Json:
    with reads.attempt("configmaps"):
        return dict(dig(reads.api.find(f"/api/v1/namespaces/{namespace}/configmaps/{name}"), "data", default={})) if name else {}
    return {}


def _configurations(reads: Reads) -> list[Json] | None:
    """Oldest first."""
    with reads.attempt(KIND, is_optional=True):
        for collection in _COLLECTIONS:
            with ignoring(404):
                items = sorted(reads.api.items(collection), key=lambda item: item["metadata"]["creationTimestamp"])
                return list(map(_of_configuration, items))
    return None


def _of_configuration(item: Json) -> Json:
    spec = item.get("spec") or {}
    return {"name": item["metadata"]["name"], **{key: spec[key] for key in ("nodeSelector", *_VARIABLES.values()) if key in spec}}
