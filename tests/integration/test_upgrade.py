"""The upgrade checks that read the API, on a real API server. What a host would report comes from the lab's files."""

import base64
import shlex

import pytest
import yaml

from lab import control_plane
from lab.process import wait_until
from plugins.plugin_utils.api import client
from plugins.plugin_utils.migrations.kube_proxy.daemon_sets import CONFIG_MAPS
from plugins.plugin_utils.model.releases import DATA
from plugins.plugin_utils.roll import survey
from tests import snapshots
from tests.images import Image
from tests.integration.cluster import path_of
from tests.snapshots import found, put, report_of

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
RBAC = "/apis/rbac.authorization.k8s.io/v1"


@pytest.fixture
def look(cluster, tmp_path):
    """Returns a function that takes a snapshot of the cluster, whose Nodes are a and b."""
    for name in "ab":
        cluster.add_node(name, boot_id=f"boot-{name}")
    made_up = snapshots.of_two_nodes(Image.of_lab_node(tmp_path / "root"))

    def take(api=cluster.api, jvm_containers=()):
        return {
            **made_up,
            "cluster": {
                **survey.of_cluster(api, {"host": {"jvms": [{"container_id": name} for name in jvm_containers]}}),
                "sources": made_up["cluster"]["sources"],
            },
        }

    return take


def subjects(report, finding_id):
    """Without the namespace, which is the test's own."""
    return ["/".join(dict.fromkeys((parts[0], parts[-1]))) for parts in (item["subject"].split("/") for item in found(report, finding_id))]


def container(**fields):
    return {"name": "main", "image": "none", **fields}


def add_deployment(cluster, name, replicas=0, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container()], **spec}}
    body = {"metadata": {"name": name}, "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}}
    cluster.add(f"/apis/apps/v1/namespaces/{cluster.namespace}/deployments", body)
    wait_until("its Pods", lambda: len(list(cluster.api.items(cluster.pods, labelSelector=f"app={name}"))) == replicas)


def add_cron_job(cluster, name, **spec):
    job = {"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [container()], **spec}}}}
    body = {"metadata": {"name": name}, "spec": {"schedule": "@yearly", "suspend": True, "jobTemplate": job}}
    cluster.add(f"/apis/batch/v1/namespaces/{cluster.namespace}/cronjobs", body)


def add_driver(cluster, name, **spec):
    cluster.add("/apis/storage.k8s.io/v1/csidrivers", {"metadata": {"name": name}, "spec": spec})


def add_volume(cluster, name, **spec):
    """Reserved for the claim of the same name."""
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteMany"],
        "claimRef": {"namespace": cluster.namespace, "name": name},
        **spec,
    }
    cluster.add("/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})


@pytest.fixture(autouse=True)
def no_leftovers(api):
    """Made before `cluster` and so ended after it: a finalizer holds a volume, and a ReplicaSet outlives its Deployment."""
    yield
    wait_until("the volumes to go", lambda: not any(api.items("/api/v1/persistentvolumes")))
    wait_until("the ReplicaSets to go", lambda: not any(api.items("/apis/apps/v1/replicasets", labelSelector="app")))
    for pod in api.items("/api/v1/pods"):
        api.delete(path_of(pod), gracePeriodSeconds=0)


def test_services_with_prefer_close_or_external_ips(cluster, look):
    specs = {
        "close": {"trafficDistribution": "PreferClose"},
        "zone": {"trafficDistribution": "PreferSameZone"},
        "ips": {"externalIPs": ["192.0.2.7"]},
    }
    for name, spec in {**specs, "balanced": {"type": "LoadBalancer", "loadBalancerIP": "192.0.2.8"}}.items():
        cluster.add(
            f"/api/v1/namespaces/{cluster.namespace}/services", {"metadata": {"name": name}, "spec": {"ports": [{"port": 80}], **spec}}
        )
    snapshot = look()
    report = report_of(snapshot)
    assert (subjects(report, "upgrade.prefer_close"), subjects(report, "upgrade.external_ips")) == (["Service/close"], ["Service/ips"])
    assert [found(report_of(snapshot, target_kubernetes=target), "upgrade.external_ips")[0]["severity"] for target in ("1.35", "1.36")] == [
        "info",
        "warning",
    ]


def test_a_ca_bundle_is_judged_as_the_api_server_judges_it(cluster, look, control_plane_dir):
    certificate = (control_plane_dir / "pki" / "ca.crt").read_bytes()
    broken = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    bundles = {
        "newline": b"\n",
        "text": b"placeholder",
        "broken": broken,
        "empty": b"",
        "valid": certificate,
        "mixed": broken + certificate,
    }
    bundles["crlf"] = b"# ours\r\n" + certificate.replace(b"\n", b"\r\n")
    for name, bundle in bundles.items():
        config = {"url": "https://127.0.0.1:1/", "caBundle": base64.b64encode(bundle).decode()}
        spec = {
            "group": "example.org",
            "scope": "Cluster",
            "names": {"plural": name, "singular": f"one{name}", "kind": f"One{name}"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}],
            "conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": config}},
        }
        cluster.add(CRDS, {"metadata": {"name": f"{name}.example.org"}, "spec": spec})

    def reasons():
        return {crd["metadata"]["name"]: {item["reason"] for item in crd["status"]["conditions"] or []} for crd in cluster.api.items(CRDS)}

    wait_until("the server's verdicts", lambda: all(each & {"InvalidCABundle", "InitialNamesAccepted"} for each in reasons().values()))
    flagged = [subject.partition("/")[2] for subject in subjects(report_of(look()), "upgrade.crd_ca_bundle")]
    assert flagged == ["broken.example.org", "newline.example.org", "text.example.org"]
    assert flagged == sorted(name for name, each in reasons().items() if "InvalidCABundle" in each)


