"""What else in the cluster has a stake in kube-proxy's mode."""

from collections.abc import Iterable

from ...api import objects
from ...api.errors import ignoring
from ...api.reads import Reads
from ...model.nested import Json, dig
from . import calico_objects, daemon_sets, neighbours

_POD_MONITORS = "/apis/monitoring.coreos.com/v1/podmonitors"
OPTIONAL_KINDS = ("podmonitors", calico_objects.KIND)


def selects_the_old_pods(service: Json, proxy: Json | None) -> bool:
    return service["metadata"]["namespace"] == "kube-system" and _needs(dig(service, "spec", "selector", default={}), proxy)


def pod_monitors(reads: Reads, proxy: Json | None) -> list[str]:
    """Most clusters have no such kind, and these credentials need not be allowed to read it. Any other fault is kept by name."""
    monitors = []
    with reads.attempt("podmonitors", is_optional=True), ignoring(403, 404):
        monitors = list(reads.api.items(_POD_MONITORS)) if proxy else []
    selecting = [item for item in monitors if _needs(dig(item, "spec", "selector", "matchLabels", default={}), proxy)]
    return [f"PodMonitor {objects.full_name(item)}" for item in selecting]


def _needs(labels: dict[str, str], proxy: Json | None) -> bool:
    return bool(labels.items() & dig(proxy, "selector", default={}).items())


def describe(reads: Reads, services: list[Json]) -> Json:
    """Returns kube-proxy's share of the cluster's facts."""
    proxy = None
    with reads.attempt("kube-proxy"):
        proxy = daemon_sets.describe(reads.api)
    one_of_each_family: dict[bool, str] = {}
    for service in services:
        for address in service["spec"].get("clusterIPs") or []:
            if address != "None":
                one_of_each_family.setdefault(":" in address, address)
    monitors = [f"Service {objects.full_name(service)}" for service in services if selects_the_old_pods(service, proxy)]
    all_daemon_sets = list(reads.items("/apis/apps/v1/daemonsets"))
    return {
        "kube_proxy": proxy,
        "node_ports": node_ports_of(services),
        "service_addresses": sorted(one_of_each_family.values()),
        "proxy_monitors": pod_monitors(reads, proxy) + monitors,
        "calico": calico_objects.describe(reads, all_daemon_sets),
        "daemon_set_images": {objects.full_name(item): neighbours.images_of(item) for item in all_daemon_sets},
    }


def node_ports_of(services: Iterable[Json]) -> list[int]:
    return sorted({port["nodePort"] for service in services for port in service["spec"].get("ports") or [] if "nodePort" in port})
