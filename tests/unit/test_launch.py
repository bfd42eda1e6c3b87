"""A kubelet or a containerd that a shell or a script starts. The image's /proc stands for the kernel's."""

import json
import os
import shutil
import subprocess
import time

import pytest

from plugins.module_utils import launch, services
from plugins.module_utils.errors import RefitError, Refusal
from plugins.module_utils.host import Host
from plugins.module_utils.probes import kubelet as kubelet_probe
from plugins.module_utils.proxy import own_installation
from plugins.plugin_utils.formats import kubelet
from plugins.plugin_utils.migrations.cgroup import kubelet_edits
from plugins.plugin_utils.migrations.cgroup.migration import Cgroup
from plugins.plugin_utils.migrations.static_pods import gate
from plugins.plugin_utils.plan import node_facts
from tests.images import KUBELET_CONFIG
from tests.snapshots import found, ids, of_two_nodes, put, report_of, run

CONFIG = "/var/lib/kubelet/config.yaml"
SCRIPT = "/opt/bin/start-kubelet.sh"
COMMAND = ["/opt/bin/kubelet", "--config", CONFIG, "--kubeconfig=/etc/kubernetes/kubelet.conf"]
STARTS = [f"/bin/sh -c 'exec {' '.join(COMMAND)} $ARGS'", SCRIPT, f"/bin/bash {SCRIPT}", "/usr/local/bin/kubelet"]


def wrap(image, start=SCRIPT, unit="kubelet"):
    for path in (SCRIPT, "/usr/local/bin/kubelet"):
        image.write(path, "#!/bin/sh\nexec $PROGRAM $ARGS\n")
    image.write(f"/etc/systemd/system/{unit}.service.d/90.conf", f"[Service]\nExecStart=\nExecStart={start}\n")
    return image


def start(image, *command, pid=70, name=None, root=None, folder="/"):
    image.write("/proc/stat", f"cpu 1\nbtime {int(time.time())}\n")
    image.write(f"/proc/{pid}/comm", f"{name or os.path.basename(command[0])}\n")
    image.write(f"/proc/{pid}/cmdline", "\0".join(command) + "\0")
    image.write(f"/proc/{pid}/stat", f"{pid} (a b) S" + " 0" * 40)
    for link, target in (("root", root or image.root), ("cwd", folder), ("exe", command[0])):
        (image / f"/proc/{pid}/{link}").symlink_to(target)
    return image


def assess(image):
    return run(of_two_nodes(image))


@pytest.mark.parametrize("line", STARTS)
def test_the_flags_come_from_the_process(lab_node, line):
    lab_node.write(CONFIG, KUBELET_CONFIG.replace("cgroupfs", "systemd"))
    snapshot = of_two_nodes(start(wrap(lab_node, line), *COMMAND))
    assert found(report_of(snapshot, migrations="cgroup"), "upgrade.static_pod_references")
    assert "+      SystemdCgroup = true" in "".join(snapshot["hosts"]["host-a"]["diffs"]["containerd"])


@pytest.mark.parametrize("line", STARTS)
def test_without_a_process_nothing_is_assumed(lab_node, line):
    snapshot = of_two_nodes(wrap(lab_node, line))
    result = run(snapshot)
    assert (result.nodes["a"]["static_pods"], result.nodes["a"]["containerd"]) == ("unknown", "blocked")
    assert "node.flags_unknown" in ids(result) and snapshot["hosts"]["host-a"]["diffs"]["containerd"] == []
    assert "node.flags_unknown" in ids(run(snapshot, migrations="static_pods"))
    assert found(report_of(snapshot), "upgrade.not_checked")


def test_only_chosen_flags_leave_the_node(lab_node):
    secrets = ["--manifest-url-header", "Token:hunter2", "--manifest-url=https://u:hunter2@h/", "--fail-swap-on", "--x=hunter2"]
    start(wrap(lab_node), *COMMAND, *secrets)
    reading = lab_node.read()
    launch.remember(lab_node.host)
    assert "hunter2" not in json.dumps(reading.facts) + str(reading.files) + lab_node.host.text("/var/lib/refit/kubelet-flags.json")
    assert SCRIPT not in reading.files
    assert (kubelet.settings(reading)["has_static_pod_url"], kubelet.settings(reading)["fail_swap_on"]) == (True, True)


