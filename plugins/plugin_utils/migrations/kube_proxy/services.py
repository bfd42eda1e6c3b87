"""The cluster's Services, as kube-proxy's migration needs them: their ports."""

from collections.abc import Iterable

from ...api.client import Api
from ...model.nested import Json

_IN_KUBE_SYSTEM = "/api/v1/namespaces/kube-system/services"


def node_ports(api: Api) -> list[int]:
    return node_ports_of(api.items("/api/v1/services"))


def node_ports_of(services: Iterable[Json]) -> list[int]:
    return sorted({port["nodePort"] for service in services for port in service["spec"].get("ports") or [] if "nodePort" in port})


def has_health_check_ports(api: Api) -> bool:
    return any(service["spec"].get("healthCheckNodePort") for service in api.items("/api/v1/services"))


def prompt_a_sync(api: Api) -> None:
    """Every kube-proxy syncs when a Service comes or goes."""
    api.create(_IN_KUBE_SYSTEM, {"metadata": {"name": "refit-sync"}, "spec": {"ipFamilyPolicy": "PreferDualStack", "ports": [{"port": 9}]}})
    api.delete(f"{_IN_KUBE_SYSTEM}/refit-sync")
