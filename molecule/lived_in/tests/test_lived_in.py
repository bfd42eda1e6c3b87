"""A cluster with an admission policy, Jobs, pinned and failing Pods, and a node whose snapshotter is not overlayfs."""

import base64
import json
import struct
from pathlib import Path

import pytest

from lab import cluster, registry
from lab.demo import observe
from lab.process import LabError, wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.images import CASES
from tests.playbooks import Run
from tests.snapshots import ALL

FIRST, NATIVE, LAST = MACHINES
CONFIG = "/etc/containerd/config.toml"
MANIFEST = "/etc/kubernetes/manifests/agent.yaml"
# The owner may write, and user 1234 may read. The group and all others may not.
ACL_NAME = "system.posix_acl_access"
ACL = struct.pack("<I" + "HHi" * 5, 2, 1, 6, -1, 2, 4, 1234, 4, 0, -1, 16, 4, -1, 32, 0, -1)
RENDERER = "Deployment/shop/renderer"
RULE = "nft 'add table ip fault; add chain ip fault c {{ type filter hook {} priority -10; }}; add rule ip fault c {}'"
BRIDGE_FILTER = "/proc/sys/net/bridge/bridge-nf-call-iptables"
# What breaks while containerd 2 runs, and how refit names it.
FAULTS = {
    "pod_network": (RULE.format("forward", "iifname cni0 drop"), "do not answer a Pod on the node as they did: "),
    "br_netfilter": (f"echo 0 >{BRIDGE_FILTER}", "net.bridge.bridge-nf-call-iptables is no longer 1"),
    "pulls": (RULE.format("output", "tcp dport 5000 reject"), "cannot pull"),
}


def pull(name):
    registry.push(name)
    return nodes.run_pod(NATIVE, name, "read name </name; echo $name", f"{registry.HOST}/{name}:1").strip()


def pods(app):
    return cluster.get("pods", "--namespace=shop", f"--selector=app={app}")["items"]


def test_the_native_snapshotter_pulls_on_1_x():
    login = base64.b64encode(f"{registry.USER}:{registry.PASSWORD}".encode()).decode()
    # A password in containerd's own config would keep it on the old pull path, and hide the fault.
    cluster.ssh(NATIVE, "cat >/var/lib/kubelet/config.json", stdin=json.dumps({"auths": {registry.HOST: {"auth": login}}}))
    cluster.ssh(NATIVE, f"cat >>{CONFIG}", stdin='[plugins."io.containerd.grpc.v1.cri".containerd]\nsnapshotter = "native"\n')
    cluster.ssh(NATIVE, "systemctl restart containerd kubelet")
    assert pull("before") == "before"
    assert cluster.ssh(NATIVE, "ctr --namespace k8s.io snapshots --snapshotter native ls").count("\n") > 1


def test_the_last_node_has_a_start_script_an_acl_and_a_manifest_that_only_go_reads():
    script = "#!/bin/sh\nexec /usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS\n"
    cluster.ssh(LAST, "install -D /dev/stdin /opt/bin/start.sh", stdin=script)
    drop_in = "[Service]\nExecStart=\nExecStart=/opt/bin/start.sh\n"
    cluster.ssh(
        LAST, "cat >/etc/systemd/system/kubelet.service.d/20-script.conf; systemctl daemon-reload; systemctl restart kubelet", stdin=drop_in
    )
    manifest = cluster.ssh(LAST, f"cat {MANIFEST}").replace(
        "metadata:\n", 'metadata:\n  labels: {team: !unsafe "a"}\n  annotations: {note: "it\\\'s"}\n'
    )
    cluster.ssh(LAST, f"cat >{MANIFEST}", stdin=manifest)
    cluster.ssh(LAST, "python3", stdin=f"import os; os.setxattr({CONFIG!r}, {ACL_NAME!r}, {ACL!r})")
    assert Run("refit.k8s.assess", "--limit", LAST.host).succeeds().report["nodes"][LAST.node] == dict.fromkeys(ALL, "ready")


def test_the_policy_holds():
    cluster.kubectl("create", "--filename", CASES / "clusters/admission-policy.yaml.txt")

    def is_refused():
        try:
            cluster.kubectl("run", "trial", "--namespace=kube-system", "--image=none", "--dry-run=server")
        except LabError as error:
            return "every container needs a CPU request" in str(error)

    assert wait_until("the policy", is_refused, 60)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_node_that_is_ready_but_broken_for_its_pods_is_restored(fault):
    breaking, cause = FAULTS[fault]
    script = (
        f"if /proc/$1/exe --version | grep -q ' v\\?2\\.'; then {breaking}; else nft delete table ip fault; echo 1 >{BRIDGE_FILTER}; fi\n"
    )
    drop_in = "/etc/systemd/system/containerd.service.d/fault.conf"
    cluster.ssh(NATIVE, "cat >/root/fault.sh", stdin=script)
    cluster.ssh(
        NATIVE,
        f"install -D /dev/stdin {drop_in}; systemctl daemon-reload",
        stdin="[Service]\nExecStartPost=/bin/sh /root/fault.sh $MAINPID\n",
    )
    try:
        result = nodes.failure(NATIVE, Run("refit.k8s.migrate", "--limit", NATIVE.host, migrations="containerd", verify_timeout=60))
    finally:
        cluster.ssh(NATIVE, f"rm {drop_in}; systemctl daemon-reload")
    assert cause in result["cause"]
    assert (result["state"], observe(NATIVE), nodes.is_in_service(NATIVE)) == ("restored", nodes.ORIGINAL, True)


