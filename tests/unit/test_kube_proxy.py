import json
from urllib.parse import urlsplit

import pytest
import yaml

from plugins.module_utils.proxy import cleanup, ipvs, status
from plugins.plugin_utils.migrations.kube_proxy import config, first_sync, host_files
from tests import mirror
from tests.snapshots import ids, put, run

IPVS = """mode: ipvs  # since 2019
iptables: {masqueradeAll: true, masqueradeBit: 10}
ipvs: {syncPeriod: 10s, minSyncPeriod: 0s, tcpTimeout: 48h0m0s, udpTimeout: 30s}
"""
CALICO = {"name": "calico-system/calico-node", "version": None, "is_operators": False, "environment": {}, "has_api_address": None}
AGAINST_NFTABLES = [
    ({"node.kernel": "5.10.0-33"}, "nftables_unavailable"),
    ({"cluster.kube_proxy.version": "1.30.9"}, "nftables_unavailable"),
    ({"host.proxy.nft": "0.9.8"}, "host_nft"),
    ({"host.proxy.nft": "1.1.3"}, "host_nft"),
    ({"host.proxy.other_virtual_servers": [{"address": "192.0.2.5", "port": 6443}]}, "foreign_virtual_server"),
    ({"host.proxy.other_virtual_servers": [{"address": "192.0.2.5", "port": 30080, "may_be_node_port": False}]}, "foreign_virtual_server"),
    ({"cluster.calico": {"daemon_sets": [CALICO], "configurations": None}}, "cni_unsupported"),
]


def assess(snapshot, **variables):
    return run(snapshot, migrations="kube_proxy", **variables)


def goals(result):
    return {job.goal["kube_proxy"] for job in result.work.values()}


def test_nftables_mode_keeps_what_ipvs_mode_did():
    text = config.to_mode(IPVS, "nftables", liberal_tcp=True)
    assert text.startswith("mode: nftables") and "# since 2019" in text
    assert {key: value for key, value in yaml.safe_load(text).items() if key not in ("mode", "ipvs", "iptables")} == {
        "nftables": {"masqueradeAll": True, "masqueradeBit": 10, "syncPeriod": "10s"},
        "nodePortAddresses": ["0.0.0.0/0", "::/0"],
        "conntrack": {"tcpBeLiberal": True, "tcpEstablishedTimeout": "48h0m0s"},
    }


def test_chosen_node_port_addresses_stay():
    assert (
        config.to_mode("mode: ipvs\nnodePortAddresses: [primary]\n", "nftables", False) == "mode: nftables\nnodePortAddresses: [primary]\n"
    )


def test_iptables_mode_does_not_open_localhost():
    converted = yaml.safe_load(config.to_mode(IPVS, "iptables", liberal_tcp=True))
    assert converted["iptables"] == {"masqueradeAll": True, "masqueradeBit": 10, "syncPeriod": "10s", "localhostNodePorts": False}
    assert "nodePortAddresses" not in converted


def test_the_way_back_takes_what_nftables_mode_has_now():
    converted = yaml.safe_load(
        config.to_mode("mode: nftables\niptables: {masqueradeAll: true}\nnftables: {masqueradeAll: false}\n", "ipvs", False)
    )
    assert (converted["iptables"], converted["nodePortAddresses"]) == ({"masqueradeAll": False}, ["primary"])


@pytest.mark.parametrize(("changes", "finding"), AGAINST_NFTABLES)
def test_what_blocks_nftables_makes_auto_choose_iptables_for_all(snapshot, changes, finding):
    assert goals(assess(snapshot)) == {"nftables"}
    blocked = assess(put(snapshot, changes), kube_proxy_mode="nftables")
    assert ids(blocked) == [f"kube_proxy.{finding}"]
    result = assess(snapshot)
    assert (ids(result), goals(result)) == ([], {"iptables"})
    (reason,) = [item.evidence for item in result.findings if item.id == "kube_proxy.mode_chosen"]
    assert blocked.findings[0].evidence in reason


def test_auto_keeps_its_choice_and_a_third_mode_has_to_wait(snapshot):
    put(
        snapshot,
        {"cluster.kube_proxy.split": "iptables", "node.labels": {"refit.k8s/kube-proxy": "iptables"}, "host.proxy.mode": "iptables"},
    )
    assert goals(assess(snapshot)) == {"iptables"}
    assert ids(assess(snapshot, kube_proxy_mode="nftables")) == ["kube_proxy.mode_unsupported"]
    assert (ids(back := assess(snapshot, kube_proxy_mode="ipvs")), back.batches) == ([], [["a"]])


