"""What a reboot changes: before the drain, from each folder of cases/reboot, and afterwards, against the baseline."""

import shutil
from dataclasses import replace

import pytest

from plugins.module_utils import restore
from plugins.module_utils.errors import Refusal
from plugins.module_utils.journal import Journal
from plugins.module_utils.reboot import comparison, kernel, table
from plugins.plugin_utils.model.invocation import Invocation
from plugins.plugin_utils.plan.reboot import FINDINGS
from plugins.plugin_utils.report import outcome
from plugins.plugin_utils.roll import reboot
from tests.images import CASES, Image
from tests.snapshots import MIGRATED, ids, of_two_nodes, put, run, settings_of

UNIT = "/etc/systemd/system/multi-user.target.wants/{}.service".format
OWN = UNIT("own")
KUBELET = "/var/lib/kubelet/config.yaml"
MOUNTS = "/proc/self/mounts"
ROOT = "/dev/vda1 / ext4 rw 0 0\n"
POD = "/var/lib/kubelet/pods/u/volumes/kubernetes.io~{}/v".format
POOL = "/sys/kernel/mm/hugepages/hugepages-{}kB/nr_hugepages".format
BOOT_ID = "/proc/sys/kernel/random/boot_id"
BLOCKERS = {
    "forwarding-undone": ("reboot.forwarding_lost", "/etc/sysctl.conf"),
    "hostname-changes": ("reboot.name_changes", "golden-image"),
    "hosts-file-rewritten": ("reboot.api_name_lost", "api.blue.internal"),
    "hugepages-by-hand": ("reboot.huge_pages_lost", "1024"),
    "mount-not-at-boot": ("reboot.mount_lost", "/var/lib/containerd"),
    "resolv-conf-gone": ("reboot.resolver_lost", "systemd-resolved"),
    "selinux-returns": ("reboot.selinux_returns", "/etc/selinux/config"),
}


def runs(command):
    return f"[Service]\nExecStart={command}\n"


def write(image, files):
    for path, text in files.items():
        image.write(path, text)
    return image


@pytest.fixture
def case(tmp_path):
    def build(name, files=None):
        image, links = Image(tmp_path / name, CASES / "reboot" / name / "root"), CASES / "reboot" / name / "links.txt"
        for line in links.read_text().splitlines() if links.exists() else []:
            link, target = line.removeprefix("root").split(" -> ")
            (image / link).parent.mkdir(parents=True, exist_ok=True)
            (image / link).symlink_to(target)
        return write(image, files or {})

    return build


def blockers(image, **variables):
    findings = run(of_two_nodes(image), **variables).findings
    known = (*FINDINGS, "reboot.forwarding_lost")
    return {item.id: item.evidence for item in findings if item.id in known and item.subject == "a" and item.severity == "blocker"}


def answer(image, monkeypatch, units=("kubelet", "containerd"), addresses="", routes=""):
    def output(*command):
        if "list-units" in command:
            return "".join(f"{name}.service loaded active running A unit\n" for name in units)
        return addresses if "address" in command else routes if "-4" in command else ""

    monkeypatch.setattr(image.host, "output", output)


