"""GRUB on the RHEL family and on Ubuntu's cloud images, on files."""

import subprocess

import pytest

from plugins.module_utils import restore
from plugins.module_utils.boot import arguments, entry_files, grub2, grubenv, loaders, trial
from plugins.module_utils.boot.loader import GRUB_DEFAULTS
from plugins.plugin_utils.migrations.cgroup import boot, switch
from tests.images import CASES, KUBELET_CONFIG, Image
from tests.snapshots import put, run

V2 = arguments.V2
GRUBENV = "/boot/grub2/grubenv"
MENU = 'if [ "${next_entry}" ] ; then\n  set default="${next_entry}"\nelse\n  set default="${saved_entry}"\nfi\nblscfg\n'


@pytest.fixture
def rhel(tmp_path):
    image = Image(tmp_path, CASES / "cgroup/rhel8-kernelopts/root")
    image.write("/etc/os-release", 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="8.10"\n')
    image.write("/var/lib/kubelet/config.yaml", KUBELET_CONFIG)
    image.write(grub2.MENU, MENU)
    return image


def system(image):
    return image.read().facts["system"]


def test_a_trial_entry_changes_only_the_next_boot_and_leaves_nothing(rhel):
    original, entries = rhel.tree(), system(rhel)["boot_entries"]
    assert rhel.apply(boot.trial_edits(rhel.read()))["paths"] == [entry_files.TRIAL_ENTRY, GRUBENV]
    lines = dict(line.split(None, 1) for line in rhel.host.text(entry_files.TRIAL_ENTRY).splitlines())
    assert lines["options"].startswith("root=/dev/mapper/sys-root ro") and lines["options"].endswith(f"panic=10 {V2}")
    assert (lines["title"], lines["linux"]) == ("Trial of cgroup v2", "/vmlinuz-4.18.0-553.el8.x86_64")
    assert grubenv.variables(rhel.host.text(GRUBENV))["next_entry"] == "refit-trial"
    assert (system(rhel)["boot_entries"], system(rhel)["has_trial_entry"], boot.trial_edits(rhel.read())) == (entries, True, [])

    grubenv.write(rhel.host, GRUBENV, "next_entry", "")
    rhel.apply(boot.edits(rhel.read()) + boot.end_of_trial(rhel.read()))
    assert (system(rhel)["boot_entries"], system(rhel)["has_trial_entry"]) == ([[V2]], False)
    restore.restore(rhel.host, None, None, False)
    assert rhel.tree() == original


def test_a_trial_entry_that_was_edited_at_the_console_is_still_removed(rhel):
    original = rhel.tree()
    rhel.apply(boot.trial_edits(rhel.read()))
    rhel.write(entry_files.TRIAL_ENTRY, "title Mine\n")
    restore.restore(rhel.host, None, None, False)
    assert rhel.tree() == original


@pytest.mark.parametrize("saved", ["0", "", "a-removed-kernel"])
def test_there_is_no_trial_where_its_entry_could_become_the_default(rhel, saved):
    grubenv.write(rhel.host, GRUBENV, "saved_entry", saved)
    assert system(rhel)["trial_obstacle"] == "saved_entry does not name GRUB's default entry"


@pytest.mark.parametrize(
    ("line", "loader"),
    [
        ("# GRUB_ENABLE_BLSCFG=false", "bls"),
        ("GRUB_ENABLE_BLSCFG='false'", "grub2"),
        ("GRUB_ENABLE_BLSCFG=false # since 7", "grub2"),
        ("GRUB_ENABLE_BLSCFG=false\nGRUB_ENABLE_BLSCFG=true", "bls"),
    ],
)
def test_bls_is_off_only_if_the_shell_says_so(rhel, line, loader):
    rhel.write(GRUB_DEFAULTS, f"{line}\n")
    assert system(rhel)["bootloader"] == loader


@pytest.mark.parametrize(("words", "loader"), [("BOOT_IMAGE=/vmlinuz BOOTIF=01-52", "bls"), ("BOOT_IMAGE=k initrd=i BOOTIF=01-52", "pxe")])
def test_a_leftover_bootif_is_no_pxe(rhel, words, loader):
    rhel.write("/proc/cmdline", words)
    assert system(rhel)["bootloader"] == loader


@pytest.mark.parametrize(("menu", "loader"), [("/boot/efi/EFI/rocky/grub.cfg", "grub2-esp"), (grub2.MENU, "grub2")])
def test_without_bls_the_menu_that_uefi_boots_is_generated(rhel, menu, loader):
    rhel.write(GRUB_DEFAULTS, "GRUB_ENABLE_BLSCFG=false\n")
    rhel.write("/sys/firmware/efi/systab", "")
    rhel.write(menu, f"### BEGIN /etc/grub.d/10_linux ###\n\tlinuxefi /vmlinuz ro {V2}\n### END\n")
    (rhel / "/etc/grub2-efi.cfg").symlink_to(f"..{menu}")
    assert (system(rhel)["bootloader"], system(rhel)["boot_entries"]) == (loader, [[V2]])
    assert "grub2-mkconfig -o" in loaders.shown(loaders.SUPPORTED[loader].command([V2]))


def test_the_line_for_new_kernels_is_written_after_grubs_defaults(tmp_path):
    image = Image(tmp_path, CASES / "cgroup/rhel9-bls-pinned/root")
    image.write("/var/lib/kubelet/config.yaml", KUBELET_CONFIG)
    (operation,) = switch.plan("step", "run", image.read(), wants_trial=False, single_process_oom_kill=False).operations
    assert [edit.path for edit in operation.edits][-2:] == [GRUB_DEFAULTS, entry_files.FOR_NEW_KERNELS]


@pytest.mark.parametrize(
    "text",
    [
        'GRUB_TIMEOUT=1; LINE="quiet"',
        'LINE="quiet"\nif false; then\n  LINE="other"\nfi',
        'LINE="quiet"\nif false; then\nLINE="other"; fi',
        'LINE="quiet"\nfalse &&\n  LINE="other"',
        'LINE="old"\ntrue && LINE="quiet"',
        'LINE="quiet"\n# LINE="other"',
    ],
)
def test_the_shell_reads_the_old_words_and_the_new_one(text):
    edited = arguments.set_in_shell("grub", f"{text}\n", ["LINE"])
    assert subprocess.check_output(["sh", "-c", f"{edited}echo $LINE"], text=True) == f"quiet {V2}\n"


def test_a_cloud_images_trial_boots_with_its_initrd():
    menu = """menuentry 'Ubuntu' $menuentry_id_option 'simple' {
\trecordfail
\tif [ "${initrdfail}" = 1 ]; then
\t\tlinux\t/vmlinuz root=PARTUUID=1 ro
\t\tinitrd\t/initrd.img
\telse
\t\tlinux\t/vmlinuz root=PARTUUID=1 ro panic=-1
\tfi
\tinitrdfail
}
"""
    words = trial.with_entry("", menu, "").partition("{")[2].partition("}\n")[0].split()
    assert words == ["recordfail", "linux", "/vmlinuz", "root=PARTUUID=1", "ro", "panic=10", V2, "initrd", "/initrd.img"]


def test_the_trial_can_be_turned_off_under_an_approval_of_its_own(snapshot):
    with_trial, without = (run(put(snapshot, {"host.system.trial_obstacle": None}), "migrate", trial_boot=on) for on in (True, False))
    assert [item.subject for item in without.findings if item.evidence.startswith("refit_trial_boot is off")] == ["a", "b"]
    assert with_trial.fingerprint != without.fingerprint
