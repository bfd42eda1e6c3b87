"""A cluster with a Windows Node, whose kubelets reach the API through an IPVS address as on sealos, and which has KubeKey's DNS cache.

The first node only switches kube-proxy, so nothing could make the address or the interface anew. The second also reboots.
"""

import json
from pathlib import Path

import pytest

from lab import cluster
from lab.demo import observe
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

FIRST, SECOND = MACHINES
FILES = Path(__file__).parents[1] / "files"
IN_KUBE_SYSTEM = "--namespace=kube-system"
KUBELET_CONF = "/etc/kubernetes/kubelet.conf"
ADDRESS = "203.0.113.2"
VIRTUAL = f"{ADDRESS}:6443"
CACHE = "169.254.25.10"


def renewal(machine):
    return cluster.get("lease", machine.node, "--namespace=kube-node-lease")["spec"]["renewTime"]


def assert_both_work(machine):
    assert cluster.ssh(machine, f"curl --silent --insecure --max-time 30 https://{VIRTUAL}/livez") == "ok"
    earlier = renewal(machine)
    wait_until("the kubelet to renew its Lease through the address", lambda: renewal(machine) != earlier, 120)
    assert f"{CACHE}/32" in cluster.ssh(machine, "ip -oneline address show dev nodelocaldns")
    lookup = f"busybox nslookup -type=a kubernetes.default.svc.cluster.local {CACHE}"
    wait_until("an answer of the cache", lambda: "198.19.0.1\n" in cluster.ssh(machine, lookup), 60)


def makers(machine):
    """Returns what would differ if the address or the interface had been made anew."""
    pod = cluster.get("pod", f"kube-sealos-lvscare-{machine.node}", IN_KUBE_SYSTEM)
    return [pod["status"]["containerStatuses"][0]["containerID"], cluster.ssh(machine, "cat /sys/class/net/nodelocaldns/ifindex")]


def reach_the_api_through_ipvs(machine):
    real = cluster.ssh(machine, f"sed -n 's|^ *server: https://||p' {KUBELET_CONF}").strip()
    manifest = (FILES / "lvscare.yaml").read_text().replace("VIRTUAL_ADDRESS", VIRTUAL).replace("REAL_ADDRESS", real)
    cluster.ssh(machine, "cat >/root/lvscare.yaml; mv /root/lvscare.yaml /etc/kubernetes/manifests/", stdin=manifest)
    wait_until("the address", lambda: cluster.ssh(machine, f"curl --silent --insecure --max-time 5 https://{VIRTUAL}/livez") == "ok", 180)
    edit = f"s|^\\( *\\)server: .*|\\1server: https://{VIRTUAL}\\n\\1tls-server-name: kubernetes|"
    cluster.ssh(machine, f"sed -i '{edit}' {KUBELET_CONF}; systemctl restart kubelet")


def every_pod_is_ready():
    pods = cluster.get("pods", "--all-namespaces")["items"]
    stand_ins = [pod for pod in pods if pod["metadata"]["name"].startswith(("kube-sealos-lvscare", "nodelocaldns"))]
    return len(stand_ins) == 2 * len(MACHINES) and all(map(cluster.is_ready, pods))


def test_the_cluster_is_laid_out():
    # ipvs mode deletes every virtual server outside these ranges.
    text = cluster.get("configmap", "kube-proxy", IN_KUBE_SYSTEM)["data"]["config.conf"]
    text = text.replace("excludeCIDRs: null", f"excludeCIDRs: [{ADDRESS}/32]")
    cluster.kubectl("patch", "configmap", "kube-proxy", IN_KUBE_SYSTEM, "--patch", json.dumps({"data": {"config.conf": text}}))
    cluster.kubectl("delete", "pods", IN_KUBE_SYSTEM, "--selector=k8s-app=kube-proxy")
    cluster.kubectl("create", "--validate=false", "-f", FILES / "objects.yaml")
    for machine in MACHINES:
        reach_the_api_through_ipvs(machine)
    for machine in MACHINES:
        wait_until("the cache's interface", lambda machine=machine: cluster.ssh(machine, "ip -oneline address show dev nodelocaldns"), 180)
        assert_both_work(machine)
    wait_until("every Pod", every_pod_is_ready, 300)
    nodes.remember("makers", makers(FIRST))


def test_nftables_is_refused_and_the_windows_node_is_no_obstacle():
    run = Run("refit.k8s.assess", migrations="kube_proxy", kube_proxy_mode="nftables").succeeds()
    assert {name for name, _subject in run.findings("blocker")} == {"kube_proxy.foreign_virtual_server"}
    assert ("kube_proxy.node_local_dns", "cluster") in run.findings("warning")
    assert run.report["nodes"]["windows-1"] == {"kube_proxy": "not_applicable"}


@pytest.mark.parametrize(("node", "migrations"), [(FIRST, "kube_proxy"), (SECOND, "cgroup,kube_proxy")], ids=["switch", "reboot"])
def test_the_address_and_the_cache_outlast_the_migration(node, migrations):
    Run("refit.k8s.migrate", "--limit", node.host, migrations=migrations).succeeds()
    assert observe(node)["kube-proxy"] == "iptables" and not nodes.has_ipvs_interface(node)
    assert_both_work(node)


def test_the_cluster_is_finalized_with_its_windows_node():
    Run("refit.k8s.finalize", migrations="kube_proxy").succeeds()
    names = cluster.kubectl("get", "daemonsets", IN_KUBE_SYSTEM, "--output=name").split()
    assert names == ["daemonset.apps/kube-proxy", "daemonset.apps/nodelocaldns"]
    metadata = cluster.get("node", "windows-1")["metadata"]
    assert [key for key in (*metadata["labels"], *metadata.get("annotations", {})) if "refit" in key] == []
    for machine in MACHINES:
        assert observe(machine)["kube-proxy"] == "iptables" and nodes.is_in_service(machine)
        assert_both_work(machine)
    assert makers(FIRST) == nodes.recall("makers")
    assert [nodes.boots(machine) for machine in MACHINES] == [1, 2]
