"""What keeps `auto` off nftables, and a switch that has come undone."""

import json
from unittest import mock

import pytest
import yaml

from plugins.module_utils.probes import cni
from plugins.plugin_utils.api.reads import Reads
from plugins.plugin_utils.migrations.kube_proxy import host_files, surroundings
from plugins.plugin_utils.model.findings import CATALOGUE
from tests.images import CASES, Image
from tests.proxy_plans import assess, evidence, goals
from tests.snapshots import INTERRUPTED, history_of, ids, of_two_nodes, put, turn_of

UNIT = "/etc/systemd/system/kube-proxy.service"
MANIFEST = "/etc/kubernetes/manifests/proxy.yaml"
PORTMAP = {"type": "portmap", "externalSetMarkChain": "KUBE-MARK-MASQ"}


def with_daemon_set(snapshot, daemon_set):
    api = mock.Mock(**{"find.return_value": None})
    api.items.side_effect = lambda path, **_query: [daemon_set] if path == "/apis/apps/v1/daemonsets" else []
    facts = surroundings.describe(Reads(api), [])
    snapshot["cluster"].update({key: facts[key] for key in ("calico", "daemon_set_images")}, daemon_sets=list(facts["daemon_set_images"]))
    return snapshot


def running(image):
    pod = {"containers": [{"name": "main", "image": image}]}
    return {"metadata": {"namespace": "net", "name": "agent"}, "spec": {"template": {"spec": pod}}}


def chain(*plugins):
    return json.dumps({"plugins": [{"type": plugin} if isinstance(plugin, str) else plugin for plugin in plugins]})


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"host.proxy.firewalls": ["ufw"]}, "firewall"),
        ({"host.proxy.flushes_at_boot": ["/etc/nftables.conf"]}, "flush_at_boot"),
        ({"cluster.kube_proxy.masquerade_bit_flag": "12"}, "masquerade_bit_lost"),
        ({"host.proxy.cni": [{"path": "/a.conf", "plugins": ["portmap"], "mark_chains": ["KUBE-MARK-MASQ"]}]}, "portmap_chain"),
    ],
)
def test_what_nftables_would_break_is_avoided_or_needs_a_waiver(snapshot, changes, name):
    blocked, result = assess(put(snapshot, changes), kube_proxy_mode="nftables"), assess(snapshot)
    assert ids(blocked) == [f"kube_proxy.{name}"]
    assert (ids(result), goals(result)) == ([], {"iptables"})
    assert evidence(blocked, name)[0] in evidence(result, "mode_chosen")[0]
    for mode in ("auto", "nftables"):
        waived = assess(snapshot, kube_proxy_mode=mode, waivers={f"kube_proxy.{name}": "tested"})
        assert (ids(waived), goals(waived)) == ([], {"nftables"})


def test_portmaps_borrowed_chain_is_read_from_the_node(tmp_path):
    result = assess(of_two_nodes(Image(tmp_path / "node", CASES / "sites/portmap-mark-chain/root")))
    assert goals(result) == {"iptables"} and "KUBE-MARK-MASQ" in evidence(result, "mode_chosen")[0]


@pytest.mark.parametrize(
    ("configs", "mode"),
    [
        ([chain({"type": "bridge", "ipam": {"type": "host-local"}})], "nftables"),
        ([chain({"type": "flannel", "delegate": {"hairpinMode": True}}, "portmap")], "nftables"),
        ([chain("cilium-cni", "istio-cni"), chain("weave-net", PORTMAP)], "nftables"),
        ([chain("bridge", {**PORTMAP, "externalSetMarkChain": "MY-MARK"})], "nftables"),
        (['{"type": "multus-shim"}', chain("flannel")], "nftables"),
        (['{"type": "multus-shim"}', chain("homemade")], "iptables"),
        ([f'{{"type": "multus", "delegates": [{chain("flannel", PORTMAP)}]}}'], "iptables"),
        ([chain("homemade")], "iptables"),
        (["{", chain("bridge")], "iptables"),
        (['{"plugins": [7, {"type": []}]}'], "iptables"),
    ],
)
def test_the_cni_config_in_use_decides(lab_node, configs, mode):
    for index, text in enumerate(configs):
        lab_node.write(f"/etc/cni/net.d/{index}.conflist", text)
    assert goals(assess(of_two_nodes(lab_node))) == {mode}