def test_ingress_nginx_but_not_f5s_controller(cluster, look):
    for name, controller in (("community", "k8s.io/ingress-nginx"), ("nginx", "nginx.org/ingress-controller")):
        cluster.add("/apis/networking.k8s.io/v1/ingressclasses", {"metadata": {"name": name}, "spec": {"controller": controller}})
    add_deployment(cluster, "upstream", containers=[container(image="registry.k8s.io/ingress-nginx/controller:v1.13.3")])
    add_deployment(cluster, "mirrored", containers=[container(image="mirror.example/edge:1", args=["/nginx-ingress-controller"])])
    add_deployment(cluster, "ingress-nginx", containers=[container(image="nginx/nginx-ingress:5.2.0")])
    assert subjects(report_of(look()), "upgrade.ingress_nginx") == ["Deployment/mirrored", "Deployment/upstream", "IngressClass/community"]


def test_git_repo_and_in_tree_volumes_also_in_workloads_without_pods(cluster, look):
    git = [{"name": "source", "gitRepo": {"repository": "https://example.org/x.git"}}]
    add_deployment(cluster, "running", replicas=2, volumes=git)
    add_cron_job(cluster, "nightly", volumes=git)
    add_deployment(
        cluster, "git-sync", volumes=[{"name": "gitrepo", "emptyDir": {}}, {"name": "rbd", "csi": {"driver": "rbd.csi.ceph.com"}}]
    )
    cluster.add_pod("inline", "a", owner=None, volumes=[{"name": "data", "cephfs": {"monitors": ["192.0.2.1"]}}])
    add_volume(cluster, "ceph", rbd={"monitors": ["192.0.2.1"], "image": "x"})
    add_volume(cluster, "nfs", nfs={"server": "192.0.2.1", "path": "/"})
    add_volume(cluster, "portworx", portworxVolume={"volumeID": "x"})
    add_volume(cluster, "ebs", awsElasticBlockStore={"volumeID": "vol-1"})
    add_driver(cluster, "ebs.csi.aws.com")
    report = report_of(look())
    assert subjects(report, "upgrade.git_repo") == ["CronJob/nightly", "Deployment/running"]
    assert subjects(report, "upgrade.volume_removed") == ["PersistentVolume/ceph", "Pod/inline"]
    assert subjects(report, "upgrade.volume_driver_missing") == ["PersistentVolume/portworx"]


