import subprocess

import pytest

from plugins.module_utils import changes, restore, services
from plugins.module_utils.boot import arguments, debian, grubenv, loaders
from plugins.module_utils.boot.loader import GRUB_DEFAULTS
from plugins.module_utils.errors import Refusal
from plugins.module_utils.probes import system
from plugins.plugin_utils.formats import kubelet
from plugins.plugin_utils.migrations.cgroup import boot, kubelet_edits
from plugins.plugin_utils.plan import node_facts
from tests.images import CASES, Image
from tests.snapshots import ids, put, run

V2 = arguments.V2


def command_line(image):
    """As grub-mkconfig builds it, with a real shell."""
    script = 'for file in etc/default/grub etc/default/grub.d/*.cfg; do [ ! -e "$file" ] || . "./$file"; done; '
    script += "echo $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT"
    return subprocess.run(["sh", "-ec", script], cwd=image.root, capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize(
    ("text", "others"),
    [
        ('GRUB_CMDLINE_LINUX="a systemd.unified_cgroup_hierarchy=0 b"', "a b"),
        ("GRUB_CMDLINE_LINUX='systemd.unified-cgroup-hierarchy=false a'", "a"),
        ("GRUB_CMDLINE_LINUX=systemd.unified_cgroup_hierarchy=no # old", ""),
        ('GRUB_CMDLINE_LINUX_DEFAULT="a systemd.legacy_systemd_cgroup_controller SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"', "a"),
        ('GRUB_CMDLINE_LINUX="systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1 a"', "a"),
        ('GRUB_CMDLINE_LINUX="a \\\n  systemd.unified_cgroup_hierarchy=0 \\\n  b"', "a b"),
        ('GRUB_CMDLINE_LINUX="a systemd.unified_cgroup_hierarchy=\\"0\\" b"', "a b"),
        ('export GRUB_CMDLINE_LINUX="systemd.unified_cgroup_hierarchy=1 cgroup_no_v1=all"', "cgroup_no_v1=all"),
        ('# systemd.unified_cgroup_hierarchy=0 was here\nGRUB_CMDLINE_LINUX="swapaccount=1"', "swapaccount=1"),
    ],
)
@pytest.mark.parametrize("os_id", ["debian", "sles", "openEuler"])
def test_every_v1_argument_goes_and_the_others_stay_in_order(image, text, others, os_id):
    image.write("/etc/os-release", f"ID={os_id}")
    image.write(GRUB_DEFAULTS, text + "\n")
    image.apply(boot.edits(image.read()))
    words = command_line(image)
    assert words.count(V2) == 1
    assert [word for word in words if word != V2] == others.split()
    assert boot.edits(image.read()) == []


def test_a_vendor_drop_in_cannot_override_the_argument(tmp_path):
    image = Image(tmp_path, CASES / "cgroup/ubuntu-cloud-dropin/root")
    image.apply(boot.edits(image.read()))
    assert command_line(image) == ["net.ifnames=0", V2, "console=ttyS0,115200", "console=tty0"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/etc/default/grub.d/zzz.cfg", 'GRUB_CMDLINE_LINUX="mine"'),
        (GRUB_DEFAULTS, 'GRUB_CMDLINE_LINUX="systemd.unified_cgroup_hierarchy=$MODE"'),
    ],
)
def test_an_argument_that_cannot_be_followed_is_refused(lab_node, path, text):
    lab_node.write(path, text)
    with pytest.raises(Refusal, match=f"cgroup.argument_elsewhere: {path}"):
        boot.edits(lab_node.read())


def case(tmp_path, name):
    return Image(tmp_path / name, CASES / "cgroup" / name / "root")


def migrate(image):
    """Checks what holds for every bootloader, and returns the entries' hierarchy arguments."""
    name = image.read().facts["system"]["bootloader"]
    changes.apply(image.host, "run", "cgroup", [edit.change() for edit in boot.edits(image.read())], False, loader=name)
    assert boot.edits(image.read()) == []
    return loaders.SUPPORTED[name].entries(image.host)


@pytest.mark.parametrize("name", ["raspberry-pi", "rhel8-kernelopts", "rhel9-bls-pinned", "systemd-boot", "ubuntu-cloud-dropin"])
def test_a_restore_gives_the_original(tmp_path, name):
    image = case(tmp_path, name)
    original = image.tree()
    migrate(image)
    assert restore.restore(image.host, None, None, False)["reboot_required"]
    assert image.tree() == original


