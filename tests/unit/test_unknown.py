"""What refit could not read is never reported as clean, and never replaced by a default."""

import copy
import json

import pytest
import yaml

from plugins.module_utils.errors import RefitError, Refusal
from plugins.module_utils.probes import cgroup_users, containerd, system
from plugins.plugin_utils.api.reads import Reads
from plugins.plugin_utils.formats import kubelet
from plugins.plugin_utils.migrations.cgroup import kubelet_edits
from plugins.plugin_utils.migrations.static_pods import gate
from plugins.plugin_utils.plan import node_facts
from plugins.plugin_utils.upgrade import survey
from tests.images import KUBELET_CONFIG
from tests.snapshots import MIGRATED, found, ids, put, report_of, run
from tests.static_pods import MANIFEST, MANIFESTS, Node, mounting, pod, secret

CONFIG = "/var/lib/kubelet/config.yaml"
WITH_SECRET = yaml.safe_dump(mounting({"secret": {"secretName": "s"}}))
UNREADABLE = {
    "syntax": WITH_SECRET + "password: hunter2: x\n",
    "bytes after the first document": WITH_SECRET.encode() + b"---\n" + b"#\n" * 2000 + b"\xff",
    "UTF-16": WITH_SECRET.encode("utf-16"),
    "beyond a limit": WITH_SECRET + f"deep: {'[' * 101}{']' * 101}\n",
    "a null entry": yaml.safe_dump(mounting({"projected": {"sources": [None, {"secret": {"name": "s"}}]}})),
    "a key twice in JSON": json.dumps(mounting({"secret": {"secretName": "s"}}))[:-1] + ', "spec": {}}',
}


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "root")


@pytest.fixture
def clean(snapshot):
    del snapshot["hosts"]["host-b"], snapshot["cluster"]["nodes"]["b"]
    return put(snapshot, {**MIGRATED, "node.runtime": "containerd://2.3.7"})


def unchecked(snapshot):
    return " ".join(item["evidence"] for item in found(report_of(snapshot, migrations="static_pods"), "upgrade.not_checked"))


@pytest.mark.parametrize("content", UNREADABLE.values(), ids=UNREADABLE)
def test_a_manifest_that_cannot_be_read_makes_the_node_unknown(node, content):
    node.put(content).write(f"{MANIFESTS}/other.yaml", yaml.safe_dump(pod(name="other")))
    assert node.state() == "unknown"
    assert MANIFEST in node.findings()["file_unreadable"]
    assert MANIFEST in unchecked(node.snapshot())
    assert "hunter2" not in json.dumps(node.snapshot())
    assert MANIFEST in node.plan().skipped[0]


def test_a_wrong_type_in_a_manifest_is_named(node):
    assert node.put(pod({"env": {"A": "hunter2"}})).findings()["file_unreadable"] == f"{MANIFEST}: spec.containers[0].env has to be a list"


def test_a_file_that_cannot_be_a_pod_is_only_skipped(node):
    node.put("Ask the platform team: see: the wiki\n")
    assert (node.state(), list(node.findings())) == ("not_applicable", ["file_skipped"])


def test_the_kind_may_be_spelled_in_any_case(node):
    assert node.put(WITH_SECRET.replace("kind:", "Kind:").replace("apiVersion:", "apiversion:"), secret(key="x")).state() == "ready"


def test_the_gates_override_stays_while_a_manifest_is_unread(node):
    node.put(UNREADABLE["syntax"]).write(CONFIG, f"{KUBELET_CONFIG}featureGates: {{{gate.GATE}: false}}\n")
    assert (node.state(), node.plan().edits()) == ("unknown", [])


def test_a_folder_that_was_not_listed_is_not_empty(node):
    node.write(CONFIG, "staticPodPath:\n  /etc/pods\n")
    assert node.state() == "unknown"


def test_manifests_from_a_url_are_unknown_until_the_operator_vouches_for_them(node):
    node.write(CONFIG, f"{KUBELET_CONFIG}staticPodURL: http://192.0.2.1/\n")
    assert (node.state(), node.state("static_pods.url")) == ("unknown", "not_applicable")
    assert "URL" in unchecked(node.snapshot())


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("featureGates: [A]", "featureGates"),
        ("featureGates: A=true", "featureGates"),
        ("featureGates: {A: [hunter2]}", "featureGates.A"),
        ("cgroupDriver: {hunter2: 1}", "cgroupDriver"),
        ("staticPodPath: 7", "staticPodPath"),
        ("staticPodURL: [hunter2]", "staticPodURL"),
        ("containerRuntimeEndpoint: [hunter2]", "containerRuntimeEndpoint"),
        ("kubeReservedCgroup: 1", "kubeReservedCgroup"),
        ("failSwapOn: 'false'", "failSwapOn"),
        ("failCgroupV1: 0", "failCgroupV1"),
    ],
)
def test_a_wrong_type_in_the_kubelets_config_is_named(node, line, key):
    node.write(CONFIG, f"{KUBELET_CONFIG}{line}\n")
    result = run(node.snapshot())
    (evidence,) = [item.evidence for item in result.findings if item.id == "file.unreadable"]
    assert evidence.startswith(f"{CONFIG}: {key} ") and "hunter2" not in evidence
    assert [result.nodes["a"][name] for name in ("cgroup", "containerd", "static_pods")] == ["blocked", "blocked", "unknown"]


