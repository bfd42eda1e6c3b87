"""The stand-in for GRUB, on a real ext4 disk with the entry that refit writes."""

import pytest

from lab import fleet_boot
from lab.layout import PARTITION_OFFSET
from lab.process import run
from plugins.module_utils.boot import grubenv, trial

MENU = """
menuentry 'Debian' {
\tlinux\t/boot/vmlinuz-6.1 root=/dev/ubda1 ro console=ttyS0 systemd.unified_cgroup_hierarchy=0 highres=off quiet
}
menuentry 'Debian, recovery' {
\tlinux\t/boot/vmlinuz-6.1 root=/dev/ubda1 ro single
}
"""
FIRST_ENTRY = ["BOOT_IMAGE=/boot/vmlinuz-6.1", "systemd.unified_cgroup_hierarchy=0", "quiet"]


@pytest.fixture
def disk_with(image, tmp_path):
    def disk_with(next_entry):
        image.write("/boot/grub/grub.cfg", MENU)
        image.write(trial.CUSTOM, trial.with_entry("", MENU, ""))
        image.write(trial.GRUBENV, grubenv.with_variable(grubenv.with_variable("", "next_entry", next_entry), "other", "kept"))
        run("mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", f"offset={PARTITION_OFFSET}", "-d", image.root, tmp_path / "disk", "16M")
        return str(tmp_path / "disk")

    return disk_with


def test_the_trial_entry_boots_once(disk_with):
    disk = disk_with(trial.ENTRY_ID)
    assert fleet_boot.arguments(disk) == ["BOOT_IMAGE=/boot/vmlinuz-6.1", "quiet", "panic=10", "systemd.unified_cgroup_hierarchy=1"]
    environment = run("debugfs", "-R", f"cat {trial.GRUBENV}", f"{disk}?offset={PARTITION_OFFSET}")
    assert (grubenv.variables(environment), len(environment)) == ({"next_entry": "", "other": "kept"}, 1024)
    assert fleet_boot.arguments(disk) == FIRST_ENTRY


@pytest.mark.parametrize("next_entry", [None, "absent"])
def test_otherwise_the_first_entry_boots(disk_with, next_entry):
    assert fleet_boot.arguments(disk_with(next_entry)) == FIRST_ENTRY


def test_after_a_power_cut_the_journal_counts(disk_with, tmp_path):
    disk = disk_with(None)
    partition = f"{disk}?offset={PARTITION_OFFSET}"
    block = run("debugfs", "-R", f"bmap {trial.GRUBENV} 0", partition).strip()
    (tmp_path / "block").write_text(grubenv.with_variable("", "next_entry", trial.ENTRY_ID).ljust(4096, "\0"))
    run("debugfs", "-w", "-f", "-", partition, stdin=f"journal_open\njournal_write -b {block} {tmp_path}/block\njournal_close\n")
    assert trial.ENTRY_ID not in run("debugfs", "-R", f"cat {trial.GRUBENV}", partition)
    assert "systemd.unified_cgroup_hierarchy=1" in fleet_boot.arguments(disk)
    assert fleet_boot.arguments(disk) == FIRST_ENTRY
