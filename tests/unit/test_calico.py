from unittest import mock

import pytest

from plugins.module_utils.errors import RefitError
from plugins.module_utils.proxy import felix
from plugins.plugin_utils.migrations.kube_proxy import calico
from tests.snapshots import ids, put, run

DAEMON_SET = {"name": "kube-system/calico-node", "version": "3.32.1", "is_operators": False, "environment": {}, "has_api_address": True}


def with_calico(snapshot, configurations=(), **daemon_set):
    items = configurations and [{"name": name, **spec} for name, spec in dict(configurations).items()]
    return put(snapshot, {"cluster.calico": {"daemon_sets": [{**DAEMON_SET, **daemon_set}], "configurations": items}})


def mode(value, **more):
    return {"nftablesMode": value, **more}


@pytest.mark.parametrize(
    ("daemon_set", "configurations", "modes", "chosen"),
    [
        ({}, {"default": {}}, "Auto Auto", "nftables"),
        ({"version": "3.31.7"}, {"default": mode("Auto")}, "Disabled Disabled", "iptables"),
        ({"version": None}, {"default": mode("Auto")}, "unknown unknown", "iptables"),
        ({"environment": mode("Disabled")}, {"default": mode("Auto"), "node.a": mode("Auto")}, "Disabled Disabled", "iptables"),
        ({}, {"default": mode("Auto"), "node.b": mode("Disabled")}, "Auto Disabled", "iptables"),
        ({}, {"default": mode("Auto"), "gpu": mode("Disabled", nodeSelector="pool == 'gpu'")}, "Disabled Auto", "iptables"),
        ({}, {"node.a": mode("Auto"), "gpu": mode("Disabled", nodeSelector="has(pool)")}, "Auto Auto", "nftables"),
        ({}, {"odd": mode("Disabled", nodeSelector="pool starts with 'g'")}, "unknown unknown", "iptables"),
        ({"version": "3.30.2"}, {"default": mode("Enabled")}, "Enabled Enabled", "nftables"),
        ({}, None, "unknown unknown", "iptables"),
    ],
)
def test_auto_chooses_by_each_nodes_effective_mode(snapshot, daemon_set, configurations, modes, chosen):
    with_calico(put(snapshot, {"node.labels": {"pool": "gpu"}}), configurations, **daemon_set)
    assert [calico.on_node(snapshot["cluster"], name).mode for name in "ab"] == modes.split()
    result = run(snapshot, migrations="kube_proxy")
    assert (ids(result), {work.goal["kube_proxy"] for work in result.work.values()}) == ([], {chosen})
    assert [work.changes[0].details.felix_follows for work in result.work.values()] == [name == "Auto" for name in modes.split()]


@pytest.mark.parametrize(
    ("spec", "wanted"), [(mode("Enabled"), "iptables"), (mode("Disabled"), "nftables"), ({"bpfEnabled": True}, "auto")]
)
def test_kube_proxy_and_felix_never_get_different_modes(snapshot, spec, wanted):
    result = run(with_calico(snapshot, {"default": spec}), migrations="kube_proxy", kube_proxy_mode=wanted)
    assert (ids(result), result.nodes["a"]["kube_proxy"]) == (["kube_proxy.cni_unsupported"], "blocked")


@pytest.mark.parametrize(
    ("daemon_set", "written_by", "step"),
    [({}, None, "in the FelixConfiguration"), ({"is_operators": True}, None, "linuxDataplane"), ({}, "Kubespray", "calico_nftable_mode")],
)
def test_the_fix_has_the_steps_of_the_installer(snapshot, daemon_set, written_by, step):
    with_calico(put(snapshot, {"host.containerd.written_by": written_by}), {"default": {}}, version="3.31.0", **daemon_set)
    (fix,) = {item.fix for item in run(snapshot, kube_proxy_mode="nftables").findings if item.id == "kube_proxy.cni_unsupported"}
    assert step in fix and "Calico 3.32.0 or later" in fix


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("all()", True),
        ("a == 'x' && !has(c)", True),
        ('a != "x" || b in {"y", "z"}', True),
        ("b not in {'y'}", False),
        ("c != 'x'", True),
        ("(a == 'x' || has(c)) && has(b)", None),
        ("a == 'x || y'", None),
    ],
)
def test_a_selector_is_read_or_unknown(selector, expected):
    assert calico.selects(selector, {"a": "x", "b": "y"}) is expected


@pytest.mark.parametrize("has_table", [False, True])
@pytest.mark.parametrize("has_chains", [False, True])
def test_felix_has_followed_when_only_the_new_modes_rules_are_there(has_table, has_chains):
    seen = ("table ip kube-proxy\n" + "table ip calico\n" * has_table, "*filter\n" + ":cali-INPUT - [0:0]\n" * has_chains)
    assert (felix.lag("nftables", *seen) is None) == (has_table and not has_chains)
    assert (felix.lag("ipvs", *seen) is None) == (has_chains and not has_table)


@pytest.mark.parametrize("tables", ["table ip calico\n", ""], ids=["with nft", "without nft"])
def test_the_wait_ends_once_felix_has_removed_its_chains(monkeypatch, tables):
    monkeypatch.setattr(felix, "iptables_programs", lambda _host: ["iptables-nft"])
    host = mock.Mock(**{"output.return_value": tables, "run.return_value": "*filter\n:cali-INPUT - [0:0]\n"})
    with pytest.raises(RefitError, match="Felix has not removed its chains"):
        felix.wait_until_followed(host, "nftables", timeout=0)
    host.run.return_value = "*filter\n"
    assert felix.wait_until_followed(host, "nftables", timeout=0) == {}
