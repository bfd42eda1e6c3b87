"""One mode for the whole cluster, and what rules nftables out."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....module_utils import versions
from ....module_utils.proxy import ipvs
from ...model import foreign, hosts
from ...model.facts import NodeFacts, Snapshot
from ...model.findings import Finding, apply_waivers, blockers, finding
from ...model.history import History
from ...model.nested import Json, dig
from ...model.releases import NFTABLES
from ...model.settings import Settings
from . import bundled, calico, config, neighbours
from .daemon_sets import is_split_in_use

NEW_MODES = ("nftables", "iptables")
_USUAL_MASQUERADE_BIT = "14"


@dataclass(frozen=True)
class Choice:
    mode: str
    reason: str
    # By mode, what in the cluster speaks against it, and one blocker of those. All for each node would take the square of the fleet.
    against: dict[str, list[Finding]]
    obstacle: dict[str, list[Finding]]
    liberal_tcp: bool


def choose(snapshot: Snapshot, settings: Settings) -> Choice:
    by_node = hosts.waivers_by_node(snapshot, settings)
    mode, reason = _mode_and_reason(snapshot, settings, by_node)
    is_from_kubespray = any(dig(facts, "containerd", "written_by") == "Kubespray" for facts in snapshot["hosts"].values())
    against = {name: list(against_mode(snapshot["cluster"], name, is_from_kubespray)) for name in config.MODES}
    obstacle = {name: blockers(apply_waivers(found, settings.waivers, by_node))[:1] for name, found in against.items()}
    liberal_tcp = config.needs_liberal_tcp(node["kernel"] for node in foreign.own(snapshot["cluster"]["nodes"]).values())
    return Choice(mode, reason, against, obstacle, liberal_tcp)


def _mode_and_reason(snapshot: Snapshot, settings: Settings, waivers_by_node: dict[str, dict[str, str]]) -> tuple[str, str]:
    cluster, wanted = snapshot["cluster"], settings.kube_proxy_mode
    if wanted != "auto":
        return wanted, "refit_kube_proxy_mode says so"
    proxies = {host: facts["proxy"] for host, facts in snapshot["hosts"].items() if "error" not in facts}
    if earlier := _begun_with(cluster, list(proxies.values())):
        return earlier, "the migration has begun with it"
    if approved := settings.approved_goals.get("kube_proxy", set()) & set(NEW_MODES):
        return min(approved), "the approved plan has it"
    names = {node["boot_id"]: name for name, node in cluster["nodes"].items()}
    found = list(against_mode(cluster, "nftables"))
    if any(calico.against(cluster, "iptables")) and not any(calico.against(cluster, "nftables")):
        return "nftables", "Calico's Felix is in nftables mode already"
    for host, proxy in proxies.items():
        if name := names.get(snapshot["hosts"][host]["system"]["boot_id"]):
            found += [*against_nftables_on(name, proxy, cluster), *harm_of_nftables_on(name, proxy, cluster)]
    installations = [cluster["kube_proxy"], *(proxy["own_installation"] for proxy in proxies.values())]
    for installation in installations:
        found += lost_masquerade_bit(installation or {})
    # What refit only suspects does not stop an operator who asks for nftables. Left to choose, refit takes no such risk.
    doubts = [item for item in found if item.id == "kube_proxy.cni_unknown"]
    obstacles = blockers(apply_waivers(found, settings.waivers, waivers_by_node))
    reasons = list(dict.fromkeys(f"{item.subject}: {item.evidence}" for item in obstacles + doubts))
    reasons += bundled.doubts_about_nftables(list(proxies.values()))
    if excluded := sorted({text for item in installations for text in dig(item, "excluded_ranges", default=[])}):
        reasons.append(f"ipvs.excludeCIDRs protects others' virtual servers in {', '.join(excluded)}")
    if reasons:
        return "iptables", f"{reasons[0]} (and {len(reasons) - 1} more)" if len(reasons) > 1 else reasons[0]
    return "nftables", "every Node's kernel, the inspected hosts and the CNI can run it"


def _begun_with(cluster: Json, proxies: list[Json]) -> str | None:
    """Returns the mode that other nodes have been given. Their records count too, since a run need not inspect every host."""
    shared = cluster["kube_proxy"] or {}
    modes = [shared.get("split") if is_split_in_use(cluster) else None, shared.get("mode")]
    modes += [dig(proxy, "own_installation", "mode") for proxy in proxies]
    modes += [recorded_mode(node) for node in cluster["nodes"].values()]
    modes += [proxy["mode"] for proxy in proxies]
    return next((mode for mode in modes if mode in NEW_MODES), None)


def recorded_mode(node: NodeFacts) -> str | None:
    """Returns the mode that a run is giving this Node, or else the one that the last finished run gave it."""
    record = node["progress"] or {}
    if record.get("action") == "migrate" and record["phase"] != "restore" and (goal := dig(record, "goal", "kube_proxy")):
        return str(goal)
    goals = [turn.goal.get("kube_proxy") for turn in History.from_json(node["history"]).turns if turn.result == "finished"]
    return next(filter(None, reversed(goals)), None)


def against_mode(cluster: Json, mode: str, is_from_kubespray: bool = False) -> Iterator[Finding]:
    if mode == "nftables":
        yield from _against_nftables_in(cluster)
    yield from calico.against(cluster, mode, is_from_kubespray)


def _against_nftables_in(cluster: Json) -> Iterator[Finding]:
    """The mode is the whole cluster's in the end, so Nodes outside this run count too."""
    yield from old_kernels(foreign.own(cluster["nodes"]))
    if versions.older(version := dig(cluster, "kube_proxy", "version"), NFTABLES["kube_proxy"]):
        yield finding("kube_proxy.nftables_unavailable", "cluster", f"kube-proxy {version} is older than {NFTABLES['kube_proxy']}")
    yield from neighbours.against_nftables_in(cluster)


