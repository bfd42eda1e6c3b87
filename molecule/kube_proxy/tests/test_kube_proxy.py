"""Through the role alone, with no reboot. One node goes to iptables and back; then both go to nftables, and back after finalize."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import client, cluster, echo
from lab.demo import observe
from lab.layout import GATEWAY
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes
from tests.playbooks import Run

FIRST, SECOND = MACHINES
FOREIGN = "203.0.113.7:6443"
IN_KUBE_SYSTEM = "--namespace=kube-system"


@pytest.fixture
def switch(tmp_path):
    return lambda machine, mode, **variables: Run(
        nodes.role_play(tmp_path, "kube_proxy"), "--limit", machine.host, kube_proxy_mode=mode, **variables
    )


def proxy_pod(machine):
    pods = cluster.get("pods", IN_KUBE_SYSTEM, f"--field-selector=spec.nodeName={machine.node}")["items"]
    (metadata,) = [pod["metadata"] for pod in pods if pod["metadata"]["name"].startswith("kube-proxy")]
    return {key: metadata[key] for key in ("name", "uid")}


def kernel_state(machine):
    return cluster.ssh(
        machine, "ip -brief link; ipvsadm --list --numeric; ipset list -name; iptables-save; ip6tables-save; nft list tables"
    )


def assert_services_work(machine):
    pods = {echo.pod_on(other) for other in MACHINES}
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
        assert {echo.call(machine, "echo", kind)[0] for _call in range(30)} == pods
    assert len({echo.call(machine, "sticky")[0] for _call in range(30)}) == 1
    assert {tuple(echo.call(machine, "local")) for _call in range(10)} == {(echo.pod_on(machine), GATEWAY)}
    address = cluster.get("service", "web")["spec"]["clusterIP"]
    assert cluster.kubectl("exec", echo.pod_on(machine), "--", "wget", "-q", "-O-", address).startswith("web-")


def held_open(machine):
    """A connection through the node to the other node's Pod. Returns a check of whether it still works."""
    link = wait_until("the other node's Pod", lambda: echo.ask(link := echo.connect(machine, "echo"))[0] != echo.pod_on(machine) and link)

    def outcome():
        try:
            return "survived" if echo.ask(link) else "closed"
        except OSError as error:
            return type(error).__name__
        finally:
            link.close()

    return outcome


def proxy_pods_by_node():
    """Names, from one list, the Pods of both DaemonSets. One that has ended is replaced before its object is gone."""
    pods = cluster.get("pods", IN_KUBE_SYSTEM, "--field-selector=status.phase!=Succeeded,status.phase!=Failed")["items"]
    nodes_of = {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in pods if pod["metadata"]["name"].startswith("kube-proxy")}
    return {machine.node: {name for name, node in nodes_of.items() if node == machine.node} for machine in MACHINES}


def sample_until_the_end_of(run):
    samples = []
    wait_until("finalize to end", lambda: samples.append(proxy_pods_by_node()) or not run.is_running, 1800)
    return samples


def first_sync(machine):
    """Returns when the node's kube-proxy finished its first sync, by the guest's clock."""
    log = cluster.kubectl("logs", IN_KUBE_SYSTEM, "--timestamps", proxy_pod(machine)["name"])
    assert "FLAG: --" in log and "address already in use" not in log
    return min(line[:19] for line in log.splitlines() if "SyncProxyRules complete" in line)


def created(machine):
    return cluster.get("pod", proxy_pod(machine)["name"], IN_KUBE_SYSTEM)["metadata"]["creationTimestamp"][:19]


def test_a_foreign_virtual_server_blocks_nftables(switch):
    # ipvs mode deletes every virtual server outside these ranges.
    text = cluster.get("configmap", "kube-proxy", IN_KUBE_SYSTEM)["data"]["config.conf"].replace(
        "excludeCIDRs: null", "excludeCIDRs: [203.0.113.0/24]"
    )
    cluster.kubectl("patch", "configmap", "kube-proxy", IN_KUBE_SYSTEM, "--patch", json.dumps({"data": {"config.conf": text}}))
    cluster.kubectl("delete", "pods", IN_KUBE_SYSTEM, f"--field-selector=spec.nodeName={FIRST.node}", "--selector=k8s-app=kube-proxy")
    echo.start()
    cluster.ssh(FIRST, f"ipvsadm --add-service --tcp-service {FOREIGN} --scheduler lc; ipset create mine hash:ip")
    assert switch(FIRST, "nftables").fails().findings("blocker") == [("kube_proxy.foreign_virtual_server", FIRST.node)]


