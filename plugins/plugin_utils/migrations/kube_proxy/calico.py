"""Which mode Felix is in on each node, and which of kube-proxy's modes that goes with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ....module_utils import versions
from ...model import foreign
from ...model.findings import Finding, finding
from ...model.nested import Json, dig
from ...model.releases import NFTABLES
from ...model.wording import some

_AUTO_FROM = NFTABLES["calico_with_auto"]
_UNKNOWN = "unknown"
# kube-proxy's modes by Felix's. Until it is known otherwise, Felix is taken to be on iptables, as it has to be beside ipvs mode.
_GOES_WITH = {
    "Auto": ("nftables", "iptables", "ipvs"),
    "Enabled": ("nftables",),
    "Disabled": ("iptables", "ipvs"),
    _UNKNOWN: ("iptables", "ipvs"),
    "eBPF": ("ipvs",),
}
_STEPS = {
    "manifest": "set nftablesMode to Auto in the FelixConfiguration, and remove FELIX_NFTABLESMODE from the DaemonSet",
    "operator": "set spec.calicoNetwork.linuxDataplane to Nftables in the Installation. That needs operator 1.42, since older ones switch every node at once",
    "Kubespray": "set calico_nftable_mode to Auto, which Kubespray has from 2.29 on, and run it with --tags network",
}
_KEY, _VALUE = r"([\w./-]+)", r"""(?:"[^"]*"|'[^']*')"""


@dataclass(frozen=True)
class Felix:
    mode: str
    # Where the mode comes from.
    source: str


def on_node(cluster: Json, node: str) -> Felix | None:
    if not (daemon_set := _daemon_set(cluster)):
        return None
    layers = [("its environment", daemon_set["environment"]), *_configurations(cluster, node)]
    bpf, bpf_source = _first(layers, "bpfEnabled")
    if str(bpf).lower() == "true":
        return Felix("eBPF", f"by {bpf_source}")
    value, source = _first(layers, "nftablesMode")
    mode, version = str(value or "Auto").capitalize(), daemon_set["version"]
    if mode == "Auto" and not version:
        return Felix(_UNKNOWN, "since its image has no version")
    if mode == "Auto" and versions.older(version, _AUTO_FROM):
        return Felix("Disabled", f"since {version} is older than {_AUTO_FROM}, which brought Auto")
    return Felix(mode if mode in _GOES_WITH else _UNKNOWN, f"by {source}")


def against(cluster: Json, mode: str, is_from_kubespray: bool = False) -> Iterator[Finding]:
    """Yields one finding for each cause. The mode is the whole cluster's in the end, so Nodes outside this run count too."""
    if not (daemon_set := _daemon_set(cluster)):
        return
    nodes: dict[Felix, list[str]] = {}
    for name in foreign.own(cluster["nodes"]):
        if (felix := on_node(cluster, name)) and mode not in _GOES_WITH[felix.mode]:
            nodes.setdefault(felix, []).append(name)
    installer = "operator" if daemon_set["is_operators"] else "Kubespray" if is_from_kubespray else "manifest"
    for felix, names in nodes.items():
        kind = "uses the eBPF dataplane" if felix.mode == "eBPF" else f"has the nftablesMode {felix.mode}"
        item = finding("kube_proxy.cni_unsupported", "cluster", f"Calico's Felix on {some(names)} {kind}, {felix.source}")
        yield replace(item, fix=_fix(felix, installer, daemon_set["version"]))


def without_api_address(cluster: Json) -> Iterator[Finding]:
    if (daemon_set := _daemon_set(cluster)) and daemon_set["has_api_address"] is False:
        yield finding("kube_proxy.calico_needs_proxy", "cluster", f"DaemonSet {daemon_set['name']} reaches the API through its Service")


def _fix(felix: Felix, installer: str, version: str | None) -> str:
    if felix.mode == "eBPF":
        return "That dataplane serves Services itself. Remove kube-proxy as Calico's manual says, and leave kube_proxy out of refit_migrations."
    if felix.mode == "Enabled":
        return (
            f"Only nftables goes with that. For another mode or a rollback, first give Calico {_AUTO_FROM} or later the nftablesMode Auto."
        )
    upgrade = "" if version and not versions.older(version, _AUTO_FROM) else f"run Calico {_AUTO_FROM} or later by a version tag, then "
    return f"Set refit_kube_proxy_mode=iptables. For nftables, {upgrade}{_STEPS[installer]}."


def _daemon_set(cluster: Json) -> Json | None:
    return next(iter(dig(cluster, "calico", "daemon_sets", default=[])), None)


def _configurations(cluster: Json, node: str) -> Iterator[tuple[str, Json]]:
    """Yields those that apply to the node, the strongest first. Of several selectors, the oldest that matches counts."""
    unknown = {"nftablesMode": _UNKNOWN}
    items = dig(cluster, "calico", "configurations")
    if items is None:
        yield "FelixConfigurations that were not read", unknown
        return
    by_name = {item["name"]: item for item in items}
    yield f"the FelixConfiguration node.{node}", by_name.get(f"node.{node}", {})
    for item in [item for item in items if item.get("nodeSelector")]:
        is_selected = selects(item["nodeSelector"], cluster["nodes"][node]["labels"])
        if is_selected is None and "nftablesMode" in item:
            yield f"the FelixConfiguration {item['name']}, whose selector refit cannot read", unknown
        if is_selected:
            yield f"the FelixConfiguration {item['name']}", item
            break
    yield "the FelixConfiguration default", by_name.get("default", {})


def _first(layers: list[tuple[str, Json]], key: str) -> tuple[object, str]:
    return next(((values[key], source) for source, values in layers if key in values), (None, "default"))


def selects(selector: str, labels: dict[str, str]) -> bool | None:
    """Reads Calico's selector language, without brackets around its terms. Returns None for a selector that refit cannot read."""
    groups = [[_holds(term.strip(), labels) for term in group.split("&&")] for group in selector.split("||")]
    return None if any(None in group for group in groups) else any(map(all, groups))


def _holds(term: str, labels: dict[str, str]) -> bool | None:
    if term.startswith("!"):
        holds = _holds(term[1:].strip(), labels)
        return None if holds is None else not holds
    if term == "all()":
        return True
    if match := re.fullmatch(rf"has\(\s*{_KEY}\s*\)", term):
        return match[1] in labels
    match = re.fullmatch(rf"{_KEY}\s*(==|!=)\s*({_VALUE})", term) or re.fullmatch(
        rf"{_KEY}\s+(in|not\s*in)\s*\{{((?:{_VALUE}|[\s,])*)\}}", term
    )
    if not match:
        return None
    return (labels.get(match[1]) in [text[1:-1] for text in re.findall(_VALUE, match[3])]) == (match[2] in ("==", "in"))
