"""A RHEL-style node, under ansible-core 2.16: BLS with grub.cfg's $kernelopts, dnf with a version lock, enforcing SELinux, firewalld and Python 3.6."""

import os

from lab import cluster, el_image
from lab.demo import observe
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

NODE = MACHINES[0]
CORE = os.environ["REFIT_OLD_CORE"]
TRIAL_ENTRY = "/boot/loader/entries/refit-trial.conf"


def play(playbook, source="package", **variables):
    environment = {"PATH": f"{CORE}/bin:{os.environ['PATH']}", "PYTHONPATH": f"{CORE}:{os.environ['PYTHONPATH']}"}
    return Run(f"refit.k8s.{playbook}", "--limit", NODE.host, env=environment, containerd_source=source, **variables)


def boot_files():
    return cluster.ssh(NODE, "cat /boot/loader/entries/* /etc/default/grub /boot/grub2/grub.cfg; grep -v '^#' /boot/grub2/grubenv")


def labels(pattern):
    return [context.split(":")[2] for context in cluster.ssh(NODE, f"stat --format=%C {pattern}").split()]


def test_the_node_is_what_it_should_be_and_assess_sees_that():
    seen = cluster.ssh(NODE, f"getenforce; systemctl is-active firewalld; {el_image.PYTHON} -V; dnf -q versionlock list").split()
    assert (seen[:2], seen[3][:4], seen[-1][:19]) == (["Enforcing", "active"], "3.6.", "containerd-0:1.6.20")
    assert "kernelopts" not in cluster.ssh(NODE, "cat /boot/grub2/grubenv")
    nodes.remember("boot", boot_files())
    run = play("assess").succeeds()
    assert run.findings("blocker") == []
    warnings = {name for name, _subject in run.findings("warning")}
    assert "cgroup.no_trial_boot" not in warnings
    (choice,) = [item["evidence"] for item in run.report["findings"] if item["id"] == "kube_proxy.mode_chosen"]
    assert "chooses iptables" in choice and "firewalld" in choice


def test_an_unbootable_trial_entry_comes_back_on_v1():
    # Makes the trial entry unbootable between refit's write and the reboot.
    spoil = f"sed -i 's,root=[^ ]*,root=/dev/missing rootdelay=1,' {TRIAL_ENTRY}"
    unit = f'[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=true\nExecStop=sh -c "{spoil}"\n'
    cluster.ssh(NODE, "cat >/run/systemd/system/spoil.service; systemctl daemon-reload; systemctl start spoil", stdin=unit)
    result = nodes.failure(NODE, play("migrate", migrations="cgroup"))
    assert (result["step"], result["state"]) == ("Check the cgroup hierarchy", "restored")
    assert "/dev/missing does not exist" in cluster.console(NODE)
    assert (observe(NODE)["cgroup"], nodes.is_in_service(NODE), boot_files()) == ("v1", True, nodes.recall("boot"))


def test_all_four_are_migrated_and_each_new_file_has_the_policys_label():
    play("migrate").succeeds()
    wait_until("all four", lambda: observe(NODE) == {**nodes.migrated(), "kube-proxy": "iptables"}, 120)
    assert "unified_cgroup_hierarchy=1" in boot_files() and "hierarchy=0" not in boot_files() and "Trial" not in boot_files()
    assert {"root=/dev/vda1", "enforcing=1", "panic=10"} <= set(cluster.ssh(NODE, "cat /proc/cmdline").split())
    assert "unified_cgroup_hierarchy=1" in cluster.ssh(NODE, "grep 'set kernelopts=' /boot/grub2/grub.cfg")
    assert cluster.ssh(NODE, "rpm -q --qf '%{VERSION}' containerd") == nodes.migrated()["containerd"]
    written = "/etc/containerd /etc/sysctl.d /etc/systemd/system/containerd.service.d /etc/default /boot/loader /var/lib/refit-static-pods"
    assert cluster.ssh(NODE, f"restorecon -Rnv {written}") == ""
    assert set(labels("/var/lib/refit-static-pods/kube-system_agent/*/*")) == {"container_file_t"}
    assert cluster.call_web(NODE)


def test_a_rollback_installs_the_old_package_and_boots_v1():
    play("rollback").succeeds()
    wait_until("the old state", lambda: observe(NODE) == nodes.ORIGINAL, 300)
    assert (cluster.ssh(NODE, "rpm -q --qf '%{VERSION}' containerd"), boot_files()) == ("1.6.20", nodes.recall("boot"))


def test_a_tarballs_programs_get_the_policys_label_and_not_their_folders():
    play("migrate", source="tarball", migrations="containerd").succeeds()
    assert labels("/usr/local/bin/ /usr/local/bin/containerd*") == ["bin_t", "container_runtime_exec_t", "container_runtime_exec_t"]
