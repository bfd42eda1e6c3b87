from unittest import mock

import pytest
import yaml

from lab.process import wait_until
from plugins.module_utils.errors import RefitError, Refusal
from plugins.plugin_utils.api import endpoints, objects, workloads
from plugins.plugin_utils.migrations.cgroup import kubelet_edits
from plugins.plugin_utils.migrations.kube_proxy import config, daemon_sets, first_sync, merge, parts, surroundings, switch
from plugins.plugin_utils.migrations.kube_proxy.daemon_sets import CONFIG_MAPS, DAEMON_SETS

ORIGINAL, SECOND = "kube-proxy", "kube-proxy-refit-nftables"
TERMS = [{"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": [name]}]} for name in ("other", "linux")]


@pytest.fixture(params=[None, {"nodeAffinity": {daemon_sets.REQUIRED: {"nodeSelectorTerms": TERMS}}}], ids=["kubeadm", "with affinity"])
def installation(request, cluster, api):
    kubeadms = daemon_sets.load(api)
    api.request("PATCH", f"{DAEMON_SETS}/{ORIGINAL}", {"spec": {"template": {"spec": {"affinity": request.param}}}})
    with cluster.kubelets(start_pods=True):
        for name in ("a", "b"):
            cluster.add_node(name)
            runs(api, name, ORIGINAL)
        yield daemon_sets.load(api)
    for collection in (DAEMON_SETS, CONFIG_MAPS):
        for mode in config.MODES:
            api.delete(f"{collection}/{daemon_sets.second_name(mode)}")
    api.request("PATCH", f"{CONFIG_MAPS}/{ORIGINAL}", {"data": kubeadms.config_map["data"]})
    spec = {"template": {"spec": {"affinity": None}}, "updateStrategy": kubeadms.daemon_set["spec"]["updateStrategy"]}
    api.request("PATCH", f"{DAEMON_SETS}/{ORIGINAL}", {"metadata": {"annotations": {daemon_sets.SPLIT_ANNOTATION: None}}, "spec": spec})


def runs(api, node, owner):
    """Waits until the node has this DaemonSet's Pod and no other, and returns its UID."""

    def only_pod():
        pods = workloads.pods_on(api, node)
        return (
            [objects.controller_of(pod)["name"] for pod in pods if objects.is_ready(pod)] == [owner]
            and len(pods) == 1
            and pods[0]["metadata"]["uid"]
        )

    return wait_until(f"{owner} on {node}", only_pod, 120)


def move(api, node, mode, check_mode=False):
    return switch.switch(api, node, mode, 120, check_mode)["changed"]


def test_one_node_moves_there_and_back_and_no_other_pod_restarts(api, installation):
    other = runs(api, "b", ORIGINAL)
    assert move(api, "a", "nftables", check_mode=True)
    assert api.find(f"{DAEMON_SETS}/{SECOND}") is None
    assert move(api, "a", "nftables")
    runs(api, "a", SECOND)
    assert not move(api, "a", "nftables")
    assert api.get(f"{CONFIG_MAPS}/{ORIGINAL}")["data"] == installation.config_map["data"]
    assert yaml.safe_load(api.get(f"{CONFIG_MAPS}/{SECOND}")["data"]["config.conf"])["mode"] == "nftables"
    with pytest.raises(Refusal, match="b not on kube-proxy's nftables mode"):
        merge.merge(api, 1, check_mode=False)
    assert move(api, "a", "ipvs")
    runs(api, "a", ORIGINAL)
    assert runs(api, "b", ORIGINAL) == other


def test_the_split_is_undone_once_no_node_uses_it(api, installation):
    move(api, "a", "nftables")
    assert not merge.undo_unused_split(api, 120)
    move(api, "a", "ipvs")
    assert merge.undo_unused_split(api, 120)
    assert daemon_sets.load(api).daemon_set["spec"] == installation.daemon_set["spec"]
    assert not api.find(f"{DAEMON_SETS}/{SECOND}") and not api.find(f"{CONFIG_MAPS}/{SECOND}")