def test_auto_goes_to_iptables_and_the_foreign_server_survives(switch):
    other, outcome = proxy_pod(SECOND), held_open(FIRST)
    run = switch(FIRST, "auto").succeeds()
    print("ipvs to iptables, a connection held open:", outcome())
    assert [observe(machine)["kube-proxy"] for machine in MACHINES] == ["iptables", "ipvs"]
    state = kernel_state(FIRST)
    assert [word for word in ("kube-ipvs0", ":30080 rr", "KUBE-CLUSTER-IP", "KUBE-6-", "KUBE-IPVS") if word in state] == []
    assert FOREIGN in state and "\nmine\n" in state
    assert cluster.ssh(FIRST, "cat /proc/sys/net/ipv4/conf/all/route_localnet") == "0\n"
    assert proxy_pod(SECOND) == other
    measured = [run.report["run"]["nodes"][FIRST.node][side]["measurements"] for side in ("before", "after")]
    print(measured)
    assert all(side["service_probes_answered"] >= 10 and side["service_connect_ms"] and side["proxy_sync_ms"] for side in measured)


def test_services_work_with_iptables_beside_ipvs(machine):
    assert_services_work(machine)


def test_iptables_goes_back_to_ipvs(switch):
    outcome = held_open(FIRST)
    switch(FIRST, "ipvs").succeeds()
    print("iptables to ipvs, a connection held open:", outcome())
    state = kernel_state(FIRST)
    assert "kube-ipvs0" in state and "KUBE-SVC-" not in state and FOREIGN in state
    assert_services_work(FIRST)
    cluster.ssh(FIRST, f"ipvsadm --delete-service --tcp-service {FOREIGN}")


def test_a_target_that_cannot_sync_is_rolled_back(switch):
    # kube-proxy cannot add its own set of this name.
    cluster.ssh(FIRST, "nft 'add table ip kube-proxy; add set ip kube-proxy cluster-ips { type inet_service; }'")
    result = switch(FIRST, "nftables", verify_timeout=150).fails().report["run"]["nodes"][FIRST.node]
    print(result["message"])
    assert result["state"] == "restored" and "has not finished a sync" in result["cause"]
    assert (observe(FIRST)["kube-proxy"], nodes.is_in_service(FIRST)) == ("ipvs", True)


def test_one_node_goes_to_nftables_and_finalize_waits_for_the_other(switch):
    outcome = held_open(FIRST)
    switch(FIRST, "nftables").succeeds()
    print("ipvs to nftables, a connection held open:", outcome())
    assert [observe(machine)["kube-proxy"] for machine in MACHINES] == ["nftables", "ipvs"]
    assert [word for word in ("kube-ipvs0", " rr", "KUBE-SERVICES", "KUBE-6-") if word in kernel_state(FIRST)] == []
    run = Run("refit.k8s.finalize", migrations="kube_proxy").fails()
    assert run.findings("blocker") == [("finalize.node_not_done", SECOND.node)]


def test_services_work_with_nftables_beside_ipvs(machine):
    assert_services_work(machine)


