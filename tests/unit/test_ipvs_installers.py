"""sealos, KubeKey and kubeasz as their sources lay a node out, and the owners that would put kube-proxy back."""

import copy
import ipaddress
import shutil
from unittest import mock

import pytest
import yaml

from plugins.module_utils.proxy import cleanup, ipvs
from plugins.plugin_utils.api import summaries
from plugins.plugin_utils.migrations.kube_proxy import config, daemon_sets, host_files
from tests.images import CASES
from tests.proxy_plans import assess, evidence, goals
from tests.snapshots import ids, of_two_nodes, put

SEALOS_CONFIG = 'mode: "ipvs"\nmetricsBindAddress: 0.0.0.0\nipvs:\n  excludeCIDRs:\n  - 10.103.97.2/32\n'
KUBEASZ_CONFIG = "/var/lib/kube-proxy/kube-proxy-config.yaml"
SERVICES = [("10.96.0.1", 443), ("10.96.0.10", 53)]
API_ADDRESS = ("10.103.97.2", 6443)


def laid_out(image, installer):
    shutil.copytree(CASES / "installers" / installer / "root", image.root, dirs_exist_ok=True)
    return image


class Kernel:
    """Imitates an image's IPVS table and interfaces."""

    def __init__(self, image, servers, interfaces):
        self.image, self.servers = image, list(servers)
        self.interfaces = {"eth0": ["192.0.2.11"], ipvs.INTERFACE: [address for address, _port in SERVICES], **interfaces}
        image.write(f"/sys/class/net/{ipvs.INTERFACE}/type", "1\n")
        image.host.run = self._run
        self._write()

    def clean_up(self):
        with mock.patch.object(ipvs, "delete_virtual_server", self._delete):
            cleanup.clean_up(self.image.host, [30080], 1)

    def _run(self, *command, **_options):
        if command[:3] == ("ip", "link", "delete"):
            del self.interfaces[command[3]]
        if command[:4] != ("ip", "-o", "address", "show"):
            return ""
        names = command[5:] or self.interfaces
        return "".join(f"2: {name}    inet {address}/32 scope global\n" for name in names for address in self.interfaces[name])

    def _delete(self, server):
        self.servers.remove((server["address"], server["port"]))
        self._write()

    def _write(self):
        rows = (f"TCP  {int(ipaddress.ip_address(address)):08X}:{port:04X} rr\n" for address, port in self.servers)
        self.image.write("/proc/self/net/ip_vs", "".join(rows))


@pytest.fixture
def sealos(lab_node):
    Kernel(laid_out(lab_node, "sealos"), [*SERVICES, API_ADDRESS], {})
    snapshot = of_two_nodes(lab_node)
    snapshot["cluster"]["kube_proxy"].update(config.describe(yaml.safe_load(SEALOS_CONFIG)))
    return snapshot


def test_sealos_goes_to_iptables_and_may_not_go_to_nftables(sealos):
    assert (ids(result := assess(sealos)), goals(result)) == ([], {"iptables"})
    refused = assess(sealos, kube_proxy_mode="nftables")
    assert ids(refused) == ["kube_proxy.foreign_virtual_server"]
    assert all("10.103.97.2:6443" in text for text in evidence(refused, "foreign_virtual_server"))


def test_the_range_that_protects_sealoss_address_is_there_for_a_rollback():
    back = config.to_mode(config.to_mode(SEALOS_CONFIG, "iptables", False), "ipvs", False)
    assert config.describe(yaml.safe_load(back))["excluded_ranges"] == ["10.103.97.2/32"]


def test_sealoss_static_pod_on_a_node_outside_the_run_rules_nftables_out(snapshot, lab_node):
    """Its control-plane nodes have no such Pod, so a run on those alone meets no virtual server."""
    mirror = yaml.safe_load(laid_out(lab_node, "sealos").host.text("/etc/kubernetes/manifests/kube-sealos-lvscare.yaml"))
    mirror["metadata"].update(name="kube-sealos-lvscare-b", annotations={"kubernetes.io/config.mirror": "1"})
    mirror["spec"]["nodeName"] = "b"
    del snapshot["hosts"]["host-b"]
    assert goals(assess(snapshot)) == {"nftables"}
    put(snapshot, {"cluster.pods": summaries.of_pods([mirror], [])})
    assert goals(assess(snapshot)) == {"iptables"}
    assert ids(assess(snapshot, kube_proxy_mode="nftables")) == ["kube_proxy.foreign_virtual_server"]


@pytest.mark.parametrize("interfaces", [{}, {"lvscare": ["10.103.97.2"]}], ids=["route mode", "link mode"])
def test_the_clean_up_leaves_sealoss_address(image, interfaces):
    kernel = Kernel(image, [*SERVICES, ("192.0.2.11", 30080), API_ADDRESS], interfaces)
    kernel.clean_up()
    assert (kernel.servers, kernel.interfaces) == ([API_ADDRESS], {"eth0": ["192.0.2.11"], **interfaces})