def test_another_target_has_to_wait_until_the_first_is_unused(api, installation):
    move(api, "a", "none")
    move(api, "a", "iptables")
    with pytest.raises(Refusal, match="a switch from ipvs to iptables is under way"):
        move(api, "b", "nftables")
    seen = []
    switch.switch(api, "a", "ipvs", 120, False, clean_up=lambda: seen.append(workloads.pods_on(api, "a")))
    assert seen == [[]]
    move(api, "a", "nftables")
    runs(api, "a", SECOND)
    assert not api.find(f"{DAEMON_SETS}/{daemon_sets.second_name('iptables')}")


def test_an_upgrade_that_overwrites_the_split_is_noticed_and_can_be_repaired(api, installation):
    move(api, "a", "nftables")
    assert not daemon_sets.describe(api)["split_overwritten"]
    api.request("PUT", f"{DAEMON_SETS}/{ORIGINAL}", {**installation.daemon_set, "metadata": {"name": ORIGINAL}})
    assert daemon_sets.describe(api)["split_overwritten"]
    assert move(api, "a", "nftables")
    runs(api, "a", SECOND)
    assert not daemon_sets.describe(api)["split_overwritten"]


def test_a_second_daemon_set_goes_after_an_upgrade_has_set_the_new_mode_itself(api, installation):
    move(api, "a", "nftables")
    api.request("PATCH", f"{CONFIG_MAPS}/{ORIGINAL}", {"data": api.get(f"{CONFIG_MAPS}/{SECOND}")["data"]})
    api.request("PUT", f"{DAEMON_SETS}/{ORIGINAL}", {**installation.daemon_set, "metadata": {"name": ORIGINAL}})
    with mock.patch.object(first_sync, "not_synced", return_value=None):
        assert merge.merge(api, 120, check_mode=False)
    assert not api.find(f"{DAEMON_SETS}/{SECOND}")
    runs(api, "a", ORIGINAL)


def test_a_failing_clean_up_leaves_no_node_without_a_proxy_on_the_way_back(api, installation):
    for mode in ("nftables", "ipvs"):
        with pytest.raises(RefitError, match="no luck"):
            switch.switch(api, "a", mode, 120, False, clean_up=mock.Mock(side_effect=RefitError("no luck")))
    runs(api, "a", ORIGINAL)


def test_the_sample_of_services_is_bounded(api, cluster):
    cluster.add_node("a")
    for number in range(12):
        ports = [{"name": protocol.lower(), "protocol": protocol, "port": 53} for protocol in ("UDP", "TCP")]
        cluster.add(f"/api/v1/namespaces/{cluster.namespace}/services", {"metadata": {"name": f"s{number}"}, "spec": {"ports": ports}})
    sample = endpoints.of_services(api, "a")
    assert (sample[0], [probe["kind"] for probe in sample]) == (endpoints.api_probe(api), ["ClusterIP"] * 10 + ["DNS"] * 10)
    assert not endpoints.has_endpoints(api, f"{cluster.namespace}/s0")


def test_an_interrupted_merge_ends_with_the_original_objects(api, installation):
    for node in "ab":
        move(api, node, "nftables")
        runs(api, node, SECOND)
    edited = {"config.conf": installation.config_text.replace("oomScoreAdj: null", "oomScoreAdj: -500")}
    api.request("PATCH", f"{CONFIG_MAPS}/{ORIGINAL}", {"data": edited})
    with pytest.raises(Refusal, match=r"finalize.config_differs"):
        merge.merge(api, 2, check_mode=False)
    api.request("PATCH", f"{CONFIG_MAPS}/{ORIGINAL}", {"data": installation.config_map["data"]})
    # With no kubelet there is no log, so no Pod is seen to sync, and the second DaemonSet has to stay.
    with pytest.raises(RefitError, match="after 2 s"):
        merge.merge(api, 2, check_mode=False)
    assert api.find(f"{DAEMON_SETS}/{SECOND}")
    with mock.patch.object(first_sync, "not_synced", return_value=None):
        assert merge.merge(api, 120, check_mode=False)
    merged = daemon_sets.load(api)
    assert (merged.daemon_set["spec"], merged.mode, merged.split) == (installation.daemon_set["spec"], "nftables", None)
    assert not api.find(f"{DAEMON_SETS}/{SECOND}") and not api.find(f"{CONFIG_MAPS}/{SECOND}")
    assert list(api.items("/api/v1/nodes", labelSelector=objects.PROXY_LABEL)) == []
    assert not merge.merge(api, 120, check_mode=False)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cycle: &a [*a]", "kube-proxy's config is nested more than 100 levels deep"),
        ("open: [", "config.conf in ConfigMap kube-proxy is not valid YAML"),
        ("flag: !!bool text", "config.conf in ConfigMap kube-proxy is not valid YAML"),
    ],
)
def test_an_unreadable_config_is_named_and_nothing_is_split(api, line, cause):
    path = f"{CONFIG_MAPS}/{ORIGINAL}"
    original = api.get(path)["data"]
    api.request("PATCH", path, {"data": {"config.conf": f"{original['config.conf']}\n{line}"}})
    try:
        assert cause in daemon_sets.describe(api)["unsupported"]
        with pytest.raises(Refusal, match=cause):
            move(api, "a", "nftables")
        assert api.find(f"{DAEMON_SETS}/{SECOND}") is None
    finally:
        api.request("PATCH", path, {"data": original})


