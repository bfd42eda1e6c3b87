"""Three nodes that hold data get all four migrations in batches, and go back as a window. The settings would let all go at once.

The kubelets, the daemons and etcd are real. Longhorn, CloudNativePG and the quorum's operator are stand-ins.
"""

import base64
import contextlib
import http.client
import itertools
import json
import time
from pathlib import Path

import pytest

from lab import cluster, watcher
from lab.demo import observe
from lab.layout import BUSYBOX_IMAGE, state_dir
from lab.process import wait_until
from lab.scenario import MACHINES
from plugins.plugin_utils.api import client
from tests import nodes, operators
from tests.integration.cluster import repeating
from tests.playbooks import Run

NODES = [machine.node for machine in MACHINES]
ONE_STOP = ["preStop", "clean", "sidecar", "httpGet", "critical"]
# A member takes longer to start than all else but the first rebuild of each roll.
MEMBER_SECONDS, REBUILD_SECONDS = 20, 60
SELECTORS = ("app=store", "app=member", "cnpg.io/cluster=pg")


def starting_in(seconds):
    main = {
        "name": "main",
        "image": BUSYBOX_IMAGE,
        "command": ["sh", "-c", f"trap exit TERM; (sleep {seconds}; exec httpd -f -p 80) & wait"],
    }
    return {"containers": [{**main, "readinessProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 2, "timeoutSeconds": 10}}]}


class Volume:
    """Longhorn: a replica is lost with its node's cordon, and the first that is lost takes a while to be rebuilt."""

    def __init__(self, api):
        self._api, self._volume = api, operators.longhorn_volume(api, api.create, "default", "pvc-1", NODES)
        self._rebuilt_at = {}
        self.most_missing, self.rebuild_seconds = 0, 0

    def sync(self):
        for node in NODES:
            if operators.is_cordoned(self._api, node):
                self._rebuilt_at[node] = None
            elif self._rebuilt_at.get(node, 0) is None:
                self._rebuilt_at[node], self.rebuild_seconds = time.monotonic() + self.rebuild_seconds, 0
        missing = [node for node, moment in self._rebuilt_at.items() if moment is None or moment > time.monotonic()]
        self.most_missing = max(self.most_missing, len(missing))
        self._volume.patch(status={"robustness": "degraded" if missing else "healthy"})


class Writer:
    """A client of the store, which writes a new key through any member that answers."""

    def __init__(self):
        self.acknowledged, self._count = [], 0

    def write(self):
        self._count += 1
        key = f"key-{self._count}"
        with contextlib.suppress(OSError, http.client.HTTPException):
            if self._ask(MACHINES[self._count % len(MACHINES)], "put", key=key, value="kept"):
                self.acknowledged.append((key, time.monotonic()))

    def keys_on(self, machine):
        return {base64.b64decode(item["key"]).decode() for item in self._ask(machine, "range", key="key-", range_end="key.")["kvs"]}

    def _ask(self, machine, call, **fields):
        with contextlib.closing(http.client.HTTPConnection(machine.address, 3379, timeout=2)) as connection:
            connection.request(
                "POST", f"/v3/kv/{call}", json.dumps({name: base64.b64encode(text.encode()).decode() for name, text in fields.items()})
            )
            answer = connection.getresponse()
            return json.loads(answer.read()) if answer.status == 200 else None


def local_volume(machine):
    cluster.ssh(machine, "mkdir -p /srv/store")
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [machine.node]}]}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "storageClassName": "local", "local": {"path": "/srv/store"}}
    return {"metadata": {"name": machine.node}, "spec": {**spec, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}}


@pytest.fixture(scope="module")
def site():
    with client.connect(str(state_dir() / "super-admin.conf"), None, 60) as api, operators.served(api):
        for machine in MACHINES:
            api.create("/api/v1/persistentvolumes", local_volume(machine))
        peers = ",".join(f"{machine.node}=http://{machine.address}:3380" for machine in MACHINES)
        cluster.kubectl("create", "configmap", "store", f"--from-literal=members={peers}")
        cluster.kubectl("create", "--filename", Path(__file__).parents[1] / "files/workloads.yaml")
        quorum = operators.owner("example.org/v1", "Quorum", "member")
        members = operators.Members(api, "default", quorum, NODES, {"app": "member"}, starting_in(MEMBER_SECONDS))
        postgres, volume = operators.Postgres(api, api.create, "default", NODES, starting_in(0)), Volume(api)
        with repeating(lambda: [part.sync() for part in (members, postgres, volume)], 1):
            for workload in ("daemonset/disk-daemon", "daemonset/critical", "statefulset/store"):
                cluster.kubectl("rollout", "status", workload, "--timeout=300s")
            wait_until("the operators' Pods", lambda: len(members.ready() + postgres.ready()) == 2 * len(NODES))
            yield postgres, volume, Writer()


def roll_under_watch(site, playbook, **variables):
    postgres, volume, writer = site
    kubeconfig, switchovers, earlier = state_dir() / "super-admin.conf", len(postgres.primaries), len(writer.acknowledged)
    volume.rebuild_seconds = REBUILD_SECONDS
    for machine in MACHINES:
        cluster.ssh(machine, "rm -f /srv/stops")
    with contextlib.ExitStack() as stack:
        watches = {selector: stack.enter_context(watcher.ready_pods(kubeconfig, selector)) for selector in SELECTORS}
        with repeating(writer.write):
            run = Run(playbook, batch_size=len(NODES), **variables).succeeds()
        fewest = {selector: min(map(len, moments())) for selector, moments in watches.items()}
    times = [moment for _key, moment in writer.acknowledged[earlier:]]
    print(f"{len(times)} writes in {times[-1] - times[0]:.0f} s, at most {max(b - a for a, b in itertools.pairwise(times)):.1f} s apart")
    assert run.report["run"]["outcome"] == "completed"
    assert (fewest, volume.most_missing) == (dict.fromkeys(SELECTORS, len(NODES) - 1), 1)
    assert len(postgres.primaries) > switchovers and not postgres.has_lost_its_primary
    for machine in MACHINES:
        assert cluster.ssh(machine, "cat /srv/stops").split() == ONE_STOP
        assert {key for key, _moment in writer.acknowledged} <= writer.keys_on(machine)
        assert nodes.is_in_service(machine)
    assert "storage has to recover: Volume/default/pvc-1" in run.output and "did not stop cleanly" not in run.output
    return run


def test_forwards_in_batches(site):
    run = roll_under_watch(site, "refit.k8s.migrate")
    (store,) = (item for item in run.report["plan"]["workloads"] if item["workload"] == "StatefulSet/default/store")
    assert (store["effect"], store["at_once"], store["replicas"]) == ("pinned", 1, 3)
    assert all(observe(machine) == nodes.migrated() for machine in MACHINES)


def test_back_as_a_window(site):
    roll_under_watch(site, "refit.k8s.rollback", pacing="window")
    assert not any(observe(machine)["cgroup"] == "v2" for machine in MACHINES)
