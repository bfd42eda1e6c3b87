"""The cluster's Services, as kube-proxy's migration needs them: their ports."""

from collections.abc import Iterable

from ...api import endpoints
from ...api.client import Api
from ...model.nested import Json


def node_ports(api: Api) -> list[int]:
    return node_ports_of(endpoints.exposed_services(api))


def node_ports_of(services: Iterable[Json]) -> list[int]:
    return sorted({port["nodePort"] for service in services for port in service["spec"].get("ports") or [] if "nodePort" in port})