@pytest.mark.parametrize(
    "saved", [lambda content: content.replace(b"\n", b"\r\n"), lambda content: b"\xef\xbb\xbf" + content, bytes.rstrip]
)
@pytest.mark.parametrize("name", ["raspberry-pi", "rhel9-bls-pinned", "systemd-boot"])
def test_the_way_of_saving_changes_no_result(tmp_path, name, saved):
    clean, odd = case(tmp_path / "clean", name), case(tmp_path / "odd", name)
    sources = [path for path in odd.read().facts["system"]["boot_sources"] if (odd / path).exists()]
    for path in sources:
        odd.write(path, saved((odd / path).read_bytes()))
    assert migrate(odd) == migrate(clean)
    assert [odd.host.text(path).split() for path in sources] == [clean.host.text(path).split() for path in sources]


def test_rhel_8_gets_the_argument_in_kernelopts_and_for_later_kernels(tmp_path):
    image = case(tmp_path, "rhel8-kernelopts")
    assert migrate(image) == [[V2]]
    block = (image / "/boot/grub2/grubenv").read_text()
    assert (len(block), grubenv.variables(block)["kernelopts"]) == (
        1024,
        f"root=/dev/mapper/sys-root ro rd.lvm.lv=sys/root rd.lvm.lv=sys/var {V2}",
    )
    assert "options $kernelopts $tuned_params\n" in next((image / "/boot/loader/entries").iterdir()).read_text()
    assert command_line(image) == ["rd.lvm.lv=sys/root", "rd.lvm.lv=sys/var", V2]
    grubenv.write(image.host, "/boot/grub2/grubenv", "saved_entry", "later")
    restore.restore(image.host, None, None, False)
    assert grubenv.variables((image / "/boot/grub2/grubenv").read_text())["saved_entry"] == "later"
    assert loaders.SUPPORTED["bls"].entries(image.host) == [[]]


def test_rhel_9_keeps_each_entrys_own_words_and_rolls_back_after_a_kernel_update(tmp_path):
    image = case(tmp_path, "rhel9-bls-pinned")
    assert migrate(image) == [[V2], [V2]]
    old, new = sorted((image / "/boot/loader/entries").iterdir())
    assert [path.read_text().splitlines()[-1] for path in (old, new, image / "/etc/kernel/cmdline")] == [
        f"options root=LABEL=sys ro audit=1 {V2}",
        f"options root=LABEL=sys ro audit=1 hugepages=64 {V2}",
        f"root=LABEL=sys ro audit=1 {V2}",
    ]
    assert command_line(image) == ["audit=1", V2]
    old.rename(old.with_name("newer.conf"))
    restore.restore(image.host, None, None, False)
    pinned = ["systemd.unified_cgroup_hierarchy=0", "systemd.legacy_systemd_cgroup_controller"]
    assert loaders.SUPPORTED["bls"].entries(image.host) == [pinned, pinned]


def test_systemd_boot_gets_only_its_entry_changed(tmp_path):
    image = case(tmp_path, "systemd-boot")
    assert [edit.path for edit in boot.edits(image.read())] == ["/boot/efi/loader/entries/fake-6.1.conf"]
    migrate(image)
    assert (image / "/boot/efi/loader/entries/fake-6.1.conf").read_text().endswith(f"options root=LABEL=sys rw\noptions {V2}\n")
    image.write("/usr/lib/kernel/cmdline", "root=LABEL=sys rw\n# the end\n")
    migrate(image)
    assert (image / "/etc/kernel/cmdline").read_text() == f"root=LABEL=sys rw {V2}\n# the end\n"


def test_a_raspberry_pi_keeps_one_line_and_gets_its_memory_controller(tmp_path, snapshot):
    image = case(tmp_path, "raspberry-pi")
    assert [edit.path for edit in boot.edits(image.read())] == ["/boot/firmware/cmdline.txt"]
    migrate(image)
    assert (
        image / "/boot/firmware/cmdline.txt"
    ).read_text().rstrip() == f"root=PARTUUID=0000fake-02 rootwait console=tty1 cgroup_enable=memory {V2}"
    put(snapshot, {"host.system.command_line": image.host.text("/proc/cmdline").split()})
    assert ids(run(snapshot)) == ["cgroup.controller_disabled"]
    assert ids(run(put(snapshot, {"host.system.bootloader": "raspberry-pi"}))) == []


