"""kube-proxy off IPVS."""

import ipaddress
from collections.abc import Iterator

from ...module_utils import versions
from ..api.objects import PROXY_LABEL
from ..nested import Json, dig
from ..releases import NFTABLES
from .catalogue import finding
from .target import Target


def mode(target: Target) -> str | None:
    """As the node reports it. Where its metrics port is another, as the DaemonSets are set."""
    seen = target.facts["proxy"]
    configured = target.node["labels"].get(PROXY_LABEL) or dig(target.cluster, "kube_proxy", "mode")
    result: str | None = configured if configured == "none" else seen["mode"] or configured or ("ipvs" if seen["ipvs_interface"] else None)
    return result


def state(target: Target) -> str:
    current, wanted = mode(target), target.settings["kube_proxy_mode"]
    if current is None:
        return "unknown" if target.cluster["kube_proxy"] else "not_applicable"
    return "done" if current == wanted or (wanted == "auto" and current in ("nftables", "iptables")) else "pending"


def findings(target: Target, is_pending: bool) -> Iterator[Json]:
    proxy, current, wanted = target.cluster["kube_proxy"], mode(target), target.settings["kube_proxy_mode"]
    if not is_pending:
        if current is None and not proxy:
            yield target.finding("kube_proxy.absent", "there is no kube-proxy DaemonSet, and nothing answers on its metrics port")
        elif current is None:
            yield finding("kube_proxy.installation_unsupported", "cluster", proxy["unsupported"])
    elif not proxy or proxy["unsupported"]:
        yield finding(
            "kube_proxy.installation_unsupported", "cluster", dig(proxy, "unsupported", default="kube-proxy runs, but not as a DaemonSet")
        )
    elif proxy["mode"] != "ipvs" or wanted not in ("auto", "nftables"):
        yield finding(
            "kube_proxy.mode_unsupported",
            "cluster",
            f"the DaemonSet's mode is {proxy['mode']}, {target.name} runs {current}, and {wanted} is wanted",
        )
    else:
        yield from _on_the_node(target)
        yield from _in_the_cluster(target.cluster, proxy)


def cluster_findings(cluster: Json, settings: Json, is_pending: bool) -> Iterator[Json]:
    proxy = cluster["kube_proxy"] or {}
    if proxy.get("split"):
        yield finding("kube_proxy.split", "cluster", "kube-proxy runs as two DaemonSets")
    if proxy.get("split_overwritten"):
        yield finding(
            "kube_proxy.split_overwritten", "cluster", "the kube-proxy DaemonSet has lost the affinity that keeps it off switched nodes"
        )
    if is_pending and settings["kube_proxy_mode"] == "auto":
        # `auto` means one mode for the whole cluster, so Nodes outside this run count too.
        for name, node in cluster["nodes"].items():
            if versions.older(node["kernel"], NFTABLES["kernel"]):
                yield _old_kernel(name, node["kernel"])


def _old_kernel(name: str, kernel: str) -> Json:
    return finding("kube_proxy.nftables_unavailable", name, f"kernel {kernel} is older than {NFTABLES['kernel']}")


def _on_the_node(target: Target) -> Iterator[Json]:
    """kube-proxy erases the working rules before it finds that it cannot start."""
    seen, kernel = target.facts["proxy"], target.facts["system"]["kernel"]
    if versions.older(kernel, NFTABLES["kernel"]):
        yield _old_kernel(target.name, kernel)
    if not versions.parse(NFTABLES["nft"]) <= versions.parse(seen["nft"]) < versions.parse(NFTABLES["nft_too_new"]):
        yield target.finding("kube_proxy.host_nft", f"the host's nft is {seen['nft'] or 'missing'}")
    if foreign := [server for server in seen["other_virtual_servers"] if server["port"] not in target.cluster["node_ports"]]:
        yield target.finding(
            "kube_proxy.foreign_virtual_server",
            "no Service owns " + ", ".join(f"{server['address']}:{server['port']}" for server in foreign),
        )
    address = ipaddress.ip_address(target.cluster["api_service"]["address"])
    if address.version == 4 and not any(address in ipaddress.ip_network(route, strict=False) for route in seen["routes"]):
        yield target.finding("kube_proxy.no_route", f"the node has no route to {address}")


def _in_the_cluster(cluster: Json, proxy: Json) -> Iterator[Json]:
    if proxy["owner"]:
        yield finding("kube_proxy.managed_elsewhere", "cluster", f"kube-proxy is marked as belonging to {proxy['owner']}")
    if versions.older(proxy["version"], NFTABLES["kube_proxy"]):
        yield finding("kube_proxy.nftables_unavailable", "cluster", f"kube-proxy {proxy['version']} is older than {NFTABLES['kube_proxy']}")
    if proxy["scheduler"] != "rr":
        yield finding("kube_proxy.scheduler_lost", "cluster", f"the IPVS scheduler is {proxy['scheduler']}")
    for name in cluster["daemon_sets"]:
        if name.endswith(("/calico-node", "/canal")):
            yield finding("kube_proxy.cni_unsupported", "cluster", f"DaemonSet {name} runs Calico")
