"""Five nodes in two zones go through all four migrations and finalize, in batches. Then one goes back alone, and two together."""

import json

import pytest

from lab import client, cluster, registry
from lab.demo import observe
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

KEPT, ROLLED_BACK = MACHINES[:2], MACHINES[2:]
# The canary, the rest of zone a, and zone b. The size alone would allow a third node.
BATCHES = [["worker-1"], ["worker-2", "worker-3"], ["worker-4", "worker-5"]]
BATCH_SIZE = 3


@pytest.fixture(scope="module", autouse=True)
def files_at_start():
    nodes.let_leaving_web_pods_serve_for(40)
    client.start()
    wait_until("a call through each node", lambda: len({call["node"] for call in client.calls()}) == len(MACHINES))
    return {machine: nodes.files(machine) for machine in MACHINES}


def cordoned_together(run):
    """Watches the Nodes until the run has succeeded. Returns the largest groups that were cordoned at one moment, in order."""
    seen = []

    def has_ended():
        cordoned = {node["metadata"]["name"] for node in cluster.get("nodes")["items"] if node["spec"].get("unschedulable")}
        if cordoned and cordoned not in seen:
            seen.append(cordoned)
        return not run.is_running

    wait_until("the run to end", has_ended, 3600, interval=5)
    run.succeeds()
    return [sorted(group) for group in seen if not any(group < other for other in seen)]


def assert_no_request_failed():
    earlier = len(client.calls())
    wait_until("a further call through each node", lambda: len({call["node"] for call in client.calls()[earlier:]}) == len(MACHINES), 60)
    calls = client.calls()
    print(f"{len(calls)} requests in {calls[-1]['time'] - calls[0]['time']:.0f} s")
    failed = [call for call in calls if "error" in call]
    assert not failed, f"{failed}\n{nodes.record_of_proxies_and_pods()}"


def test_the_lab_starts_through_a_dropped_connection():
    # The script's grandparents include the sshd that serves it.
    drop = "pid=$$; until grep -qx sshd /proc/$pid/comm; do pid=$(ps -o ppid= -p $pid | xargs); done; kill -KILL $pid"
    assert cluster.ssh_until_done(MACHINES[0], f"echo ran >>/run/once; {drop}; cat /run/once") == "ran\n"


def test_the_nodes_are_migrated_in_the_planned_batches():
    assert [observe(machine) for machine in MACHINES] == [nodes.ORIGINAL] * len(MACHINES)
    assert Run("refit.k8s.assess", batch_size=BATCH_SIZE).succeeds().report["plan"]["batches"] == BATCHES
    run = Run("refit.k8s.migrate", batch_size=BATCH_SIZE)
    assert cordoned_together(run) == BATCHES
    assert run.report["run"]["outcome"] == "completed"
    for name, node in run.report["run"]["nodes"].items():
        print(name, json.dumps({phase["phase"]: phase["seconds"] for phase in node["phases"]}))
    assert_no_request_failed()


def test_finalize_leaves_one_kube_proxy():
    assert Run("refit.k8s.finalize").succeeds().report["run"]["outcome"] == "completed"
    assert cluster.kubectl("get", "daemonsets", "--namespace=kube-system", "--output=name").split() == ["daemonset.apps/kube-proxy"]
    assert "cgroupDriver: systemd" in cluster.get("configmap", "kubelet-config", "--namespace=kube-system")["data"]["kubelet"]
    assert_no_request_failed()


def test_a_node_has_all_four_done_with_one_reboot(machine):
    # The staying proxy takes its port over once the other has ended.
    wait_until("all four", lambda: observe(machine) == nodes.migrated(), 60)
    assert (nodes.boots(machine), nodes.is_in_service(machine), nodes.boots_v2_for_good(machine)) == (2, True, True)


def test_a_pod_reaches_a_service_by_its_name(machine):
    assert nodes.run_pod(machine, f"by-name-{machine.host}", "wget -q -O- web.default.svc.cluster.local").startswith("web-")


def test_a_node_pulls_from_the_registry():
    registry.push("fleet")
    login = (f"--docker-server={registry.HOST}", f"--docker-username={registry.USER}", f"--docker-password={registry.PASSWORD}")
    cluster.kubectl("create", "secret", "docker-registry", "login", *login)
    assert nodes.run_pod(MACHINES[0], "pulled", "read name </name; echo $name", f"{registry.HOST}/fleet:1", "login") == "fleet\n"


def test_two_nodes_are_rolled_back_together_after_the_rollbacks_canary(files_at_start):
    run = Run("refit.k8s.rollback", "--limit", ",".join(machine.host for machine in ROLLED_BACK), batch_size=BATCH_SIZE)
    assert cordoned_together(run) == [["worker-3"], ["worker-4", "worker-5"]]
    for machine in ROLLED_BACK:
        # The kubelet deletes the mirror of a Pod that it rejects in its own time.
        wait_until("the node to run what it ran", lambda machine=machine: observe(machine) == nodes.ORIGINAL, 120)
        assert nodes.files(machine) == files_at_start[machine]
        assert (nodes.boots(machine), nodes.is_in_service(machine)) == (3, True)
    assert [(observe(machine), nodes.boots(machine)) for machine in KEPT] == [(nodes.migrated(), 2)] * len(KEPT)
    assert nodes.lock_holder() is None
    assert_no_request_failed()
