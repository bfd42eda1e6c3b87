from lab import client, cluster
from lab.demo import observe
from lab.layout import BUSYBOX_IMAGE
from lab.process import wait_until
from lab.scenario import MACHINES
from tests import nodes

KEPT, ROLLED_BACK = MACHINES


def test_the_node_runs_what_it_ran_before():
    # The kubelet deletes the mirror of a Pod that it rejects in its own time.
    wait_until("the static Pod's mirror to go", lambda: observe(ROLLED_BACK)["static Pod"] == "absent", 120)
    assert observe(ROLLED_BACK) == nodes.ORIGINAL
    assert nodes.has_ipvs_interface(ROLLED_BACK)
    assert "kube-proxy" not in nodes.host_of(ROLLED_BACK).check_output("nft list tables")
    assert nodes.is_in_service(ROLLED_BACK)


def test_its_files_are_byte_for_byte_as_they_were():
    assert nodes.files(ROLLED_BACK) == nodes.recall("files")[ROLLED_BACK.node]


def test_a_pod_is_scheduled_to_it_and_runs():
    overrides = f'{{"spec": {{"nodeSelector": {{"kubernetes.io/hostname": "{ROLLED_BACK.node}"}}}}}}'
    cluster.kubectl("run", "hello", f"--image={BUSYBOX_IMAGE}", "--restart=Never", f"--overrides={overrides}", "--", "echo", "hello")
    wait_until("the Pod to finish", lambda: cluster.get("pod", "hello")["status"]["phase"] == "Succeeded", 300)
    assert cluster.kubectl("logs", "hello") == "hello\n"


def test_the_other_node_is_left_alone():
    assert observe(KEPT) == nodes.migrated()
    # Neither the second migrate nor the rollback has rebooted it.
    assert (nodes.boots(KEPT), nodes.boots(ROLLED_BACK)) == (2, 3)


def test_no_request_failed_in_the_rollback_either():
    calls = client.calls()
    print(f"{len(calls)} requests in {calls[-1]['time'] - calls[0]['time']:.0f} s")
    assert [call for call in calls if "error" in call] == []
    assert cluster.call_web(ROLLED_BACK).startswith("web-")
