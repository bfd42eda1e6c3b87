"""The objects of Longhorn, Rook and CloudNativePG in the shape of their own sources, and stand-ins for what operators do with Pods.

No real operator runs. A stand-in has a `sync`, which a test repeats.
"""

import contextlib
from datetime import datetime, timezone

from lab.process import wait_until
from plugins.plugin_utils.api import objects
from plugins.plugin_utils.api.errors import ApiError

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# By plural: the group, the version, the kind and the scope.
RESOURCES = {
    "volumes": ("longhorn.io", "v1beta2", "Volume", "Namespaced"),
    "replicas": ("longhorn.io", "v1beta2", "Replica", "Namespaced"),
    "cephclusters": ("ceph.rook.io", "v1", "CephCluster", "Namespaced"),
    "clusters": ("postgresql.cnpg.io", "v1", "Cluster", "Namespaced"),
    "kafkas": ("kafka.strimzi.io", "v1beta2", "Kafka", "Namespaced"),
    "nodehealthchecks": ("remediation.medik8s.io", "v1alpha1", "NodeHealthCheck", "Cluster"),
}
HEALTHY_PG, WAITING_PG = "Cluster in healthy state", "Waiting for the instances to become active"


@contextlib.contextmanager
def served(api):
    """Has the API server serve those resources. Their status is no subresource, so that one write sets it."""

    def groups():
        return {group["name"] for group in api.get("/apis")["groups"]}

    for plural, (group, version, kind, scope) in RESOURCES.items():
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        spec = {"group": group, "scope": scope, "names": {"plural": plural, "kind": kind}, "versions": versions}
        api.create(_CRDS, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
    for plural, (group, version, _kind, _scope) in RESOURCES.items():
        root = f"/apis/{group}/{version}"
        wait_until(
            plural, lambda root=root, plural=plural: plural in [item["name"] for item in (api.find(root) or {}).get("resources", [])]
        )
    wait_until("the groups", lambda: groups() >= {row[0] for row in RESOURCES.values()})
    try:
        yield
    finally:
        for plural, (group, *_rest) in RESOURCES.items():
            api.delete(f"{_CRDS}/{plural}.{group}")
        wait_until("the groups to go", lambda: not groups() & {row[0] for row in RESOURCES.values()})


class Custom:
    """One custom object. `add` takes its collection and its body."""

    def __init__(self, api, add, plural, namespace, name, **fields):
        group, version, kind, scope = RESOURCES[plural]
        collection = f"/apis/{group}/{version}/{f'namespaces/{namespace}/' if scope == 'Namespaced' else ''}{plural}"
        metadata = {"name": name, **fields.pop("metadata", {})}
        add(collection, {"apiVersion": f"{group}/{version}", "kind": kind, "metadata": metadata, **fields})
        self._api, self.path, self.name = api, f"{collection}/{name}", f"{kind}/{namespace}/{name}"
        self.owner = owner(f"{group}/{version}", kind, name, api.get(self.path)["metadata"]["uid"])

    def patch(self, **fields):
        self._api.request("PATCH", self.path, fields)


def owner(api_version, kind, name, uid=None):
    return {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid or name, "controller": True}


def longhorn_volume(api, add, namespace, name, nodes):
    for node in nodes:
        spec = {"volumeName": name, "nodeID": node, "active": True, "healthyAt": "2026-01-01T09:00:00Z", "failedAt": ""}
        labels = {"longhornvolume": name, "longhornnode": node}
        Custom(
            api, add, "replicas", namespace, f"{name}-r-{node}", metadata={"labels": labels}, spec=spec, status={"currentState": "running"}
        )
    spec, status = {"numberOfReplicas": len(nodes), "size": "2147483648"}, {"state": "attached", "robustness": "healthy"}
    return Custom(api, add, "volumes", namespace, name, spec=spec, status=status)


def ceph_cluster(api, add, namespace):
    status = {"phase": "Ready", "conditions": [{"type": "Ready", "status": "True"}], "ceph": {"health": "HEALTH_OK"}}
    cluster = Custom(api, add, "cephclusters", namespace, "rook-ceph", spec={"mon": {"count": 3}}, status=status)
    report_ceph(cluster)
    return cluster


def report_ceph(cluster, *checks):
    """Does what Rook does once a minute."""
    cluster.patch(status={"ceph": {"details": None, "health": "HEALTH_WARN"}})
    details = {name: {"severity": "HEALTH_WARN", "message": "…"} for name in checks} or None
    now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
    cluster.patch(status={"ceph": {"health": "HEALTH_WARN" if checks else "HEALTH_OK", "details": details, "lastChecked": now}})


def postgres_cluster(api, add, namespace, instances):
    status = {"phase": HEALTHY_PG, "instances": instances, "readyInstances": instances, "currentPrimary": "pg-1"}
    return Custom(api, add, "clusters", namespace, "pg", spec={"instances": instances}, status=status)


def budget(name, labels, **spec):
    return {"metadata": {"name": name}, "spec": {"selector": {"matchLabels": labels}, **spec}}


def is_cordoned(api, node):
    return bool(api.get(f"/api/v1/nodes/{node}")["spec"].get("unschedulable"))


class Members:
    """Keeps a Pod on each of these nodes, as an operator does with local data. It makes none on a cordoned node."""

    def __init__(self, api, namespace, reference, nodes, labels, spec):
        self._api, self._path = api, f"/api/v1/namespaces/{namespace}/pods"
        self._reference, self._labels, self._spec = reference, labels, spec
        self.node_of = {f"{reference['name']}-{number}": node for number, node in enumerate(nodes, 1)}

    def pods(self):
        return {pod["metadata"]["name"]: pod for pod in self._api.items(self._path) if pod["metadata"]["name"] in self.node_of}

    def ready(self):
        return sorted(name for name, pod in self.pods().items() if objects.is_ready(pod) and not objects.is_leaving(pod))

    def sync(self):
        for name in sorted(self.node_of.keys() - self.pods().keys()):
            if not is_cordoned(self._api, self.node_of[name]):
                metadata = {"name": name, "labels": self._labels, "ownerReferences": [self._reference]}
                self._api.create(self._path, {"metadata": metadata, "spec": {"nodeName": self.node_of[name], **self._spec}})

    def label(self, name, labels):
        with contextlib.suppress(ApiError):
            self._api.request("PATCH", f"{self._path}/{name}", {"metadata": {"labels": labels}})


class Postgres(Members):
    """CloudNativePG: the primary's budget never allows anything, and a cordon of its node moves the role."""

    ROLE = "cnpg.io/instanceRole"

    def __init__(self, api, add, namespace, nodes, spec):
        self.cluster = postgres_cluster(api, add, namespace, len(nodes))
        super().__init__(api, namespace, self.cluster.owner, nodes, {"cnpg.io/cluster": "pg", self.ROLE: "replica"}, spec)
        selector = {"cnpg.io/cluster": "pg", self.ROLE: "primary"}
        add(f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets", budget("pg-primary", selector, minAvailable=1))
        self.primaries = ["pg-1"]
        # Whether the primary's Pod was ever deleted while it had the role.
        self.has_lost_its_primary = False

    def sync(self):
        super().sync()
        primary, ready, pods = self.primaries[-1], self.ready(), self.pods()
        self.has_lost_its_primary |= primary not in pods or objects.is_leaving(pods[primary])
        others = [name for name in ready if not is_cordoned(self._api, self.node_of[name])]
        if is_cordoned(self._api, self.node_of[primary]) and len(ready) == len(self.node_of) and others:
            self.primaries.append(others[0])
            self.label(primary, {self.ROLE: "replica"})
        self.label(self.primaries[-1], {self.ROLE: "primary"})
        phase = HEALTHY_PG if len(ready) == len(self.node_of) else WAITING_PG
        self.cluster.patch(status={"phase": phase, "readyInstances": len(ready) or None, "currentPrimary": self.primaries[-1]})