def test_the_runtime_names_the_folder_and_no_token_leaves_it(image, monkeypatch):
    image.write("/srv/cni/a.conf", '{"type": "calico", "policy": {"k8s_auth_token": "hunter2"}}')
    monkeypatch.setattr(image.host, "is_live", True)
    with mock.patch.object(cni.runtimes, "client") as runtime:
        runtime.return_value.configuration.return_value = {"cni": {"confDir": "/srv/cni"}}
        assert cni.probe(image.host) == [{"path": "/srv/cni/a.conf", "plugins": ["calico"], "mark_chains": []}]


def test_a_node_without_a_cni_config_is_judged_by_the_clusters_cni(snapshot):
    assert goals(assess(put(snapshot, {"host.proxy.cni": []}))) == {"iptables"}
    assert goals(assess(with_daemon_set(snapshot, running("ghcr.io/flannel-io/flannel:v0.27.0")))) == {"nftables"}


def test_a_cni_that_is_only_suspected_stops_no_operator_who_asks_for_nftables(snapshot):
    with_daemon_set(snapshot, yaml.safe_load((CASES / "sites/cni-unnamed/objects.yaml").read_text()))
    result, asked = assess(snapshot), assess(snapshot, kube_proxy_mode="nftables")
    assert goals(result) == {"iptables"} and "Kube-OVN" in evidence(result, "mode_chosen")[0] and evidence(result, "policy_engine")
    assert ids(asked) == [] and "kube_proxy.cni_unknown" in ids(asked, "warning")


@pytest.mark.parametrize(
    ("image", "warnings", "mode"),
    [
        ("r.example:5000/metallb/speaker:v0.15.2", ["load_balancer"], "nftables"),
        ("registry.k8s.io/dns/k8s-dns-node-cache@sha256:00", ["node_local_dns"], "nftables"),
        ("quay.io/cilium/cilium:v1.18.0@sha256:00", ["policy_engine"], "nftables"),
        ("quay.io/cilium/cilium-envoy:v1", [], "nftables"),
        ("antrea/antrea-agent-ubuntu:v2.4.0", ["policy_engine"], "iptables"),
        ("rancher/mirrored-calico-node:v3.29.1", ["calico_needs_proxy", "policy_engine"], "iptables"),
        ("calico/node:v3.32.1", ["calico_needs_proxy", "policy_engine"], "nftables"),
        ("audio/speaker", [], "nftables"),
    ],
)
def test_a_neighbour_is_known_by_its_image(snapshot, image, warnings, mode):
    result = assess(with_daemon_set(snapshot, running(image)))
    assert (ids(result), ids(result, "warning"), goals(result)) == ([], [f"kube_proxy.{name}" for name in warnings], {mode})


def test_a_static_pod_is_known_by_its_image(lab_node):
    pod = {"containers": [{"name": "vip", "image": "ghcr.io/kube-vip/kube-vip:v1.0.0"}]}
    lab_node.write(
        "/etc/kubernetes/manifests/vip.yaml", json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "vip"}, "spec": pod})
    )
    assert evidence(assess(of_two_nodes(lab_node)), "load_balancer")


def gave(mode, run_id="first", **fields):
    return turn_of(run_id, goal={"kube_proxy": mode}, **fields)


@pytest.mark.parametrize(
    ("changes", "mode"),
    [
        ({"node.history": history_of(gave("iptables"))}, "iptables"),
        ({"node.progress": {**INTERRUPTED["node.progress"], "goal": {"kube_proxy": "iptables"}}}, "iptables"),
        ({"node.history": history_of(gave("iptables"), gave("ipvs", "second", action="rollback"))}, "nftables"),
        ({"node.history": history_of(gave("iptables", phases=("drain", "apply", "restore", "done")))}, "nftables"),
    ],
)
def test_a_node_outside_the_run_binds_auto_while_it_is_switched(snapshot, changes, mode):
    del put(snapshot, changes)["hosts"]["host-a"]
    assert goals(assess(snapshot)) == {mode}