def test_a_rollback_after_finalize_goes_back_once(snapshot):
    put(snapshot, {"cluster.kube_proxy.mode": "nftables", "host.proxy.mode": "nftables", "host.journal.origins": {"kube_proxy": "ipvs"}})
    assert goals(assess(snapshot, action="rollback")) == {"ipvs"}
    put(snapshot, {"host.proxy.mode": "ipvs", "host.journal.origins": {}, "node.labels": {"refit.k8s/kube-proxy": "ipvs"}})
    assert assess(snapshot, action="rollback").batches == []


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({"cluster.daemon_sets": ["kube-system/nodelocaldns"]}, "node_local_dns"),
        ({"cluster.daemon_sets": ["metallb-system/speaker"]}, "load_balancer"),
        ({"cluster.daemon_sets": ["kube-system/kube-network-policies"]}, "policy_engine"),
        ({"cluster.proxy_monitors": ["Service kube-system/metrics"]}, "monitoring"),
        ({"cluster.service_addresses": ["10.96.0.1", "fd00::1"]}, "no_route"),
    ],
)
def test_a_finding_comes_with_its_cause(snapshot, changes, finding):
    before = {item.id for item in assess(put(snapshot, {"cluster.daemon_sets": ["audio/speaker"]})).findings}
    assert {item.id for item in assess(put(snapshot, changes)).findings} - before == {f"kube_proxy.{finding}"}


def test_finalize_names_a_node_that_joined_meanwhile(snapshot):
    changes = {
        "cluster.kube_proxy.split": "nftables",
        "cluster.kube_proxy.split_since": "2026-06-01T00:00:00Z",
        "node.created": "2026-06-02T00:00:00Z",
    }
    del put(snapshot, changes)["hosts"]["host-a"]
    found = [(item.id, item.subject) for item in assess(snapshot, action="finalize").findings]
    assert ("finalize.node_not_done", "a") in found and [item for item in found if "joined" in item[0]] == [("kube_proxy.node_joined", "a")]


def test_an_embedded_proxy_gets_the_setting_to_change(snapshot):
    (item,) = [item for item in assess(put(snapshot, {"node.kubelet": "v1.34.1+k3s1"})).findings if item.severity == "blocker"]
    assert "`kube-proxy-arg: [proxy-mode=nftables]` in /etc/rancher/k3s/config.yaml" in item.evidence


def test_the_kernels_virtual_servers_are_read(image):
    rows = [
        "TCP  C6130001:01BB rr",
        "  -> C0000201:192B Masq",
        "UDP  [2001:0db8:0000:0000:0000:0000:0000:0001]:0035 rr",
        "FWM  0000000A rr",
    ]
    image.write("/proc/self/net/ip_vs", "\n".join(rows))
    found = [tuple(server.values()) for server in ipvs.virtual_servers(image.host)]
    assert found == [("fwmark 10", 0), ("198.19.0.1", 443, "TCP", False), ("2001:db8::1", 53, "UDP", False)]


def test_only_kube_proxys_own_chains_are_removed():
    saved = """*nat
:KUBE-SERVICES - [0:0]
:KUBE-MARK-MASQ - [0:0]
:KUBE-ROUTER-INPUT - [0:0]
-A OUTPUT -m comment --comment "kubernetes service portals" -j KUBE-SERVICES
-A OUTPUT -j KUBE-ROUTER-INPUT
-A KUBE-SERVICES -j KUBE-MARK-MASQ
COMMIT
*filter
:KUBE-FIREWALL - [0:0]
COMMIT
"""
    jump = '-D OUTPUT -m comment --comment "kubernetes service portals" -j KUBE-SERVICES'
    assert cleanup.removal_script(saved).splitlines() == ["*nat", ":KUBE-SERVICES - [0:0]", jump, "-X KUBE-SERVICES", "COMMIT"]


MANIFEST = "/etc/kubernetes/manifests/proxy.yaml"
POD = "kind: Pod\nspec:\n  containers:\n  - image: registry.k8s.io/kube-proxy:v1.34.3\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "/etc/systemd/system/kube-proxy.service",
            "[Service]\nExecStart=/usr/bin/kube-proxy \\\n  --proxy-mode=ipvs --ipvs-sync-period=9s --x=secret\n",
        ),
        (MANIFEST, POD + "    command:\r\n    - kube-proxy\r\n    - '--proxy-mode=ipvs' # old\r\n    - --ipvs-sync-period=9s\r\n"),
        (MANIFEST, POD + "    command: [kube-proxy, --proxy-mode=ipvs, --ipvs-sync-period=9s, --x=secret]\n"),
        (MANIFEST, POD + '    command: [sh, -c, "kube-proxy --ipvs-sync-period=9s --proxy-mode ipvs"]\n'),
        (
            MANIFEST,
            json.dumps(
                {"spec": {"containers": [{"image": "kube-proxy", "args": ["--proxy-mode=ipvs", "--ipvs-sync-period=9s"]}]}}, indent=1
            ),
        ),
    ],
)
def test_a_nodes_own_proxy_is_switched_by_its_flags(lab_node, path, text):
    lab_node.write(path, text)
    assert host_files.describe(lab_node.read())["mode"] == "ipvs"
    edits = host_files.edits(lab_node.read(), "nftables", liberal_tcp=False)
    lab_node.apply(edits)
    assert host_files.describe(lab_node.read())["mode"] == "nftables"
    after = (lab_node / path).read_text()
    assert "--nodeport-addresses=0.0.0.0/0,::/0" in after and "--iptables-sync-period=9s" in after
    assert "secret" not in edits[0].diff()
    assert host_files.edits(lab_node.read(), "nftables", liberal_tcp=False) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "/etc/systemd/system/kube-proxy.service",
            "[Service]\nExecStart=/usr/bin/kube-proxy --proxy-mode=iptables --config /srv/proxy/config.yaml\n",
        ),
        (
            MANIFEST,
            POD
            + "    args: [--config=/in/config.yaml]\n    volumeMounts: [{name: c, mountPath: /in/}]\n  volumes: [{name: c, hostPath: {path: /srv/proxy}}]\n",
        ),
    ],
)
def test_a_nodes_own_proxy_is_switched_by_its_config_file(lab_node, path, text):
    lab_node.write(path, text)
    lab_node.write("/srv/proxy/config.yaml", IPVS)
    assert lab_node.apply(host_files.edits(lab_node.read(), "iptables", liberal_tcp=False))["paths"] == ["/srv/proxy/config.yaml"]
    assert host_files.describe(lab_node.read())["mode"] == "iptables"


