"""The cluster's Services, as kube-proxy's migration needs them: a bounded sample to probe, and their ports."""

from collections.abc import Iterable, Iterator

from ...api import objects
from ...api.client import Api
from ...model.nested import Json, dig

_SAMPLE_SIZE = 10
_IN_KUBE_SYSTEM = "/api/v1/namespaces/kube-system/services"
_API_SERVICE = "/api/v1/namespaces/default/services/kubernetes"


def api_probe(api: Api) -> Json:
    return next(_probes(api.get(_API_SERVICE), []))


def sample(api: Api, node: str) -> list[Json]:
    """Up to ten probes of each kind and family, from the API's Service, kube-system's, and the first page of all."""
    status = api.get(f"/api/v1/nodes/{node}")["status"]
    addresses = [entry["address"] for entry in status.get("addresses") or [] if entry["type"] == "InternalIP"]
    pages = [api.get(path, limit=500)["items"] for path in (_IN_KUBE_SYSTEM, "/api/v1/services")]
    listed = {objects.full_name(service): service for service in (api.get(_API_SERVICE), *pages[0], *pages[1])}
    by_kind: dict[tuple[str, bool], list[Json]] = {}
    for probe in (probe for service in listed.values() for probe in _probes(service, addresses)):
        by_kind.setdefault((probe["kind"], ":" in probe["address"]), []).append(probe)
    return [probe for probes in by_kind.values() for probe in probes[:_SAMPLE_SIZE]]


def has_endpoints(api: Api, service: str) -> bool:
    namespace, name = service.split("/")
    slices = api.items(
        f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices", labelSelector=f"kubernetes.io/service-name={name}"
    )
    return any(dig(endpoint, "conditions", "ready", default=True) for item in slices for endpoint in item.get("endpoints") or [])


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


def _probes(service: Json, node_addresses: list[str]) -> Iterator[Json]:
    spec, name = service["spec"], objects.full_name(service)
    ports = spec.get("ports") or []
    tcp = next((port for port in ports if port["protocol"] == "TCP"), None)
    for address in [address for address in spec.get("clusterIPs") or [] if address != "None"]:
        # With a Local policy the answer depends on the node's own Pods, which a drain moves.
        if spec.get("internalTrafficPolicy") != "Local":
            yield from [{"service": name, "kind": "ClusterIP", "address": address, "port": tcp["port"]}] if tcp else []
            if any((port["protocol"], port["port"]) == ("UDP", 53) for port in ports):
                yield {"service": name, "kind": "DNS", "address": address, "port": 53}
        if tcp and "nodePort" in tcp and spec.get("externalTrafficPolicy") != "Local":
            own = [own for own in node_addresses if (":" in own) == (":" in address)]
            yield from ({"service": name, "kind": "NodePort", "address": own_address, "port": tcp["nodePort"]} for own_address in own)