def test_kubeadms_kubelet_config_follows_the_nodes(api):
    path = f"{CONFIG_MAPS}/kubelet-config"
    # Another test may have finalized this cluster.
    original = api.get(path)["data"]["kubelet"].replace("cgroupDriver: systemd", "cgroupDriver: cgroupfs")
    api.request("PATCH", path, {"data": {"kubelet": original + "failCgroupV1: false\n"}})
    assert "+cgroupDriver: systemd" in kubelet_edits.update_kubeadm(api, check_mode=True)
    assert kubelet_edits.update_kubeadm(api, check_mode=False)
    assert api.get(path)["data"]["kubelet"] == original.replace("cgroupDriver: cgroupfs", "cgroupDriver: systemd")
    assert kubelet_edits.update_kubeadm(api, check_mode=False) == ""


def test_every_node_port_is_read_from_the_short_rows(cluster, api):
    collection = f"/api/v1/namespaces/{cluster.namespace}/services"
    ports = [{"name": name, "port": 53, "protocol": name.upper(), "nodePort": 31000 + index} for index, name in enumerate(("tcp", "udp"))]
    cluster.add(collection, {"metadata": {"name": "dns"}, "spec": {"type": "LoadBalancer", "ports": ports}})
    cluster.add(collection, {"metadata": {"name": "alias"}, "spec": {"type": "ExternalName", "externalName": "example.org"}})
    assert {31000, 31001} <= set(parts.node_ports(api))
    assert parts.node_ports(api) == surroundings.node_ports_of(api.items("/api/v1/services"))


def test_a_daemon_set_with_flags_is_switched_and_merged(api, installation):
    path, words = f"{DAEMON_SETS}/{ORIGINAL}", ["kube-proxy", "--cluster-cidr=10.8.0.0/16", "--proxy-mode=ipvs"]
    containers = daemon_sets.containers_of(installation.daemon_set)
    api.request("PATCH", path, {"spec": {"template": {"spec": {"containers": [{**containers[0], "command": words}]}}}})
    try:
        assert (daemon_sets.describe(api)["mode"], daemon_sets.describe(api)["unsupported"]) == ("ipvs", None)
        assert "+--proxy-mode=nftables" in switch.switch(api, "a", "nftables", 120, check_mode=True)["diff"]["prepared"]
        for name in "ab":
            move(api, name, "nftables")
            runs(api, name, SECOND)
        wanted = [*words[:2], "--proxy-mode=nftables", "--nodeport-addresses=0.0.0.0/0,::/0"]
        assert [daemon_sets.containers_of(api.get(f"{DAEMON_SETS}/{name}"))[0]["command"] for name in (ORIGINAL, SECOND)] == [words, wanted]
        with mock.patch.object(first_sync, "not_synced", return_value=None):
            assert merge.merge(api, 120, check_mode=False)
        runs(api, "a", ORIGINAL)
        assert [pod["spec"]["containers"][0]["command"] for pod in workloads.pods_on(api, "a")] == [wanted]
        assert (daemon_sets.describe(api)["split"], api.find(f"{DAEMON_SETS}/{SECOND}")) == (None, None)
    finally:
        api.request("PATCH", path, {"spec": {"template": {"spec": {"containers": containers}}}})
