import pytest

from plugins.module_utils.boot import arguments
from plugins.module_utils.probes import cgroup_users
from tests.images import CASES, Image
from tests.snapshots import MIGRATED, POD, ids, of_two_nodes, put, run

CONTAINER = {"id": "c", "pod": "shop/cart", "image": "shop.example/cart:1", "host_paths": []}
JVM = {"pod_uid": "u", "container_id": "c", "path": "/jdk/lib/server/libjvm.so", "is_openj9": False}


def all_ids(snapshot, **variables):
    return {item.id for item in run(snapshot, migrations="cgroup", **variables).findings if item.subject != "b"}


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({"host.system.kernel": "4.18.0-553.el8.x86_64", "host.system.next_kernel": None}, "system_old"),
        ({"host.system.systemd": 219}, "system_too_old"),
        ({"host.system.systemd": 258}, "no_way_back"),
        ({"host.system.next_kernel": "6.1.0-41"}, "new_kernel"),
        ({"host.system.os_id": "ubuntu"}, "system_untested"),
        ({"host.system.boot_entries": [[arguments.V2]]}, "reboot_pending"),
        ({"host.system.boot_drift": ["+iommu=pt"]}, "boot_files_differ"),
        ({"host.system.trial_obstacle": "LVM"}, "no_trial_boot"),
        ({"host.realtime_processes": ["multipathd"]}, "realtime_process"),
        ({"host.containers": [{**CONTAINER, "host_paths": ["/sys/fs/cgroup"]}]}, "pod_mounts_cgroups"),
    ],
)
def test_a_finding_comes_with_its_cause(snapshot, changes, finding):
    put(snapshot, {"host.system.os_id": "debian", "host.system.trial_obstacle": None, "host.system.next_kernel": "6.1.0-40"})
    before = all_ids(snapshot)
    assert all_ids(put(snapshot, changes)) - before == {f"cgroup.{finding}"}


def test_without_a_trial_boot_the_report_has_the_old_command_line(snapshot):
    put(snapshot, {"host.system.command_line": ["root=/dev/sda", "ro"]})
    assert [item for item in run(snapshot).findings if item.id == "cgroup.no_trial_boot" and item.evidence.endswith("root=/dev/sda ro")]


def test_a_node_that_would_boot_v1_again_is_not_done(snapshot):
    assert run(put(snapshot, MIGRATED)).nodes["a"]["cgroup"] == "done"
    result = run(put(snapshot, {"host.system.boot_entries": [["systemd.unified_cgroup_hierarchy=0"]]}))
    assert (result.nodes["a"]["cgroup"], "cgroup.next_boot_v1" in ids(result, "warning")) == ("ready", True)


def test_single_process_oom_kill_needs_a_kubelet_that_has_it(snapshot):
    assert ids(run(snapshot, single_process_oom_kill=True)) == []
    assert ids(run(put(snapshot, {"node.kubelet": "v1.31.9"}), single_process_oom_kill=True)) == ["cgroup.oom_setting_unknown"]


@pytest.mark.parametrize(
    ("version", "is_old"),
    [("1.8.0_362", True), ("1.8.0_372", False), ("11.0.15", True), ("11.0.16.1", False), ("13.0.2", True), ("21", False), (None, True)],
)
def test_a_jvm_is_judged_by_its_own_line(snapshot, version, is_old):
    put(snapshot, {"host.containers": [CONTAINER], "host.jvms": [{**JVM, "version": version}]})
    assert [item.subject for item in run(snapshot).findings if item.id == "cgroup.old_jvm"] == ["shop/cart"] * is_old


@pytest.mark.parametrize(
    ("name", "is_old"),
    [("docker.io/library/node:16-alpine", True), ("node:20.2", True), ("node:20", False), ("node:18.19", False), ("calico-node:3.1", False)]
    + [("docker.io/calico/node:v3.28.0", False), ("mcr.example/dotnet/aspnet:5.0", True), ("mcr.example/dotnet/aspnet:8.0", False)],
)
def test_an_image_tag_is_a_hint(snapshot, name, is_old):
    assert ("cgroup.old_runtime_image" in all_ids(put(snapshot, {"host.containers": [{**CONTAINER, "image": name}]}))) == is_old


def test_a_jvms_version_comes_from_its_files_and_no_link_leads_out(image):
    image.write("/jdk/release", 'JAVA_VERSION="1.8.0_292"\r\n')
    assert cgroup_users.java_release(str(image.root), "/jdk/jre/lib/amd64/server/libjvm.so") == {"JAVA_VERSION": "1.8.0_292"}
    (image / "/other").symlink_to(image / "/jdk")
    assert cgroup_users.java_release(str(image.root), "/other/lib/libjvm.so") == {}


