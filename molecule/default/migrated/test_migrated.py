import base64
import json

from lab import client, cluster
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes


def test_all_four_are_done(machine, guest):
    assert observe(machine) == nodes.migrated()
    assert guest.mount_point("/sys/fs/cgroup").filesystem == "cgroup2"
    assert guest.file("/sys/fs/cgroup/kubepods.slice").is_directory


def test_every_shim_is_the_new_one(guest):
    assert set(guest.check_output("for pid in $(pgrep containerd); do readlink /proc/$pid/exe; done").split()) == {
        "/usr/local/bin/containerd",
        "/usr/local/bin/containerd-shim-runc-v2",
    }


def test_the_static_pod_reads_the_same_bytes_and_cannot_write(machine, guest):
    script = "base64 /credentials/token; stat -c %a /credentials/token; cat /settings/agent.conf; echo; touch /settings/x 2>&1 || true"
    token, mode, setting, write = cluster.kubectl(
        "exec", "-n", "kube-system", f"agent-{machine.node}", "--", "sh", "-c", script
    ).splitlines()
    assert (base64.b64decode(token), mode, setting) == (nodes.SECRET, "400", "interval=30")
    assert "Read-only file system" in write
    assert guest.file("/var/lib/refit-static-pods").mode == 0o700


def test_nftables_serves_and_ipvs_is_gone(machine, guest):
    assert not nodes.has_ipvs_interface(machine)
    assert "default/web" in guest.check_output("nft list table ip kube-proxy")
    assert "TCP" not in guest.check_output("ipvsadm --list --numeric")
    assert cluster.call_web(machine).startswith("web-")


def test_the_node_rebooted_once_and_is_in_service(machine):
    assert nodes.boots(machine) == 2
    assert nodes.is_in_service(machine)
    assert nodes.boots_v2_for_good(machine)


def test_the_first_node_runs_on_the_trial_entry_that_grub_has_since_forgotten():
    assert cluster.ssh(MACHINES[0], "systemd-detect-virt").strip() in ("qemu", "kvm")
    # Only the trial entry has this argument.
    assert "panic=10" in cluster.ssh(MACHINES[0], "cat /proc/cmdline").split()
    assert "refit-trial" not in cluster.ssh(MACHINES[0], "grub-editenv list")


def test_the_report_tells_of_the_run_and_the_lock_is_free():
    report = json.loads((state_dir() / "report" / "report.json").read_text())
    assert report["run"]["outcome"] == "completed"
    assert {state for states in report["nodes"].values() for state in states.values()} == {"done"}
    assert report["plan"]["fingerprint"] == nodes.recall("fingerprint")
    assert nodes.lock_holder() is None


def test_no_request_failed():
    calls = client.calls()
    print(f"{len(calls)} requests in {calls[-1]['time'] - calls[0]['time']:.0f} s")
    assert [call for call in calls if "error" in call] == []
    # The client was there throughout: it has seen both first Pods and their successors, and it still runs.
    assert len({call["pod"] for call in calls}) >= 4
    wait_until("a further call", lambda: len(client.calls()) > len(calls), 60)