def test_a_firewall_that_turns_up_halfway_blocks_its_node_and_changes_no_choice(snapshot):
    snapshot["cluster"]["nodes"]["b"]["labels"] = {"refit.k8s/kube-proxy": "nftables"}
    result = assess(put(snapshot, {"cluster.kube_proxy.split": "nftables", "host.proxy.firewalls": ["ufw"]}))
    assert (ids(result), goals(result)) == (["kube_proxy.firewall"], {"nftables"})


@pytest.mark.parametrize(
    "changes",
    [
        {"host.proxy.mode": "nftables", "host.proxy.firewalls": ["ufw"]},
        {"host.journal.origins": {"kube_proxy": "ipvs"}},
        {"host.journal.pruned": ["kube_proxy"]},
        {"node.history": history_of(gave("nftables"))},
    ],
)
def test_a_config_map_that_was_put_back_is_drift_and_is_repaired(snapshot, changes):
    result = assess(put(snapshot, {"cluster.kube_proxy.config_map": "kube-proxy", **changes}))
    assert ["ConfigMap kube-system/kube-proxy" in text for text in evidence(result, "undone")] == [True]
    assert (result.nodes["a"], ids(result), goals(result)) == ({"kube_proxy": "ready"}, [], {"nftables"})
    assert result.work["host-a"].changes[0].before == "ipvs"
    assert CATALOGUE["kube_proxy.undone"]["is_drift"]


def test_a_lost_label_is_drift(snapshot):
    result = assess(put(snapshot, {"cluster.kube_proxy.split": "nftables", "node.history": history_of(gave("nftables"))}))
    assert ["refit.k8s/kube-proxy" in text for text in evidence(result, "undone")] == [True]


def test_another_mode_than_the_one_asked_for_is_drift_only_after_that_one(snapshot):
    put(snapshot, {"cluster.kube_proxy.mode": "iptables", "host.proxy.mode": "nftables"})
    result = assess(snapshot, kube_proxy_mode="nftables")
    assert result.nodes["a"] == {"kube_proxy": "ready"} and evidence(result, "undone")
    assert not evidence(assess(put(snapshot, {"host.proxy.mode": "iptables"}), kube_proxy_mode="nftables"), "undone")


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"host.journal.origins": {"kube_proxy": "ipvs"}, "node.history": history_of(gave("nftables"), gave("ipvs", "second"))},
        {"host.proxy.mode": "nftables", "node.labels": {"refit.k8s/kube-proxy": "nftables"}},
        {"host.proxy.mode": "nftables", "cluster.kube_proxy.mode": "nftables", "cluster.kube_proxy.digest": "edited"},
        {**INTERRUPTED, "node.labels": {}, "host.journal.origins": {"kube_proxy": "ipvs"}},
    ],
)
def test_what_was_never_done_or_was_taken_back_on_purpose_is_no_drift(snapshot, changes):
    assert evidence(assess(put(snapshot, changes)), "undone") == []


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({UNIT: "[Service]\nExecStart=/usr/bin/kube-proxy --config=/etc/p.yaml\n", "/etc/p.yaml": "mode: ipvs\n"}, "/etc/p.yaml"),
        ({MANIFEST: "kind: Pod\nspec:\n  containers:\n  - image: kube-proxy\n    args: [--proxy-mode=ipvs]\n"}, MANIFEST),
    ],
)
def test_a_nodes_own_file_that_was_put_back_is_named_and_repaired(lab_node, files, named):
    for path, text in files.items():
        lab_node.write(path, text)
    changes = {"cluster.kube_proxy": None, "host.proxy.mode": "iptables"}
    result = assess(put(of_two_nodes(lab_node), changes))
    assert [named in text for text in evidence(result, "undone")] == [True]
    assert (result.nodes["a"], goals(result)) == ({"kube_proxy": "ready"}, {"iptables"})
    lab_node.apply(host_files.edits(lab_node.read(), "iptables", liberal_tcp=False))
    result = assess(put(of_two_nodes(lab_node), changes))
    assert (result.nodes["a"], evidence(result, "undone")) == ({"kube_proxy": "done"}, [])