def test_assess_names_what_the_drains_will_cost():
    cluster.ssh(FIRST, "mkdir /srv/db")
    cluster.kubectl("label", "node", NATIVE.node, "renders=yes")
    cluster.kubectl("create", "--filename", CASES / "clusters/lived-in.yaml.txt")
    cluster.kubectl("create", "--filename", Path(__file__).parents[1] / "files/workloads.yaml")
    for app in ("cache", "db", "operator", "renderer"):
        wait_until(f"the Pod of {app}", lambda app=app: any(map(cluster.is_ready, pods(app))))
    wait_until(
        "the OOM kill of one process", lambda: "worker ended with 137" in cluster.kubectl("logs", "--namespace=shop", "deployment/renderer")
    )
    cluster.kubectl("label", "node", FIRST.node, "renders=yes")

    run = Run("refit.k8s.assess").succeeds()
    assert run.findings("blocker") == [("drain.job_fails", "Job/shop/nightly")]
    assert [item for item in run.findings("warning") if item[0].startswith("drain.")] == [
        ("drain.pinned", "Deployment/shop/operator"),
        ("drain.pinned", "Job/shop/nightly"),
        ("drain.pinned", "StatefulSet/shop/db"),
        ("drain.running_job", "Job/shop/nightly"),
        ("drain.single_replica", "Deployment/shop/cache"),
        ("drain.single_replica", "Deployment/shop/operator"),
        ("drain.single_replica", RENDERER),
        ("drain.single_replica", "StatefulSet/shop/db"),
    ]
    assert run.report["plan"]["batches"] == [[machine.node] for machine in MACHINES]


def test_a_workload_that_is_oom_killed_only_on_v2_stops_the_roll():
    run = Run("refit.k8s.migrate", drain_wait={"jobs": 10}).fails()
    result = run.report["run"]
    print(*result["messages"], sep="\n")
    assert f"workload.unwell: {RENDERER}" in result["messages"][0] and "was OOM-killed" in result["messages"][0]
    assert [observe(machine) for machine in MACHINES] == [nodes.migrated(), nodes.migrated(), nodes.ORIGINAL]
    assert (result["nodes"][LAST.node]["result"], all(map(nodes.is_in_service, MACHINES))) == ("not_started", True)
    assert [note.split(",")[0] for note in result["nodes"][FIRST.node]["notes"]] == ["No pull was proven"]
    assert "notes" not in result["nodes"][NATIVE.node]


def test_the_pod_that_tolerates_the_cordon_was_evicted_once_and_the_finished_one_kept_its_log():
    events = cluster.get("events", "--namespace=shop", "--field-selector=reason=SuccessfulCreate")["items"]
    assert sum(event["count"] for event in events if event["involvedObject"]["name"].startswith("operator-")) == 2
    assert cluster.get("pod", "done-once", "--namespace=shop")["status"]["phase"] == "Succeeded"


def test_with_a_waiver_for_that_workload_the_roll_ends_and_can_be_finalized():
    waivers = {f"workload.unwell:{RENDERER}": "its limit will be raised", "containerd.unsupported_upgrade": "the lab has no other release"}
    Run("refit.k8s.migrate", waivers=waivers).succeeds()
    Run("refit.k8s.finalize").succeeds()
    for machine in MACHINES:
        assert (observe(machine), nodes.boots(machine), nodes.is_in_service(machine)) == (nodes.migrated(), 2, True)
        wait_until(f"the Service to answer through {machine.node}", lambda machine=machine: cluster.call_web(machine), 120)
    assert all(cluster.is_ready(pod) for app in ("cache", "db", "operator") for pod in pods(app))


def test_the_last_node_keeps_its_acl_and_its_manifests_meaning_and_runs_the_systemd_driver():
    assert cluster.ssh(LAST, "python3", stdin=f"import os; print(os.getxattr({CONFIG!r}, {ACL_NAME!r}).hex())").strip() == ACL.hex()
    assert "SystemdCgroup = true" in cluster.ssh(LAST, f"cat {CONFIG}")
    metadata = cluster.get("pod", f"agent-{LAST.node}", "--namespace=kube-system")["metadata"]
    assert (metadata["labels"]["team"], metadata["annotations"]["note"]) == ("a", "it's")


def test_the_native_snapshotter_pulls_on_2_x():
    assert pull("after") == "after"


def test_without_the_converted_setting_it_could_not_and_the_check_would_say_so(tmp_path):
    cluster.ssh(NATIVE, f"sed -i /use_local_image_pull/d {CONFIG}; systemctl restart containerd")
    operations = [{"name": "pull_compare", "arguments": {"timeout": 0, "is_restore": False, "waived": []}, "check_mode": False}]
    tasks = [
        {"refit.k8s._visit": {"root": "/", "operations": json.dumps(operations)}, "register": "visit"},
        {"debug": {"var": "visit.error"}},
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": NATIVE.host, "gather_facts": False, "become": True, "tasks": tasks}]))
    assert f"containerd cannot pull {registry.HOST}/before@sha256:" in Run(tmp_path / "play.yml").succeeds().output
    assert "no unpack platforms defined" in cluster.ssh(NATIVE, "journalctl --unit containerd --lines 200")
