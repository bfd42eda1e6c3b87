"""What would undo the work, and what to change so that it does not."""

from collections import Counter
from collections.abc import Iterator

from ...module_utils import versions
from ..model.nested import Json, dig
from ..model.releases import CONTAINERD
from ..model.wording import counted, some

_KUBEADM_KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
_KUBESPRAY_KUBELET_CONFIG = "/etc/kubernetes/kubelet-config.yaml"


def of(snapshot: Json, details: dict[str, Json], work: dict[str, Json], settings: Json) -> list[Json]:
    """The values are those that the nodes run once the work is done."""
    outcomes = {
        node["host"]: {**node["runs"], **{name: goal for name, goal in dig(work, node["host"], "goal", default={}).items() if goal}}
        for node in details.values()
        if node["host"]
    }
    if not outcomes:
        return []
    hosts, migrations = [snapshot["hosts"][host] for host in outcomes], settings["migrations"]
    values = {name: Counter(outcome[name] for outcome in outcomes.values() if name in outcome) for name in migrations}
    wanted = {name: counts.most_common(1)[0][0] for name, counts in values.items() if counts}
    kubelet = ["singleProcessOOMKill: true"] * (settings["single_process_oom_kill"] and wanted.get("cgroup") == "v2")
    mixed = [f"# {name} differs between nodes: {some(sorted(counts))}" for name, counts in values.items() if len(counts) > 1]
    pools = Counter(node["pool"] for node in details.values() if node["pool"])
    return [
        {
            "title": "Kubespray",
            "threat": "Its next run writes its own containerd, config.toml, kubelet config and kube-proxy mode, which is ipvs by default.",
            "evidence": _seen(sum(map(_is_from_kubespray, hosts)), "Its files are"),
            "remedy": "Commit these to group_vars/k8s_cluster, with any runtimes and mirrors that were added to config.toml by hand.",
            "snippet": "".join(f"{line}\n" for line in [*mixed, *_kubespray_variables(wanted, kubelet, hosts)]),
        },
        {
            "title": "kubeadm",
            "threat": "A join or an upgrade writes the cluster's copies over a node's kubelet config and over kube-proxy's DaemonSet.",
            "evidence": _seen(sum(_has_config(facts, _KUBEADM_KUBELET_CONFIG) for facts in hosts), "Its kubelet config is"),
            "remedy": "Run refit.k8s.finalize first, which updates those copies. Put this in every file that you pass with --config.",
            "snippet": "".join(_kubeadm_documents(wanted, kubelet)),
        },
        {
            "title": "Node images",
            "threat": "A node that an autoscaler or a rebuild makes from the old image comes back as it was.",
            "evidence": "Pools: " + some([f"{pool} ({counted(size, 'node')})" for pool, size in sorted(pools.items())], 12) + "."
            if pools
            else "No Node has the label of a known kind of pool.",
            "remedy": "Build new images with the following. The modules cgroup_mode, containerd_config and static_pod take a mounted image as root.",
            "snippet": "".join(f"{line}\n" for line in _image_contents(wanted, migrations)),
        },
    ]


def _seen(count: int, what: str) -> str:
    return f"{what} on {counted(count, 'node')}." if count else "No sign of it was seen on the nodes."


def _has_config(facts: Json, path: str) -> bool:
    return path in dig(facts, "kubelet", "config_files", default=[])


def _is_from_kubespray(facts: Json) -> bool:
    return bool(dig(facts, "containerd", "config", "written_by_kubespray")) or _has_config(facts, _KUBESPRAY_KUBELET_CONFIG)


def _kubespray_variables(wanted: dict[str, str], kubelet: list[str], hosts: list[Json]) -> Iterator[str]:
    if version := wanted.get("containerd"):
        yield f'containerd_version: "{version}"'
        floor = CONTAINERD["glibc"].get(versions.line(version))
        if floor and any(versions.older(facts["system"]["glibc"], floor) for facts in hosts):
            yield "containerd_static_binary: true"
    if wanted.get("cgroup") == "v2":
        yield from ("containerd_use_systemd_cgroup: true", "kubelet_cgroup_driver: systemd")
        yield from (f"kubelet_config_extra_args: {{{setting}}}" for setting in kubelet)
    elif "cgroup" in wanted:
        yield "kubelet_fail_cgroup_v1: false"
    if mode := _proxy_mode(wanted):
        yield f"kube_proxy_mode: {mode}"


def _kubeadm_documents(wanted: dict[str, str], kubelet: list[str]) -> Iterator[str]:
    if "cgroup" in wanted:
        setting = "cgroupDriver: systemd" if wanted["cgroup"] == "v2" else "failCgroupV1: false"
        yield f"---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{setting}\n"
        yield from (f"{setting}\n" for setting in kubelet)
    if mode := _proxy_mode(wanted):
        yield f"---\napiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: {mode}\n"
        if mode == "nftables":
            yield "# Also copy nodePortAddresses, nftables and conntrack from the ConfigMap kube-proxy.\n"


def _proxy_mode(wanted: dict[str, str]) -> str | None:
    return mode if (mode := wanted.get("kube_proxy")) in ("nftables", "iptables", "ipvs") else None


def _image_contents(wanted: dict[str, str], migrations: list[str]) -> Iterator[str]:
    if "cgroup" in wanted:
        yield "cgroup: " + ("v2, with the kubelet and containerd on the systemd driver" if wanted["cgroup"] == "v2" else wanted["cgroup"])
    if "containerd" in wanted:
        yield f"containerd: {wanted['containerd']}"
    if "static_pods" in migrations:
        yield "static Pods: the manifests and their host files, as the nodes have them after the run"
