"""What the API server would refuse is a blocker before the first drain."""

import contextlib
import json

import pytest

from lab import control_plane
from lab.process import wait_until
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import client, dry_runs
from plugins.plugin_utils.migrations.kube_proxy.daemon_sets import CONFIG_MAPS, DAEMON_SETS, PODS
from tests.images import CASES
from tests.rolls import MIGRATED, ORIGINAL

RBAC = "/apis/rbac.authorization.k8s.io/v1"
BARE_POD = {"metadata": {"name": "trial"}, "spec": {"containers": [{"name": "main", "image": "none"}]}}
PROBE = "has(object.metadata.labels) && 'refit.k8s/probe' in object.metadata.labels"


def denying(resource, operation, condition):
    """Refuses the requests for which the condition holds, and a ConfigMap that shows whether it is in force."""
    rules = [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": [resource]}]
    rules.append(
        {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"], "resourceNames": ["trial"]}
    )
    validation = {"expression": f"request.?name.orValue('') != 'trial' && !({condition})", "message": "ask the platform team"}
    policy = {"matchConstraints": {"resourceRules": rules}, "validations": [validation]}
    specs = {"ValidatingAdmissionPolicy": policy, "ValidatingAdmissionPolicyBinding": {"policyName": "own", "validationActions": ["Deny"]}}
    text = "\n---\n".join(json.dumps({"kind": kind, "metadata": {"name": "own"}, "spec": spec}) for kind, spec in specs.items())
    return text, lambda api: api.create(CONFIG_MAPS, {"metadata": {"name": "trial"}})


def state(site):
    proxies = [(item["metadata"]["name"], item["spec"]) for item in site.api.items(DAEMON_SETS)]
    config_maps = [item["metadata"]["name"] for item in site.api.items(CONFIG_MAPS)]
    return (
        site.node.files(),
        site.cluster.node("one")["metadata"]["labels"].get("refit.k8s/kube-proxy"),
        site.record,
        site.is_cordoned,
        site.lock_holder,
        proxies,
        config_maps,
        site.cluster.pod_names(),
    )


def findings(site, prefix="rehearsal."):
    report = json.loads((site.folder / "report" / "report.json").read_text())
    return {item["subject"]: item for item in report["findings"] if item["id"].startswith(prefix)}


@pytest.fixture
def as_role(control_plane_dir):
    control_plane.grant_refits_roles(control_plane_dir)
    return lambda role: client.connect(str(control_plane_dir / f"{role}.conf"), None, 10)


def test_a_policy_that_wants_cpu_requests_admits_refits_pods_and_the_way_back(site):
    containers = site.api.get(f"{DAEMON_SETS}/kube-proxy")["spec"]["template"]["spec"]["containers"]
    with site.cluster.policy((CASES / "clusters/admission-policy.yaml.txt").read_text(), lambda api: api.create(PODS, BARE_POD)):
        assert "kube-proxy gets requests" in site.roll(check_mode=True).completes().diff
        site.roll().completes()
        site.assert_runs(MIGRATED)
        for daemon_set in site.api.items(DAEMON_SETS):
            assert site.api.as_dry_run().create(PODS, {**BARE_POD, "spec": daemon_set["spec"]["template"]["spec"]})
    site.api.modify(f"{DAEMON_SETS}/kube-proxy", lambda _current: {"spec": {"template": {"spec": {"containers": containers}}}})


def test_without_such_a_policy_the_clusters_own_kube_proxy_gets_no_requests(site):
    site.roll(migrations="kube_proxy").completes()
    resources = {
        item["metadata"]["name"]: item["spec"]["template"]["spec"]["containers"][0]["resources"] for item in site.api.items(DAEMON_SETS)
    }
    assert resources == {"kube-proxy": {}, "kube-proxy-refit-nftables": {"requests": {"cpu": "1m", "memory": "16Mi"}}}


@pytest.mark.parametrize(
    ("resource", "operation", "condition", "subject"),
    [
        ("pods", "CREATE", PROBE, "Pod/kube-system/refit-probe"),
        ("pods", "CREATE", "object.metadata.name.startsWith('kube-proxy-refit')", "Pod/kube-system/kube-proxy-refit-nftables"),
        ("daemonsets", "CREATE", "true", "DaemonSet/kube-system/kube-proxy-refit-nftables"),
        ("daemonsets", "UPDATE", "true", "DaemonSet/kube-system/kube-proxy-refit-nftables"),
        ("configmaps", "CREATE", "object.metadata.name.startsWith('kube-proxy')", "DaemonSet/kube-system/kube-proxy-refit-nftables"),
        ("nodes", "UPDATE", "has(object.spec.unschedulable)", "Node/one"),
        ("nodes", "UPDATE", "'refit.k8s/kube-proxy' in object.metadata.labels", "Node/one"),
        ("leases", "CREATE", "object.metadata.name == 'refit'", "Lease/kube-system/refit"),
        ("pods/eviction", "CREATE", "true", "Job/{namespace}/work"),
    ],
)
def test_a_refused_write_is_a_blocker_with_the_policys_message(site, resource, operation, condition, subject):
    site.add_workload()
    before = state(site)
    with (
        site.cluster.policy(*denying(resource, operation, condition)),
        pytest.raises(RefitError, match=r"Nothing was changed. rehearsal.refused"),
    ):
        site.roll()
    ((found, item),) = findings(site).items()
    assert (found, item["severity"]) == (subject.format(namespace=site.cluster.namespace), "blocker")
    assert item["evidence"].endswith("ask the platform team")
    assert state(site) == before


def test_stage_and_check_mode_rehearse_and_assess_only_reads(site, monkeypatch):
    with site.cluster.policy(*denying("pods", "CREATE", PROBE)):
        for command, check_mode in (("stage", False), ("migrate", True)):
            with pytest.raises(RefitError, match=r"could not start its probe Pod on one: .*ask the platform team"):
                site.roll(command, check_mode=check_mode)
        methods, send = set(), site.api.connection.send
        with monkeypatch.context() as patch:
            patch.setattr(site.api.connection, "send", lambda method, *rest: methods.add(method) or send(method, *rest))
            site.roll("assess")
        assert methods == {"GET"}


@pytest.mark.parametrize("cure", ["patch", "namespace"])
def test_the_operator_can_fit_the_probe_to_a_policy(site, cure):
    patch = {
        "metadata": {"labels": {"team": "platform"}},
        "spec": {"containers": [{"name": "probe", "resources": {"limits": {"cpu": "1"}}}]},
    }
    wanted = "'team' in object.metadata.labels && 'cpu' in object.spec.containers[0].resources.limits"
    variables = {"probe_patch": patch} if cure == "patch" else {"probe_namespace": site.cluster.namespace}
    with site.cluster.policy(*denying("pods", "CREATE", f"{PROBE} && request.namespace == 'kube-system' && !({wanted})")):
        site.roll(**variables).completes()
    site.assert_runs(MIGRATED)


def test_under_a_limit_range_with_a_minimum_refits_pods_take_its_defaults(site):
    limit = {"type": "Container", "min": {"cpu": "10m"}, "defaultRequest": {"cpu": "20m"}}
    site.cluster.add("/api/v1/namespaces/kube-system/limitranges", {"metadata": {"name": "floor"}, "spec": {"limits": [limit]}})
    wait_until("the default", lambda: site.api.as_dry_run().request("POST", PODS, BARE_POD)["spec"]["containers"][0]["resources"], 60)
    site.roll(check_mode=True).completes()
    assert findings(site) == {}


def test_a_rollback_goes_on_where_no_probe_pod_is_admitted_before_the_drain(site):
    site.roll(migrations="containerd").completes()
    with contextlib.ExitStack() as policy:
        policy.enter_context(site.cluster.policy(*denying("pods", "CREATE", PROBE)))
        site.roll("rollback", {"Drain": policy.close}, waivers={"rehearsal.refused": "this node is the cause"}).completes()
    site.assert_runs(ORIGINAL)


def test_a_missing_namespace_and_a_bad_selector_are_found_before_the_drain(site):
    with pytest.raises(RefitError, match="Nothing was changed"):
        site.roll(probe_namespace="nowhere", drain_wait={"app in": 60})
    assert set(findings(site)) == {"Pod/nowhere/refit-probe", "refit_drain_wait"}


def test_the_shipped_roles_pass_and_each_right_that_they_lose_is_named(site, as_role):
    site.add_workload()
    role = f"{RBAC}/clusterroles/refit-migrate"
    rules = site.api.get(role)["rules"]
    with as_role("migrate") as api:
        site.roll(check_mode=True, api=api).completes()
        assert findings(site) == {}
        fewer = [rule for rule in rules if rule["resources"] not in (["pods/eviction"], ["volumeattachments"])]
        site.api.request("PATCH", role, {"rules": fewer})
        try:
            wait_until("the change", lambda: not dry_runs.is_allowed(api, "list", "volumeattachments.storage.k8s.io"), 60)
            with pytest.raises(RefitError, match="Nothing was changed"):
                site.roll(api=api)
        finally:
            site.api.request("PATCH", role, {"rules": rules})
    assert set(findings(site)) == {f"Job/{site.cluster.namespace}/work", "list/volumeattachments.storage.k8s.io"}
    site.assert_runs(ORIGINAL)


def test_credentials_that_only_read_can_still_stage_and_preview(site, as_role):
    with as_role("assess") as api:
        site.roll("stage", api=api, migrations="containerd").completes()
        site.roll(check_mode=True, api=api, migrations="containerd,kube_proxy").completes()
    assert {subject: item["id"] for subject, item in findings(site).items()} == {"cluster": "rehearsal.skipped"}


def test_an_optional_list_that_gets_a_503_is_named_and_stops_nothing(site):
    group = "monitoring.coreos.com"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "insecureSkipTLSVerify": True}
    body = {"metadata": {"name": f"v1.{group}"}, "spec": {**spec, "service": {"namespace": "default", "name": "gone"}}}
    site.cluster.add("/apis/apiregistration.k8s.io/v1/apiservices", body)

    def is_unavailable():
        with pytest.raises(RefitError) as raised:
            site.api.with_patience(0).get(f"/apis/{group}/v1/podmonitors")
        return "503" in str(raised.value)

    wait_until("the 503", is_unavailable, 60)
    site.roll("assess")
    assert "got 503" in findings(site, "kube_proxy.not_checked")["podmonitors"]["evidence"]
