"""A node on which things were set by hand since its last boot."""

from lab import cluster
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

# The other node takes the Pods.
NODE = MACHINES[0]
DATA = "/var/lib/etcd"


def test_a_mount_and_a_name_that_the_boot_would_lose_stop_the_node_before_its_drain():
    cluster.ssh(NODE, f"mkdir -p {DATA}; mount -t tmpfs by-hand {DATA}; echo golden-image >/etc/hostname")
    run = Run("refit.k8s.migrate", "--limit", NODE.host, migrations="cgroup").fails()
    assert sorted(name for name, _subject in run.findings("blocker")) == ["reboot.mount_lost", "reboot.name_changes"]
    assert (nodes.progress(NODE), nodes.is_in_service(NODE)) == ({}, True)
    # A fleet node boots with fstab=no, so only a unit brings the mount back.
    unit = f"[Mount]\nWhat=tmpfs\nWhere={DATA}\nType=tmpfs\n[Install]\nWantedBy=local-fs.target\n"
    cluster.ssh(NODE, f"printf '{unit}' >/etc/systemd/system/var-lib-etcd.mount && systemctl enable var-lib-etcd.mount")
    cluster.ssh(NODE, "hostname >/etc/hostname")


def test_what_no_row_foresaw_is_named_after_the_reboot_and_nothing_else():
    cluster.ssh(NODE, "mount -t tmpfs by-hand /srv; echo 777 >/proc/sys/net/core/somaxconn")
    run = Run("refit.k8s.migrate", "--limit", NODE.host, migrations="cgroup").succeeds()
    mount, sysctl = run.report["run"]["nodes"][NODE.node]["after_reboot"]
    assert "/srv" in mount and "net.core.somaxconn" in sysctl
    assert mount in run.output
