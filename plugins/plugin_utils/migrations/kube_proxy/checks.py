"""kube-proxy off IPVS."""

import ipaddress
import re
from collections.abc import Iterator

from ...api.objects import PROXY_LABEL
from ...model.findings import Finding, finding
from ...model.nested import Json, dig
from ...model.releases import NFTABLES
from ...model.settings import Settings
from ...model.target import Target
from ...model.work import State
from . import calico, choice, surroundings
from .daemon_sets import HANDOVER_LABEL, NO_PROXY, RESIDENT_IDS, SPLIT_DAMAGED, is_split_in_use

_USUAL_MASQUERADE_BIT = "14"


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
    current, wanted = mode(target), target.settings.kube_proxy_mode
    if current is None:
        return "unknown" if installation(target) else "not_applicable"
    # Its next Pod, or its next start, is in the mode that it is set to.
    if wanted != "ipvs" and PROXY_LABEL not in target.node["labels"] and installation(target).get("mode") == "ipvs":
        return "pending"
    return "done" if current == wanted or (wanted == "auto" and current in ("nftables", "iptables")) else "pending"


def findings(target: Target, is_pending: bool) -> Iterator[Finding]:
    proxy = installation(target)
    if not proxy and mode(target) is None:
        replacements = [name for name in target.cluster["daemon_sets"] if name.endswith(("/cilium", "/kube-router"))]
        yield target.finding(
            "kube_proxy.absent", "no kube-proxy runs" + "".join(f"; DaemonSet {name} may serve instead" for name in replacements)
        )
    elif not is_pending and mode(target) is not None:
        if target.facts["proxy"]["ipvs_interface"] and mode(target) in ("nftables", "iptables"):
            yield target.finding("kube_proxy.ipvs_left_over", f"kube-proxy is in {mode(target)} mode, and kube-ipvs0 is still there")
    elif embedding := re.search(r"k3s|rke2", target.node["kubelet"] or ""):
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
    yield from target.decisions["kube_proxy"].obstacle.get(wanted, [])
    if wanted == "nftables":
        yield from choice.against_nftables_on(target.name, seen, target.cluster)
        yield from (target.finding("kube_proxy.firewall", f"the node has {name}") for name in seen["firewalls"])
        yield from (target.finding("kube_proxy.flush_at_boot", f"{path} has `flush ruleset`") for path in seen["flushes_at_boot"])
        if (bit := proxy.get("masquerade_bit_flag")) not in (None, _USUAL_MASQUERADE_BIT):
            yield finding("kube_proxy.masquerade_bit_lost", "cluster", f"kube-proxy has --iptables-masquerade-bit={bit}")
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
    for name, node in cluster["nodes"].items() if proxy.get("split_since") and proxy["mode"] != proxy["split"] else ():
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
        if re.search(NFTABLES["neighbours"]["load_balancer"], f"/{pod.get('name')}"):
            yield target.finding("kube_proxy.load_balancer", f"the static Pod {pod['name']} announces addresses")
    for name in target.cluster["daemon_sets"]:
        kind = next((kind for kind, pattern in NFTABLES["neighbours"].items() if re.search(pattern, name)), None)
        if kind == "node_local_dns":
            yield finding("kube_proxy.node_local_dns", "cluster", f"DaemonSet {name} is a NodeLocal DNSCache")
        elif kind == "load_balancer":
            yield finding("kube_proxy.load_balancer", "cluster", f"DaemonSet {name} announces addresses")
        elif kind == "policy_engine":
            yield finding("kube_proxy.policy_engine", "cluster", f"DaemonSet {name} can enforce NetworkPolicy")