@pytest.mark.parametrize("name", BLOCKERS)
def test_a_case_blocks_until_it_is_waived(case, name):
    image, (finding, word) = case(name), BLOCKERS[name]
    assert {key: word in text for key, text in blockers(image).items()} == {finding: True}
    assert blockers(image, waivers={finding: "known"}) == {}


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("swap-off-by-unit", {}),
        ("forwarding-undone", {"/etc/systemd/system/kubelet.service.d/prepare.conf": ""}),
        ("forwarding-undone", {"/etc/sysctl.conf": "net.ipv4.ip_forward=1\n"}),
        ("hostname-changes", {"/etc/hostname": "# The Node's name\nA\n"}),
        ("hostname-changes", {"/etc/hostname": ""}),
        ("hostname-changes", {"/etc/systemd/system/kubelet.service": runs(f"/usr/bin/kubelet --config={KUBELET} --hostname-override=a")}),
        ("hosts-file-rewritten", {"/etc/cloud/templates/hosts.debian.tmpl": "192.0.2.10 api.blue.internal\n"}),
        ("hosts-file-rewritten", {"/etc/cloud/cloud.cfg.d/99.cfg": "manage_etc_hosts: localhost\n"}),
        ("hosts-file-rewritten", {"/etc/cloud/cloud-init.disabled": ""}),
        ("hosts-file-rewritten", {"/etc/hosts": "127.0.0.1 localhost\n"}),
        ("hugepages-by-hand", {"/etc/sysctl.d/huge.conf": "vm.nr_hugepages = 1024\n"}),
        ("hugepages-by-hand", {"/proc/cmdline": "hugepages=1024 hugepagesz=1G hugepages=0:2,1:2", POOL(1048576): "4"}),
        ("hugepages-by-hand", {"/etc/rc.local": f"echo 1024 >{POOL(2048)}\n"}),
        ("mount-not-at-boot", {"/etc/fstab": "UUID=1 /var/lib/containerd/ xfs nofail 0 0\n"}),
        ("mount-not-at-boot", {f"/etc/systemd/system/{folder}var-lib-containerd.mount": "" for folder in ("", "local-fs.target.wants/")}),
        ("mount-not-at-boot", {OWN: runs("/opt/disks"), "/opt/disks": "#!/bin/sh\nmount /dev/vdb1 /var/lib/containerd\n"}),
        (
            "mount-not-at-boot",
            {MOUNTS: f"{ROOT}/dev/vdc {POD('csi')} xfs rw\n/dev/vda1 {POD('local-volume')} ext4 rw\n/dev/sr0 /mnt iso ro\n"},
        ),
        ("resolv-conf-gone", {UNIT("systemd-resolved"): ""}),
        ("selinux-returns", {"/etc/selinux/config": "SELINUX=permissive\n"}),
        ("selinux-returns", {"/sys/fs/selinux/enforce": "1"}),
        ("selinux-returns", {"/proc/cmdline": "enforcing=0"}),
    ],
)
def test_what_the_boot_gives_back_needs_no_waiver(case, name, files):
    assert blockers(case(name, files)) == {}


@pytest.mark.parametrize(
    ("files", "finding"),
    [
        ({MOUNTS: f"{ROOT}/dev/vdb /var xfs rw\n"}, "reboot.mount_lost"),
        ({MOUNTS: f"{ROOT}/dev/vdb /d xfs rw\n", "/etc/containerd/config.toml": 'version = 2\nroot = "/d/c"\n'}, "reboot.mount_lost"),
        ({MOUNTS: f"{ROOT}/dev/vdb /srv/db xfs rw\n/dev/vdb {POD('local-volume')} xfs rw\n"}, "reboot.mount_lost"),
        ({MOUNTS: f"{ROOT}/dev/vdb /e xfs rw\n", "/proc/7/comm": "etcd", "/proc/7/cmdline": "etcd\0--data-dir=/e/db"}, "reboot.mount_lost"),
        (
            {MOUNTS: f"{ROOT}/dev/vdb /var/lib/kubelet xfs rw\n", "/etc/fstab": "/dev/vdb /var/lib/kubelet xfs noauto\n"},
            "reboot.mount_lost",
        ),
        ({MOUNTS: f"{ROOT}/dev/b /var xfs rw\n", "/etc/fstab": "/dev/a /var xfs rw\n", "/dev/a": "", "/dev/b": ""}, "reboot.mount_lost"),
        ({MOUNTS: f"{ROOT}/dev/b /var xfs rw\n", "/etc/fstab": "/dev/b /var xfs rw\n", "/proc/cmdline": "fstab=no"}, "reboot.mount_lost"),
        ({POOL(1048576): "4", "/proc/cmdline": "hugepagesz=1G hugepages=2"}, "reboot.huge_pages_lost"),
        ({"/proc/sys/kernel/hostname": "lab"}, "reboot.name_changes"),
        ({"/proc/sys/vm/max_map_count": "9", "/etc/sysctl.conf": "vm.max_map_count=1", UNIT("tuned"): ""}, "cgroup.lost_at_boot"),
    ],
)
def test_others_of_the_kind_block(lab_node, files, finding):
    assert blockers(lab_node) == {}
    assert list(blockers(write(lab_node, files))) == [finding]


@pytest.mark.parametrize(
    ("files", "returns"),
    [
        ({}, True),
        ({OWN: runs("/opt/off"), "/opt/off": "#!/bin/sh\nswapoff -a\n"}, False),
        ({OWN: runs("/opt/off"), "/opt/off": "#!/bin/sh\n# swapoff -a\n"}, True),
        ({OWN: runs("swapoff /other")}, True),
        ({OWN: runs("swapoff -a"), UNIT("zramswap"): ""}, True),
        ({"/etc/cron.d/swap": "@reboot root /sbin/swapoff -a\n"}, False),
        ({KUBELET: "kind: KubeletConfiguration\nfailSwapOn: false\n"}, False),
    ],
)
def test_swap_blocks_unless_the_boot_turns_it_off_or_the_kubelet_takes_it(lab_node, files, returns):
    write(lab_node, {"/etc/fstab": "/swapfile none swap sw 0 0\n", **files})
    assert ("cgroup.swap_returns" in blockers(lab_node)) == returns


