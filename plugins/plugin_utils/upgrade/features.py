"""What the cluster could use. All of it is information."""

from collections.abc import Iterator, Sized

from ...module_utils import versions
from ..model.findings import Finding
from ..model.nested import Json, dig
from ..model.releases import CGROUP
from ..model.wording import counted, some
from .estate import Estate, gate
from .upstream import CHANGES


def findings(estate: Estate) -> Iterator[Finding]:
    if estate.has_read("apiservices"):
        yield estate.finding("feature.metrics_api", "cluster", _metrics(estate.survey["api_services"]))
    for jvm in estate.survey["jvms"]:
        if not jvm["restarts"]:
            evidence = f"container {jvm['container']} holds a JVM ({jvm['sign']}), and its memory resizePolicy is not RestartContainer"
            yield estate.finding("feature.resize_jvm", jvm["subject"], evidence)
    if estate.kubelets:
        yield from _resize(estate)
    if estate.inspected:
        yield _rootless(estate)
    if estate.survey["csi_drivers"]:
        yield _volume_health(estate)


def _metrics(api_services: list[Json]) -> str:
    available = {
        item["name"].partition(".")[0]: item["available"] for item in api_services if item["name"].partition(".")[2] == "metrics.k8s.io"
    }
    states = [
        f"{version} is {'served' if is_served else 'registered, but does not answer'}" for version, is_served in sorted(available.items())
    ]
    if not states:
        return "no version of metrics.k8s.io is served"
    return "; ".join(states + [f"v1, which exists from {CHANGES['metrics_v1']}, is not registered"] * ("v1" not in available))


def _resize(estate: Estate) -> Iterator[Finding]:
    swap = {node.name: bool(node.facts["system"]["swap_at_boot"]) for node in estate.inspected}
    limits = {name: found for name in estate.kubelets if (found := list(_resize_limits(estate, name, swap.get(name))))}
    for name, found in limits.items():
        yield estate.finding("feature.resize_limited", name, "; ".join(found))
    share = _share(len(estate.kubelets) - len(limits), estate.kubelets)
    yield estate.finding("feature.resize", "cluster", f"{share} can resize Pods in place without limits")


def _resize_limits(estate: Estate, name: str, has_swap: bool | None) -> Iterator[str]:
    """Only its host tells whether a node has swap."""
    kubelet, version = estate.kubelets[name], estate.cluster["nodes"][name]["kubelet"]
    if not kubelet:
        yield "the kubelet's settings could not be read"
    is_on = gate(kubelet, "InPlacePodVerticalScaling")
    if is_on is False or (is_on is None and versions.older(version, CHANGES["resize_on"])):
        yield f"InPlacePodVerticalScaling is off in kubelet {version}"
    for manager in ("cpu", "memory"):
        if str(dig(kubelet, f"{manager}_manager_policy")).lower() == "static":
            yield f"the static {manager} manager refuses it for Guaranteed Pods"
    if has_swap is not False and dig(kubelet, "fail_swap_on") is False:
        yield "the memory of a container that uses swap cannot be resized"


def _rootless(estate: Estate) -> Finding:
    systemd = CGROUP["systemd"]["advised"]
    lacking = {
        "cgroup v2": [node.name for node in estate.inspected if node.facts["system"]["cgroup_mode"] != "v2"],
        f"systemd {systemd}": [
            node.name for node in estate.inspected if versions.parse(node.facts["system"]["systemd"]) < versions.parse(systemd)
        ],
    }
    able = len(estate.inspected) - len({name for names in lacking.values() for name in names})
    parts = [f"{_share(able, estate.inspected)} can delegate cgroups to a user"]
    parts += [f"{need} is missing on {some(names)}" for need, names in lacking.items() if names]
    return estate.finding("feature.rootless", "cluster", "; ".join(parts))


def _volume_health(estate: Estate) -> Finding:
    with_gate = sum(bool(gate(kubelet, "CSIVolumeHealth")) for kubelet in estate.kubelets.values())
    monitors = [item["subject"] for item in estate.survey["health_monitors"]]
    sidecar = f"the health monitor runs in {some(monitors)}" if monitors else "no health monitor sidecar was seen"
    evidence = (
        f"for {some(sorted(estate.survey['csi_drivers']))}: CSIVolumeHealth is on for {_share(with_gate, estate.kubelets)}, and {sidecar}"
    )
    return estate.finding("feature.volume_health", "cluster", evidence)


def _share(count: int, nodes: Sized) -> str:
    return f"{count} of {counted(len(nodes), 'inspected node')}"
