"""What a drain costs, which workloads are unwell, and which waivers and limits match."""

from datetime import datetime, timedelta, timezone
from unittest import mock

import pytest

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import objects, symptoms
from plugins.plugin_utils.api.drain_costs import DrainCosts
from plugins.plugin_utils.api.probe import ProbePod
from plugins.plugin_utils.model.findings import covers
from plugins.plugin_utils.plan import eviction, watch
from tests.snapshots import POD, found, ids, put, report_of, run, settings_of

NOW = datetime(2027, 1, 9, tzinfo=timezone.utc)
NODES = {name: {"labels": {"host": name, "zone": zone, "cores": cores}} for name, zone, cores in ("ax4", "bx8", "cy8")}


def pod(name="web-5f-x", kind="ReplicaSet", owner="web-5f", node="a", status=None, **spec):
    owners = [{"kind": kind, "name": owner, "controller": True}]
    metadata = {"namespace": "shop", "name": name, "labels": {"pod-template-hash": "5f"}, "ownerReferences": owners}
    return {"metadata": metadata, "spec": {"nodeName": node, "containers": [{}], **spec}, "status": status or {}}


def terms(*expressions):
    return {
        "nodeSelectorTerms": [{"matchExpressions": [dict(zip(("key", "operator", "values"), item, strict=False))]} for item in expressions]
    }


def costs(pods, volumes=(), jobs=()):
    collector = DrainCosts(NODES)
    list(collector.volumes(volumes)), list(collector.jobs(jobs)), list(collector.pods(pods))
    return sorted(
        (item.id, item.subject, item.evidence)
        for node, entries in collector.by_node().items()
        for item in eviction.check_costs(node, entries)
    )


def test_a_single_replica_is_named_and_two_or_a_daemon_set_are_not():
    assert costs([pod()]) == [("drain.single_replica", "Deployment/shop/web", "its only Pod is on a")]
    assert (
        costs(
            [
                pod(),
                pod("web-5f-y", node="b"),
                pod("agent", "DaemonSet", "agent"),
                pod("done", "Job", "done", status={"phase": "Succeeded"}),
            ]
        )
        == []
    )


@pytest.mark.parametrize(("limit", "failed", "fate"), [(0, 0, "fails it for good"), (2, 2, "fails it for good"), (6, 1, "loses its work")])
def test_a_running_job_is_named_with_its_fate(limit, failed, fate):
    job = {"metadata": {"namespace": "shop", "name": "nightly-29123456"}, "spec": {"backoffLimit": limit}, "status": {"failed": failed}}
    *_blocker, (finding, subject, evidence) = costs([pod("p", "Job", "nightly-29123456")], jobs=[job])
    assert (finding, subject) == ("drain.running_job", "CronJob/shop/nightly") and fate in evidence


@pytest.mark.parametrize(
    ("expressions", "is_pinned"),
    [
        ([("host", "In", ["a"])], True),
        ([("host", "In", ["a", "gone"])], True),
        ([("host", "NotIn", ["b", "c"])], True),
        ([("cores", "Lt", ["8"])], True),
        ([("zone", "In", ["x"])], False),
        ([("host", "In", ["a"]), ("host", "In", ["c"])], False),
        ([("host", "Exists")], False),
        ([("cores", "Gt", ["2"])], False),
    ],
)
def test_a_pod_is_pinned_where_an_affinity_or_a_volume_fits_one_node(expressions, is_pinned):
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms(*expressions)}}
    claim = {"namespace": "shop", "name": "data"}
    volume = {"metadata": {"name": "disk"}, "spec": {"claimRef": claim, "nodeAffinity": {"required": terms(*expressions)}}}
    pods = [pod("one", affinity=affinity), pod("two", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])]
    expected = ["its node affinity ties Pod shop/one to a", "the volume disk ties Pod shop/two to a"]
    assert [evidence for _id, _subject, evidence in costs(pods, [volume])] == (expected if is_pinned else [])


