"""The four migrations, as obstacles to an upgrade. They count whether or not refit_migrations names them."""

from collections.abc import Iterator

from ...module_utils import versions
from ..migrations.kube_proxy import checks as kube_proxy
from ..migrations.static_pods import checks as static_pods
from ..model.findings import Finding
from ..model.nested import Json, dig
from ..model.releases import CGROUP, CONTAINERD
from ..model.target import Target
from .estate import Estate, gate
from .upstream import CHANGES


def findings(estate: Estate) -> Iterator[Finding]:
    # A Node's status lags behind a change, but it is all that there is for one that was not inspected.
    running = {node.name: node.runtime_version for node in estate.inspected}
    for name, node in estate.cluster["nodes"].items():
        version = running.get(name) or versions.plain(node["runtime"])
        is_containerd = node["runtime"].startswith("containerd:")
        if not node["runtime"] or (is_containerd and not version):
            yield estate.finding("upgrade.not_checked", name, "the runtime's version could not be read")
        elif is_containerd and versions.older(version, "2"):
            yield estate.finding("upgrade.containerd_1", name, f"it runs containerd {version}", CONTAINERD["kubelet_without_1x"])
    for node in estate.inspected:
        yield from _cgroup(estate, node.name, node.facts["system"]["cgroup_mode"])
        yield from _static_pods(estate, node)
        if kube_proxy.mode(node) == "ipvs":
            yield estate.finding("upgrade.ipvs", node.name, "kube-proxy is in ipvs mode", CHANGES["ipvs_deprecated"])
        elif kube_proxy.mode(node) is None and kube_proxy.installation(node):
            yield estate.finding("upgrade.not_checked", node.name, "kube-proxy's mode could not be read")
    for other in estate.uninspected:
        if other.cgroup:
            yield from _cgroup(estate, other.name, other.cgroup)
        yield from _references(estate, other.name, other.static_pods or [], "name")
        if other.proxy_mode == "ipvs":
            yield estate.finding("upgrade.ipvs", other.name, "kube-proxy is set to ipvs mode", CHANGES["ipvs_deprecated"])


def _cgroup(estate: Estate, name: str, mode: str) -> Iterator[Finding]:
    release = CGROUP["kubelet_fails_on_v1"]
    evidence = "it runs cgroup v1" + " in the hybrid layout" * (mode == "hybrid")
    if mode == "unknown":
        yield estate.finding("upgrade.not_checked", name, "nothing is mounted at /sys/fs/cgroup")
    elif mode != "v2" and dig(estate.kubelets, name, "fail_cgroup_v1") is False:
        yield estate.finding("upgrade.cgroup_v1_tolerated", name, f"{evidence}, with failCgroupV1: false", release)
    elif mode != "v2":
        yield estate.finding("upgrade.cgroup_v1", name, evidence, release)


def _static_pods(estate: Estate, node: Target) -> Iterator[Finding]:
    for reason in node.facts["unread_manifests"]:
        yield estate.finding("upgrade.not_checked", node.name, f"a static Pod may have references: {reason}")
    if static_pods.has_unseen_url(node):
        yield estate.finding("upgrade.not_checked", node.name, "the static Pods that the kubelet fetches from a URL may have references")
    yield from _references(estate, node.name, node.facts["static_pods"], "path")


def _references(estate: Estate, name: str, pods: list[Json], known_by: str) -> Iterator[Finding]:
    opts_out = gate(estate.kubelets.get(name), "PreventStaticPodAPIReferences") is False
    release = CHANGES["static_pod_opt_out_removed" if opts_out else "static_pod_references_rejected"]
    for pod in pods:
        if pod["references"]:
            yield estate.finding("upgrade.static_pod_references", name, f"{pod[known_by]} has: {', '.join(pod['references'])}", release)
