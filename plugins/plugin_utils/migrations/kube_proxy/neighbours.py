"""Knows CNIs, load balancers and DNS caches by their names, images and configs. data/networks.yml has the rows."""

import functools
import re
from collections.abc import Iterable, Iterator

from ...model.findings import Finding, finding
from ...model.nested import Json
from ...model.releases import load
from ...model.wording import some

_DATA = load("networks.yml")
_ROWS: dict[str, Json] = _DATA["neighbours"]
_DELEGATING = set(_DATA["delegating_plugins"])
_WITH_NFTABLES = {
    *_DATA["neutral_plugins"],
    *_DELEGATING,
    *(plugin for row in _ROWS.values() if row.get("with_nftables") for plugin in row.get("plugins", [])),
}


def images_of(daemon_set: Json) -> list[str]:
    return sorted({_repository(container["image"]) for container in daemon_set["spec"]["template"]["spec"]["containers"]})


def _repository(image: str) -> str:
    """Returns the image without its tag and its digest."""
    return re.sub(r":[^/]*$", "", image.partition("@")[0])


@functools.lru_cache(maxsize=4096)
def products(name: str, *images: str) -> tuple[str, ...]:
    """Names the rows that match. Every node asks about every DaemonSet, so the answers are kept."""
    repositories = [_repository(image) for image in images]
    return tuple(
        product
        for product, row in _ROWS.items()
        if re.search(row["name"], name) or any(re.search(row["image"], text) for text in repositories)
    )


def has_role(role: str, name: str, images: Iterable[str]) -> bool:
    return any(role in _ROWS[product]["roles"] for product in products(name, *images))


def daemon_sets(cluster: Json, role: str) -> list[str]:
    return [name for name in cluster["daemon_sets"] if has_role(role, name, cluster["daemon_set_images"].get(name, []))]


def static_pods(cluster: Json, role: str) -> dict[str, list[str]]:
    """Returns the Nodes of each such static Pod, by its name. The mirror Pods also show those on Nodes that were not inspected."""
    found: dict[str, list[str]] = {}
    for node, pods in cluster["pods"].items():
        for pod in pods:
            if (pod["resident"] or "").startswith("static/") and has_role(role, name := pod["name"].removesuffix(f"-{node}"), []):
                found.setdefault(name, []).append(node)
    return found


def against_nftables_in(cluster: Json) -> Iterator[Finding]:
    for name, nodes in static_pods(cluster, "virtual_server").items():
        yield finding(
            "kube_proxy.foreign_virtual_server", "cluster", f"the static Pod {name} keeps an address in IPVS on {some(sorted(nodes))}"
        )
    for name in daemon_sets(cluster, "cni"):
        for product in products(name, *cluster["daemon_set_images"].get(name, [])):
            if "cni" in _ROWS[product]["roles"] and not _ROWS[product].get("with_nftables"):
                yield _unknown_cni("cluster", f"DaemonSet {name} runs {product}, which is not known to work beside nftables mode")


def against_nftables_on(node: str, configs: list[Json] | None, cluster: Json) -> Iterator[Finding]:
    if configs == [] and not daemon_sets(cluster, "cni"):
        yield _unknown_cni(node, "refit finds no CNI config on the node, and no CNI that it knows in the cluster")
    for config in _in_use(configs or []):
        path = config["path"]
        if not config["plugins"]:
            yield _unknown_cni(node, f"{path} cannot be read as a CNI config")
        for plugin in sorted(set(config["plugins"]) - _WITH_NFTABLES):
            yield _unknown_cni("cluster", f"{path} has the plugin {plugin}, which is not known to work beside nftables mode")
        for chain in config["mark_chains"]:
            if chain.startswith("KUBE-"):
                yield finding("kube_proxy.portmap_chain", node, f"portmap in {path} jumps to {chain}, which nftables mode does not make")


def _in_use(configs: list[Json]) -> Iterator[Json]:
    """The runtime takes the first config, so what an earlier CNI has left behind it does not count."""
    for config in configs:
        yield config
        if not config["plugins"] or not set(config["plugins"]) <= _DELEGATING:
            return


def _unknown_cni(subject: str, evidence: str) -> Finding:
    return finding("kube_proxy.cni_unknown", subject, evidence)