def test_no_request_fails_in_finalize_while_endpoints_change(switch):
    switch(SECOND, "auto").succeeds()
    # The rules lag for as long as a new proxy's first sync takes, which on a busy guest is more than the usual 10 s.
    nodes.let_leaving_web_pods_serve_for(45)
    client.start()
    wait_until("a call through each node", lambda: len({call["node"] for call in client.calls()}) == 2)
    run, restarts = Run("refit.k8s.finalize", migrations="kube_proxy", batch_size=1), 0
    with ThreadPoolExecutor() as pool:
        samples = pool.submit(sample_until_the_end_of, run)
        while run.is_running:
            cluster.kubectl("rollout", "restart", "deployment", "web")
            cluster.kubectl("rollout", "status", "deployment", "web", "--timeout=600s")
            restarts += 1
    run.succeeds()
    assert {max(len(sample[machine.node]) for sample in samples.result()) for machine in MACHINES} == {1}
    assert all(sample[FIRST.node] or sample[SECOND.node] for sample in samples.result())
    for machine in MACHINES:
        seen = {name for sample in samples.result() for name in sample[machine.node] if not name.startswith("kube-proxy-refit-")}
        assert seen == {proxy_pod(machine)["name"]}, "each kube-proxy is restarted once"
    assert cluster.get("daemonset", "kube-proxy", IN_KUBE_SYSTEM)["status"]["updatedNumberScheduled"] == len(MACHINES)
    earlier, later = sorted(MACHINES, key=created)
    assert first_sync(earlier) <= created(later) <= first_sync(later)
    calls = client.calls()
    client.stop()
    print(f"{len(calls)} requests in {calls[-1]['time'] - calls[0]['time']:.0f} s, with {restarts} rollouts of the Service's Pods")
    failed, record = [call for call in calls if "error" in call], nodes.record_of_proxies_and_pods()
    assert not failed, f"{failed}\n{record}"
    assert len({call["pod"] for call in calls}) >= 4
    staying = {pod["metadata"]["name"] for pod in nodes.web_pods() if "deletionTimestamp" not in pod["metadata"]}
    for machine in MACHINES:
        # Pods that leave slowly would hide rules that have gone stale.
        wait_until("the last rollout's Pods", lambda machine=machine: {cluster.call_web(machine) for _call in range(20)} == staying, 120)
        wait_until("the health check port", lambda machine=machine: socket.create_connection((machine.address, echo.HEALTH_PORT), 10), 60)
    names = cluster.kubectl("get", "daemonsets,configmaps,services", IN_KUBE_SYSTEM, "--output=name").split()
    left = [name for name in names if "kube-proxy" in name or "refit" in name]
    assert left == ["daemonset.apps/kube-proxy", "configmap/kube-proxy", "configmap/refit-plan"]


def test_a_config_map_that_was_put_back_fails_the_gate_and_is_repaired():
    text = cluster.get("configmap", "kube-proxy", IN_KUBE_SYSTEM)["data"]["config.conf"].replace("mode: nftables", "mode: ipvs")
    cluster.kubectl("patch", "configmap", "kube-proxy", IN_KUBE_SYSTEM, "--patch", json.dumps({"data": {"config.conf": text}}))
    cluster.kubectl("delete", "pods", IN_KUBE_SYSTEM, "--selector=k8s-app=kube-proxy")
    wait_until("ipvs on both", lambda: [observe(machine)["kube-proxy"] for machine in MACHINES] == ["ipvs", "ipvs"])
    nodes.let_leaving_web_pods_serve_for(10)
    run = Run("refit.k8s.assess", migrations="kube_proxy", fail_on_blockers=True).fails()
    assert ("kube_proxy.undone", "cluster") in run.findings("warning")
    for playbook in ("migrate", "finalize"):
        Run(f"refit.k8s.{playbook}", migrations="kube_proxy").succeeds()
    assert [observe(machine)["kube-proxy"] for machine in MACHINES] == ["nftables", "nftables"]


def test_a_rollback_of_a_second_switch_arrives_at_nftables(switch):
    other = proxy_pod(SECOND)
    switch(FIRST, "iptables").succeeds()
    assert [observe(machine)["kube-proxy"] for machine in MACHINES] == ["iptables", "nftables"]
    Run("refit.k8s.rollback", migrations="kube_proxy").succeeds()
    # The end of the split replaces the Pod that was made during it.
    wait_until("nftables on both", lambda: [observe(machine)["kube-proxy"] for machine in MACHINES] == ["nftables", "nftables"])
    assert proxy_pod(SECOND) == other and "kube-ipvs0" not in kernel_state(FIRST)
    assert_services_work(FIRST)


def test_a_rollback_with_no_second_switch_arrives_at_ipvs():
    outcome = held_open(SECOND)
    Run("refit.k8s.rollback", "--limit", SECOND.host, migrations="kube_proxy").succeeds()
    print("nftables to ipvs, a connection held open:", outcome())
    assert [observe(machine)["kube-proxy"] for machine in MACHINES] == ["nftables", "ipvs"]
    assert "table ip kube-proxy" not in kernel_state(SECOND)
    assert_services_work(SECOND)
    assert [nodes.boots(machine) for machine in MACHINES] == [1, 1]