def test_the_config_is_edited_and_the_renewed_reading_keeps_the_flags(lab_node):
    reading = start(wrap(lab_node), *COMMAND, "--feature-gates=A=true").read()
    edits = kubelet_edits.for_v2(reading)
    assert [edit.path for edit in edits] == [CONFIG]
    renewed = kubelet.settings(reading.after(edits))
    lab_node.apply(edits)
    assert renewed == kubelet.settings(lab_node.read())
    assert (renewed["cgroup_driver"], renewed["feature_gates"]) == ("systemd", {"A": True})


@pytest.mark.parametrize(
    ("flag", "edits", "finding"),
    [
        ("--cgroup-driver=cgroupfs", kubelet_edits.for_v2, "cgroup.driver_flag"),
        (f"--feature-gates={gate.GATE}=false", gate.edits, "static_pods.gate_flag"),
    ],
)
def test_a_flag_that_a_script_passes_is_refused_even_where_a_file_spells_it_too(lab_node, flag, edits, finding):
    lab_node.write("/etc/default/kubelet", f"KUBELET_EXTRA_ARGS={flag}\n")
    start(wrap(lab_node), *COMMAND, flag)
    with pytest.raises(Refusal, match=f"{finding}.*{SCRIPT}"):
        edits(lab_node.read())
    assert finding in ids(assess(lab_node))


def test_a_script_that_is_newer_than_the_process_leaves_the_next_start_unknown(lab_node):
    start(wrap(lab_node), *COMMAND)
    os.utime(lab_node / SCRIPT, (time.time() + 3600,) * 2)
    with pytest.raises(Refusal, match=f"{SCRIPT} has changed"):
        kubelet.settings(lab_node.read())


def test_a_kubelet_that_refit_has_stopped_is_known_until_its_script_changes(lab_node):
    start(wrap(lab_node), *COMMAND, "--container-runtime-endpoint=unix:///run/c.sock", "--root-dir=/data/kubelet")
    running = kubelet.settings(lab_node.read())
    launch.remember(lab_node.host)
    shutil.rmtree(lab_node / "/proc/70")
    launch.remember(lab_node.host)
    assert kubelet.settings(lab_node.read()) == running
    assert kubelet_probe.root_folder(lab_node.host) == "/data/kubelet"
    lab_node.write(SCRIPT, "#!/bin/sh\nexec other\n")
    assert "node.flags_unknown" in ids(assess(lab_node))


@pytest.mark.parametrize(
    "operation",
    [
        lambda host: services.stop(host, None, {}, undoing=False, reboot=False, pods={}),
        services.restart_kubelet,
        lambda host: own_installation.stop(host, "static_pod", "nftables", 0, [], 0),
    ],
)
def test_the_note_is_taken_before_systemd_is_asked_to_stop_the_kubelet(lab_node, monkeypatch, operation):
    monkeypatch.setattr(own_installation.status, "mode", lambda port: "ipvs")
    with pytest.raises(RefitError, match=r"systemctl .* cannot be run in a mounted image"):
        operation(start(wrap(lab_node), *COMMAND).host)
    shutil.rmtree(lab_node / "/proc/70")
    assert lab_node.read().facts["kubelet"]["config_files"] == [CONFIG]


@pytest.mark.parametrize("note", ["", "[]", "{}"])
def test_a_damaged_note_tells_nothing(lab_node, note):
    wrap(lab_node).write("/var/lib/refit/kubelet-flags.json", note)
    assert "node.flags_unknown" in ids(assess(lab_node))