@pytest.mark.parametrize(
    ("enabled", "running", "blocks"),
    [("firewalld", "", True), ("firewalld nftables", "firewalld", False), ("ufw", "", False), ("", "", False)],
)
def test_a_firewall_that_is_stopped_and_enabled_blocks(lab_node, monkeypatch, enabled, running, blocks):
    answer(write(lab_node, {UNIT(name): "" for name in enabled.split()}), monkeypatch, ["kubelet", *running.split()])
    assert ("reboot.firewall_returns" in blockers(lab_node)) == blocks


def test_only_work_that_reboots_is_held_back(case):
    snapshot, lost = of_two_nodes(case("mount-not-at-boot")), "reboot.mount_lost"
    assert lost not in ids(run(snapshot, migrations="containerd"))
    assert lost in ids(run(put(snapshot, {"host.system.hook_wants_reboot": True}), migrations="containerd"))
    assert lost in ids(run(put(snapshot, MIGRATED), "rollback", migrations="cgroup"))


def test_a_hooks_reboot_is_refused_once_it_is_asked_for(case):
    snapshot = of_two_nodes(case("mount-not-at-boot"))
    work, system = run(snapshot, migrations="containerd").work["host-a"], snapshot["hosts"]["host-a"]["system"]
    reboot.refuse_losses(work, settings_of(), system)
    reboot.refuse_losses(replace(work, hook_wants_reboot=True), settings_of(waivers={"reboot.mount_lost:a": "known"}), system)
    with pytest.raises(Refusal, match="mount_lost"):
        reboot.refuse_losses(replace(work, hook_wants_reboot=True), settings_of(), system)


def test_what_is_kept_is_in_the_journal_and_outlasts_a_rollback(image):
    table.keep(write(image, {"/proc/sys/vm/max_map_count": "262144\n"}).host, "run")
    assert kernel.SYSCTL_FILE in [entry["path"] for entry in Journal(image.host).entries]
    assert Journal(image.host).summary()["origins"] == {}
    restore.restore(image.host, None, None, check_mode=False)
    restore.restore(image.host, ["cgroup"], "run", check_mode=False)
    assert "262144" in image.host.text(kernel.SYSCTL_FILE)


BEFORE = {
    BOOT_ID: "first",
    MOUNTS: f"{ROOT}/dev/vdb /var/lib/containerd xfs rw\nnas:/ /mnt/nas nfs rw\ntmpfs {POD('secret')} tmpfs rw\ncg /sys/fs/cgroup/cpu cgroup rw\n",
    "/proc/modules": "nvme_tcp 1 0\nip_vs_rr 1 0\nbr_netfilter 1 0\n",
    "/proc/sys/kernel/hostname": "a",
    "/proc/sys/kernel/ns_last_pid": "9000",
    "/proc/sys/kernel/threads-max": "11000",
    "/proc/sys/net/core/somaxconn": "9999",
    "/proc/sys/net/ipv4/ip_forward": "1",
    "/proc/sys/net/ipv4/conf/veth1/rp_filter": "1",
    "/sys/fs/selinux/enforce": "0",
    POOL(2048): "8",
}
ADDRESS = "2: eth0    inet 192.0.2.11/24 scope global eth0\n"
ROUTE = "default via 192.0.2.1 dev eth0\n"


@pytest.fixture
def rebooted(lab_node, monkeypatch):
    """Has lost only what every drain and reboot takes."""
    of_pods = "9: kube-ipvs0    inet 10.96.0.1/32 scope global\n", "10.1.0.0/24 dev cni0\n10.2.0.0/26 via 192.0.2.12 dev eth0 proto bird\n"
    answer(write(lab_node, BEFORE), monkeypatch, ["kubelet", "containerd", "user@1000"], ADDRESS + of_pods[0], ROUTE + of_pods[1])
    comparison.take(lab_node.host, "run")
    answer(lab_node, monkeypatch, addresses=ADDRESS, routes=ROUTE)
    shutil.rmtree(lab_node / "/proc/sys/net/ipv4/conf/veth1")
    after = {BOOT_ID: "second", MOUNTS: BEFORE[MOUNTS].partition("tmpfs")[0], "/proc/modules": "nvme_tcp 1 0\nbr_netfilter 1 0\n"}
    return write(lab_node, {**after, "/proc/sys/kernel/ns_last_pid": "7", "/proc/sys/kernel/threads-max": "11003"})


