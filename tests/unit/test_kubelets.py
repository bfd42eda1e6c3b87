"""Asking the kubelets, and the assessment of Nodes whose hosts were not read."""

import json
import threading

import jsonschema
import pytest

from plugins.plugin_utils.api import client
from plugins.plugin_utils.api import kubelets as asking
from plugins.plugin_utils.model.releases import DATA
from plugins.plugin_utils.report import html, markdown, terminal
from plugins.plugin_utils.upgrade import kubelet_pages, pod_specs
from tests import kubelets
from tests.kubelets import SILENT, TRICKLING, WITH_A_SECRET, pages, pod
from tests.leaks import leaks
from tests.snapshots import POD, fleet_of, found, put, report_of, run

AGENT = pod("agent-a", WITH_A_SECRET)
OPT_OUT = {"PreventStaticPodAPIReferences": False}
PROXY = {**POD, "name": "kube-system/kube-proxy-x", "resident": "DaemonSet/kube-system/kube-proxy"}


@pytest.fixture
def ask(tmp_path):
    def ask(pages_of, others=None):
        with kubelets.serving(tmp_path, pages_of, others or kubelets.allowing()) as (kubeconfig, requests):
            ask.requests = requests
            with client.connect(kubeconfig, None, patience=0) as api:
                return kubelet_pages.ask(api, list(pages_of))

    return ask


@pytest.fixture
def alone(snapshot):
    """One Node, and no inventory."""
    del snapshot["cluster"]["nodes"]["b"]
    return put(snapshot, {"top.hosts": {}, "cluster.pods": {"a": [PROXY]}})


def runs(report, name="a"):
    return report["uninspected"]["nodes"][name]["runs"]


def test_only_the_facts_are_kept_of_pages_that_hold_secrets(ask):
    plain = {"containers": [{"name": "main", "env": [{"name": "A", "value": "marker-1"}]}]}
    pods = [AGENT, pod("plain-a", plain, "http"), pod("ordinary", WITH_A_SECRET, "api")]
    answer = ask({"a": pages(2, pods, featureGates=OPT_OUT, staticPodURLHeader={"Authorization": ["marker-1"]})})["a"]
    assert (answer["cgroup"], answer["settings"]["feature_gates"], answer["error"]) == ("v2", OPT_OUT, None)
    assert answer["static_pods"] == [
        {"name": "kube-system/agent-a", "references": ["secret volume (credentials)"]},
        {"name": "kube-system/plain-a", "references": []},
    ]
    assert not leaks(json.dumps(answer), b"marker-1")


@pytest.mark.parametrize("api", [kubelets.allowing(False), lambda *_request: (403, "{}")])
def test_without_the_right_no_kubelet_is_asked(ask, api):
    answers = ask({"a": pages(), "b": pages()}, api)
    assert ask.requests == []
    assert all(answer["error"] and answer["cgroup"] is None for answer in answers.values())


@pytest.mark.parametrize(
    ("page", "answer", "lost"),
    [
        ("configz", (405, "Debug endpoints are disabled."), {"settings"}),
        ("configz", (200, "<html>marker-1"), {"settings"}),
        ("configz", (200, '{"kubeletconfig": {"featureGates": ["marker-1"]}}'), {"settings"}),
        ("configz", (401, "Unauthorized"), {"settings", "static_pods", "cgroup"}),
        ("configz", (503, '{"message": "error trying to reach service"}'), {"settings", "static_pods", "cgroup"}),
        ("pods", (200, "{}"), {"static_pods"}),
        ("pods", (200, "[" * 100_000), {"static_pods"}),
        ("pods", (200, json.dumps({"items": [pod("odd", {"volumes": ["marker-1"]})]})), {"static_pods"}),
        ("metrics", (200, "kubelet_running_pods 3\n"), {"cgroup"}),
        ("metrics", (200, "kubelet_cgroup_version 0\n"), {"cgroup"}),
    ],
    ids=range(10),
)
def test_a_bad_page_is_unknown_with_its_cause(ask, page, answer, lost):
    answers = ask({"a": {**pages(), page: answer}, "b": pages()})
    assert {name for name, value in answers["a"].items() if value is None} == lost
    assert answers["b"]["error"] is None
    assert not leaks(json.dumps(answers), b"marker-1")