@pytest.mark.parametrize(
    ("mode", "pods"), [("v1", "cpu/kubepods/burstable/pod"), ("v2", "kubepods.slice/kubepods-burstable.slice/kubepods-pod")]
)
def test_oom_kills_and_throttling_are_counted_once_per_pod(image, mode, pods):
    image.write("/proc/vmstat", "oom_kill 3\n")
    for folder in ("0a1b2c3d-1", "0a1b2c3d-1/container"):
        image.write(f"/sys/fs/cgroup/{pods}{folder}/cpu.stat", "nr_periods 100\nnr_throttled 50\n")
    image.write(f"/sys/fs/cgroup/{pods}0a1b2c3d-2/cpu.stat", "nr_periods 100\nnr_throttled 0\n")
    assert cgroup_users.probe(image.host, mode)["measurements"] == {"oom_kills": 3, "cpu_throttled_percent": 25}


def test_a_node_that_someone_else_has_set_to_boot_v2_has_no_way_back_to_expect(snapshot):
    assert run(snapshot).work["host-a"].before["cgroup"] == "hybrid"
    assert run(put(snapshot, {"host.system.boot_entries": [[arguments.V2]]})).work["host-a"].before["cgroup"] is None
    assert run(put(snapshot, {"host.journal.origins": {"cgroup": "hybrid"}})).work["host-a"].before["cgroup"] == "hybrid"


@pytest.mark.parametrize(
    ("jvm", "waivers", "severity"),
    [
        ({}, {}, "blocker"),
        ({}, {"cgroup.old_jvm:Deployment/shop/cart": "it has no limit"}, "warning"),
        ({"has_heap_limit": True}, {}, "warning"),
        ({"version": None}, {}, "warning"),
    ],
)
def test_a_jvm_blocks_only_if_it_is_known_to_misjudge_its_heap(snapshot, jvm, waivers, severity):
    pods = {"a": [{**POD, "name": "shop/cart", "workload": "Deployment/shop/cart"}]}
    put(snapshot, {"host.containers": [CONTAINER], "host.jvms": [{**JVM, "version": "1.8.0_292", **jvm}], "cluster.pods": pods})
    assert [item.severity for item in run(snapshot, waivers=waivers).findings if item.id == "cgroup.old_jvm"] == [severity]


@pytest.mark.parametrize(
    ("words", "variables", "is_limited"),
    [("-Xmx2g", "", True), ("-jar", "A=1\0JAVA_TOOL_OPTIONS=-Xmx1g", True), ("-XX:MaxRAMPercentage=75", "UNUSED=-Xmx1g", False)],
)
def test_a_heap_limit_counts_where_the_jvm_reads_it(image, words, variables, is_limited):
    image.write("/cmdline", f"java\0{words}\0")
    image.write("/environ", variables)
    assert cgroup_users.has_heap_limit(str(image.root)) == is_limited


def test_v1_paths_in_braces_are_found_in_a_vendors_drop_in(tmp_path):
    found = cgroup_users.probe(Image(tmp_path, CASES / "sites/v1-path-unseen/root").host, "v1")["v1_paths"]
    path = "/usr/lib/systemd/system/kubelet.service.d/30-groups.conf"
    assert found == [f"{path} names /sys/fs/cgroup/{name}" for name in ("cpuset", "memory")]


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("true; mkdir /sys/fs/cgroup/cpu,cpuacct/a", ["cpu"]),
        ('for c in pids hugetlb; do mkdir "/sys/fs/cgroup/${c}/a"; done', ["hugetlb", "pids"]),
        ("cat /sys/fs/cgroup/memory.stat /sys/fs/cgroup/$slice/cpu.max # /sys/fs/cgroup/cpu", []),
    ],
)
def test_v1_paths_are_found_in_the_scripts_of_a_start(lab_node, line, names):
    lab_node.write("/lib/systemd/system/containerd.service.d/a.conf", "[Service]\nExecStartPre=-/opt/prepare\n")
    lab_node.write("/opt/prepare", "#!/bin/sh\n. /opt/groups.sh\n")
    lab_node.write("/opt/groups.sh", f"{line}\n[ -e /opt/prepare ]\n")
    assert cgroup_users.probe(lab_node.host, "v1")["v1_paths"] == [f"/opt/groups.sh names /sys/fs/cgroup/{name}" for name in names]


def test_a_kubelet_config_that_is_indented_with_a_tab_blocks(lab_node):
    lab_node.write("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\nfeatureGates:\n\tRotateKubeletServerCertificate: true\n")
    result = run(of_two_nodes(lab_node), migrations="cgroup")
    evidence = {item.evidence for item in result.findings if item.id == "file.unreadable"}
    assert (result.nodes["a"]["cgroup"], evidence) == ("blocked", {"/var/lib/kubelet/config.yaml, line 3: not valid YAML"})


@pytest.mark.parametrize("snapshotter", ["zfs", "overlayfs"])
def test_settings_that_the_drivers_edit_would_wake_are_kept_off(lab_node, snapshotter):
    lab_node.write("/etc/containerd/config.toml", f'[plugins."io.containerd.grpc.v1.cri".containerd]\nsnapshotter = "{snapshotter}"\n')
    result = run(of_two_nodes(lab_node), migrations="cgroup")
    assert (ids(result), "containerd.settings_kept_off" in ids(result, "info")) == ([], True)
