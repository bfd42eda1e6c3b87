"""The role alone moves a legacy and a hybrid node, with containerd staying on 1.x."""

import json

from lab import cluster
from lab.demo import observe
from lab.layout import BUSYBOX_IMAGE
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

LEGACY, HYBRID = MACHINES
MENU = "/boot/grub/grub.cfg"


def mounts_cgroup2(machine):
    return "cgroup2" in cluster.ssh(machine, "cat /proc/self/mounts")


def test_one_node_is_legacy_with_its_driver_in_a_flag():
    word = "systemd.legacy_systemd_cgroup_controller"
    script = f"sed -i 's/hierarchy=0/& {word}/' /etc/default/grub {MENU}; sed -i 's/=\"/&--cgroup-driver cgroupfs /' /etc/default/kubelet"
    cluster.ssh(
        LEGACY,
        f"{script}; systemctl stop kubelet; pkill -KILL -f '[c]ontainerd-shim|[/]pause|[s]leep 2147|[k]ube-proxy' || true; systemd-run --on-active=1 reboot",
    )
    wait_until("the legacy boot", lambda: word in cluster.ssh(LEGACY, "cat /proc/cmdline"))
    boot_id = cluster.ssh(LEGACY, "cat /proc/sys/kernel/random/boot_id").strip()
    wait_until(
        "its kubelet", lambda: cluster.get("node", LEGACY.node)["status"]["nodeInfo"]["bootID"] == boot_id and nodes.is_in_service(LEGACY)
    )
    wait_until("the Service", lambda: cluster.call_web(LEGACY) and cluster.get("deployment", "web")["status"].get("readyReplicas") == 2)
    assert (mounts_cgroup2(LEGACY), mounts_cgroup2(HYBRID)) == (False, True)


def test_assess_finds_workloads_that_depend_on_v1():
    # A process that has mapped a file named libjvm.so stands for a JVM.
    script = "mkdir -p /jdk/lib; echo JAVA_VERSION=1.8.0_292 >/jdk/release; cp /bin/busybox /jdk/lib/libjvm.so; exec -a sleep /jdk/lib/libjvm.so 9999"
    container = {"name": "old", "image": BUSYBOX_IMAGE, "command": ["sh", "-c", script], "volumeMounts": [{"name": "c", "mountPath": "/c"}]}
    spec = {"nodeName": HYBRID.node, "containers": [container], "volumes": [{"name": "c", "hostPath": {"path": "/sys/fs/cgroup"}}]}
    cluster.kubectl("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "old"}, "spec": spec}))
    try:
        wait_until("the process", lambda: cluster.is_ready(cluster.get("pod", "old")) and cluster.ssh(HYBRID, "pgrep libjvm"), 300)
        run = Run("refit.k8s.assess", migrations="cgroup").succeeds()
    finally:
        cluster.kubectl("delete", "pod", "old", "--grace-period=1")
    found = [item for item in run.report["findings"] if item["id"].startswith("cgroup.")]
    assert [(item["id"], item["subject"]) for item in found] == [
        ("cgroup.old_jvm", "default/old"),
        ("cgroup.pod_mounts_cgroups", "default/old"),
    ]
    assert "Java 1.8.0_292" in found[0]["evidence"] and found[0]["severity"] == "blocker"


def test_an_unbootable_trial_entry_comes_back_on_v1_and_fails(tmp_path):
    # Makes the trial entry unbootable between refit's write and the reboot.
    spoil = "sed -i 's,root=[^ ]*,root=/dev/missing rootdelay=1,' /boot/grub/custom.cfg"
    unit = f"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=true\nExecStop={spoil}\n"
    cluster.ssh(HYBRID, "cat >/run/systemd/system/spoil.service; systemctl daemon-reload; systemctl start spoil", stdin=unit)
    nodes.remember("files", nodes.files(HYBRID))
    run = Run(nodes.role_play(tmp_path, "cgroup_v2"), "--limit", HYBRID.host).fails()
    result = run.report["run"]["nodes"][HYBRID.node]
    print(result["message"])
    assert (result["result"], result["step"], result["state"]) == ("failed", "Check the cgroup hierarchy", "restored")
    assert "came back on cgroup v1" in result["cause"]
    assert "/dev/missing does not exist" in cluster.console(HYBRID)
    assert (observe(HYBRID)["cgroup"], nodes.is_in_service(HYBRID), nodes.files(HYBRID)) == ("v1", True, nodes.recall("files"))


def test_the_role_moves_both_with_one_reboot_each(tmp_path):
    boots = [nodes.boots(machine) for machine in MACHINES]
    run = Run(nodes.role_play(tmp_path, "cgroup_v2"), single_process_oom_kill=True).succeeds()
    assert [nodes.boots(machine) - 1 for machine in MACHINES] == boots
    assert "oom_kills" in json.dumps(run.report["run"])


def test_a_node_is_on_v2_for_good_and_limits_reach_its_pods(machine):
    assert observe(machine) == {**nodes.ORIGINAL, "cgroup": "v2"}
    assert nodes.boots_v2_for_good(machine) and nodes.is_in_service(machine)
    assert "cgroup-driver" not in cluster.ssh(machine, "cat /proc/$(pgrep -x kubelet)/cmdline")
    script = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory.oom.group"
    assert nodes.run_pod(machine, f"limit-{machine.host}", script, resources={"limits": {"memory": "64Mi"}}).split() == [str(64 << 20), "0"]


def test_finalize_updates_kubeadms_config_and_takes_the_opt_out_away():
    cluster.ssh(LEGACY, "sed -i /failCgroupV1/d /var/lib/kubelet/config.yaml; echo 'failCgroupV1: false' >>/var/lib/kubelet/config.yaml")
    Run("refit.k8s.finalize", migrations="cgroup").succeeds()
    assert "cgroupDriver: systemd" in cluster.get("configmap", "kubelet-config", "--namespace=kube-system")["data"]["kubelet"]
    assert "failCgroupV1" not in cluster.ssh(LEGACY, "cat /var/lib/kubelet/config.yaml")


def test_a_rollback_boots_v1_through_grub():
    Run("refit.k8s.rollback", "--limit", HYBRID.host).succeeds()
    assert (observe(HYBRID)["cgroup"], nodes.is_in_service(HYBRID), nodes.files(HYBRID)) == ("v1", True, nodes.recall("files"))