@pytest.mark.parametrize("page", [SILENT, TRICKLING], ids=["silent", "trickling"])
def test_what_a_kubelet_has_told_before_it_hangs_is_kept(ask, monkeypatch, page):
    monkeypatch.setattr(asking, "SECONDS", 3)
    answer = ask({"a": {**pages(), "metrics": page}})["a"]
    assert (answer["static_pods"], answer["cgroup"], bool(answer["error"])) == ([], None, True)


def test_silent_kubelets_hold_up_no_other(ask, monkeypatch):
    """They say nothing until the last kubelet has been asked for its last page."""
    monkeypatch.setattr(asking, "SECONDS", 300)
    reached = threading.Event()

    class Waiting(dict):
        def __missing__(self, page):
            return pages()[page] if reached.wait(120) else (503, "{}")

    class Last(dict):
        def __missing__(self, page):
            if page == "metrics":
                reached.set()
            return pages()[page]

    answers = ask({**{f"silent-{index}": Waiting() for index in range(60)}, "last": Last()})
    assert {answer["cgroup"] for answer in answers.values()} == {"v1"}


def test_the_api_alone_gives_the_runtime_and_the_proxys_mode(alone):
    report = report_of(alone, target_kubernetes="1.38")
    jsonschema.validate(report, json.loads((DATA / "schemas/report.schema.json").read_text()))
    assert runs(report) == {"cgroup": None, "runtime": "containerd 1.7.24", "static_pods_with_references": None, "kube_proxy": "ipvs"}
    assert found(report, "upgrade.containerd_1") and found(report, "upgrade.ipvs") and not found(report, "upgrade.cgroup_v1")
    assert report["verdict"]["command"] == "ansible-playbook refit.k8s.assess -i inventory"
    assert all("containerd 1.7.24" in text for text in (terminal.render(report, "."), markdown.render(report), html.render(report)))


@pytest.mark.parametrize(
    ("changes", "mode"),
    [
        ({"node.labels": {"refit.k8s/kube-proxy": "nftables"}}, "nftables"),
        ({"cluster.pods": {}}, None),
        ({"cluster.kube_proxy": None}, None),
        ({"cluster.pods": {}, "cluster.upgrade.static_proxy_modes": {"a": "iptables"}}, "iptables"),
    ],
)
def test_the_proxys_mode_is_that_of_the_nodes_own_pod(alone, changes, mode):
    report = report_of(put(alone, changes))
    assert (runs(report)["kube_proxy"], found(report, "upgrade.ipvs")) == (mode, [])


@pytest.mark.parametrize(
    ("command", "mode"),
    [("kube-proxy --proxy-mode=ipvs", "ipvs"), ("kube-proxy --proxy-mode=ipvs --config=/a", None), ("other --proxy-mode=ipvs", None)],
)
def test_a_static_proxys_flag_counts_only_without_a_config_file(command, mode):
    assert pod_specs.proxy_mode({"command": command.split()}) == mode


def test_a_kubelet_adds_the_cgroup_version_its_settings_and_the_references(alone, ask):
    gates = {**OPT_OUT, "SidecarContainers": True, "NoSuchGate": True}
    alone["kubelets"] = ask({"a": pages(1, [AGENT], featureGates=gates, cpuManagerPolicy="static")})
    report = report_of(alone)
    assert [item["release"] for item in found(report, "upgrade.static_pod_references")] == ["1.37"]
    assert found(report, "upgrade.cgroup_v1") and found(report, "feature.resize_limited")
    assert any("NoSuchGate" in item["evidence"] for item in found(report, "upgrade.gate_unlisted"))
    assert report["verdict"]["upgrade"] == "blocked"