def test_the_served_versions_of_the_metrics_api_and_a_removed_api(cluster, look):
    def register(version, group):
        spec = {"group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100}
        cluster.add("/apis/apiregistration.k8s.io/v1/apiservices", {"metadata": {"name": f"{version}.{group}"}, "spec": spec})

    register("v1beta2", "custom.metrics.k8s.io")
    report = report_of(look())
    assert found(report, "feature.metrics_api")[0]["evidence"] == "no version of metrics.k8s.io is served"
    assert found(report, "upgrade.api_removed") == []

    register("v1beta1", "metrics.k8s.io")
    register("v1alpha1", "coordination.k8s.io")
    register("v1alpha2", "scheduling.k8s.io")
    report = report_of(look())
    assert found(report, "feature.metrics_api")[0]["evidence"] == "v1beta1 is served; v1, which exists from 1.37, is not registered"
    assert subjects(report, "upgrade.api_removed") == ["APIService/v1alpha1.coordination.k8s.io", "APIService/v1alpha2.scheduling.k8s.io"]


def test_flags_gates_and_versions_of_the_control_plane_and_kube_proxy(cluster, look):
    def add_mirror_pod(namespace, program, version, *flags):
        metadata = {"name": f"{program}-a", "annotations": {"kubernetes.io/config.mirror": "x"}}
        spec = {"nodeName": "a", "containers": [container(image=f"registry.k8s.io/{program}:{version}", command=[program, *flags])]}
        cluster.api.request("POST", f"/api/v1/namespaces/{namespace}/pods", {"metadata": metadata, "spec": spec})

    add_mirror_pod(cluster.namespace, "kube-apiserver", "v1.28.0", "--feature-gates=KMSv2=true")
    report = report_of(look())
    assert subjects(report, "upgrade.control_plane_unseen") == ["cluster"]
    assert found(report, "upgrade.gate_removed") + found(report, "upgrade.skew") == []

    add_mirror_pod("kube-system", "kube-apiserver", "v1.34.3", "--feature-gates=AnyVolumeDataSource=true", "--cloud-provider=hunter2")
    add_mirror_pod("kube-system", "kube-controller-manager", "v1.33.1", "--cloud-provider=external")
    original = cluster.api.get(f"{CONFIG_MAPS}/kube-proxy")["data"]["config.conf"]
    with_gate = yaml.safe_dump({**yaml.safe_load(original), "featureGates": {"SidecarContainers": True}})
    try:
        cluster.api.request("PATCH", f"{CONFIG_MAPS}/kube-proxy", {"data": {"config.conf": with_gate}})
        snapshot = look()
    finally:
        cluster.api.request("PATCH", f"{CONFIG_MAPS}/kube-proxy", {"data": {"config.conf": original}})
    report = report_of(snapshot)
    assert subjects(report, "upgrade.gate_removed") == ["ConfigMap/kube-proxy", "Pod/kube-apiserver-a"]
    assert subjects(report, "upgrade.flag_removed") == ["Pod/kube-apiserver-a"]
    assert subjects(report, "upgrade.skew") == ["Pod/kube-controller-manager-a"]
    assert found(report, "upgrade.control_plane_unseen") == []
    assert "hunter2" not in str(snapshot)


def mounting(claim, level=None, privileged=False, **context):
    options = {"seLinuxOptions": {"level": level}} if level else {}
    return {
        "securityContext": {**options, **context},
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}],
        "containers": [container(securityContext={"privileged": privileged}, volumeMounts=[{"name": "data", "mountPath": "/data"}])],
    }


def with_selinux(snapshot):
    return {**snapshot, "hosts": {host: {**node, "selinux": True} for host, node in snapshot["hosts"].items()}}


