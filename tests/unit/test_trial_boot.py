import pytest

from plugins.module_utils import restore
from plugins.module_utils.boot import arguments, debian, grubenv, trial
from plugins.plugin_utils.migrations.cgroup import boot

MENU = """if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="DEFAULT"
fi
function load_video {
  insmod all_video
}
menuentry 'Debian' --class os $menuentry_id_option 'simple' {
\tsavedefault
\tlinux\t/vmlinuz-6.1.0-9 root=/dev/vda1 systemd.unified_cgroup_hierarchy=0 quiet -- for-init
}
submenu 'Advanced' $menuentry_id_option 'advanced' {
\tmenuentry 'Debian, with 6.1.0-9' $menuentry_id_option 'nine' {
\t\tlinux\t/vmlinuz-6.1.0-9 root=/dev/vda1
\t}
\tmenuentry 'Debian, with 6.1.0-8' $menuentry_id_option 'eight' {
\t\tlinux\t/vmlinuz-6.1.0-8 root=/dev/vda1
\t}
}
source $prefix/custom.cfg
"""


def with_menu(image, default="0"):
    image.write(debian.MENU, MENU.replace("DEFAULT", default))
    image.write(trial.GRUBENV, grubenv.with_variable("", "saved_entry", "advanced>eight"))
    return image.read().facts["system"]


@pytest.mark.parametrize(
    ("default", "kernel"),
    [
        ("0", "6.1.0-9"),
        ("1>1", "6.1.0-8"),
        ("${saved_entry}", "6.1.0-8"),
        ("Advanced>Debian, with 6.1.0-8", "6.1.0-8"),
        ("1", None),
        ("gone", None),
    ],
)
def test_the_trial_copies_the_entry_that_would_boot(lab_node, default, kernel):
    system = with_menu(lab_node, default)
    assert (system["next_kernel"], boot.can_try(system)) == (kernel, bool(kernel))


@pytest.mark.parametrize("custom", [None, "menuentry 'Mine' {\n}"])
def test_a_trial_changes_only_the_next_boot_and_leaves_nothing(lab_node, custom):
    with_menu(lab_node)
    if custom:
        lab_node.write(trial.CUSTOM, custom)
    original = lab_node.tree()
    assert lab_node.apply(boot.trial_edits(lab_node.read()))["paths"] == [trial.CUSTOM, trial.GRUBENV]
    text = (lab_node / trial.CUSTOM).read_text()
    assert f"{{\n\tlinux\t/vmlinuz-6.1.0-9 root=/dev/vda1 quiet panic=10 {arguments.V2} -- for-init\n}}\n" in text
    assert grubenv.variables((lab_node / trial.GRUBENV).read_text())["next_entry"] == trial.ENTRY_ID
    assert boot.trial_edits(lab_node.read()) == []

    grubenv.write(lab_node.host, trial.GRUBENV, "next_entry", "")
    lab_node.apply(boot.end_of_trial(lab_node.read()))
    assert lab_node.tree().get(trial.CUSTOM) == original.get(trial.CUSTOM)
    restore.restore(lab_node.host, None, None, False)
    assert lab_node.tree() == original