def old_kernels(nodes: dict[str, NodeFacts]) -> Iterator[Finding]:
    for name, node in nodes.items():
        if versions.older(node["kernel"], NFTABLES["kernel"]):
            yield finding("kube_proxy.nftables_unavailable", name, f"kernel {node['kernel']} is older than {NFTABLES['kernel']}")


def against_nftables_on(name: str, proxy: Json, cluster: Json) -> Iterator[Finding]:
    yield from bundled.against_nftables_on(name, proxy, cluster)
    if not versions.parse(NFTABLES["nft"]) <= versions.parse(proxy["nft"]) < versions.parse(NFTABLES["nft_too_new"]):
        yield finding("kube_proxy.host_nft", name, f"the host's nft is {proxy['nft'] or 'missing'}")
    if others := [server for server in proxy["other_virtual_servers"] if not ipvs.is_node_port(server, cluster["node_ports"])]:
        servers = ", ".join(f"{server['address']}:{server['port']}" for server in others)
        yield finding("kube_proxy.foreign_virtual_server", name, f"no Service owns {servers}")


def harm_of_nftables_on(name: str, proxy: Json, cluster: Json) -> Iterator[Finding]:
    """Yields what works on the host today, and may not once kube-proxy runs in nftables mode."""
    for firewall in proxy["firewalls"]:
        yield finding("kube_proxy.firewall", name, f"the node has {firewall}")
    for path in proxy["flushes_at_boot"]:
        yield finding("kube_proxy.flush_at_boot", name, f"{path} has `flush ruleset`")
    yield from neighbours.against_nftables_on(name, proxy["cni"], cluster)


def lost_masquerade_bit(installation: Json) -> Iterator[Finding]:
    if (bit := installation.get("masquerade_bit_flag")) not in (None, _USUAL_MASQUERADE_BIT):
        yield finding("kube_proxy.masquerade_bit_lost", "cluster", f"kube-proxy has --iptables-masquerade-bit={bit}")
