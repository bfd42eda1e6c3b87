"""kube-proxy off IPVS."""

import ipaddress
import re
from collections.abc import Iterator

from ...api.objects import PROXY_LABEL
from ...model import foreign
from ...model.findings import Finding, finding
from ...model.nested import Json, dig
from ...model.settings import Settings
from ...model.target import Target
from ...model.work import State
from . import calico, choice, neighbours, owners, surroundings
from .daemon_sets import HANDOVER_LABEL, NO_PROXY, ORIGINAL, RESIDENT_IDS, SPLIT_DAMAGED, is_split_in_use


def installation(target: Target) -> Json:
    """The node's own, or else the cluster's DaemonSet. Empty where there is neither."""
    own, shared = target.facts["proxy"]["own_installation"], target.cluster["kube_proxy"]
    # A unit can be left over from before the DaemonSet.
    is_served = own and (
        PROXY_LABEL in target.node["labels"] or any(pod["resident"] in RESIDENT_IDS for pod in target.cluster["pods"].get(target.name, []))
    )
    return dict((shared if is_served else own) or shared or {})


def mode(target: Target) -> str | None:
    """As the node reports it. Where its metrics port is another, as it is configured."""
    seen, proxy = target.facts["proxy"], installation(target)
    label = target.node["labels"].get(PROXY_LABEL)
    if _is_left_by_finalize(target.node["labels"]) and not target.interrupted:
        # Its rules are still those of the new mode, and the next finalize gives it a Pod.
        label = None
    configured = label or proxy.get("mode")
    by_the_kernel = "ipvs" if seen["ipvs_interface"] and proxy else None
    result: str | None = configured if configured == "none" else seen["mode"] or configured or by_the_kernel
    return result


def goal(target: Target) -> str:
    return str(target.decisions["kube_proxy"].mode)


def state(target: Target) -> State:
    current = mode(target)
    if current is None:
        return "unknown" if installation(target) else "not_applicable"
    return "done" if _is_wanted(target, current) and not unwanted_next_mode(target) else "pending"


def unwanted_next_mode(target: Target) -> str | None:
    """Returns the mode of kube-proxy's next start, if that is not a wanted one. A Node with the label starts in the label's mode."""
    if target.settings.kube_proxy_mode == "ipvs" or PROXY_LABEL in target.node["labels"]:
        return None
    configured: str | None = installation(target).get("mode")
    return None if _is_wanted(target, configured) else configured


def _is_wanted(target: Target, mode: str | None) -> bool:
    wanted = target.settings.kube_proxy_mode
    return mode in choice.NEW_MODES if wanted == "auto" else mode == wanted


def _was_migrated(target: Target) -> bool:
    if _is_wanted(target, target.facts["proxy"]["mode"]):
        return True
    # The journal does not say where a switch went, so it counts only where the Node has no record.
    if recorded := choice.recorded_mode(target.node):
        return _is_wanted(target, recorded)
    journal = target.facts["journal"]
    return installation(target)["mode"] == "ipvs" and (journal["origins"].get("kube_proxy") == "ipvs" or "kube_proxy" in journal["pruned"])


def _drift(target: Target) -> Iterator[Finding]:
    if target.interrupted or not (next_mode := unwanted_next_mode(target)) or not _was_migrated(target):
        return
    proxy = installation(target)
    if proxy["kind"] != "daemon_set":
        files = ", ".join(target.facts["proxy"]["mode_files"]) or "its own config"
        yield target.finding("kube_proxy.undone", f"kube-proxy was migrated, and {files} now starts it in {next_mode} mode")
        return
    source = f"ConfigMap kube-system/{proxy['config_map']}" if proxy.get("config_map") else f"DaemonSet kube-system/{ORIGINAL}"
    if proxy["split"]:
        yield target.finding(
            "kube_proxy.undone", f"the Node was migrated and has no label {PROXY_LABEL}, so {source} gives it {next_mode} mode"
        )
    else:
        yield finding("kube_proxy.undone", "cluster", f"kube-proxy was migrated, and {source} now starts it in {next_mode} mode")


def findings(target: Target, is_pending: bool) -> Iterator[Finding]:
    proxy = installation(target)
    yield from _drift(target)
    if not proxy and mode(target) is None:
        replacements = neighbours.daemon_sets(target.cluster, "service_proxy")
        yield target.finding(
            "kube_proxy.absent", "no kube-proxy runs" + "".join(f"; DaemonSet {name} may serve instead" for name in replacements)
        )
    elif not is_pending and mode(target) is not None:
        if target.facts["proxy"]["ipvs_interface"] and mode(target) in ("nftables", "iptables"):
            yield target.finding("kube_proxy.ipvs_left_over", f"kube-proxy is in {mode(target)} mode, and kube-ipvs0 is still there")
    elif proxy.get("kind") != "distribution" and (embedding := re.search(r"k3s|rke2", target.node["kubelet"] or "")):
        setting = f"set `kube-proxy-arg: [proxy-mode={goal(target)}]` in /etc/rancher/{embedding.group()}/config.yaml"
        yield target.finding("kube_proxy.installation_unsupported", f"{embedding.group()} starts kube-proxy; {setting}")
    elif proxy.get("split_damage"):
        yield finding(SPLIT_DAMAGED, "cluster", proxy["split_damage"])
    elif not proxy or proxy["unsupported"]:
        subject = target.name if target.facts["proxy"]["own_installation"] or not proxy else "cluster"
        yield finding(
            "kube_proxy.installation_unsupported", subject, proxy.get("unsupported") or "refit cannot tell what starts kube-proxy"
        )
    else:
        yield from switch_findings(target, goal(target))


