"""The static_pod module, through ansible-playbook, on a node image and with a real API server."""

import json
from pathlib import Path

import pytest
import yaml

from lab.process import wait_until
from plugins.plugin_utils.api import client
from plugins.plugin_utils.migrations.static_pods import gate, sources
from plugins.plugin_utils.plan import node_facts
from tests.images import KUBELET_CONFIG, Image
from tests.leaks import all_text, leaks
from tests.playbooks import Run, node_python
from tests.static_pods import mounting, secret

SCENARIO = Path(__file__).parents[2] / "molecule" / "static_pods"
MANIFEST = "/etc/kubernetes/manifests/sample.yaml"
WAIVERS = dict.fromkeys(["static_pods.shell_wrapper", "static_pods.pull_secret"], "a test")
OBJECTS = [
    item for item in yaml.safe_load((SCENARIO / "files/objects.yaml").read_text())["items"] if item["kind"] in ("Secret", "ConfigMap")
][:3]


@pytest.fixture
def node(tmp_path, cluster):
    """The lab scenario's sample Pod and its objects, in the test's own namespace."""
    image = Image(tmp_path / "root")
    image.write("/var/lib/kubelet/config.yaml", KUBELET_CONFIG + f"featureGates: {{{gate.GATE}: false}}\n")
    image.write("/root/.docker/config.json", '{"auths": {"other.example": {"password": "lab-marker-other"}}}')
    text = (SCENARIO / "files/sample.yaml").read_text().replace("  labels:", f"  namespace: {cluster.namespace}\n  labels:")
    image.write(MANIFEST, text.replace("      env:\n", "      env:\n        - {name: INLINE, value: lab-marker-inline}\n"))
    for item in OBJECTS:
        cluster.add(
            f"/api/v1/namespaces/{cluster.namespace}/{item['kind'].lower()}s", {**item, "metadata": {"name": item["metadata"]["name"]}}
        )
    return image