def test_an_ordinary_reboot_shows_nothing(rebooted):
    assert comparison.compare(rebooted.host, "run", "a", []) == {"differences": [], "notes": []}


@pytest.mark.parametrize(
    ("files", "finding"),
    [
        ({MOUNTS: ROOT}, "reboot.mount_lost"),
        ({"/proc/sys/kernel/hostname": "golden"}, "reboot.name_changes"),
        ({"/proc/modules": ""}, "cgroup.lost_at_boot"),
        ({"/proc/sys/net/ipv4/ip_forward": "0"}, "cgroup.lost_at_boot"),
        ({POOL(2048): "4"}, "reboot.huge_pages_lost"),
        ({"/proc/swaps": "Filename\n/swapfile\n"}, "cgroup.swap_returns"),
        ({"/sys/fs/selinux/enforce": "1"}, "reboot.selinux_returns"),
    ],
)
def test_a_loss_fails_its_own_run_also_when_that_is_resumed_unless_it_is_waived(rebooted, files, finding):
    host = write(rebooted, files).host
    comparison.take(host, "run")
    with pytest.raises(Refusal, match=finding):
        comparison.check(host, "run", "a", [], 0)
    comparison.check(host, "run", "a", [finding], 0)
    assert len(comparison.compare(host, "run", "a", [finding])["notes"]) == 1
    comparison.check(host, "a rollback", "a", [], 0)


def test_a_rollback_to_ipvs_mode_may_boot_without_forwarding(lab_node):
    comparison.take(write(lab_node, {**BEFORE, kernel.FORWARDING_FILE: "net.ipv4.ip_forward = 1\n"}).host, "run")
    comparison.check(write(lab_node, {BOOT_ID: "second", "/proc/sys/net/ipv4/ip_forward": "0"}).host, "run", "a", [], 0)


def test_a_restore_only_tells_of_a_loss_unless_it_is_of_data(rebooted):
    work = run(of_two_nodes(rebooted), migrations="cgroup").work["host-a"]
    (operation,) = reboot.comparison(work, settings_of(), "restore")
    assert reboot.check(work, settings_of(), "restore") == []
    assert "br_netfilter" in comparison.compare(write(rebooted, {"/proc/modules": ""}).host, **operation.arguments)["notes"][0]
    with pytest.raises(Refusal, match="/var/lib/containerd"):
        comparison.compare(write(rebooted, {MOUNTS: ROOT}).host, **operation.arguments)


def test_what_no_row_needs_is_named_and_fails_nothing(lab_node, monkeypatch):
    own = ADDRESS + "2: eth0    inet 192.0.2.99/32 scope global eth0\n", ROUTE + "10.9.0.0/16 via 192.0.2.2 dev eth0\n"
    answer(write(lab_node, BEFORE), monkeypatch, ["kubelet", "iscsid"], *own)
    comparison.take(lab_node.host, "run")
    answer(lab_node, monkeypatch, ["kubelet"], ADDRESS, ROUTE)
    lost = {MOUNTS: BEFORE[MOUNTS].partition("nas")[0], "/proc/modules": "br_netfilter 1 0\n", "/proc/sys/net/core/somaxconn": "4096"}
    differences = comparison.compare(write(lab_node, {BOOT_ID: "second", **lost}).host, "run", "a", [])["differences"]
    words = ["/mnt/nas", "nvme_tcp", "somaxconn", "iscsid", "192.0.2.99", "10.9.0.0/16"]
    assert all(word in text for word, text in zip(words, differences, strict=True))


def test_every_nodes_differences_are_in_the_report_and_a_canarys_on_the_screen(snapshot):
    endings = {
        host: outcome.Ending(work, True, None, after_reboot=(f"of-{work.node}",), is_canary=work.node == "a")
        for host, work in run(snapshot).work.items()
    }
    ended = outcome.of_run("migrate", endings, [], None, {}, Invocation())
    assert [node["after_reboot"] for node in ended["nodes"].values()] == [["of-a"], ["of-b"]]
    assert ["of-a" in text for text in ended["messages"]] == [True]
