"""A cgroup migration that has come undone."""

import pytest

from plugins.module_utils.boot import arguments, debian, facts, grubenv
from plugins.module_utils.boot.loader import GRUB_DEFAULTS
from plugins.plugin_utils.migrations import runtime_driver
from plugins.plugin_utils.migrations.cgroup import boot, kubelet_edits, switch
from plugins.plugin_utils.model.findings import CATALOGUE
from tests.images import CASES, Image
from tests.snapshots import INTERRUPTED, ids, of_two_nodes, put, run

V1, V2 = "systemd.unified_cgroup_hierarchy=0", arguments.V2
KUBELET, CONTAINERD = "/var/lib/kubelet/config.yaml", "/etc/containerd/config.toml"
MENU = (
    f"### BEGIN /etc/grub.d/10_linux ###\nmenuentry 'Own' {{\n\tlinux /vmlinuz root=/dev/sda {V2}\n}}\n### END /etc/grub.d/10_linux ###\n"
)
ON_V2 = {
    "host.system.cgroup_mode": "v2",
    "host.containerd.running.cgroup_driver": "systemd",
    "node.progress": {**INTERRUPTED["node.progress"], "phase": "done"},
}


def set_drivers(image):
    image.apply(kubelet_edits.for_v2(image.read()) + runtime_driver.to_systemd(image.read()))


@pytest.fixture
def migrated(lab_node):
    lab_node.apply(boot.edits(lab_node.read()))
    set_drivers(lab_node)
    lab_node.write(debian.MENU, MENU)
    lab_node.write("/proc/cmdline", f"root=/dev/sda {V2}")
    lab_node.write("/proc/self/mounts", "none /sys/fs/cgroup cgroup2 rw\n")
    return lab_node


def judged(image, changes=None):
    result = run(put(of_two_nodes(image), {**ON_V2, **(changes or {})}), migrations="cgroup")
    assert ids(result) == []
    drift = {item.id: item.evidence for item in result.findings if item.subject == "a" and CATALOGUE[item.id].get("is_drift")}
    return result.nodes["a"]["cgroup"], drift


def change(image, path, old, new):
    image.write(path, image.host.text(path).replace(old, new) if old else new)


def test_a_harmless_edit_is_no_drift(migrated):
    change(migrated, debian.MENU, V2, f"quiet {V2}")
    change(migrated, KUBELET, "kind:", "maxPods: 60\nkind:")
    assert judged(migrated) == ("done", {})


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (KUBELET, "systemd", "cgroupfs"),
        (KUBELET, "cgroupDriver: systemd\n", ""),
        ("/etc/default/kubelet", "", "KUBELET_EXTRA_ARGS=--cgroup-driver=cgroupfs\n"),
        (CONTAINERD, "SystemdCgroup = true", "SystemdCgroup = false"),
    ],
)
def test_a_driver_that_has_gone_back_is_named_and_repaired(migrated, path, old, new):
    change(migrated, path, old, new)
    state, drift = judged(migrated)
    assert (state, list(drift)) == ("ready", ["cgroup.driver_reverted"]) and drift["cgroup.driver_reverted"].endswith(f"from {path}")
    set_drivers(migrated)
    assert judged(migrated) == ("done", {})


def test_cgroupfs_on_both_sides_is_drift_only_after_a_migration(migrated):
    change(migrated, KUBELET, "systemd", "cgroupfs")
    change(migrated, CONTAINERD, "SystemdCgroup = true", "SystemdCgroup = false")
    restarted = {"host.containerd.running.cgroup_driver": "cgroupfs"}
    assert judged(migrated, {**restarted, "host.journal.origins": {}}) == ("ready", {})
    assert list(judged(migrated, {**restarted, "host.journal.origins": {"cgroup": "v1"}})[1]) == ["cgroup.driver_reverted"]


def test_a_next_boot_on_v1_names_its_files_and_is_repaired(migrated):
    change(migrated, debian.MENU, V2, V1)
    migrated.write(GRUB_DEFAULTS, f'GRUB_CMDLINE_LINUX="{V1}"\n')
    state, drift = judged(migrated)
    assert state == "ready" and f"{debian.MENU} and {GRUB_DEFAULTS}" in drift["cgroup.next_boot_v1"]
    (operation,) = switch.plan("step", "run", migrated.read(), False, False).operations
    assert ([edit.path for edit in operation.edits], operation.arguments["loader"]) == ([GRUB_DEFAULTS], "debian-grub")


@pytest.mark.parametrize(("build", "state"), [("+PAM default-hierarchy=hybrid", "ready"), ("+PAM default-hierarchy=unified", "done")])
def test_an_entry_without_the_argument_boots_systemds_default(migrated, build, state):
    change(migrated, debian.MENU, V2, "quiet")
    assert judged(migrated, {"host.system.defaults_to_v1": facts.defaults_to_v1(build)})[0] == state


def test_a_node_that_has_booted_v1_again_has_drifted(migrated):
    change(migrated, debian.MENU, V2, V1)
    on_v1 = {"host.system.cgroup_mode": "hybrid"}
    assert debian.MENU in judged(migrated, {**on_v1, "host.journal.origins": {"cgroup": "hybrid"}})[1]["cgroup.back_on_v1"]
    assert judged(migrated, {**on_v1, "host.journal.origins": {}}) == ("ready", {})


@pytest.mark.parametrize(
    ("saved", "falls_back"), [(None, True), ("fake-5.14.0-503.el9.x86_64", True), ("fake-5.14.0-427.el9.x86_64", False)]
)
def test_only_the_default_bls_entry_decides(tmp_path, saved, falls_back):
    image = Image(tmp_path, CASES / "cgroup/rhel9-bls-pinned/root")
    image.write("/proc/self/mounts", "none /sys/fs/cgroup cgroup2 rw\n")
    image.write("/boot/grub2/grubenv", grubenv.with_variable("", "saved_entry", saved))
    change(image, "/boot/loader/entries/fake-5.14.0-427.el9.x86_64.conf", V1, V2)
    assert boot.falls_back_to_v1(image.read().facts["system"]) == falls_back