def test_ipvs_state_under_another_mode_is_reported(snapshot):
    put(snapshot, {"host.proxy.mode": "nftables"})
    assert assess(snapshot).nodes["a"] == {"kube_proxy": "ready"}, "its next Pod is in ipvs mode"
    snapshot["cluster"]["kube_proxy"]["mode"] = "nftables"
    assert "kube_proxy.ipvs_left_over" in ids(assess(snapshot), "warning")
    assert "kube_proxy.ipvs_left_over" not in ids(assess(put(snapshot, {"host.proxy.ipvs_interface": False})), "warning")


def test_a_split_that_no_node_uses_does_not_bind_auto(snapshot):
    put(snapshot, {"cluster.kube_proxy.split": "nftables", "node.kernel": "5.4.0"})
    assert goals(assess(snapshot)) == {"iptables"}


@pytest.mark.parametrize(
    ("synced", "queued", "failures", "is_synced"), [(0, 5, 0, False), (9, 5, 3, True), (5, 9, 0, True), (5, 9, 57, False)]
)
def test_a_proxy_on_another_address_is_judged_by_its_last_sync(image, synced, queued, failures, is_synced):
    values = {"last_timestamp_seconds": synced, "last_queued_timestamp_seconds": queued, "nftables_sync_failures_total": failures}
    image.write("/proxyMode", "nftables")
    image.write("/metrics", "".join(f'kubeproxy_sync_proxy_rules_{name}{{ip_family="IPv4"}} {value}\n' for name, value in values.items()))
    with mirror.serving(image.root, "127.0.0.2") as (url, _asked):
        assert (status.not_synced(image.host, "nftables", urlsplit(url).port, "IPv4") is None) == is_synced


LOADED = '"Caches are synced" controller="service config"\n"Caches are synced" controller="endpoint slice config"\n'
VERBOSE = 'FLAG: --v="0"\n' + LOADED
COMPLETE, FAILED = '"SyncProxyRules complete" ipFamily="IPv4"\n', '"Sync failed" ipFamily="IPv4"\n'


@pytest.mark.parametrize(
    ("log", "mode", "is_synced"),
    [
        (VERBOSE, "nftables", False),
        (VERBOSE + COMPLETE, "nftables", True),
        (VERBOSE + COMPLETE.replace("IPv4", "IPv6"), "nftables", False),
        (VERBOSE + FAILED + COMPLETE, "iptables", False),
        (VERBOSE + FAILED + COMPLETE + COMPLETE, "iptables", True),
        (VERBOSE, "ipvs", True),
        (VERBOSE.replace('"0"', '"1"'), "nftables", True),
        (LOADED, "nftables", True),
        (LOADED + FAILED, "nftables", False),
        ("", "nftables", False),
    ],
)
def test_a_log_shows_a_first_sync(log, mode, is_synced):
    assert first_sync.shows_a_sync(log, mode, "IPv4") == is_synced


@pytest.mark.parametrize("text", ["mode: nftables\n", "logging:\n  format: json\n", "logging:\n  verbosity: 0  # quiet\n"])
def test_the_verbosity_is_put_back(text):
    verbose = config.with_verbosity(text, 2)
    assert (config.verbosity(verbose), config.with_verbosity(verbose, config.verbosity(text))) == (2, text)


def test_a_rollback_leaves_a_node_that_the_second_switch_has_not_reached(snapshot):
    put(snapshot, {"cluster.kube_proxy.mode": "nftables", "host.proxy.mode": "nftables", "host.journal.origins": {"kube_proxy": "ipvs"}})
    snapshot["cluster"]["kube_proxy"]["split"] = "iptables"
    nodes = snapshot["cluster"]["nodes"]
    nodes["other"] = {**nodes["a"], "boot_id": "other", "labels": {"refit.k8s/kube-proxy": "iptables"}}
    assert assess(snapshot, action="rollback").work == {}