def switch_findings(target: Target, wanted: str | None) -> Iterator[Finding]:
    """kube-proxy erases the working rules before it finds that it cannot start."""
    proxy, seen, current = installation(target), target.facts["proxy"], mode(target)
    if wanted != "ipvs" and current == "ipvs" and (path := seen["forwarding_undone_by"]):
        yield target.finding("reboot.forwarding_lost", f"{path} turns IP forwarding off at boot, and only ipvs mode turns it on again")
    if proxy.get("split") not in (None, wanted) and wanted != proxy["mode"] and is_split_in_use(target.cluster):
        yield finding("kube_proxy.mode_unsupported", "cluster", f"a switch from {proxy['mode']} to {proxy['split']} is under way")
    if proxy.get("owner"):
        yield finding("kube_proxy.managed_elsewhere", "cluster", f"kube-proxy belongs to {proxy['owner']} to {wanted}")
    if proxy.get("kind") != "daemon_set" and (row := owners.installer_of(seen["mode_files"])):
        evidence = f"{row['installer']} writes {row['file']}; set {row['setting']} to {wanted}"
        yield finding("kube_proxy.installer_resets", "cluster", evidence)
    yield from target.decisions["kube_proxy"].obstacle.get(wanted, [])
    if wanted == "nftables":
        yield from choice.against_nftables_on(target.name, seen, target.cluster)
        # The repair of a node that still runs in that mode changes nothing for these.
        if current != "nftables":
            yield from choice.harm_of_nftables_on(target.name, seen, target.cluster)
            yield from choice.lost_masquerade_bit(proxy)
    elif current != "nftables" and not seen["has_iptables"]:
        yield target.finding("kube_proxy.host_iptables", "the host has no iptables-save")
    if current == "ipvs" and wanted != "ipvs":
        yield from _on_leaving_ipvs(target, proxy)


def cluster_findings(cluster: Json, settings: Settings, chosen: choice.Choice, is_pending: bool) -> Iterator[Finding]:
    proxy = cluster["kube_proxy"] or {}
    if is_pending and settings.kube_proxy_mode == "auto":
        yield finding("kube_proxy.mode_chosen", "cluster", f"auto chooses {chosen.mode}: {chosen.reason}")
    for name in surroundings.OPTIONAL_KINDS if is_pending else ():
        if name in cluster["unread"]:
            yield finding("kube_proxy.not_checked", name, cluster["unread"][name])
    if is_pending:
        yield from calico.without_api_address(cluster)
    if proxy.get("split"):
        evidence = "kube-proxy runs as two DaemonSets"
        if left := [name for name, node in cluster["nodes"].items() if _is_left_by_finalize(node["labels"])]:
            evidence += f", and an interrupted finalize has left {', '.join(left)} with neither. Run it again now"
        yield finding("kube_proxy.split", "cluster", evidence)
    if proxy.get("split_damage"):
        yield finding(SPLIT_DAMAGED, "cluster", proxy["split_damage"])
    if proxy.get("split_overwritten"):
        yield finding(
            "kube_proxy.split_overwritten", "cluster", "the kube-proxy DaemonSet has lost the affinity that keeps it off switched nodes"
        )
    if proxy.get("split_since") and proxy["mode"] != proxy["split"]:
        for name, node in foreign.own(cluster["nodes"]).items():
            if node["created"] > proxy["split_since"] and PROXY_LABEL not in node["labels"]:
                yield finding("kube_proxy.node_joined", name, f"it joined at {node['created']}, and runs {proxy['mode']} mode")
    for name in cluster.get("proxy_monitors", []) if is_pending or proxy.get("split") else ():
        yield finding("kube_proxy.monitoring", "cluster", f"{name} selects the Pods of the old DaemonSet")


def _is_left_by_finalize(labels: dict[str, str]) -> bool:
    return HANDOVER_LABEL in labels and labels.get(PROXY_LABEL) == NO_PROXY


def _on_leaving_ipvs(target: Target, proxy: Json) -> Iterator[Finding]:
    if proxy["scheduler"] != "rr":
        yield finding("kube_proxy.scheduler_lost", "cluster", f"the IPVS scheduler is {proxy['scheduler']}")
    routes = [ipaddress.ip_network(route, strict=False) for key in ("routes", "ipv6_routes") for route in target.facts["proxy"][key]]
    for address in dig(target.cluster, "service_addresses", default=[]):
        if not any(ipaddress.ip_address(address) in route for route in routes):
            yield target.finding("kube_proxy.no_route", f"the node has no route to {address}")
    for pod in target.facts["static_pods"]:
        if neighbours.has_role("load_balancer", f"/{pod.get('name')}", pod.get("images", [])):
            yield target.finding("kube_proxy.load_balancer", f"the static Pod {pod['name']} announces addresses")
    for name in neighbours.daemon_sets(target.cluster, "node_local_dns"):
        yield finding("kube_proxy.node_local_dns", "cluster", f"DaemonSet {name} is a NodeLocal DNSCache")
    for name in neighbours.daemon_sets(target.cluster, "load_balancer"):
        yield finding("kube_proxy.load_balancer", "cluster", f"DaemonSet {name} announces addresses")
    for name in neighbours.daemon_sets(target.cluster, "policy_engine"):
        yield finding("kube_proxy.policy_engine", "cluster", f"DaemonSet {name} can enforce NetworkPolicy")
