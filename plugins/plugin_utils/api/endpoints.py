"""A bounded sample of the cluster's Services and Pods, as addresses that a node can try."""

from collections.abc import Callable, Iterator

from ..model.nested import Json, dig
from . import objects
from .client import Api
from .errors import ignoring

_SAMPLE_SIZE = 10
_SERVICES_LISTED = 100
_PODS_LISTED = 50
_PODS_OF_A_WORKLOAD = 3
_API_SERVICE = "/api/v1/namespaces/default/services/kubernetes"


def api_probe(api: Api) -> Json:
    return next(_probes(api.get(_API_SERVICE), []))


def of_services(api: Api, node: str) -> list[Json]:
    """Up to ten probes of each kind and family, from the API's Service, kube-system's, and the first of all and of the exposed."""
    status = api.get(f"/api/v1/nodes/{node}")["status"]
    addresses = [entry["address"] for entry in status.get("addresses") or [] if entry["type"] == "InternalIP"]
    services = [api.get(_API_SERVICE)]
    for path in ("/api/v1/namespaces/kube-system/services", "/api/v1/services"):
        services += api.get(path, limit=_SERVICES_LISTED)["items"]
    services += of_exposed(lambda **selectors: api.get("/api/v1/services", limit=_SAMPLE_SIZE, **selectors)["items"])
    listed = {objects.full_name(service): service for service in services}
    by_kind: dict[tuple[str, bool], list[Json]] = {}
    for probe in (probe for service in listed.values() for probe in _probes(service, addresses)):
        by_kind.setdefault((probe["kind"], ":" in probe["address"]), []).append(probe)
    return [probe for probes in by_kind.values() for probe in probes[:_SAMPLE_SIZE]]


def of_exposed(read: Callable[..., list[Json]]) -> list[Json]:
    """Reads the Services that may have node ports. Before 1.31 the API cannot select by type, and the others come too."""
    with ignoring(400):
        return read(fieldSelector="spec.type!=ClusterIP")
    return read()


def of_other_pods(api: Api, node: str) -> list[Json]:
    """Probes of a few ready Pods on other nodes, from cluster DNS and the first page of all. Their `service` is their workload."""
    elsewhere = {"fieldSelector": f"spec.nodeName!={node},status.phase=Running", "limit": _PODS_LISTED}
    pages = [
        api.get("/api/v1/namespaces/kube-system/pods", labelSelector="k8s-app=kube-dns", **elsewhere),
        api.get("/api/v1/pods", **elsewhere),
    ]
    by_workload: dict[str, dict[str, Json]] = {}
    for pod in (pod for page in pages for pod in page["items"]):
        address, port, workload = dig(pod, "status", "podIP"), _tcp_port(pod), objects.workload_of(pod)
        if address and port and objects.is_ready(pod) and not objects.is_leaving(pod) and not pod["spec"].get("hostNetwork"):
            by_workload.setdefault(workload, {})[address] = {"service": workload, "kind": "Pod", "address": address, "port": port}
    return [probe for probes in list(by_workload.values())[:_SAMPLE_SIZE] for probe in list(probes.values())[:_PODS_OF_A_WORKLOAD]]


def has_endpoints(api: Api, service: str) -> bool:
    namespace, name = service.split("/")
    slices = api.items(
        f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices", labelSelector=f"kubernetes.io/service-name={name}"
    )
    return any(dig(endpoint, "conditions", "ready", default=True) for item in slices for endpoint in item.get("endpoints") or [])


def named(probes: list[Json]) -> str:
    return ", ".join(f"{probe['kind']} {probe['address']}:{probe['port']} of {probe['service']}" for probe in probes[:5])


def _tcp_port(pod: Json) -> int | None:
    """Returns a port on which the Pod should listen."""
    for container in pod["spec"]["containers"]:
        probed = [dig(container, "readinessProbe", kind, "port") for kind in ("httpGet", "tcpSocket", "grpc")]
        declared = [port["containerPort"] for port in container.get("ports") or [] if port["protocol"] == "TCP"]
        if ports := [port for port in probed if isinstance(port, int)] + declared:
            return int(ports[0])
    return None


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