def test_selinux_conflicts_now_and_after_a_drain(cluster, look):
    add_driver(cluster, "in.example.org", seLinuxMount=True)
    add_driver(cluster, "out.example.org")
    pairs = {
        "levels": ("a", {"level": "s0:c2"}),
        "privileged": ("a", {"level": "s0:c1", "privileged": True}),
        "unlabelled": ("a", {}),
        "recursive": ("a", {"level": "s0:c1", "seLinuxChangePolicy": "Recursive"}),
        "apart": ("b", {"level": "s0:c2"}),
        "same": ("a", {"level": "s0:c1"}),
        "typed": ("a", {"seLinuxOptions": {"level": "s0:c1", "type": "container_t"}}),
        "other-driver": ("a", {"level": "s0:c2"}),
    }
    for name, (node, second) in pairs.items():
        add_volume(cluster, name, csi={"driver": "out.example.org" if name == "other-driver" else "in.example.org", "volumeHandle": name})
        cluster.add_pod(f"{name}-1", "a", owner=None, **mounting(name, "s0:c1"))
        cluster.add_pod(f"{name}-2", node, owner=None, **mounting(name, **second))
    for index in "12":
        add_volume(cluster, f"twin-{index}", iscsi={"targetPortal": "192.0.2.1", "iqn": "iqn.2026-01.org.example:a", "lun": 0})
        cluster.add_pod(f"twin-{index}", "a", owner=None, **mounting(f"twin-{index}", f"s0:c{index}"))
    snapshot = look()

    report = report_of(with_selinux(snapshot))
    now = "levels-1 levels-2 privileged-1 recursive-1 twin-1 twin-2 unlabelled-1"
    assert subjects(report, "upgrade.selinux_conflict") == [f"Pod/{name}" for name in now.split()]
    assert subjects(report, "upgrade.selinux_conflict_after_drain") == ["Pod/apart-1", "Pod/apart-2"]
    assert subjects(report, "upgrade.selinux_driver") == ["CSIDriver/in.example.org"]
    assert {item["severity"] for item in found(report, "upgrade.selinux_conflict")} == {"blocker"}
    assert {
        item["severity"] for item in found(report_of(with_selinux(snapshot), target_kubernetes="1.36"), "upgrade.selinux_conflict")
    } == {"warning"}
    assert [item for item in report_of(snapshot)["findings"] if "selinux_conflict" in item["id"]] == []


def test_the_patches_apply_and_end_the_conflict(cluster, look, control_plane_dir):
    add_driver(cluster, "in.example.org", seLinuxMount=True)
    add_volume(cluster, "shared", csi={"driver": "in.example.org", "volumeHandle": "x"})
    add_deployment(cluster, "web", **mounting("shared", "s0:c1"))
    add_cron_job(cluster, "backup", **mounting("shared", "s0:c2"))
    conflicts = found(report_of(with_selinux(look())), "upgrade.selinux_conflict_after_drain")
    assert len(conflicts) == 2
    for item in conflicts:
        control_plane.kubectl(control_plane_dir, *shlex.split(item["patch"])[1:])
    assert [item for item in report_of(with_selinux(look()))["findings"] if "selinux_conflict" in item["id"]] == []


def test_jvms_whose_memory_resize_does_not_restart_them(cluster, look):
    policy = [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]
    containers = {
        "by-command": container(command=["/opt/bin/java", "-Dpassword=hunter2"]),
        "by-image": container(image="eclipse-temurin:21", resizePolicy=[{"resourceName": "cpu", "restartPolicy": "RestartContainer"}]),
        "by-variable": container(env=[{"name": "JAVA_TOOL_OPTIONS", "value": "hunter2"}]),
        "by-node": container(),
        "restarts": container(command=["java"], resizePolicy=policy),
        "script": container(image="javascript-runner:1"),
    }
    for name, main in containers.items():
        cluster.add_pod(name, "a", owner=None, containers=[main])
    cluster.report(f"{cluster.pods}/by-node", containerStatuses=[{"name": "main", "containerID": "containerd://abc", "image": "none"}])
    snapshot = look(jvm_containers=["abc"])
    assert subjects(report_of(snapshot), "feature.resize_jvm") == ["Pod/by-command", "Pod/by-image", "Pod/by-node", "Pod/by-variable"]
    assert "hunter2" not in str(snapshot)


