"""Which bootloader a node has, and that its entries keep what they need."""

import subprocess
from pathlib import Path

import pytest

from plugins.module_utils import changes, restore
from plugins.module_utils.boot import arguments, debian, entry_files, grub2, grubenv, loaders
from plugins.module_utils.boot.loader import GRUB_DEFAULTS
from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.migrations.cgroup import boot
from tests.images import CASES, Image

V1, V2 = "systemd.unified_cgroup_hierarchy=0", arguments.V2
GRUBENV = "/boot/grub2/grubenv"
LINE = "root=/dev/mapper/sys-root ro rd.lvm.lv=sys/root"
EL_MENU = (Path(__file__).parents[2] / "lab/el/grub.cfg").read_text().replace("KERNELOPTS", f"{LINE} {V1}")
PROGRAM = b"\x7fELF"


def system(image):
    return image.read().facts["system"]


def own_menu(line):
    return f"### BEGIN /etc/grub.d/10_linux ###\nmenuentry 'Own' {{\n\tlinux\t/vmlinuz {line}\n}}\n### END /etc/grub.d/10_linux ###\n"


def migrate(image):
    edits = boot.edits(image.read()) + boot.end_of_trial(image.read())
    changes.apply(image.host, "run", "cgroup", [edit.change() for edit in edits], False, loader=system(image)["bootloader"])


@pytest.fixture
def rhel(tmp_path):
    image = Image(tmp_path, CASES / "cgroup/rhel8-kernelopts/root")
    image.write(grub2.MENU, EL_MENU)
    image.write("/proc/cmdline", f"BOOT_IMAGE=/vmlinuz {LINE} {V1}\n")
    grubenv.write(image.host, GRUBENV, "kernelopts", None)
    return image


@pytest.mark.parametrize(("name", "in_the_block"), [("kernelopts", None), ("kernelopts", ""), ("default_kernelopts", None)])
def test_the_menus_kernelopts_are_tried_and_then_made_permanent(rhel, name, in_the_block):
    rhel.write(grub2.MENU, EL_MENU.replace("set kernelopts", f"set {name}"))
    grubenv.write(rhel.host, GRUBENV, "kernelopts", in_the_block)
    original = rhel.tree()
    assert (system(rhel)["boot_entries"], system(rhel)["boot_drift"], system(rhel)["trial_obstacle"]) == ([[V1]], [], None)
    rhel.apply(boot.trial_edits(rhel.read()))
    assert f"options {LINE} $tuned_params panic=10 {V2}\n" in rhel.host.text(entry_files.TRIAL_ENTRY)
    migrate(rhel)
    assert loaders.SUPPORTED["bls"].default(rhel.host).line.split() == [*LINE.split(), V2]
    assert (system(rhel)["boot_entries"], boot.edits(rhel.read())) == ([[V2]], [])
    restore.restore(rhel.host, None, None, False)
    assert rhel.tree() == original


@pytest.mark.parametrize(("line", "lacking"), [("", "rd.lvm.lv=, root="), ("root=UUID=1 ro", "rd.lvm.lv=")])
def test_an_entry_that_would_not_find_the_root_is_refused(rhel, line, lacking):
    rhel.write(grub2.MENU, EL_MENU.replace(LINE, line))
    with pytest.raises(Refusal, match=f"cgroup.entry_incomplete: .* lacks {lacking}, .*{grub2.MENU}"):
        boot.edits(rhel.read())


@pytest.mark.parametrize("is_handed_over", [False, True])
def test_under_uefi_the_block_beside_the_menu_is_edited(rhel, is_handed_over):
    grubenv.write(rhel.host, GRUBENV, "kernelopts", LINE)
    rhel.write("/sys/firmware/efi/systab", "")
    rhel.write("/boot/efi/EFI/redhat/grub.cfg", "configfile $prefix/grub.cfg\n" if is_handed_over else EL_MENU)
    rhel.write("/boot/efi/EFI/redhat/grubenv", rhel.host.text(GRUBENV))
    (rhel / "/etc/grub2-efi.cfg").symlink_to("../boot/efi/EFI/redhat/grub.cfg")
    edits = boot.trial_edits(rhel.read()) + boot.edits(rhel.read())
    assert {edit.path for edit in edits if edit.variables} == {GRUBENV if is_handed_over else "/boot/efi/EFI/redhat/grubenv"}


def test_zipl_is_not_taken_for_systemd_boot(tmp_path):
    image = Image(tmp_path, CASES / "cgroup/rhel9-bls-pinned/root")
    image.write(GRUB_DEFAULTS, "")
    image.write("/etc/zipl.conf", "[defaultboot]\n")
    with pytest.raises(Refusal, match=r"cgroup.bootloader_unsupported: the node boots by zipl"):
        boot.edits(image.read())


