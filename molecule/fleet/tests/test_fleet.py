"""Five nodes in two zones get all four migrations in batches, through a kill. Then containerd goes back, and on again as a window."""

import contextlib
import json

import pytest

from lab import client, cluster, registry, watcher
from lab.demo import observe
from lab.layout import state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run, hooks, waiting_for

# The canary, the rest of zone a, and zone b, which is larger than a batch.
BATCHES = [["worker-1"], ["worker-2"], ["worker-3", "worker-4"], ["worker-5"]]
BATCH_SIZE = 2
FEWEST_PODS = 3


@pytest.fixture(scope="module", autouse=True)
def workload():
    nodes.let_leaving_web_pods_serve_for(40)
    cluster.kubectl("patch", "poddisruptionbudget", "web", "--patch", json.dumps({"spec": {"minAvailable": FEWEST_PODS}}))
    client.start()
    wait_until("a call through each node", lambda: len({call["node"] for call in client.calls()}) == len(MACHINES))


@contextlib.contextmanager
def keeping_the_limits():
    """Gives a function for the largest groups of Nodes that have been out at one moment, in order."""
    kubeconfig, zone_of = state_dir() / "super-admin.conf", {machine.node: machine.zone for machine in MACHINES}
    with watcher.nodes_out(kubeconfig) as out, watcher.ready_pods(kubeconfig, "app=web") as pods:
        yield lambda: watcher.largest_groups(out())
        print(f"out together: {watcher.largest_groups(out())}; at least {min(map(len, pods()))} web Pods ready")
        assert all(len(group) <= BATCH_SIZE and len({zone_of[name] for name in group}) <= 1 for group in out())
        assert min(map(len, pods())) >= FEWEST_PODS
    assert_no_request_failed()


def phases(*machines):
    return [nodes.progress(machine).get("phase") for machine in machines]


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


def test_the_nodes_are_migrated_in_batches_and_two_that_a_kill_leaves_out_resume_together():
    assert [observe(machine) for machine in MACHINES] == [nodes.ORIGINAL] * len(MACHINES)
    with keeping_the_limits() as groups:
        killed = Run("refit.k8s.migrate", batch_size=BATCH_SIZE)
        wait_until("two nodes to be changed", lambda: phases(*MACHINES[2:4]) == ["verify"] * 2 or not killed.is_running, 1800, interval=3)
        assert killed.is_running, killed.output[-8000:]
        killed.kill()
        run = Run("refit.k8s.migrate", batch_size=BATCH_SIZE, take_over=nodes.lock_holder()).succeeds()
        assert (killed.report["plan"]["batches"], run.report["plan"]["batches"], groups()) == (BATCHES, BATCHES[2:], BATCHES)
    assert (run.report["run"]["outcome"], run.report["plan"]["canaries"]) == ("completed", [])
    for name, node in run.report["run"]["nodes"].items():
        print(name, json.dumps({phase["phase"]: phase["seconds"] for phase in node["phases"]}))


def test_finalize_leaves_one_kube_proxy():
    assert Run("refit.k8s.finalize", batch_size=BATCH_SIZE).succeeds().report["run"]["outcome"] == "completed"
    assert cluster.kubectl("get", "daemonsets", "--namespace=kube-system", "--output=name").split() == ["daemonset.apps/kube-proxy"]
    assert "cgroupDriver: systemd" in cluster.get("configmap", "kubelet-config", "--namespace=kube-system")["data"]["kubelet"]
    assert_no_request_failed()


def test_a_node_has_all_four_done_with_one_reboot(machine):
    wait_until("all four", lambda: observe(machine) == nodes.migrated(), 60)
    assert (nodes.boots(machine), nodes.is_in_service(machine), nodes.boots_v2_for_good(machine)) == (2, True, True)


def test_a_pod_reaches_a_service_by_its_name(machine):
    assert nodes.run_pod(machine, f"by-name-{machine.host}", "wget -q -O- web.default.svc.cluster.local").startswith("web-")


def test_a_node_pulls_from_the_registry():
    registry.push("fleet")
    login = (f"--docker-server={registry.HOST}", f"--docker-username={registry.USER}", f"--docker-password={registry.PASSWORD}")
    cluster.kubectl("create", "secret", "docker-registry", "login", *login)
    assert nodes.run_pod(MACHINES[0], "pulled", "read name </name; echo $name", f"{registry.HOST}/fleet:1", "login") == "fleet\n"


def test_containerd_is_rolled_back_within_the_limits():
    with keeping_the_limits():
        Run("refit.k8s.rollback", migrations="containerd", batch_size=BATCH_SIZE, pacing="window").succeeds()
    assert [observe(machine) for machine in MACHINES] == [{**nodes.migrated(), "containerd": nodes.ORIGINAL["containerd"]}] * len(MACHINES)


def test_in_a_window_the_others_pass_a_slow_node_and_finish_though_one_fails(tmp_path):
    slow, failing, last = MACHINES[2:]
    own = {
        slow.host: {"refit_hooks_dir": hooks(tmp_path / "slow", after_verify=waiting_for(tmp_path / "go"))},
        failing.host: {"refit_hooks_dir": hooks(tmp_path / "failing", after_verify={"ansible.builtin.fail": {"msg": "too slow"}})},
    }
    (tmp_path / "own.json").write_text(json.dumps({"all": {"hosts": own}}))
    inventory = ("-i", state_dir() / "inventory.yml", "-i", tmp_path / "own.json")
    with keeping_the_limits() as groups:
        run = Run("refit.k8s.migrate", *inventory, batch_size=BATCH_SIZE, pacing="window", steer_pods=True, max_restored=1)

        def have_passed():
            return all(any(machine.node in group for group in groups()) for machine in MACHINES) and phases(failing, last) == ["done"] * 2

        wait_until("two nodes to pass the slow one", lambda: have_passed() or not run.is_running, 1800, interval=3)
        (tmp_path / "go").touch()
        run.succeeds()
        assert [slow.node, failing.node] in groups() or [slow.node, last.node] in groups()
    results = {name: node.get("state", node["result"]) for name, node in run.report["run"]["nodes"].items()}
    assert results == {machine.node: "restored" if machine == failing else "finished" for machine in MACHINES}
    assert (run.report["run"]["outcome"], nodes.lock_holder()) == ("incomplete", None)
    assert [observe(machine) == nodes.migrated() for machine in MACHINES] == [machine != failing for machine in MACHINES]
    assert all(nodes.is_in_service(machine) and not cluster.get("node", machine.node)["spec"].get("taints") for machine in MACHINES)
