"""The upgrade checks that read nodes. Those that read the API are in tests/integration/test_upgrade.py."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils.plan import node_facts
from plugins.plugin_utils.upgrade import pod_specs, selinux
from tests.snapshots import MIGRATED, found, ids, of_two_nodes, put, report_of, run

LATEST = {**MIGRATED, "node.runtime": "containerd://2.3.7"}


@pytest.fixture
def clean(snapshot):
    """One migrated node."""
    del snapshot["hosts"]["host-b"], snapshot["cluster"]["nodes"]["b"]
    return put(snapshot, LATEST)


def graver_than_info(report):
    items = [item for item in report["findings"] if item["scope"] == "upgrade" and item["severity"] != "info"]
    return {item["id"]: item["severity"] for item in items if item["id"] != "upgrade.control_plane_unseen"}


def component(program, version):
    return {"subject": f"Pod/kube-system/{program}-{version}", "program": program, "version": version, "gates": [], "flags": []}


def test_a_migrated_cluster_is_ready(clean):
    report = report_of(clean, target_kubernetes="1.37")
    assert (report["verdict"]["upgrade"], graver_than_info(report)) == ("ready", {})
    assert [(hop["from"], hop["to"], hop["state"]) for hop in report["path"]] == [
        ("1.34", "1.35", "ready"),
        ("1.35", "1.36", "ready"),
        ("1.36", "1.37", "ready"),
    ]


REFERENCES = [{"path": "/m/agent.yaml", "references": ["secret volume a"], "sources": [], "converted": False}]


@pytest.mark.parametrize(
    ("changes", "finding", "release", "before_it", "from_it"),
    [
        ({"host.system.cgroup_mode": "v1"}, "upgrade.cgroup_v1", "1.35", "warning", "blocker"),
        ({"host.system.cgroup_mode": "hybrid"}, "upgrade.cgroup_v1", "1.35", "warning", "blocker"),
        ({"host.system.cgroup_mode": "v1", "host.kubelet.fail_cgroup_v1": False}, "upgrade.cgroup_v1_tolerated", "1.35", "info", "warning"),
        ({"host.containerd.running.version": "1.7.24"}, "upgrade.containerd_1", "1.38", "warning", "blocker"),
        ({"host.proxy.mode": "ipvs"}, "upgrade.ipvs", "1.35", "info", "warning"),
        ({"host.kubelet.flag_names": ["pod-infra-container-image"]}, "upgrade.flag_removed", "1.35", "warning", "blocker"),
        ({"host.kubelet.flag_names": ["containerd"]}, "upgrade.flag_removed", "1.37", "warning", "blocker"),
        ({"host.kubelet.feature_gates": {"SidecarContainers": True}}, "upgrade.gate_removed", "1.37", "warning", "blocker"),
        ({"host.kubelet.feature_gates": {"TopologyAwareHints": True}}, "upgrade.gate_removed", "1.36", "warning", "blocker"),
        ({"host.kubelet.feature_gates": {"KubeletTracing": True}}, "upgrade.gate_removed", "1.38", "warning", "blocker"),
        ({"host.kubelet.feature_gates": {"EnvFiles": False}}, "upgrade.gate_locked", "1.38", "warning", "blocker"),
        ({"node.kubelet": "v1.31.2"}, "upgrade.skew", "1.35", "warning", "blocker"),
        (
            {"cluster.upgrade.components": [component("kube-scheduler", "v1.33.0")]},
            "upgrade.skew",
            "1.35",
            "warning",
            "blocker",
        ),
        (
            {"host.static_pods": REFERENCES, "host.kubelet.feature_gates": {"PreventStaticPodAPIReferences": False}},
            "upgrade.static_pod_references",
            "1.37",
            "warning",
            "blocker",
        ),
        (
            {
                "cluster.upgrade.volumes": [{"subject": "Pod/a/b", "type": "gitRepo"}],
                "host.kubelet.feature_gates": {"GitRepoVolumeDriver": True},
            },
            "upgrade.git_repo",
            "1.36",
            "warning",
            "blocker",
        ),
    ],
)
def test_the_severity_follows_the_target(clean, changes, finding, release, before_it, from_it):
    put(clean, changes)
    earlier, report = (
        report_of(clean, target_kubernetes=target, migrations="kube_proxy") for target in (f"1.{int(release[2:]) - 1}", release)
    )
    assert [item["severity"] for item in found(earlier, finding) + found(report, finding)] == [before_it, from_it]
    assert earlier["verdict"]["upgrade"] == "ready"
    assert report["verdict"]["upgrade"] == ("blocked" if from_it == "blocker" else "ready")
    assert [hop["to"] for hop in report["path"] if finding in hop[f"{from_it}s"]] == [release]


@pytest.mark.parametrize(
    "changes",
    [
        {"host.kubelet.fail_cgroup_v1": False},
        {"node.runtime": "cri-o://1.34.0"},
        {"node.runtime": "containerd://1.7.24"},
        {"host.proxy.mode": "iptables"},
        {"host.kubelet.flag_names": ["housekeeping-interval", "container-runtime-endpoint", "cloud-provider"]},
        {"host.kubelet.feature_gates": {"CSIVolumeHealth": True}},
        {"host.kubelet.feature_gates": {}, "node.kubelet": "v1.34.1-eks-4711"},
        {"cluster.upgrade.components": [component("kube-apiserver", "v1.35.0"), component("kube-proxy", "v1.34.3")]},
    ],
)
def test_a_look_alike_is_no_obstacle(clean, changes):
    assert graver_than_info(report_of(put(clean, changes))) == {}


def test_flags_and_gates_are_found_wherever_the_unit_has_them(clean, lab_node):
    lab_node.write(
        "/etc/default/kubelet", 'KUBELET_EXTRA_ARGS="--storage_driver_password hunter2 --feature-gates=CPUManagerPolicyOptions=true"\r\n'
    )
    lab_node.write("/var/lib/kubelet/config.yaml", "\ufeffkind: KubeletConfiguration\r\nfeatureGates: {'SidecarContainers': true}\r\n")
    report = report_of(put(clean, {"host.kubelet": node_facts.describe(lab_node.read())["kubelet"]}))
    assert [
        item["evidence"] for name in ("flag_removed", "gate_removed", "gate_unlisted") for item in found(report, f"upgrade.{name}")
    ] == [
        "kubelet has --storage-driver-password",
        "kubelet sets SidecarContainers",
        "kubelet sets CPUManagerPolicyOptions",
    ]
    assert "hunter2" not in str(report) + str(clean)


@pytest.mark.parametrize("flag", ["volume-host-cidr-denylist", "horizontal-pod-autoscaler-upscale-delay"])
def test_a_flag_that_the_controller_manager_has_lost_is_found(clean, flag):
    manager = {**component("kube-controller-manager", "v1.34.3"), "flags": [flag]}
    (item,) = found(report_of(put(clean, {"cluster.upgrade.components": [manager]})), "upgrade.flag_removed")
    assert flag in item["evidence"]


def test_what_is_in_force_already_blocks_the_first_hop_and_stops_no_migration(snapshot):
    report = report_of(snapshot)
    assert report["path"][0]["blockers"] == {"upgrade.cgroup_v1": 2, "upgrade.static_pod_references": 2}
    assert (report["verdict"]["upgrade"], report["verdict"]["migration"], ids(run(snapshot))) == ("blocked", "ready", [])


def test_a_kubelet_that_jumps_is_checked_for_every_release_on_its_way(clean):
    put(clean, {"node.kubelet": "v1.32.0", "host.kubelet.feature_gates": {"CPUManager": True}, "host.kubelet.flag_names": ["cloud-config"]})
    path = report_of(clean)["path"]
    assert path[0]["blockers"] == {"upgrade.flag_removed": 1, "upgrade.gate_removed": 1}
    assert [(hop["to"], hop["warnings"]) for hop in path if hop["warnings"]] == [("1.36", {"upgrade.skew_ahead": 1})]


@pytest.mark.parametrize(
    ("changes", "evidence"),
    [
        ({"node.kubelet": "v1.35.0"}, "kubelet is at 1.35, ahead of an API server at 1.34"),
        ({"node.kubelet": "v1.30.0"}, "kubelet is at 1.30, and works with API servers up to 1.33; one is at 1.34"),
        (
            {"cluster.upgrade.components": [component("kube-apiserver", "v1.32.0")], "node.kubelet": "v1.32.0"},
            "kube-apiserver is at 1.32, and works with API servers up to 1.33; one is at 1.34",
        ),
    ],
)
def test_skew_that_is_unsupported_today(clean, changes, evidence):
    assert [(item["severity"], item["evidence"]) for item in found(report_of(put(clean, changes)), "upgrade.skew")] == [
        ("blocker", evidence)
    ]


def test_what_is_provisional_says_so(snapshot):
    report = report_of(snapshot, target_kubernetes="1.38")
    assert [hop["provisional"] for hop in report["path"]] == [False, False, False, True]
    assert [found(report, name)[0]["provisional"] for name in ("upgrade.containerd_1", "upgrade.cgroup_v1")] == [True, False]
    assert "provisional" in report["verdict"]["upgrade_summary"]


def test_a_cluster_past_the_target_is_judged_by_its_own_version(snapshot):
    report = report_of(snapshot, target_kubernetes="1.32")
    assert (report["targets"]["kubernetes"], report["path"], report["verdict"]["upgrade"]) == ("1.34", [], "blocked")


@pytest.mark.parametrize(
    ("changes", "subject"),
    [
        ({"top.hosts": {"host-a": {"error": "no route to host"}}}, "a"),
        ({"top.hosts": {}}, "a"),
        ({"host.kubelet": None}, "a"),
        ({"host.system.cgroup_mode": "unknown"}, "a"),
        ({"cluster.unread": {"persistentvolumes": "403"}}, "persistentvolumes"),
        ({"top.cluster": {"error": "no answer"}}, "cluster"),
        ({"cluster.version": "v0.0.0-master"}, "cluster"),
        ({"cluster.upgrade.crds": [{}]}, "api_objects"),
        ({"cluster.version": "v1.29.0", "node.kubelet": "v1.29.0"}, "cluster"),
        ({"cluster.version": "v1.39.0", "node.kubelet": "v1.39.0"}, "cluster"),
        ({"top.scan": {"files": 0, "calls": [], "unread": {"ci/run": "denied"}}}, "ci/run"),
    ],
)
def test_what_was_not_seen_is_unknown_and_never_ready(clean, changes, subject):
    report = report_of(put(clean, changes), migrations="kube_proxy")
    assert [item["subject"] for item in found(report, "upgrade.not_checked")] == [subject]
    assert {report["verdict"]["upgrade"], *(hop["state"] for hop in report["path"])} == {"unknown"}


def test_a_waiver_lifts_one_subject_and_its_reason_is_kept(snapshot):
    report = report_of(snapshot, waivers={"upgrade.cgroup_v1:a": "it is retired in May"})
    assert [(item["subject"], item["severity"], item.get("waiver")) for item in found(report, "upgrade.cgroup_v1")] == [
        ("b", "blocker", None),
        ("a", "warning", "it is retired in May"),
    ]
    assert report["path"][0]["blockers"]["upgrade.cgroup_v1"] == 1


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({}, None),
        ({"host.system.cgroup_mode": "v1", "host.system.swap_at_boot": ["/swap"]}, None),
        ({"node.kubelet": "v1.32.0", "host.kubelet.feature_gates": {"InPlacePodVerticalScaling": True}}, None),
        ({"node.kubelet": "v1.32.0"}, "is off in kubelet v1.32.0"),
        ({"host.kubelet.feature_gates": {"InPlacePodVerticalScaling": False}}, "is off in kubelet v1.34.3"),
        ({"host.kubelet.cpu_manager_policy": "static"}, "static cpu manager"),
        ({"host.system.swap_at_boot": ["/swap"], "host.kubelet.fail_swap_on": False}, "uses swap"),
    ],
)
def test_readiness_for_in_place_resize(clean, changes, limit):
    report = report_of(put(clean, changes))
    assert [limit in item["evidence"] for item in found(report, "feature.resize_limited")] == [True] * bool(limit)
    assert found(report, "feature.resize")[0]["evidence"].startswith("0 of 1" if limit else "1 of 1")


@pytest.mark.parametrize(
    ("changes", "evidence"),
    [
        ({}, "1 of 1 inspected node can delegate cgroups to a user"),
        ({"host.system.cgroup_mode": "hybrid"}, "0 of 1 inspected node can delegate cgroups to a user; cgroup v2 is missing on a"),
        ({"host.system.systemd": 239}, "0 of 1 inspected node can delegate cgroups to a user; systemd 244 is missing on a"),
    ],
)
def test_readiness_for_a_rootless_kubelet(clean, changes, evidence):
    assert [item["evidence"] for item in found(report_of(put(clean, changes)), "feature.rootless")] == [evidence]


@pytest.mark.parametrize(
    ("container", "program", "gates"),
    [
        ({"image": "registry.k8s.io/kube-proxy:v1.34.3", "args": ["--feature-gates", "A=true, B=false"]}, "kube-proxy", ["A", "B"]),
        (
            {"image": "r:5000/k8s:v1.34.3@sha256:0", "command": ["sh", "-c", "exec /bin/kube-proxy --feature-gates='A=true'"]},
            "kube-proxy",
            ["A"],
        ),
        ({"image": "x:v1.34.3", "command": ["/go-runner", "--log-file=/log/kube-proxy", "/bin/kube-scheduler"]}, "kube-scheduler", []),
        ({"image": "kube-rbac-proxy:v1.34.3", "args": ["--feature-gates=A=true"]}, None, None),
        ({"image": "registry.k8s.io/kube-proxy:v1.34.3", "command": ["sleep", "1d"]}, None, None),
    ],
)
def test_a_component_is_known_by_its_program(container, program, gates):
    result = pod_specs.component(container)
    assert (result and (result["program"], result["version"], result["gates"])) == (program and (program, "v1.34.3", gates))


LABELS = st.none() | st.fixed_dictionaries(
    {"level": st.sampled_from(["s0:c1", "s0:c2"])}, optional={"type": st.sampled_from(["a_t", "b_t"])}
)


@given(st.lists(st.fixed_dictionaries({"label": LABELS, "node": st.sampled_from(["a", "b", None])}), min_size=2, max_size=6))
def test_patching_the_named_workloads_ends_every_selinux_conflict(users):
    users = [{**user, "workload": f"Deployment/n/{index}"} for index, user in enumerate(users)]

    def any_conflict(labels):
        return any(selinux.conflict(one, other) for one in labels for other in labels)

    named = {user["workload"] for user, _other, _is_now in selinux._conflicts(users, {"a", "b"})}
    assert bool(named) == any_conflict([user["label"] for user in users])
    assert not any_conflict([None if user["workload"] in named else user["label"] for user in users])


@pytest.mark.parametrize(
    ("kubeadms", "others", "severity"),
    [
        ("--pod-infra-container-image=pause", "", "info"),
        ("--pod-infra-container-image pause", "--v=2", "info"),
        ("--pod-infra-container-image=pause", "--pod-infra-container-image=pause", "blocker"),
        ("--v=2", "--pod_infra_container_image=pause", "blocker"),
    ],
)
def test_a_flag_that_only_kubeadms_file_has_is_information(lab_node, kubeadms, others, severity):
    lab_node.write("/var/lib/kubelet/kubeadm-flags.env", f'KUBELET_KUBEADM_ARGS="{kubeadms}"\n')
    lab_node.write("/etc/default/kubelet", f'KUBELET_EXTRA_ARGS="{others}"\n')
    assert {item["severity"] for item in found(report_of(of_two_nodes(lab_node)), "upgrade.flag_removed")} == {severity}