@pytest.mark.parametrize("text", ["[a]", f"featureGates: [{gate.GATE}]"])
@pytest.mark.parametrize("finalize", [kubelet_edits.update_kubeadm, gate.remove_from_kubeadm])
def test_a_wrong_type_in_kubeadms_copy_is_named(finalize, text):
    class Api:
        def find(self, path):
            return {"data": {"kubelet": text}}

    with pytest.raises(Refusal, match="kubelet-config"):
        finalize(Api(), True)


def test_a_drop_in_takes_a_gate_back_with_null(node):
    node.write(CONFIG, "featureGates: {A: true, B: true}\n")
    node.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--config-dir=/etc/k.d\n")
    node.write("/etc/k.d/1.conf", "featureGates: {A: null}\n")
    assert kubelet.settings(node.read())["feature_gates"] == {"B": True}


@pytest.mark.parametrize(
    ("changes", "migration"),
    [
        ({"host.kubelet": None, "host.refusals.cgroup": [{"id": "file.unreadable", "evidence": "x"}]}, "cgroup"),
        (
            {
                "host.containerd.running": None,
                "host.containerd.config": None,
                "host.refusals.cgroup": [{"id": "file.unreadable", "evidence": "x"}],
            },
            "cgroup",
        ),
        ({"host.system.cgroup_mode": "unknown"}, "cgroup"),
        ({"host.containerd.running": None, "node.runtime": "containerd://Unknown"}, "containerd"),
        ({"host.containerd.running": None, "node.runtime": ""}, "containerd"),
    ],
)
def test_a_state_that_rests_on_something_unread_is_unknown(clean, changes, migration):
    result = run(put(clean, changes), migrations=migration)
    assert (result.nodes["a"][migration], result.work) == ("unknown", {})
    assert ids(result) or f"{migration}.not_checked" in ids(result, "warning")


@pytest.mark.parametrize(
    ("changes", "migration"),
    [
        ({"host.system.systemd": None}, "cgroup"),
        ({"host.system.reboot_differences": [{"finding": "cgroup.not_started_at_boot", "evidence": "", "is_unknown": True}]}, "cgroup"),
        ({"host.containers": None}, "cgroup"),
        ({"host.containerd.running.runc": None}, "containerd"),
    ],
)
def test_a_check_that_could_not_be_made_is_reported(snapshot, changes, migration):
    for facts in snapshot["hosts"].values():
        facts["system"]["reboot_differences"] = []
    assert f"{migration}.not_checked" not in ids(run(snapshot), "warning")
    assert f"{migration}.not_checked" in ids(run(put(snapshot, changes)), "warning")


@pytest.mark.parametrize(
    "changes",
    [
        {"host.containerd.running": None, "node.runtime": "containerd://Unknown"},
        {"node.kubelet": None},
        {"host.proxy.mode": None, "host.proxy.ipvs_interface": False, "node.labels": {}, "cluster.kube_proxy.mode": None},
        {"cluster.upgrade.components": [{"subject": "Pod/k/s", "program": "kube-scheduler", "version": None, "gates": [], "flags": []}]},
    ],
)
def test_an_upgrade_is_not_ready_while_a_version_or_a_mode_is_unread(clean, changes):
    assert report_of(copy.deepcopy(clean))["verdict"]["upgrade"] == "ready"
    assert report_of(put(clean, changes))["verdict"]["upgrade"] == "unknown"


@pytest.mark.parametrize("config", ["a: b: c", "featureGates: 7"])
def test_kube_proxys_gates_are_not_taken_for_none(config):
    class Api:
        def items(self, path):
            return []

        def find(self, path):
            container = {"args": ["--config=/c/config"], "volumeMounts": [{"name": "c", "mountPath": "/c"}]}
            spec = {"containers": [container], "volumes": [{"name": "c", "configMap": {"name": "c"}}]}
            return {"metadata": {"name": "c"}, "spec": {"template": {"spec": spec}}, "data": {"config": config}}

    reads = Reads(Api())
    survey.Survey(reads, [], [], []).finish()
    assert list(reads.unread) == ["kube-proxy's gates"]


def test_a_node_with_an_unread_kubelet_is_not_counted_as_able_to_resize(clean):
    assert found(report_of(put(clean, {"host.kubelet": None})), "feature.resize")[0]["evidence"].startswith("0 of 1")


def test_a_probe_that_fails_gives_none(image, monkeypatch):
    def fail(*arguments, **options):
        raise RefitError("it failed")

    monkeypatch.setattr(image.host, "is_live", True)
    monkeypatch.setattr(image.host, "run", fail)
    monkeypatch.setattr(cgroup_users.runtimes, "client", fail)
    assert [item["is_unknown"] for item in system.probe(image.host)["reboot_differences"]] == [True]
    assert cgroup_users._containers(image.host) is None


def test_a_daemon_that_shows_no_config_has_no_known_driver(image, monkeypatch):
    class Runtime:
        def version(self):
            return "2.1.0"

        def configuration(self):
            return {}

        def sandbox_process(self):
            return None

    monkeypatch.setattr(containerd.runtimes, "client", lambda host: Runtime())
    assert containerd._running(image.host)["cgroup_driver"] is None


def test_an_unclosed_quote_in_an_images_flags_is_named(image):
    image.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--node-labels=it's\n")
    with pytest.raises(RefitError, match="/etc/default/kubelet"):
        node_facts.describe(image.read())
