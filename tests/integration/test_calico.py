"""Calico's objects on a real API server. Felix itself does not run."""

import pytest

from lab import control_plane
from lab.process import wait_until
from plugins.plugin_utils.api import client
from plugins.plugin_utils.migrations.kube_proxy import calico
from plugins.plugin_utils.roll import survey

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/refit-assess"


def install(cluster, group, version, container, **configurations):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"plural": "felixconfigurations", "kind": "FelixConfiguration"}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": names,
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    name, collection = f"felixconfigurations.{group}", f"/apis/{group}/{version}/felixconfigurations"
    wait_until("an earlier test's CRD to go", lambda: not cluster.api.find(f"{CRDS}/{name}"), 60)
    cluster.add(CRDS, {"metadata": {"name": name}, "spec": spec})
    wait_until("the CRD", lambda: cluster.api.find(collection), 60)
    for own_name, own in configurations.items():
        body = {"apiVersion": f"{group}/{version}", "kind": "FelixConfiguration", "metadata": {"name": own_name}, "spec": own}
        cluster.api.request("POST", collection, body)
    labels = {"k8s-app": "calico-node"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "calico-node", **container}]}}
    body = {"metadata": {"name": "calico-node"}, "spec": {"selector": {"matchLabels": labels}, "template": template}}
    cluster.add(f"/apis/apps/v1/namespaces/{cluster.namespace}/daemonsets", body)


@pytest.fixture
def seen(cluster, control_plane_dir):
    """Returns each node's mode and the cluster's facts, under the shipped role."""
    control_plane.grant_refits_roles(control_plane_dir)
    for name in "ab":
        cluster.add_node(name)

    def read():
        with client.connect(str(control_plane_dir / "assess.conf"), None, 10) as api:
            facts = survey.of_cluster(api)
        return [calico.on_node(facts, name).mode for name in "ab"], facts

    yield read
    for name in ("crd.projectcalico.org", "projectcalico.org"):
        cluster.api.delete(f"{CRDS}/felixconfigurations.{name}")
        wait_until("the CRD to go", lambda name=name: not cluster.api.find(f"{CRDS}/felixconfigurations.{name}"), 60)


@pytest.mark.parametrize(("group", "version"), [("crd.projectcalico.org", "v1"), ("projectcalico.org", "v3")])
def test_a_nodes_own_configuration_is_read_under_either_group(cluster, seen, group, version):
    install(
        cluster, group, version, {"image": "r.example:5000/calico/node:v3.32.1"}, default={}, **{"node.b": {"nftablesMode": "Disabled"}}
    )
    modes, facts = seen()
    assert (modes, facts["unread"], len(list(calico.without_api_address(facts)))) == (["Auto", "Disabled"], {}, 1)


def test_the_environment_wins_also_from_a_config_map(cluster, seen):
    data = {"FELIX_NFTABLESMODE": "Disabled", "KUBERNETES_SERVICE_HOST": "192.0.2.1"}
    cluster.add(f"/api/v1/namespaces/{cluster.namespace}/configmaps", {"metadata": {"name": "settings"}, "data": data})
    container = {"image": "calico/node:v3.32.1", "envFrom": [{"configMapRef": {"name": name}} for name in ("absent", "settings")]}
    install(cluster, "crd.projectcalico.org", "v1", container, default={"nftablesMode": "Auto"})
    modes, facts = seen()
    assert (modes, list(calico.without_api_address(facts))) == (["Disabled"] * 2, [])


def test_without_the_right_to_list_them_felixs_mode_is_unknown(cluster, seen):
    install(cluster, "crd.projectcalico.org", "v1", {"image": "calico/node:v3.32.1"}, default={"nftablesMode": "Auto"})
    rules = cluster.api.get(ROLE)["rules"]
    cluster.api.request("PATCH", ROLE, {"rules": [rule for rule in rules if "felixconfigurations" not in rule["resources"]]})
    try:
        wait_until("the role to hold", lambda: "felixconfigurations" in seen()[1]["unread"], 60)
        assert seen()[0] == ["unknown"] * 2
    finally:
        cluster.api.request("PATCH", ROLE, {"rules": rules})