@pytest.mark.parametrize(("version", "finding"), [("v1.34.3", "upgrade.cgroup_v1"), ("v1.35.0", "upgrade.cgroup_v1_tolerated")])
def test_an_older_kubelets_default_is_no_opt_out(alone, ask, version, finding):
    report = report_of(put(alone, {"top.kubelets": ask({"a": pages()}), "node.kubelet": version, "cluster.version": version}))
    assert [item["id"] for item in report["findings"] if item["id"].startswith("upgrade.cgroup")] == [finding]


@pytest.mark.parametrize(("version", "gates", "count"), [("v1.33.4", {}, 0), ("v1.34.3", OPT_OUT, 0), ("v1.34.3", {}, None)])
def test_a_kubelet_that_rejects_references_cannot_tell_that_there_are_none(alone, ask, version, gates, count):
    report = report_of(put(alone, {"top.kubelets": ask({"a": pages(featureGates=gates)}), "node.kubelet": version}))
    assert runs(report)["static_pods_with_references"] == count


def test_a_node_that_looks_migrated_from_afar_is_neither_done_nor_ready(alone, ask):
    changes = {"top.kubelets": ask({"a": pages(2)}), "node.runtime": "containerd://2.3.7", "cluster.kube_proxy.mode": "nftables"}
    report = report_of(put(alone, changes))
    assert (report["verdict"]["upgrade"], set(report["nodes"]["a"].values())) == ("unknown", {"unknown"})


@pytest.mark.parametrize("action", ["migrate", "rollback", "finalize"])
@pytest.mark.parametrize("cgroup", [1, 2])
def test_a_kubelet_fills_in_for_an_unreachable_host_and_changes_no_plan(snapshot, ask, action, cgroup):
    snapshot["hosts"]["host-b"] = {"error": "no route to host"}
    without = run(snapshot, action)
    snapshot["kubelets"] = ask({"b": pages(cgroup, [AGENT])})
    assert run(snapshot, action) == without
    report = report_of(snapshot)
    assert (list(report["uninspected"]["nodes"]), runs(report, "b")["cgroup"]) == (["b"], f"v{cgroup}")
    assert "b" in [item["subject"] for item in found(report, "upgrade.static_pod_references")]


def test_the_drains_are_checked_on_the_nodes_that_are_seen_to_need_one(alone):
    alone["cluster"]["pods"]["a"].append({**POD, "managed": False})
    report = report_of(alone)
    assert (len(found(report, "drain.bare_pod")), report["verdict"]["migration"], report["plan"]["batches"]) == (1, "blocked", [])
    assert not found(report_of(alone, migrations="static_pods"), "drain.bare_pod")
    assert not found(report_of(put(alone, {"node.runtime": "cri-o://1.34.1"}), migrations="containerd"), "drain.bare_pod")


def test_what_is_unknown_of_many_nodes_is_one_finding(snapshot):
    report = report_of({**fleet_of(snapshot, 30), "hosts": {}})
    assert [item["subject"] for name in ("upgrade.not_checked", "node.not_inspected") for item in found(report, name)] == ["hosts"] * 2
    assert terminal.render(report, ".").count("Unknown:") == 1


@pytest.mark.parametrize(
    ("subjects", "is_waived"),
    [
        ([""], {"hosts": True}),
        ([":hosts"], {"hosts": True}),
        ([":node-1"], {"hosts": False, "node-1": True}),
        ([":node-[01]"], {"node-0": True, "node-1": True, "node-2": False}),
        ([":node-[01]", ":hosts"], {"hosts": True, "node-0": True, "node-1": True}),
    ],
)
def test_a_waiver_still_names_one_node_or_all(snapshot, subjects, is_waived):
    report = report_of({**fleet_of(snapshot, 3), "hosts": {}}, waivers={f"upgrade.not_checked{subject}": "seen" for subject in subjects})
    assert {item["subject"]: "waiver" in item for item in found(report, "upgrade.not_checked")} == is_waived