def test_the_costs_are_warnings_and_only_for_nodes_that_are_drained(snapshot):
    put(
        snapshot, {"cluster.drain_costs": {"a": [{"pod": "shop/db-0", "workload": "StatefulSet/shop/db", "kind": "pinned", "detail": "x"}]}}
    )
    assert "drain.pinned" in ids(run(snapshot), "warning") and not ids(run(snapshot))
    assert "drain.pinned" not in ids(run(snapshot, migrations="static_pods"), "warning")


@pytest.mark.parametrize(
    "pattern", ["shop/web-5f-x", "shop/*", "shop/web", "Deployment/shop/web", "deployment/shop/web", "*/web", "Deployment/*"]
)
def test_a_waiver_can_name_the_pod_its_workload_or_a_pattern(pattern):
    assert covers(f"drain.empty_dir:{pattern}", "drain.empty_dir", "shop/web-5f-x", "Deployment/shop/web")
    assert not covers(f"drain.bare_pod:{pattern}", "drain.empty_dir", "shop/web-5f-x", "Deployment/shop/web")


@pytest.mark.parametrize("pattern", ["", "shop", "shop/we", "shop/web-5f-y", "StatefulSet/shop/web", "shop2/*", "web"])
def test_a_waiver_covers_nothing_else(pattern):
    assert not covers(f"drain.empty_dir:{pattern}", "drain.empty_dir", "shop/web-5f-x", "Deployment/shop/web")


def test_a_waiver_or_a_limit_that_matches_nothing_is_reported(snapshot):
    put(
        snapshot,
        {"cluster.pods": {"a": [{**POD, "workload": "Deployment/default/web", "empty_dirs": ["v"]}]}, "node.labels": {"gpu": "yes"}},
    )
    put(snapshot, {"cluster.workloads": {"a": {"Deployment/default/web": None}}})
    keys = [
        "drain.empty_dir:default/web",
        "drain.empty_dir:default/wbe",
        "drain.awx",
        "workload.unwell:default/*",
        "workload.unwell:shop/*",
    ]
    keys += ["rehearsal.refused", "containerd.pull_failed:quay.io", "cgroup.system_old"]
    limits = dict.fromkeys(["gpu", "gpu=yes", "gpu=true", "rack"], 1)
    report = report_of(snapshot, migrations="containerd", waivers=dict.fromkeys(keys, "a reason"), batch_limits=limits)
    assert [item["subject"] for item in found(report, "plan.waiver_unused")] == [
        "drain.awx",
        "drain.empty_dir:default/wbe",
        "workload.unwell:shop/*",
    ]
    assert [item["subject"] for item in found(report, "plan.limit_unused")] == ["gpu=true", "rack"]
    assert report["verdict"]["migration"] == "ready"


def ended(reason, minutes_ago):
    return {"terminated": {"reason": reason, "finishedAt": f"{NOW - timedelta(minutes=minutes_ago):%Y-%m-%dT%H:%M:%SZ}"}}


@pytest.mark.parametrize(
    ("kind", "status", "symptom"),
    [
        ("Job", {"state": ended("OOMKilled", 1)}, "was OOM-killed"),
        ("ReplicaSet", {"lastState": ended("OOMKilled", 600)}, "was OOM-killed"),
        ("ReplicaSet", {"lastState": ended("OOMKilled", 1500)}, None),
        ("DaemonSet", {"state": {"waiting": {"reason": "CrashLoopBackOff"}}}, "keeps crashing"),
        ("ReplicaSet", {"restartCount": 2, "lastState": ended("Error", 1)}, "keeps crashing"),
        ("ReplicaSet", {"restartCount": 2, "lastState": ended("Error", 3)}, None),
        ("ReplicaSet", {"restartCount": 1, "lastState": ended("Error", 1)}, None),
        ("DaemonSet", {"restartCount": 9, "lastState": ended("Error", 1)}, None),
        ("ReplicaSet", {"state": {"waiting": {"reason": "ImagePullBackOff"}}}, "cannot pull its image"),
        ("ReplicaSet", {"state": {"waiting": {"reason": "ContainerCreating"}}}, None),
    ],
)
@pytest.mark.parametrize("key", ["containerStatuses", "initContainerStatuses"])
def test_a_symptom(kind, status, symptom, key):
    afflicted = pod(kind=kind, status={key: [{"name": "c", "restartCount": 0, **status}]})
    assert symptoms.of_pod(afflicted, NOW) == (symptom and f"container c of Pod shop/web-5f-x {symptom}")