@pytest.fixture
def convert(node, tmp_path, kubeconfig):
    def run(*flags, **options):
        defaults = {"root": str(node.root), "kubelet_version": "1.34.3", "waivers": WAIVERS, "kubeconfig": kubeconfig}
        tasks = [{"refit.k8s.static_pod": {**defaults, **options}}, {"refit.k8s.node_info": {"root": str(node.root)}}]
        (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
        local = ("-i", "image,", "-c", "local", "-e", f"ansible_python_interpreter={node_python()}")
        return Run(tmp_path / "play.yml", *local, "-vvvv", "--diff", *flags)

    return run


def rotate(cluster, **values):
    cluster.api.request("PATCH", f"/api/v1/namespaces/{cluster.namespace}/secrets/sample", {"stringData": values})


def snapshot_of(api, node):
    facts = node_facts.describe(node.read())
    return facts, sources.for_snapshot(api, {"image": facts})


def test_a_pod_is_previewed_converted_and_refreshed_and_no_output_holds_a_secret(cluster, node, convert):
    before = node.tree()
    runs = [convert("--check").succeeds()]
    assert node.tree() == before

    runs.append(convert().succeeds())
    pod = yaml.safe_load((node / MANIFEST).read_text())
    cluster.api.request("POST", cluster.pods, pod, {"dryRun": "All", "fieldValidation": "Strict"})
    assert not leaks((node / MANIFEST).read_text().replace("lab-marker-inline", ""), b"lab-marker")
    assert (node / "/var/lib/kubelet/config.yaml").read_text() == KUBELET_CONFIG
    token = node / f"/var/lib/refit-static-pods/{cluster.namespace}_sample/secret/token"
    assert token.read_bytes() == OBJECTS[0]["stringData"]["token"].encode()

    rotate(cluster, token="lab-marker-two")
    runs.append(convert(waivers={}).succeeds())
    assert token.read_text() == "lab-marker-two"
    assert "changed=0" in convert().succeeds().output
    assert not leaks(all_text(*(run.report_dir.parent for run in runs)) + json.dumps(snapshot_of(cluster.api, node)), b"lab-marker")


def test_the_layout_for_env_files_is_what_the_api_server_validates(cluster, node, convert):
    """The API server is 1.34 with the gate off. It would drop fileKeyRef, so the entries that use it are left out."""
    rotate(cluster, token="lab-marker-plain")
    convert(kubelet_version="v1.35.1", copy_image="registry.example/cp:1").succeeds()
    pod = yaml.safe_load((node / MANIFEST).read_text())
    main = pod["spec"]["containers"][0]
    assert [entry["name"] for entry in main["env"] if "fileKeyRef" in entry.get("valueFrom", {})] == ["S_key", "S_token", "TOKEN"]
    main["env"] = [entry for entry in main["env"] if "fileKeyRef" not in entry.get("valueFrom", {})]
    accepted = cluster.api.request("POST", cluster.pods, pod, {"dryRun": "All", "fieldValidation": "Strict"})
    assert accepted["spec"]["initContainers"][0]["image"] == "registry.example/cp:1"


def test_a_refusal_changes_nothing_and_shows_no_value(node, convert):
    before = node.tree()
    output = convert(kubelet_version="1.35.0").fails().output
    assert "S_token holds an apostrophe" in output
    assert "static_pods.shell_wrapper: " in convert(waivers={}).fails().output
    assert node.tree() == before
    assert not leaks(output, b"lab-marker")


def test_given_objects_stay_out_of_the_output_and_a_manifest_is_no_template(cluster, node, convert):
    manifest = mounting({"secret": {"secretName": "s", "items": [{"key": "key", "path": "{{ 6 * 7 }}"}]}})
    manifest["spec"]["containers"][0]["args"] = ["{{ undefined }}", "{% if %}"]
    node.write(MANIFEST, json.dumps(manifest))
    outputs = [convert(objects=given).fails().output for given in ("lab-marker", [{**secret(), "data": {"key": "lab-marker!"}}])]
    outputs.append(convert(objects=[secret(key="lab-marker")]).succeeds().output)
    assert not leaks("".join(outputs), b"lab-marker")
    assert (node / "/var/lib/refit-static-pods/default_p/v/{{ 6 * 7 }}").read_text() == "lab-marker"
    assert json.loads((node / MANIFEST).read_text())["spec"]["containers"][0]["args"] == ["{{ undefined }}", "{% if %}"]


def test_a_key_takes_the_place_of_the_folder_that_its_sub_path_had(cluster, node, convert):
    node.write(
        MANIFEST,
        (node / MANIFEST).read_text().replace("{name: absent, mountPath: /in/absent}", "{name: secret, mountPath: /a, subPath: late}"),
    )
    place = node / f"/var/lib/refit-static-pods/{cluster.namespace}_sample/secret/late"
    convert().succeeds()
    assert place.is_dir()
    rotate(cluster, late="here")
    convert("--check").succeeds()
    convert().succeeds()
    assert place.read_text() == "here"


def test_the_right_to_get_by_name_is_enough_and_without_it_the_secret_is_forbidden(cluster, node, kubeconfig, tmp_path):
    namespaced = f"namespaces/{cluster.namespace}"
    config = yaml.safe_load(Path(kubeconfig).read_text())
    config["users"][0]["user"] = {
        "token": cluster.api.request("POST", f"/api/v1/{namespaced}/serviceaccounts/default/token", {"spec": {}})["status"]["token"]
    }
    (tmp_path / "narrow.conf").write_text(json.dumps(config))
    rule = {"apiGroups": [""], "resources": ["secrets", "configmaps"], "verbs": ["get"], "resourceNames": ["sample"]}
    subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": cluster.namespace}]
    rbac = f"/apis/rbac.authorization.k8s.io/v1/{namespaced}"
    cluster.add(f"{rbac}/roles", {"metadata": {"name": "by-name"}, "rules": [rule]})
    cluster.add(
        f"{rbac}/rolebindings", {"metadata": {"name": "by-name"}, "subjects": subjects, "roleRef": {"kind": "Role", "name": "by-name"}}
    )
    with client.connect(str(tmp_path / "narrow.conf"), None, 10) as narrow:
        wait_until("the role", lambda: snapshot_of(narrow, node)[1][f"Secret/{cluster.namespace}/sample"] == ["empty", "key", "token"], 60)
        found = snapshot_of(narrow, node)[1]
    assert (found[f"Secret/{cluster.namespace}/registry"], found[f"Secret/{cluster.namespace}/absent"]) == ("forbidden", "forbidden")


def test_the_override_leaves_kubeadms_copy_of_the_config(api):
    path = "/api/v1/namespaces/kube-system/configmaps/kubelet-config"
    clean = api.get(path)["data"]["kubelet"]
    api.request("PATCH", path, {"data": {"kubelet": clean + f"featureGates:\n  {gate.GATE}: false\n"}})
    assert gate.GATE in gate.remove_from_kubeadm(api, check_mode=True)
    assert gate.GATE in gate.remove_from_kubeadm(api, check_mode=False)
    assert (api.get(path)["data"]["kubelet"], gate.remove_from_kubeadm(api, check_mode=False)) == (clean, "")


def test_without_pipelining_the_secrets_go_to_the_node_through_no_file_on_the_controller(convert, node, tmp_path, monkeypatch):
    (plugins := tmp_path / "callbacks").mkdir()
    stand_in = Path(__file__).parent / "stand_in/stand_in.py"
    (plugins / "stand_in.py").write_text(
        f"from ansible.plugins.action import ActionBase\ndel ActionBase._transfer_file\n{stand_in.read_text()}"
    )
    monkeypatch.setenv("ANSIBLE_CALLBACK_PLUGINS", str(plugins))
    monkeypatch.setenv("ANSIBLE_PIPELINING", "0")
    assert "cat > " in convert().succeeds().output
    assert "secretName" not in node.host.text(MANIFEST)
