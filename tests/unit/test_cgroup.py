import subprocess

import pytest

from plugins.module_utils import grub
from plugins.module_utils.errors import Refusal
from plugins.module_utils.probes import system
from plugins.plugin_utils import kubelet
from plugins.plugin_utils.cgroup import boot
from tests.images import CASES, Image

V2 = grub.V2_ARGUMENT


def command_line(image):
    """As grub-mkconfig builds it, with a real shell."""
    script = (
        'for file in etc/default/grub etc/default/grub.d/*.cfg; do . "./$file"; done; echo $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT'
    )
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
def test_every_v1_argument_goes_and_the_others_stay_in_order(image, text, others):
    image.write(grub.DEFAULTS, text + "\n")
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
        (grub.DEFAULTS, 'GRUB_CMDLINE_LINUX="systemd.unified_cgroup_hierarchy=$MODE"'),
    ],
)
def test_an_argument_that_cannot_be_followed_is_refused(lab_node, path, text):
    lab_node.write(path, text)
    with pytest.raises(Refusal, match=f"cgroup.argument_elsewhere: {path}"):
        boot.edits(lab_node.read())


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("amazon-linux-2", "grubby"),
        ("flatcar-pinned", "Flatcar"),
        ("raspberry-pi", "Raspberry Pi"),
        ("rhel8-kernelopts", "BLS"),
        ("rhel9-bls-pinned", "BLS"),
        ("systemd-boot", "systemd-boot"),
    ],
)
def test_other_bootloaders_are_refused_by_name(tmp_path, case, name):
    with pytest.raises(Refusal, match=f"cgroup.bootloader_unsupported: .*{name}"):
        boot.edits(Image(tmp_path, CASES / "cgroup" / case / "root").read())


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
    image.write(grub.GENERATED, own + "\tlinux /other systemd.unified_cgroup_hierarchy=0\n")
    assert grub.boots_v2(grub.generated_entries(image.host))
    image.write(grub.GENERATED, own.replace("quiet", "systemd.unified_cgroup_hierarchy=0"))
    assert not grub.boots_v2(grub.generated_entries(image.host))


def test_a_driver_flag_is_refused_and_a_drop_in_is_edited(tmp_path):
    image = Image(tmp_path, CASES / "cgroup/kubelet-driver-layers/root")
    with pytest.raises(Refusal, match=r"cgroup.driver_flag"):
        kubelet.systemd_driver_edits(image.read())
    image.write("/etc/default/kubelet", 'KUBELET_EXTRA_ARGS="--config-dir /etc/kubernetes/kubelet.conf.d"\r\n')
    assert kubelet.settings(image.read())["cgroup_driver"] == "cgroupfs"
    assert image.apply(kubelet.systemd_driver_edits(image.read()))["paths"] == ["/etc/kubernetes/kubelet.conf.d/20-site.conf"]
    assert kubelet.settings(image.read())["cgroup_driver"] == "systemd"


def test_a_config_without_a_driver_gets_one(lab_node):
    lab_node.write("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\nlogging:\n  verbosity: 0\n# the end\n")
    lab_node.apply(kubelet.systemd_driver_edits(lab_node.read()))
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