def test_volume_health_monitoring(cluster, look):
    assert found(report_of(look()), "feature.volume_health") == []
    add_driver(cluster, "in.example.org")
    add_deployment(
        cluster, "csi", containers=[container(image="registry.k8s.io/sig-storage/csi-external-health-monitor-controller:v0.14.0")]
    )
    report = report_of(put(look(), {"host.kubelet.feature_gates": {"CSIVolumeHealth": True}}))
    assert found(report, "feature.volume_health")[0]["evidence"] == (
        f"for in.example.org: CSIVolumeHealth is on for 1 of 2 inspected nodes, and the health monitor runs in Deployment/{cluster.namespace}/csi"
    )


@pytest.fixture
def look_as_reader(cluster, look, kubeconfig, tmp_path):
    """Returns a function that takes a snapshot with the example's roles, less one resource."""

    def take(without):
        namespace = f"/api/v1/namespaces/{cluster.namespace}"
        token = cluster.api.request("POST", f"{namespace}/serviceaccounts/default/token", {"spec": {}})["status"]["token"]
        (role,) = [item for item in yaml.safe_load((DATA.parent / "rbac/assess.yaml").read_text())["items"] if "rules" in item]
        rules = [{**rule, "resources": ["none" if name == without else name for name in rule["resources"]]} for rule in role["rules"]]
        cluster.add(f"{RBAC}/clusterroles", {"metadata": {"name": "reader"}, "rules": rules})
        reader = {"kind": "ServiceAccount", "namespace": cluster.namespace, "name": "default"}
        binding = {"metadata": {"name": "reader"}, "roleRef": {"kind": "ClusterRole", "name": "reader"}, "subjects": [reader]}
        cluster.add(f"{RBAC}/clusterrolebindings", binding)
        with open(kubeconfig) as file:
            config = yaml.safe_load(file)
        config["users"][0]["user"] = {"token": token}
        (tmp_path / "reader.conf").write_text(yaml.safe_dump(config))
        with client.connect(str(tmp_path / "reader.conf"), None, patience=10) as api:
            wait_until("the roles to count", lambda: len(look(api)["cluster"]["unread"]) <= (without != "nothing"))
            return look(api)

    return take


@pytest.mark.parametrize(
    ("without", "upgrade", "cgroup", "kube_proxy", "stops_migrate"),
    [
        ("nothing", [], "ready", "ready", []),
        ("customresourcedefinitions", ["customresourcedefinitions"], "ready", "ready", []),
        ("pods", ["pods"], "unknown", "unknown", ["pods"]),
        ("services", ["services"], "ready", "unknown", ["services"]),
        ("configmaps", ["kube-proxy"], "ready", "unknown", ["kube-proxy"]),
        ("poddisruptionbudgets", [], "unknown", "unknown", ["poddisruptionbudgets"]),
        ("nodes", ["nodes"], "unknown", "unknown", ["nodes"]),
    ],
)
def test_read_rights_are_enough_and_what_they_lack_is_unknown(look_as_reader, without, upgrade, cgroup, kube_proxy, stops_migrate):
    report = report_of(look_as_reader(without))
    assert subjects(report, "upgrade.not_checked") == upgrade
    assert {(states["cgroup"], states["kube_proxy"]) for states in report["nodes"].values()} == {(cgroup, kube_proxy)}
    assert [
        item["subject"] for item in report["findings"] if (item["scope"], item["severity"]) == ("migration", "blocker")
    ] == stops_migrate