@pytest.mark.parametrize(
    ("name", "refusal"),
    [("amazon-linux-2", "system_too_old: systemd 219"), ("flatcar-pinned", "bootloader_unsupported: the node runs Flatcar")],
)
def test_a_case_that_cannot_be_moved_is_refused_by_name(tmp_path, name, refusal):
    with pytest.raises(Refusal, match=refusal):
        boot.edits(case(tmp_path, name).read())


@pytest.mark.parametrize(
    ("path", "text", "advice"),
    [
        ("/run/systemd/container", "lxc", "is a container"),
        ("/run/ostree-booted", "", "rpm-ostree kargs"),
        ("/proc/cmdline", "BOOT_IMAGE=vmlinuz initrd=initrd.img BOOTIF=01-52", "PXE"),
        ("/usr/sbin/transactional-update", "", "transactional-update"),
        ("/efi/EFI/Linux/a.efi", "", "unified kernel image"),
        ("/etc/os-release", "ID=gentoo", "none that refit knows"),
    ],
)
def test_another_way_of_booting_is_refused_with_advice(lab_node, path, text, advice):
    lab_node.write(path, text)
    with pytest.raises(Refusal, match=f"cgroup.bootloader_unsupported: .*{advice}"):
        boot.edits(lab_node.read())


def test_grubby_is_asked_to_remove_every_other_spelling():
    command = loaders.SUPPORTED["grubby"].command([V2])
    assert (command[1], command[3]) == ("--update-kernel=ALL", f"--args={V2}")
    assert {"systemd.unified-cgroup-hierarchy", "systemd.legacy_systemd_cgroup_controller"} < set(command[2].partition("=")[2].split())


@pytest.mark.parametrize(
    ("mounts", "mode"),
    [
        ("cgroup2 /sys/fs/cgroup cgroup2 rw 0 0", "v2"),
        ("tmpfs /sys/fs/cgroup tmpfs ro 0 0\ncgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0", "hybrid"),
        ("tmpfs /sys/fs/cgroup tmpfs ro 0 0\nnone /run/calico/cgroup cgroup2 rw 0 0", "v1"),
    ],
)
def test_the_mode_is_that_of_the_mount_itself(image, mounts, mode):
    image.write("/proc/self/mounts", mounts)
    assert system.cgroup_mode(image.host) == mode


def test_only_the_systems_own_entries_are_read_back(image):
    own = f"### BEGIN /etc/grub.d/10_linux ###\n\tlinux\t/vmlinuz ro {V2} quiet\n### END /etc/grub.d/10_linux ###\n"
    image.write(debian.MENU, own + "\tlinux /other systemd.unified_cgroup_hierarchy=0\n")
    assert arguments.all_choose_v2(debian.DebianGrub().entries(image.host))
    image.write(debian.MENU, own.replace("quiet", "systemd.unified_cgroup_hierarchy=0"))
    assert not arguments.all_choose_v2(debian.DebianGrub().entries(image.host))