def test_kylin_on_debian_has_debians_grub(tmp_path):
    assert system(Image(tmp_path, CASES / "sites/kylin-on-debian/root"))["bootloader"] == "debian-grub"


@pytest.mark.parametrize("os_id", ["hce", "uos", "debian"])
@pytest.mark.parametrize(
    ("menu", "programs", "loader"),
    [
        (debian.MENU, {"update-grub": b"#!"}, "debian-grub"),
        (grub2.MENU, {"grubby": PROGRAM, "grub2-mkconfig": b"#!"}, "grubby"),
        (grub2.MENU, {"grubby": b"#!", "grub2-mkconfig": b"#!"}, "grub2"),
        (grub2.MENU, {"update-bootloader": b"#!", "grub2-mkconfig": b"#!"}, "suse-grub"),
        (grub2.MENU, {}, "unknown"),
        (debian.MENU, {}, "unknown"),
    ],
)
def test_a_running_nodes_bootloader_is_known_by_its_files_and_programs(image, os_id, menu, programs, loader):
    image.write(GRUB_DEFAULTS, "GRUB_TIMEOUT=1\n")
    image.write("/proc/cmdline", "BOOT_IMAGE=/vmlinuz")
    image.write(menu, own_menu(LINE))
    for name, content in programs.items():
        image.write(f"/usr/sbin/{name}", content)
    image.host.is_live = True
    assert loaders.detect(image.host, {"ID": os_id}) == loader


def test_a_default_entry_that_is_written_by_hand_is_refused(lab_node):
    lab_node.write(debian.MENU, f"set default=\"Mine\"\n{own_menu(LINE)}menuentry 'Mine' {{\n\tlinux /mine {LINE} {V1}\n}}\n")
    with pytest.raises(Refusal, match=r"cgroup.argument_elsewhere: the default entry"):
        boot.edits(lab_node.read())


def test_the_arguments_that_the_reboot_changes_are_named(lab_node):
    lab_node.write(debian.MENU, own_menu('root=UUID=1 ro quiet acpi_osi="a b" iommu=pt $vt_handoff'))
    lab_node.write("/proc/cmdline", 'BOOT_IMAGE=/vmlinuz root=/dev/sda ro quiet "acpi_osi=a b" nomodeset vt.handoff=7\n')
    assert system(lab_node)["boot_drift"] == ["+iommu=pt", "-nomodeset"]


@pytest.mark.parametrize(("name", "menu"), [("debian-grub", debian.MENU), ("grub2", grub2.MENU)])
@pytest.mark.parametrize(
    ("in_the_files", "generated"), [(f"hugepages=64 {V1}", 2), (V1, 0), (f"hugepages=64 iommu=pt {V1}", 0), ("hugepages=64", 1)]
)
def test_no_other_argument_changes_for_good_or_on_the_way_back(image, monkeypatch, name, menu, in_the_files, generated):
    loader, runs = loaders.SUPPORTED[name], []
    image.write(GRUB_DEFAULTS, f'GRUB_CMDLINE_LINUX="{in_the_files}"\necho noise\n')
    image.write(menu, own_menu(f"root=/dev/sda ro hugepages=64 {V1}"))
    image.write("/proc/cmdline", f"root=/dev/sda ro hugepages=64 panic=10 {V2}")

    def shell(*command):
        return subprocess.check_output([*command[:4], *(image / path for path in command[4:])], text=True)

    def generate(*command):
        runs.append(command)
        line = shell("sh", "-c", 'for f; do . "$f" >/dev/null; done; echo $GRUB_CMDLINE_LINUX', "sh", *loader.sources(image.host))
        image.write(menu, own_menu(f"root=/dev/sda ro {line.strip()}"))

    monkeypatch.setattr(image.host, "output", shell)
    monkeypatch.setattr(image.host, "run", generate)
    monkeypatch.setattr("os.sync", lambda: None)
    image.host.is_live = True
    texts = loader.edit({path: image.host.text(path) for path in loader.sources(image.host)})
    changes.apply(
        image.host, "run", "cgroup", [changes.file_change(path, text.encode()) for path, text in texts.items()], False, loader=name
    )
    assert loader.default(image.host).line.split() == ["root=/dev/sda", "ro", "hugepages=64", V2]
    restore.restore(image.host, None, None, False)
    assert (loader.default(image.host).line.split(), len(runs)) == (["root=/dev/sda", "ro", "hugepages=64", V1], generated)
