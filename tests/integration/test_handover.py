"""finalize against the real DaemonSet controller, under the shipped RBAC roles. The kubelets and kube-proxy's log are simulated."""

import contextlib
import json
import subprocess
import threading
from collections import Counter
from unittest import mock

import pytest

from lab import control_plane
from lab.binaries import binary
from lab.process import wait_until
from plugins.module_utils.errors import RefitError, Refusal
from plugins.plugin_utils.api import client, objects
from plugins.plugin_utils.api.errors import ApiError
from plugins.plugin_utils.migrations.kube_proxy import daemon_sets, first_sync, merge, revisions, switch
from plugins.plugin_utils.migrations.kube_proxy.daemon_sets import CONFIG_MAPS, DAEMON_SETS, HANDOVER_LABEL, ORIGINAL, PODS
from tests.integration.cluster import READY
from tests.integration.test_kube_proxy import SECOND, runs
from tests.rolls import Killed

NODES = "abc"
STARTING = 'FLAG: --v="0"\n"Caches are synced" controller="service config"\n"Caches are synced" controller="endpoint slice config"\n'
SYNCED = STARTING + '"SyncProxyRules complete" ipFamily="IPv4"\n'
DEMANDS_REQUESTS = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: requests}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations: [{expression: "object.spec.containers.all(c, has(c.resources.requests))"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: requests}
spec: {policyName: requests, validationActions: [Deny]}
"""


class Fleet:
    """Three switched nodes. It sees every change to their Pods, and a new Pod has synced when its log is read the second time."""

    def __init__(self, api, refit, before):
        self.api, self.refit, self.before = api, refit, before
        self.pods, self.started, self.requests = {}, [], []
        self.most_pods_on_a_node = self.most_unsynced = 0
        self.never_syncs, self.before_write = set(), lambda: None
        self.refuses = lambda _method, _path: False
        self._reads, self._synced = Counter(), set()
        self._send = refit._send

    def follow(self, stream):
        for line in stream:
            event = json.loads(line)
            pod, name = event["object"], event["object"]["metadata"]["name"]
            if event["type"] == "DELETED":
                self.pods.pop(name, None)
            elif node := pod["spec"].get("nodeName"):
                if name not in self.pods:
                    self.started.append(node)
                self.pods[name] = pod
            self.most_pods_on_a_node = max([self.most_pods_on_a_node, *Counter(p["spec"]["nodeName"] for p in self.pods.values()).values()])
            synced = [p for key, p in self.pods.items() if key in self._synced or not daemon_sets.is_of_original(p)]
            serving = {p["spec"]["nodeName"] for p in synced if not objects.is_leaving(p)}
            self.most_unsynced = max(self.most_unsynced, len(set(NODES) - serving))

    def send(self, method, path, body):
        # Asking for a right is a POST that changes nothing.
        if path.endswith("/selfsubjectaccessreviews"):
            return self._send(method, path, body)
        self.requests.append((method, path))
        if self.refuses(method, path):
            raise ApiError(f"{method} {path}", 403, {})
        if path.endswith("/log"):
            name = path.split("/")[-2]
            self._reads[name] += 1
            pod = self.api.get(f"{PODS}/{name}")
            if self._reads[name] == 1 or pod["spec"]["nodeName"] in self.never_syncs:
                return STARTING
            assert "verbosity: 2" in daemon_sets.load(self.api).config_text
            self._synced.add(name)
            return SYNCED
        if method != "GET" and "dryRun" not in path:
            self.before_write()
        return self._send(method, path, body)

    def finalize(self, batch_size=1, timeout=120, check_mode=False, waivers=None):
        with mock.patch.object(self.refit, "_send", self.send):
            return merge.merge(self.refit, timeout, check_mode, batch_size, waivers)

    def labels(self, node):
        return {key: value for key, value in self.api.get(f"/api/v1/nodes/{node}")["metadata"]["labels"].items() if "refit" in key}

    def assert_merged(self, nodes=NODES):
        merged = daemon_sets.load(self.api)
        assert (merged.mode, merged.split) == ("nftables", None)
        assert merged.daemon_set["spec"]["updateStrategy"] == self.before.daemon_set["spec"]["updateStrategy"]
        assert not daemon_sets.is_restricted(merged.daemon_set)
        assert merged.config["logging"] == self.before.config["logging"]
        assert first_sync.ANNOTATION not in merged.config_map["metadata"].get("annotations", {})
        assert not self.api.find(f"{DAEMON_SETS}/{SECOND}") and not self.api.find(f"{CONFIG_MAPS}/{SECOND}")
        for node in nodes:
            assert self.labels(node) == {}
            runs(self.api, node, ORIGINAL)
            assert revisions.ANNOTATION not in daemon_sets.pods_on(self.api, node)[0]["metadata"].get("annotations", {})
        wait_until("every Pod to be up to date", lambda: self._status().get("updatedNumberScheduled") == len(nodes), 60)

    def _status(self):
        daemon_set = self.api.get(f"{DAEMON_SETS}/{ORIGINAL}")
        return daemon_set["status"] if daemon_set["status"]["observedGeneration"] == daemon_set["metadata"]["generation"] else {}


@contextlib.contextmanager
def watching(fleet, kubeconfig):
    listed = fleet.api.get(PODS)
    fleet.pods = {pod["metadata"]["name"]: pod for pod in listed["items"]}
    path = f"{PODS}?watch=true&resourceVersion={listed['metadata']['resourceVersion']}"
    command = [binary("kubectl"), "--kubeconfig", kubeconfig, "get", "--raw", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        thread = threading.Thread(target=fleet.follow, args=[watch.stdout])
        thread.start()
        try:
            yield
            assert thread.is_alive(), "the watch has ended early"
        finally:
            watch.terminate()
            thread.join()


@pytest.fixture(scope="module")
def refit(control_plane_dir):
    control_plane.grant_refits_roles(control_plane_dir)
    with client.connect(str(control_plane_dir / "migrate.conf"), None, patience=120) as connection:
        yield connection


@pytest.fixture
def fleet(cluster, api, refit, kubeconfig):
    before = daemon_sets.load(api)
    try:
        with cluster.kubelets(start_pods=True):
            switch.add_second(api, before, "nftables")
            for name in NODES:
                cluster.add_node(name)
                runs(api, name, ORIGINAL)
                switch.switch(api, name, "nftables", 120, False)
                runs(api, name, SECOND)
            fleet = Fleet(api, refit, before)
            with watching(fleet, kubeconfig):
                yield fleet
    finally:
        api.delete(f"{DAEMON_SETS}/{SECOND}")
        for collection, item in ((CONFIG_MAPS, before.config_map), (DAEMON_SETS, before.daemon_set)):
            metadata = {"name": ORIGINAL, "labels": item["metadata"].get("labels")}
            api.request("PUT", f"{collection}/{ORIGINAL}", {**item, "metadata": metadata})
        api.delete(f"{CONFIG_MAPS}/{SECOND}")


@pytest.mark.parametrize("batch_size", [1, 2])
def test_a_node_has_one_proxy_and_only_a_batch_is_without_a_synced_one(fleet, batch_size):
    text = fleet.api.get(f"{CONFIG_MAPS}/{SECOND}")["data"]
    assert fleet.finalize(batch_size, check_mode=True)
    assert {method for method, _path in fleet.requests} == {"GET"}
    fleet.requests.clear()
    assert fleet.finalize(batch_size)
    fleet.assert_merged()
    assert (fleet.most_pods_on_a_node, fleet.most_unsynced) == (1, batch_size)
    assert Counter(fleet.started) == dict.fromkeys(NODES, 1)
    merged = daemon_sets.load(fleet.api)
    assert (merged.daemon_set["spec"], merged.config_map["data"]) == (fleet.before.daemon_set["spec"], text)
    lists = [path for _method, path in fleet.requests if "limit=" in path and "fieldSelector" not in path]
    assert len(lists) <= 14, "the whole cluster is listed once for a round, never for a node or a poll"
    assert not fleet.finalize(batch_size)


def test_a_kept_pod_is_like_a_new_one_and_outlasts_a_split_that_is_undone(fleet, cluster):
    fleet.finalize(3)
    cluster.add_node("d")
    runs(fleet.api, "d", ORIGINAL)
    kept, new = (daemon_sets.pods_on(fleet.api, node)[0] for node in "ad")
    assert kept["metadata"]["labels"] == new["metadata"]["labels"]
    assert json.dumps(kept["spec"]["affinity"]).replace('"a"', '"d"') == json.dumps(new["spec"]["affinity"])
    switch.add_second(fleet.api, daemon_sets.load(fleet.api), "iptables")
    assert merge.undo_unused_split(fleet.api, 120)
    fleet.assert_merged("abcd")
    assert Counter(fleet.started) == dict.fromkeys("abcd", 1)


def test_a_pod_whose_labels_are_refused_is_restarted_again_with_the_same_care(fleet):
    fleet.refuses = lambda method, path: method == "PATCH" and "/pods/" in path
    fleet.finalize(2)
    fleet.assert_merged()
    assert (fleet.most_pods_on_a_node, fleet.most_unsynced) == (1, 2)
    assert Counter(fleet.started) == dict.fromkeys(NODES, 2)


def stop_at(fleet, node):
    def kill():
        if HANDOVER_LABEL in fleet.labels(node):
            raise Killed

    fleet.before_write = kill
    with pytest.raises(Killed):
        fleet.finalize()
    fleet.before_write = lambda: None


def test_a_finalize_that_marked_no_pod_is_finished(fleet):
    """Release 0.2.0 left the same labels, and no annotation on a Pod."""
    with mock.patch.object(revisions, "note_synced"):
        stop_at(fleet, "b")
    fleet.finalize()
    fleet.assert_merged()
    assert (fleet.most_pods_on_a_node, fleet.most_unsynced) == (1, 1)
    assert Counter(fleet.started) == {"a": 2, "b": 1, "c": 1}


def test_a_pod_is_not_kept_if_the_template_has_changed_since_its_start(fleet):
    stop_at(fleet, "b")
    fleet.api.request("PATCH", f"{DAEMON_SETS}/{ORIGINAL}", {"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 7}}}})
    fleet.finalize()
    fleet.assert_merged()
    assert {pod["spec"]["terminationGracePeriodSeconds"] for pod in daemon_sets.original_pods(fleet.api)} == {7}
    assert Counter(fleet.started) == {"a": 2, "b": 1, "c": 1}


def test_a_waived_node_that_joined_in_the_old_mode_is_restarted(fleet, cluster):
    cluster.add_node("d")
    old = runs(fleet.api, "d", ORIGINAL)
    fleet.finalize(3, waivers={"finalize.node_not_done": "it has no host"})
    fleet.assert_merged("abcd")
    assert runs(fleet.api, "d", ORIGINAL) != old


def test_a_daemon_set_that_is_updated_on_delete_stays_so_and_is_up_to_date(fleet):
    strategy = {"type": "OnDelete"}
    record = json.dumps({**daemon_sets.load(fleet.api).split, "updateStrategy": strategy})
    fleet.api.request("PATCH", f"{DAEMON_SETS}/{ORIGINAL}", {"metadata": {"annotations": {daemon_sets.SPLIT_ANNOTATION: record}}})
    fleet.finalize(3)
    wait_until("every Pod to be up to date", lambda: fleet._status().get("updatedNumberScheduled") == len(NODES), 60)
    assert daemon_sets.load(fleet.api).daemon_set["spec"]["updateStrategy"]["type"] == "OnDelete"
    assert Counter(fleet.started) == dict.fromkeys(NODES, 1)


def test_a_kill_after_each_write_is_resumed(fleet):
    kills = 0
    for _run in range(100):
        fleet.before_write = mock.Mock(side_effect=[None, Killed])
        try:
            with mock.patch.object(fleet.refit, "delete", delete_if_present(fleet)):
                fleet.finalize()
            break
        except Killed:
            kills += 1
    fleet.assert_merged()
    assert kills >= 6 * len(NODES)
    assert (fleet.most_pods_on_a_node, fleet.most_unsynced) == (1, 1)
    assert Counter(fleet.started) == dict.fromkeys(NODES, 1)


def delete_if_present(fleet, delete=client.Api.delete):
    """Deleting what is gone changes nothing, and must not use up a run's one write."""
    return lambda path, **options: bool(fleet.api.find(path)) and delete(fleet.refit, path, **options)


def test_a_pod_that_does_not_sync_gives_its_node_back_and_stops_the_rest(fleet):
    untouched = runs(fleet.api, "c", SECOND)
    fleet.never_syncs = {"b"}
    with pytest.raises(RefitError, match=f"on b, Pod .* has not finished a sync. Node b is left to the DaemonSet {SECOND}"):
        fleet.finalize(timeout=10)
    runs(fleet.api, "b", SECOND)
    assert runs(fleet.api, "c", SECOND) == untouched
    fleet.never_syncs = set()
    fleet.finalize()
    fleet.assert_merged()
    assert (fleet.most_pods_on_a_node, fleet.most_unsynced) == (1, 1)


def test_a_node_that_is_not_ready_keeps_its_pod_until_it_is(fleet, cluster):
    pod = runs(fleet.api, "a", SECOND)
    cluster.report("/api/v1/nodes/a", conditions=[{"type": "Ready", "status": "False"}])
    with pytest.raises(Refusal, match="a not handed over"):
        fleet.finalize(2)
    assert [item["metadata"]["uid"] for item in daemon_sets.pods_on(fleet.api, "a")] == [pod]
    assert fleet.labels("b") == fleet.labels("c") == {}
    cluster.report("/api/v1/nodes/a", conditions=READY)
    fleet.finalize(2)
    fleet.assert_merged()


def test_nodes_may_go_and_join_meanwhile(fleet, cluster):
    def replace_a_node():
        if fleet.api.find("/api/v1/nodes/b") and HANDOVER_LABEL in fleet.labels("b"):
            fleet.api.delete("/api/v1/nodes/b")
            cluster.add_node("d")

    fleet.before_write = replace_a_node
    fleet.finalize()
    fleet.assert_merged("acd")
    assert fleet.most_pods_on_a_node == 1


def test_a_policy_that_is_newer_than_the_split_gets_its_requests(fleet, cluster):
    template = fleet.before.daemon_set["spec"]["template"]
    with cluster.policy(DEMANDS_REQUESTS, lambda api: daemon_sets.try_pod(api, ORIGINAL, template)):
        fleet.finalize(3)
        fleet.assert_merged()


def test_two_proxies_on_each_node_are_made_one(fleet):
    api = fleet.api
    api.request("PATCH", f"{CONFIG_MAPS}/{ORIGINAL}", {"data": api.get(f"{CONFIG_MAPS}/{SECOND}")["data"]})
    spec = {"updateStrategy": fleet.before.daemon_set["spec"]["updateStrategy"], "template": {"spec": {"affinity": None}}}
    api.request("PATCH", f"{DAEMON_SETS}/{ORIGINAL}", {"spec": spec})
    wait_until("both Pods on each node", lambda: len(fleet.pods) == 2 * len(NODES), 60)
    overlapping = set(fleet.pods)
    fleet.never_syncs = {"a"}
    with pytest.raises(RefitError, match=f"Node a is left to the DaemonSet {SECOND}"):
        fleet.finalize(timeout=5)
    wait_until("both Pods again", lambda: len(fleet.pods) == 2 * len(NODES), 60)
    fleet.never_syncs = set()
    fleet.finalize()
    fleet.assert_merged()
    assert not overlapping & set(fleet.pods)
    assert fleet.most_unsynced == 1
