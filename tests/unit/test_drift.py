"""A migration that has come undone fails the gate, and stops no repair."""

import jsonschema
import pytest

from plugins.module_utils import cri, grpc, restore
from plugins.module_utils.journal import Journal
from plugins.plugin_utils.model.releases import load
from plugins.plugin_utils.report import summary, verdict
from tests import fake_cri, snapshots
from tests.images import KUBELET_CONFIG
from tests.snapshots import MIGRATED, history_of, ids, put, report_of, run, turn_of
from tests.static_pods import MANIFEST, Node, config_map, mounting, pod, secret

CONFIG = "/var/lib/kubelet/config.yaml"
WITH_SECRET = mounting({"secret": {"secretName": "s"}})


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path / "root").put(WITH_SECRET, secret(key="old"))
    node.convert()
    return node


def assessed(node, **waivers):
    """For a target that nothing else stands against."""
    snapshot = put(node.snapshot(), {"host.system.cgroup_mode": "v2", "node.kubelet": "v1.34.3"})
    return report_of(snapshot, migrations="static_pods", target_kubernetes="1.35", waivers=waivers)


def drift(node):
    return [item["evidence"] for item in assessed(node)["findings"] if item.get("is_drift")]


@pytest.mark.parametrize(("volume", "made"), [({"secret": {"secretName": "s"}}, secret), ({"configMap": {"name": "m"}}, config_map)])
def test_a_stale_copy_fails_the_gate_until_it_is_waived_or_repaired(tmp_path, volume, made):
    node = Node(tmp_path / "root").put(mounting(volume), made(key="old"))
    node.convert()
    assert verdict.pipeline_failure(assessed(node)) == ""
    node.objects = [made(key="new")]
    report = assessed(node)
    assert MANIFEST in verdict.pipeline_failure(report)
    assert (report["verdict"]["migration"], "refit.k8s.migrate" in report["verdict"]["command"]) == ("ready", True)
    assert summary.for_awx(report)["k8s_refit_assess"]["drift"] == {"static_pods.stale": 1}
    assert verdict.pipeline_failure(assessed(node, **{"static_pods.stale": "until Monday"})) == ""
    node.convert()
    assert verdict.pipeline_failure(assessed(node)) == ""


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_manifest_that_was_put_back_is_drift_and_is_converted_again(node, is_pruned):
    if is_pruned:
        Journal(node.host).prune(["static_pods"])
    node.put(WITH_SECRET, *node.objects)
    assert ([MANIFEST in evidence for evidence in drift(node)], node.state()) == ([True], "ready")
    node.convert()
    assert (drift(node), node.state()) == ([], "done")


def test_an_override_that_was_put_back_is_drift(tmp_path):
    node, text = Node(tmp_path / "root").put(pod()), KUBELET_CONFIG + "featureGates: {PreventStaticPodAPIReferences: false}\n"
    node.write(CONFIG, text)
    assert drift(node) == []
    node.convert()
    node.write(CONFIG, text)
    assert [CONFIG in evidence for evidence in drift(node)] == [True]


def test_neither_a_harmless_edit_nor_a_rollback_is_drift(node):
    node.write(MANIFEST, "# Reviewed.\n" + node.text)
    assert verdict.pipeline_failure(assessed(node)) == ""
    node.write(MANIFEST, node.text.removeprefix("# Reviewed.\n"))
    restore.restore(node.host, None, None, check_mode=False)
    assert (drift(node), node.state()) == ([], "ready")


def test_copies_that_cannot_be_compared_fail_the_gate_until_that_is_waived(node):
    node.forbidden = ["Secret/default/s"]
    assert MANIFEST in verdict.pipeline_failure(assessed(node))
    assert verdict.pipeline_failure(assessed(node, **{"static_pods.rotation_unknown": "never rotated"})) == ""


def test_no_blocker_may_be_drift():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"findings": {"a.b": {"severity": "blocker", "is_drift": True, "fix": "x"}}}, load("schemas/findings.yml"))


@pytest.mark.parametrize(("kubelet", "expected"), [("v1.33.4", ["static_pods.rollback_loses_pod"]), ("v1.34.3", [])])
def test_a_rollback_is_blocked_where_it_would_stop_a_pod_that_ran_before_refit(node, kubelet, expected):
    snapshot = put(node.snapshot(), {"node.history": history_of(turn_of(before={"kubelet": kubelet}))})
    assert ids(run(snapshot, "rollback", migrations="static_pods")) == expected


@pytest.mark.parametrize(("retries", "drain_wait", "expected"), [(0, {}, ["drain.job_fails"]), (0, {"jobs": 60}, []), (1, {}, [])])
def test_a_job_that_the_drain_would_fail_for_good_blocks(snapshot, retries, drain_wait, expected):
    put(snapshot, {"cluster.drain_costs": {"a": [{"pod": "shop/p", "workload": "Job/shop/nightly", "kind": "job", "detail": retries}]}})
    assert ids(run(snapshot, drain_wait=drain_wait)) == expected


@pytest.mark.parametrize(
    ("in_use", "configured", "present", "expected"),
    [
        # 2.x runs, and the files are those of 1.6 again.
        (None, None, ["registry.k8s.io/pause:3.6"], "registry.k8s.io/pause:3.6"),
        (None, "site/pause:9", ["site/pause:1"], "site/pause:1"),
        (None, "site/pause:9", ["site/pause:1", "site/pause:9"], "site/pause:9"),
        (None, "site/sandbox:1", [], "site/sandbox:1"),
        ("site/sandbox:1", "site/pause:9", ["site/pause:1"], "site/sandbox:1"),
    ],
)
def test_the_probe_pod_of_a_repair_has_an_image_that_the_node_has(snapshot, in_use, configured, present, expected):
    put(snapshot, {**MIGRATED, "host.system.cgroup_mode": "hybrid", "host.containerd.running.sandbox_image": in_use})
    put(snapshot, {"host.containerd.config.sandbox_image": configured, "host.runtime.pause_images": present})
    assert snapshots.run(snapshot).work["host-a"].probe_image == expected


def test_the_runtime_names_its_pause_images_with_the_pinned_one_first(monkeypatch):
    images = [{2: "site/pause:1"}, {2: "site/menopause:1"}, {2: "pause/web:1"}, {2: "site:5000/mirrored-pause:2", 8: 1}]
    monkeypatch.setattr(grpc, "call", lambda *_arguments: grpc.Message(fake_cri.message({1: images})))
    assert cri.Runtime("unused").pause_images() == ["site:5000/mirrored-pause:2", "site/pause:1"]
