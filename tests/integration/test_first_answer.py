"""assess with a kubeconfig and no inventory, under the shipped roles. The API server is real, and the kubelets' pages are mocks."""

import pytest

from lab import control_plane
from lab.process import wait_until
from plugins.plugin_utils.api import client
from plugins.plugin_utils.api.errors import ApiError
from tests import kubelets
from tests.integration.test_playbooks import BOOT_ID, STAND_IN
from tests.leaks import all_text, leaks
from tests.playbooks import Run

AGENT = kubelets.pod("agent-one", {**kubelets.WITH_A_SECRET, "containers": [{"name": "main", "env": [{"name": "A", "value": "marker-1"}]}]})
PAGES = {"one": kubelets.pages(1, [AGENT]), "two": kubelets.pages(2)}


@pytest.fixture
def two_nodes(cluster, control_plane_dir):
    control_plane.grant_refits_roles(control_plane_dir)
    cluster.add_node("one", boot_id="one")
    cluster.add_node("two", boot_id=BOOT_ID)
    pods = "/api/v1/namespaces/kube-system/pods"
    wait_until("kube-proxy's Pods", lambda: {pod["spec"].get("nodeName") for pod in cluster.api.items(pods)} >= {"one", "two"}, 120)


@pytest.fixture
def front(two_nodes, control_plane_dir, tmp_path):
    with (
        client.connect(str(control_plane_dir / "assess.conf"), None, patience=60) as api,
        kubelets.serving(tmp_path, PAGES, kubelets.relaying(api)) as front,
    ):
        yield front


def test_the_usual_role_gives_what_the_api_knows_and_asks_no_kubelet(front, cluster, tmp_path):
    kubeconfig, asked = front
    cluster.add_pod("bare", "one", owner=None)
    run = Run("refit.k8s.assess", env={"KUBECONFIG": kubeconfig}, cwd=tmp_path, target_kubernetes="1.38").succeeds()
    print(run.output)
    assert asked == []
    assert run.findings("blocker", "upgrade") == [("upgrade.containerd_1", "one"), ("upgrade.containerd_1", "two")]
    assert {("upgrade.ipvs", "one"), ("upgrade.not_checked", "hosts")} <= set(run.findings("warning", "upgrade"))
    assert run.findings("blocker") == [("drain.bare_pod", f"{cluster.namespace}/bare")]
    assert "rbac/optional/kubelets.yaml" in run.output
    assert "\nNext: ansible-playbook refit.k8s.assess -i inventory" in run.output


def test_the_optional_role_adds_what_the_kubelets_tell_and_the_snapshot_keeps_it(front, control_plane_dir):
    with control_plane.asking_kubelets(control_plane_dir):
        run = Run("refit.k8s.assess", "-vvv", kubeconfig=front[0]).succeeds()
    assert run.findings("blocker", "upgrade") == [("upgrade.cgroup_v1", "one"), ("upgrade.static_pod_references", "one")]
    assert not leaks(all_text(run.report_dir.parent), b"marker-1")
    again = Run("refit.k8s.assess", snapshot=str(run.report_dir / "snapshot.json")).succeeds()
    assert (again.report["findings"], again.report["verdict"]["advice"]) == (run.report["findings"], run.report["verdict"]["advice"])


def test_only_assess_asks_a_kubelet_and_only_where_it_has_read_no_host(front, control_plane_dir):
    kubeconfig, asked = front
    with control_plane.asking_kubelets(control_plane_dir):
        assert Run("refit.k8s.migrate", *STAND_IN, kubeconfig=kubeconfig).fails().report["nodes"]
        assert asked == []
        run = Run("refit.k8s.assess", *STAND_IN, kubeconfig=kubeconfig).succeeds()
    assert {name for name, _page in asked} == {"one"}
    assert ("upgrade.cgroup_v1", "one") in run.findings("blocker", "upgrade")


def test_only_the_optional_role_opens_the_real_proxy_and_only_to_refit_assess(two_nodes, control_plane_dir):
    """The Node has no address, so a request that is let through goes nowhere."""

    def is_forbidden(account):
        with client.connect(str(control_plane_dir / f"{account}.conf"), None, patience=0) as api, pytest.raises(ApiError) as refusal:
            api.relayed("/api/v1/nodes/one/proxy/configz", 60)
        return refusal.value.code == 403

    assert is_forbidden("assess")
    with control_plane.asking_kubelets(control_plane_dir):
        assert (is_forbidden("assess"), is_forbidden("migrate")) == (False, True)


def test_a_static_proxys_mode_is_read_from_its_mirror_pod(cluster, kubeconfig):
    # Without the label of its system, it gets no Pod of the DaemonSet.
    cluster.add("/api/v1/nodes", {"metadata": {"name": "own"}})
    metadata = {"name": "kube-proxy-own", "annotations": {"kubernetes.io/config.mirror": "hash"}}
    container = {"name": "kube-proxy", "image": "hardened:v1.34.3", "command": ["kube-proxy"], "args": ["--proxy-mode=iptables"]}
    cluster.add("/api/v1/namespaces/kube-system/pods", {"metadata": metadata, "spec": {"nodeName": "own", "containers": [container]}})
    report = Run("refit.k8s.assess", kubeconfig=kubeconfig).succeeds().report
    assert report["uninspected"]["nodes"]["own"]["runs"]["kube_proxy"] == "iptables"


def test_a_mistyped_inventory_and_a_missing_kubeconfig_are_errors(tmp_path):
    assert "inventroy does not exist" in Run("refit.k8s.assess", "-i", tmp_path / "inventroy", kubeconfig="/no/such/file").fails().output
    assert "there is no kubeconfig at /no/such/file" in Run("refit.k8s.assess", kubeconfig="/no/such/file").fails().output