@pytest.mark.parametrize(
    ("recorded", "elsewhere", "is_named"),
    [
        ({"w": True}, {}, True),
        ({}, {"w": None}, True),
        ({}, {}, False),
        ({"w": False}, {"w": None}, False),
        ({"w": True}, {"w": "it loops here too"}, False),
    ],
)
def test_a_workload_is_named_only_if_it_was_well_and_nowhere_unwell(recorded, elsewhere, is_named):
    nodes = {
        "a": {"progress": {"phase": "done", "well": {}}},
        "b": {"progress": {"phase": "drain", "well": recorded}},
        "c": {"progress": None},
    }
    named = watch.findings(nodes, {"a": {"w": "it loops"}, "b": {"w": "it is being drained"}, "c": elsewhere}, lambda _node: {})
    assert [item.evidence for item in named] == (["it was well before, and on the migrated node a it loops"] if is_named else [])


def test_a_node_that_an_earlier_release_migrated_is_no_baseline():
    nodes = {"a": {"progress": {"phase": "done", "well": {"w": True}}}, "b": {"progress": {"phase": "done", "edits": {"cgroup": "d"}}}}
    assert len(list(watch.findings(nodes, {"a": {"w": "it loops"}, "b": {"w": "it loops"}}, lambda _node: {}))) == 1


@pytest.mark.parametrize("migrations", ["static_pods", "kube_proxy", "cgroup"])
def test_an_etcd_member_that_cannot_be_asked_is_a_blocker_whatever_the_work(snapshot, migrations):
    put(snapshot, {"host.etcd": {"errors": ["etcd at https://10.0.0.1:2379 gave no answer"]}})
    waivers = {"etcd.quorum_at_risk": "it is the only member"}
    result = run(snapshot, migrations=migrations, waivers=waivers)
    assert (ids(result), result.work["host-a"].asks_etcd) == (["etcd.member_unwell"], True)
    result = run(snapshot, migrations=migrations, waivers={**waivers, "etcd.member_unwell:a": "I watch it"})
    assert (ids(result), result.work["host-a"].asks_etcd) == ([], False)


def test_a_probe_patch_changes_all_but_the_pods_name_label_and_node():
    patch = {
        "metadata": {"name": "mine", "labels": {"refit.k8s/probe": None, "team": "x"}},
        "spec": {"nodeName": "b", "tolerations": None, "containers": [{"name": "probe", "resources": {"requests": {"cpu": "50m"}}}]},
    }
    api = mock.Mock()
    ProbePod(api, "a", "pause", "kube-system", settings_of(probe_patch=patch).probe_patch).dry_run().send(api)
    manifest = api.create.call_args.args[1]
    assert manifest["metadata"]["name"].startswith("refit-probe-") and manifest["metadata"]["labels"] == {
        "refit.k8s/probe": "true",
        "team": "x",
    }
    assert manifest["spec"]["nodeName"] == "a" and "tolerations" not in manifest["spec"]
    (container,) = manifest["spec"]["containers"]
    assert (container["image"], container["resources"]["requests"]) == ("pause", {"cpu": "50m", "memory": "16Mi"})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("probe_patch", {"priorityClassName": "x"}),
        ("probe_patch", {"spec": {"containers": [{"image": "x"}]}}),
        ("probe_patch", "spec: 1"),
        ("probe_namespace", "a/../b"),
        ("drain_wait", {"jobs": "soon"}),
        ("drain_wait", "jobs"),
        ("drain_wait", {" ": 1}),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(RefitError, match=f"refit_{name} (must|has)"):
        settings_of(**{name: value})


def test_a_container_keeps_its_own_requests_and_limits():
    containers = [{}, {"resources": {"requests": {"cpu": "1"}}}, {"resources": {"limits": {"memory": "8Mi"}}}]
    requests = [item["resources"]["requests"] for item in objects.with_requests({"containers": containers})["containers"]]
    assert requests == [{"cpu": "1m", "memory": "16Mi"}, {"cpu": "1", "memory": "16Mi"}, {"cpu": "1m"}]