def test_the_driver_changes_in_every_layer_that_is_in_force(tmp_path):
    image = case(tmp_path, "kubelet-driver-layers")
    assert kubelet.settings(image.read())["cgroup_driver"] == "cgroupfs"
    assert image.apply(kubelet_edits.for_v2(image.read()))["paths"] == [
        "/etc/kubernetes/kubelet.conf.d/20-site.conf",
        "/etc/default/kubelet",
    ]
    assert (
        image / "/etc/default/kubelet"
    ).read_text() == 'KUBELET_EXTRA_ARGS="--config-dir=/etc/kubernetes/kubelet.conf.d --max-pods=60"\n'
    assert kubelet.settings(image.read())["cgroup_driver"] == "systemd"
    assert node_facts.describe(image.read())["diffs"]["cgroup"][0].endswith("+SystemdCgroup = true\n")


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("/etc/default/kubelet", 'KUBELET_EXTRA_ARGS="--cgroup-driver=cgroupfs"\r\n', 'KUBELET_EXTRA_ARGS=""\r\n'),
        ("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--cgroup_driver='cgroupfs' --v=2", "KUBELET_EXTRA_ARGS=--v=2"),
        (
            "/etc/default/kubelet",
            'KUBELET_EXTRA_ARGS="--v=2 \\\n--cgroup-driver cgroupfs \\\n--x=secret"',
            'KUBELET_EXTRA_ARGS="--v=2 \\\n\\\n--x=secret"',
        ),
        (
            "/etc/systemd/system/kubelet.service.d/20.conf",
            '# --cgroup-driver=cgroupfs\nEnvironment="KUBELET_KUBEADM_ARGS=--x=secret --cgroup-driver=cgroupfs"\n',
            '# --cgroup-driver=cgroupfs\nEnvironment="KUBELET_KUBEADM_ARGS=--x=secret"\n',
        ),
    ],
)
def test_a_driver_flag_goes_and_its_neighbours_stay_unseen(lab_node, path, before, after):
    lab_node.write(path, before)
    edits = kubelet_edits.for_v2(lab_node.read())
    lab_node.apply(edits)
    assert (lab_node / path).read_bytes().decode() == after
    assert kubelet.settings(lab_node.read())["cgroup_driver"] == "systemd"
    assert "secret" not in "".join(edit.diff() for edit in edits)


def test_the_reserved_case_is_blocked_and_its_checkpoint_is_set_aside(tmp_path, snapshot):
    image = case(tmp_path, "kubelet-reserved-and-state")
    facts = node_facts.describe(image.read())
    kubelet_facts = {**facts["kubelet"], "has_unit": True}
    put(
        snapshot,
        {
            "host.kubelet": kubelet_facts,
            "host.v1_paths": facts["v1_paths"],
            "host.system.reboot_differences": facts["system"]["reboot_differences"],
        },
    )
    evidence = {item.id: (item.severity, item.evidence) for item in run(snapshot, migrations="cgroup").findings}
    assert evidence["cgroup.reserved_cgroup"][1].endswith("kubelet.service.slice")
    assert evidence["cgroup.swap_returns"] == ("blocker", "a boot turns on /swap.img in /etc/fstab")
    assert evidence["cgroup.v1_path"][1].endswith("30-groups.conf names /sys/fs/cgroup/hugetlb")

    image.apply(kubelet_edits.for_v2(image.read(), single_process_oom_kill=True))
    services.set_checkpoints_aside(image.host)
    assert sorted(path.name for path in (image / "/var/lib/kubelet").iterdir()) == ["config.yaml", "memory_manager_state.before-reboot"]
    config = image / "/var/lib/kubelet/config.yaml"
    assert "failCgroupV1: false" in config.read_text() and "singleProcessOOMKill: true" in config.read_text()
    image.apply(kubelet_edits.without_fail_cgroup_v1(image.read()))
    assert "failCgroupV1" not in config.read_text()


def test_a_config_without_a_driver_gets_one(lab_node):
    lab_node.write("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\nlogging:\n  verbosity: 0\n# the end\n")
    lab_node.apply(kubelet_edits.for_v2(lab_node.read()))
    expected = "kind: KubeletConfiguration\nlogging:\n  verbosity: 0\ncgroupDriver: systemd\n# the end\n"
    assert (lab_node / "/var/lib/kubelet/config.yaml").read_text() == expected


@pytest.mark.parametrize(
    "value", ['"--max-pods=9\n  --cgroup-driver=systemd"', "--max-pods=9 \\\n  --cgroup-driver systemd", "'--cgroup-driver=systemd'  "]
)
def test_flags_are_found_however_their_file_is_written(lab_node, value):
    lab_node.write("/etc/default/kubelet", f"# KUBELET_EXTRA_ARGS=--cgroup-driver=cgroupfs\nKUBELET_EXTRA_ARGS={value}\nOTHER=1\n")
    assert kubelet.settings(lab_node.read())["cgroup_driver"] == "systemd"


def test_a_relative_manifest_path_starts_at_the_config_file(lab_node):
    lab_node.write("/var/lib/kubelet/config.yaml", "staticPodPath: manifests\n")
    assert kubelet.settings(lab_node.read())["static_pod_path"] == "/var/lib/kubelet/manifests"
