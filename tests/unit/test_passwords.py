"""A node with passwords on its kernel command line: none leaves the controller, and the node keeps them for its console."""

import json
import stat
import subprocess
from unittest import mock

import pytest

from plugins.module_utils import services
from plugins.module_utils.boot import arguments
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.migrations.cgroup import boot
from plugins.plugin_utils.model.invocation import Invocation
from plugins.plugin_utils.model.masking import masked
from plugins.plugin_utils.model.work import Failure
from plugins.plugin_utils.plan import snapshots
from plugins.plugin_utils.report import files, outcome, terminal
from tests.images import CASES, Image
from tests.leaks import all_text, leaks, with_passwords
from tests.snapshots import ALL, found, of_two_nodes, put, report_of, run

MARKER = b"marker-77c2"
ARGUMENTS = with_passwords(MARKER)
KEPT = "/var/lib/refit/kernel-command-lines"


def add_arguments(image, arguments=ARGUMENTS):
    image.write("/proc/cmdline", f"ro {arguments} cgroup_disable=memory\n")
    for path in [image / "/etc/default/grub", *(image / "/boot/loader/entries").glob("*")]:
        path.write_text(path.read_text().replace("systemd.unified", f"{arguments} systemd.unified"))
    return image


@pytest.fixture(params=["debian", "bls"])
def live(request, lab_node):
    if request.param == "bls":
        (lab_node / "/etc/default/grub").unlink()
        Image(lab_node.root, CASES / "cgroup/rhel9-bls-pinned/root")
    snapshot = of_two_nodes(add_arguments(lab_node))
    assert leaks(json.dumps(snapshot["hosts"]["host-a"]["diffs"]), MARKER)
    return snapshot


def saved(snapshot, folder):
    files.write(str(folder), report_of(snapshot), snapshot)
    return snapshots.load(str(folder / "snapshot.json"), ALL)


def test_no_report_file_holds_a_password(live, tmp_path):
    system = saved(live, tmp_path / "report")["hosts"]["host-a"]["system"]
    assert not leaks(all_text(tmp_path / "report"), MARKER)
    assert system["command_line"][:2] == ["ro", "rd.iscsi.password=********"]


def test_the_terminal_masks_before_it_cuts_a_line(snapshot):
    report = report_of(put(snapshot, {"top.cluster": {"error": f"{'.' * 90} https://me:{MARKER.decode() * 5}@api.example"}}))
    text = terminal.render(report, "/reports/token=1")
    assert "https://********@" in text and not leaks(text, MARKER)
    assert "/reports/token=1/report.html" in text


def test_the_node_gets_its_files_unmasked(lab_node):
    lab_node.apply(boot.edits(add_arguments(lab_node).read()))
    assert f"{ARGUMENTS} mitigations=off" in lab_node.host.text("/etc/default/grub")


def failure_message(snapshot, line):
    work = run(put(snapshot, {"host.system.command_line": line.split()})).work["host-a"]
    ending = outcome.Ending(work, False, Failure("Reboot", "it is gone", "kept"))
    return outcome.of_run("migrate", {"host-a": ending}, [], None, {}, Invocation())["messages"][0]


def test_a_failure_names_the_nodes_file_only_where_the_line_is_masked(snapshot):
    message = failure_message(snapshot, f"ro {ARGUMENTS}")
    assert "command line was: ro rd.iscsi.password=******** " in message and KEPT in message and not leaks(message, MARKER)
    assert "command line was: ro quiet. Run migrate" in failure_message(snapshot, "ro quiet")


def stop(image, line):
    image.write("/proc/cmdline", line)
    with mock.patch.object(image.host, "run", side_effect=RefitError("no systemd")), pytest.raises(RefitError, match="no systemd"):
        services.stop(image.host, None, {"cgroup": "v2"}, undoing=False, reboot=True, pods={})


def test_the_true_line_is_kept_for_root_before_anything_stops_and_outlasts_a_resume(image):
    old, new = ARGUMENTS.encode() + b" label=\xff\n", b"ro systemd.unified_cgroup_hierarchy=1\n"
    stop(image, old)
    assert ((image / KEPT).read_bytes(), stat.S_IMODE((image / KEPT).stat().st_mode)) == (old, 0o600)
    for line in (old, new, new, old):
        stop(image, line)
    assert (image / KEPT).read_bytes() == old + new


def test_a_saved_snapshot_gives_the_findings_of_the_live_run(live, tmp_path):
    again = report_of(saved(live, tmp_path))
    assert again["findings"] == json.loads((tmp_path / "report.json").read_text())["findings"]
    assert found(again, "cgroup.controller_disabled") and found(again, "cgroup.no_trial_boot")


def test_a_saved_snapshot_gives_the_fingerprint_of_the_live_run(live, tmp_path):
    assert run(saved(live, tmp_path)).fingerprint == run(live).fingerprint


def test_the_fingerprint_tells_nothing_of_a_password_and_still_covers_its_line(live):
    def with_other(old, new):
        return run(json.loads(json.dumps(live).replace(old, new))).fingerprint

    assert with_other(MARKER.decode(), "another") == run(live).fingerprint != with_other("proxy.example", "other.example")


def test_a_quoted_password_that_the_reboot_would_change_is_masked_whole():
    differences = arguments.differences('ro "rootpw=old words" quiet', "rootpw='new words' quiet")
    assert masked(differences) == ['+"rootpw=********"', '-"rootpw=********"']


def test_a_long_error_of_a_command_is_not_cut_inside_a_url(image):
    stderr = b"E: https://me:" + MARKER + b"@mirror.example " + b"." * 470
    image.host.is_live = True
    with mock.patch.object(subprocess, "run", return_value=mock.Mock(returncode=100, stderr=stderr)), pytest.raises(RefitError) as caught:
        image.host.run("apt-get", "update")
    assert str(caught.value) == f"`apt-get update` exited with 100: {'.' * 470}"