def test_kubekeys_dns_cache_keeps_its_interface_and_is_no_obstacle(lab_node):
    # ipvs mode opens each NodePort on every address of the node, the cache's too.
    kernel = Kernel(lab_node, [*SERVICES, ("169.254.25.10", 30080)], {"nodelocaldns": ["169.254.25.10"]})
    result = assess(put(of_two_nodes(lab_node), {"cluster.daemon_sets": ["kube-system/nodelocaldns"]}))
    assert (ids(result), goals(result), len(evidence(result, "node_local_dns"))) == ([], {"nftables"}, 1)
    kernel.clean_up()
    assert (kernel.servers, kernel.interfaces) == ([], {"eth0": ["192.0.2.11"], "nodelocaldns": ["169.254.25.10"]})


@pytest.mark.parametrize("mode", ["nftables", "iptables"])
def test_kubeaszs_unit_is_switched_in_its_own_config_and_its_setting_is_named(lab_node, mode):
    image = laid_out(lab_node, "kubeasz")
    result = assess(put(of_two_nodes(image), {"cluster.kube_proxy": None}), kube_proxy_mode=mode)
    assert (ids(result), goals(result)) == ([], {mode})
    assert ["PROXY_MODE" in text and text.endswith(mode) for text in evidence(result, "installer_resets")] == [True]
    assert image.apply(host_files.edits(image.read(), mode, liberal_tcp=False))["paths"] == [KUBEASZ_CONFIG]
    assert host_files.describe(image.read())["mode"] == mode
    assert "# 集群的 Pod 网段\n" in image.host.text(KUBEASZ_CONFIG)


DAEMON_SET, CONFIG_MAP = (
    yaml.safe_load((CASES / f"sites/proxy-owner-unseen/{name}.yaml").read_text()) for name in ("daemon-set", "config-map")
)


def owners_found(snapshot, daemon_set, config_map):
    api = mock.Mock(**{"items.return_value": iter(())})
    api.find.side_effect = lambda path: daemon_set if "daemonsets" in path else config_map
    return evidence(assess(put(snapshot, {"cluster.kube_proxy": daemon_sets.describe(api)})), "managed_elsewhere")


def marked(item, metadata):
    return {**copy.deepcopy(item), "metadata": {"name": "kube-proxy", **metadata}}


def written_by(manager, operation="Update", **more):
    return {"managedFields": [{"manager": manager, "operation": operation, **more}]}


def test_argo_cd_is_known_without_its_annotation(snapshot):
    assert ["Argo CD" in text for text in owners_found(snapshot, DAEMON_SET, CONFIG_MAP)] == [True]
    assert assess(snapshot).nodes["a"] == {"kube_proxy": "blocked"}


@pytest.mark.parametrize("is_on_the_config_map", [False, True])
@pytest.mark.parametrize(
    ("metadata", "named"),
    [
        ({"labels": {"k0s.k0sproject.io/stack": "kubeproxy", "app.kubernetes.io/managed-by": "k0s"}}, "spec.network.kubeProxy.mode"),
        ({"labels": {"app.kubernetes.io/instance": "cluster-network"}}, "cluster-network"),
        ({"labels": {"helm.toolkit.fluxcd.io/name": "proxy"}, "annotations": {"meta.helm.sh/release-name": "proxy"}}, "HelmRelease"),
        ({"annotations": {"meta.helm.sh/release-name": "proxy"}}, "Helm release"),
        ({"labels": {"objectset.rio.cattle.io/hash": "1"}}, "Fleet"),
        ({"annotations": {"resources.gardener.cloud/origin": "shoot"}}, "Gardener"),
        ({"ownerReferences": [{"kind": "Network", "name": "cluster"}]}, "Network cluster"),
        (written_by("kustomize-controller", "Apply"), "Flux"),
        (written_by("our-own-operator", "Apply"), "our-own-operator"),
    ],
)
def test_an_owner_is_known_by_its_own_mark(snapshot, metadata, named, is_on_the_config_map):
    marks = ({}, metadata) if is_on_the_config_map else (metadata, {})
    assert [named in text for text in owners_found(snapshot, *map(marked, (DAEMON_SET, CONFIG_MAP), marks))] == [True]


@pytest.mark.parametrize(
    "metadata", [written_by("kubeadm"), written_by("kubectl", "Apply"), written_by("a-monitor", "Apply", subresource="status")]
)
def test_what_does_not_reconcile_is_no_owner(snapshot, metadata):
    assert owners_found(snapshot, marked(DAEMON_SET, metadata), marked(CONFIG_MAP, metadata)) == []