def test_other_processes_of_that_name_are_passed_over(lab_node, tmp_path):
    start(wrap(lab_node), "/bin/sh", "/usr/local/bin/kubelet", "--config=/a", pid=60, name="kubelet")
    start(lab_node, "kubelet", "--config=/in/a/container", pid=61, root=tmp_path)
    start(lab_node, "kubelet", "--version", pid=62)
    start(lab_node, "/opt/kubelet.real", "--config=config.yaml", folder="/var/lib/kubelet")
    assert lab_node.read().facts["kubelet"]["config_files"] == [CONFIG]
    start(lab_node, "kubelet", "--config=/b", pid=71)
    assert "node.flags_unknown" in ids(assess(lab_node))


def test_a_plain_unit_outranks_the_process_and_leaves_no_note(lab_node):
    start(lab_node, *COMMAND, "--cgroup-driver=systemd")
    launch.remember(lab_node.host)
    assert kubelet.settings(lab_node.read())["cgroup_driver"] == "cgroupfs"
    assert not lab_node.host.exists("/var/lib/refit")


def test_a_real_process_is_read(tmp_path):
    program = shutil.copy("/bin/sh", tmp_path / "kubelet-test")
    command = [program, "-c", "echo; read line", "--config=config.yaml", "--token=hunter2"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        words, started = launch._read_process(Host(), f"/proc/{process.pid}", "kubelet")
    assert words == [str(program), f"--config={tmp_path}/config.yaml", "--token"]
    assert started >= program.stat().st_mtime - launch._CLOCK_SLACK_SECONDS


def test_containerds_config_is_the_one_that_its_process_names(lab_node):
    wrap(lab_node, unit="containerd").write("/opt/c.toml", "version = 2\n")
    assert "node.flags_unknown" in ids(run(of_two_nodes(lab_node), migrations="cgroup"))
    start(lab_node, "/usr/bin/containerd", "-c", "/opt/c.toml")
    assert "+++ /opt/c.toml" in "".join(node_facts.describe(lab_node.read())["diffs"]["cgroup"])


def test_a_rollback_that_needs_the_kubelets_driver_is_refused_without_it(lab_node):
    snapshot = put(of_two_nodes(wrap(lab_node)), {"host.journal.origins": {"cgroup": "v1", "containerd": "1.7.24"}})
    assert "node.flags_unknown" in ids(run(snapshot, "rollback", migrations="cgroup"))
    assert "node.flags_unknown" not in ids(run(snapshot, "rollback"))


def test_a_config_that_the_start_writes_anew_fails_the_verification(snapshot):
    class Job:
        goal, is_undo = "v2", False

    changes = {"host.system.cgroup_mode": "v2", "host.containerd.running.cgroup_driver": "systemd"}
    put(snapshot, {**changes, "host.system.cgroup_controllers": ["cpu", "cpuset", "memory", "pids"]})
    assert "the kubelet is set to the cgroupfs driver" in "".join(Cgroup().verify(Job(), snapshot["hosts"]["host-a"]))


def test_drop_ins_are_read_from_subfolders_in_the_kubelets_order(lab_node):
    lab_node.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--config-dir=/etc/k.d\n")
    names = [".hidden.conf", "a/z.conf", "a.conf", "b/c/d.conf"]
    for name in [*names, "b/other.yaml"]:
        lab_node.write(f"/etc/k.d/{name}", "cgroupDriver: cgroupfs\n")
    reading = lab_node.read()
    expected = [CONFIG, *(f"/etc/k.d/{name}" for name in names)]
    assert reading.facts["kubelet"]["config_files"] == expected
    assert reading.after(kubelet_edits.for_v2(reading)).facts["kubelet"]["config_files"] == expected


def test_environment_files_may_be_named_by_a_pattern(lab_node):
    lab_node.write("/etc/systemd/system/kubelet.service.d/20.conf", "[Service]\nEnvironmentFile=-/etc/k.env.d/*\n")
    lab_node.write("/etc/k.env.d/a", "KUBELET_EXTRA_ARGS=--cgroup-driver=systemd\n")
    assert kubelet.settings(lab_node.read())["cgroup_driver"] == "systemd"
