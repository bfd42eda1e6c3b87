"""The public modules, through ansible-playbook, on a node image."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from lab import control_plane
from tests.images import Image
from tests.playbooks import Run, node_python

RELEASED = json.loads((Path(__file__).parents[1] / "releases/0.2.0/names.json").read_text())["modules"]
MARKER = b"marker-{{ 6 * 7 }}\x00\xff\n"


@pytest.fixture
def play(tmp_path, kubeconfig):
    def run(*tasks):
        defaults = {"group/refit.k8s.api": {"kubeconfig": kubeconfig}}
        (tmp_path / "play.yml").write_text(
            json.dumps([{"hosts": "all", "gather_facts": False, "module_defaults": defaults, "tasks": tasks}])
        )
        return lambda *flags, **options: Run(
            tmp_path / "play.yml", "-i", "image,", "-c", "local", "-e", f"ansible_python_interpreter={node_python()}", *flags, **options
        )

    return run


def expect(module, options, *conditions):
    """The module also has to return all that it did in the last release."""
    returned = [f"result is failed or '{name}' in result" for name in RELEASED[module]["returns"]]
    return {"block": [{f"refit.k8s.{module}": options, "register": "result"}, {"assert": {"that": [*conditions, *returned]}}]}


def test_an_image_is_previewed_edited_once_and_restored(play, cluster, tmp_path):
    image = Image.of_lab_node(tmp_path / "root")
    root, original = {"root": str(image.root)}, image.tree()
    cluster.add(
        "/api/v1/namespaces/kube-system/secrets", {"metadata": {"name": "agent"}, "data": {"token": base64.b64encode(MARKER).decode()}}
    )
    cluster.add("/api/v1/namespaces/kube-system/configmaps", {"metadata": {"name": "agent"}, "data": {"agent.conf": "{{ kept }}"}})
    edits = {
        "cgroup_mode": root,
        "containerd_config": {**root, "target_version": "2.3.4", "cgroup_driver": "systemd"},
        "static_pod": {**root, "path": "/etc/kubernetes/manifests/agent.yaml"},
    }
    edit = play(*[expect(module, options, "result is changed") for module, options in edits.items()])

    assert "+cgroupDriver: systemd" in edit("--check", "--diff").succeeds().output
    assert image.tree() == original and not (image / "/var/lib/refit").exists()

    output = edit("--diff", "-vvvv").succeeds().output
    assert '"update-grub"' in output
    assert "marker-" not in output and base64.b64encode(MARKER).decode() not in output
    assert (image / "/var/lib/refit-static-pods/kube-system_agent/credentials/token").read_bytes() == MARKER
    assert (image / "/var/lib/refit-static-pods/kube-system_agent/settings/agent.conf").read_text() == "{{ kept }}"

    play(
        *[expect(module, options, "result is not changed") for module, options in edits.items()],
        expect("node_info", root, "result.node.kubelet.cgroup_driver == 'systemd'", "result.node.static_pods[0].converted"),
        expect("node_restore", root, "result.reboot_required", "result.commands == ['update-grub']"),
        expect("node_restore", root, "result is not changed"),
    )().succeeds()
    assert image.tree() == original


@pytest.mark.parametrize("first", ["containerd", "cgroup"])
def test_containerd_or_cgroup_is_undone_alone_although_both_rewrote_one_file(play, tmp_path, first):
    image = Image.of_lab_node(tmp_path / "root")
    image.write("/etc/containerd/config.toml", '[plugins.cri.registry.mirrors."docker.io"]\nendpoint = ["https://cache.example"]\n')
    root, original = {"root": str(image.root)}, image.tree()
    kept = {
        "containerd": [
            "facts.containerd.config.has_mirrors",
            "facts.containerd.config.cgroup_driver == facts.kubelet.cgroup_driver == 'systemd'",
        ],
        "cgroup": [
            "not facts.containerd.config.has_mirrors",
            "facts.containerd.config.cgroup_driver == facts.kubelet.cgroup_driver == 'cgroupfs'",
        ],
    }
    play(
        {"refit.k8s.containerd_config": {**root, "target_version": "2.3.4"}},
        {"refit.k8s.containerd_config": {**root, "cgroup_driver": "systemd"}},
        {"refit.k8s.cgroup_mode": root},
        expect("node_restore", {**root, "migrations": [first]}, f"result.migrations == ['{first}']"),
        expect("node_info", root, *(condition.replace("facts", "result.node") for condition in kept[first])),
        expect("node_restore", {**root, "migrations": [first]}, "result is not changed"),
        {"refit.k8s.node_restore": root},
    )().succeeds()
    assert image.tree() == original


def test_a_refusal_names_the_finding_and_writes_nothing(play, tmp_path):
    image = Image.of_lab_node(tmp_path / "root")
    options = {"root": str(image.root), "path": "/etc/kubernetes/manifests", "objects": []}
    message = "static_pods.source_missing: /etc/kubernetes/manifests/agent.yaml: volume credentials needs Secret/kube-system/agent"
    assert message in play({"refit.k8s.static_pod": options})().fails().output
    assert not (image / "/var/lib/refit").exists()


def test_an_empty_option_that_would_reach_further_is_refused(play, tmp_path):
    """In check mode, since without the refusal an empty root would be this machine."""
    root = {"root": str(Image.of_lab_node(tmp_path / "root").root)}
    cases = [(module, {"root": empty}) for module in ("cgroup_mode", "static_pod", "node_restore", "node_info") for empty in ("", None)]
    cases += [("node_restore", {**root, "run": ""}), ("node_restore", {**root, "migrations": ""}), ("cgroup_mode", {**root, "run": ""})]
    cases += [("containerd_config", {**root, "cgroup_driver": "systemd", "path": ""}), ("static_pod", {**root, "path": ""})]
    tasks = [expect(module, options, f"result.msg.startswith('the option {list(options)[-1]} is empty')") for module, options in cases]
    for task in tasks:
        task["block"][0]["ignore_errors"] = True
    harmless = expect("containerd_config", {**root, "cgroup_driver": "systemd", "config_version": ""}, "result is changed")
    play(*tasks, harmless)("--check").succeeds()


def test_awx_credentials_are_enough(cluster, api, control_plane_dir, tmp_path):
    cluster.add_node("one")
    account = {"kind": "ServiceAccount", "name": "default", "namespace": cluster.namespace}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
    cluster.add(
        "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {"metadata": {"name": "awx"}, "subjects": [account], "roleRef": role}
    )
    token = api.request("POST", f"/api/v1/namespaces/{cluster.namespace}/serviceaccounts/default/token", {"spec": {}})["status"]["token"]
    environment = {
        "K8S_AUTH_HOST": api.connection.host,
        "K8S_AUTH_API_KEY": token,
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(control_plane_dir / "pki/ca.crt"),
    }
    tasks = [
        expect("cluster_info", {}, "result.cluster.nodes.one.ready", "result.cluster.kube_proxy.mode == 'ipvs'"),
        expect("cluster_lock", {"holder": "me"}, "result is changed"),
        expect("cluster_lock", {"holder": "me"}, "result is not changed"),
        expect("cluster_lock", {"holder": "you", "state": "stop_requested"}, "result is changed", "result.previous_holder == 'me'"),
        expect("cluster_lock", {"holder": "me", "state": "released"}, "result is changed"),
    ]
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    assert token not in Run(tmp_path / "play.yml", "-vvvv", env=environment).succeeds().output


def test_a_kubeconfig_with_an_exec_plugin_is_enough(play, cluster, control_plane_dir, tmp_path):
    cluster.add_node("one")
    control_plane.grant_refits_roles(control_plane_dir)
    config, version = yaml.safe_load((control_plane_dir / "assess.conf").read_text()), "client.authentication.k8s.io/v1"
    token = config["users"][0]["user"]["token"]
    (tmp_path / "answer").write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}))
    config["users"][0]["user"] = {"exec": {"apiVersion": version, "command": "cat", "args": [str(tmp_path / "answer")]}}
    (tmp_path / "exec.conf").write_text(yaml.safe_dump(config))
    task = expect("cluster_info", {"kubeconfig": str(tmp_path / "exec.conf")}, "result.cluster.nodes.one.ready")
    assert token not in play(task)("-vvvv").succeeds().output


def test_a_missing_library_gets_the_line_that_installs_it(play, tmp_path):
    (tmp_path / "kubernetes.py").write_text("raise ModuleNotFoundError")
    run = play({"refit.k8s.cluster_info": {}})(env={"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}).fails()
    assert re.search(r"lacks the Python library kubernetes\. Run: /\S+ -m pip install -r /\S+/requirements.txt", run.output)


def test_a_client_that_is_too_old_is_named_in_one_line(play, tmp_path):
    (tmp_path / "kubernetes-34.1.0.dist-info").mkdir()
    (tmp_path / "kubernetes-34.1.0.dist-info/METADATA").write_text("Name: kubernetes\nVersion: 34.1.0\n")
    run = play({"refit.k8s.cluster_info": {}})(env={"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"}).fails()
    assert re.search(r"kubernetes 34\.1\.0, and refit needs 37\.0\.0 or later\. Run: /\S+ -m pip install -r ", run.output)


@pytest.mark.parametrize(("kind", "folder"), [("module", "plugins/modules"), ("role", "roles")])
def test_ansible_doc_shows_every_module_and_role(kind, folder):
    names = [path.stem for path in (Path(__file__).parents[2] / folder).iterdir() if path.name != "__pycache__"]
    command = ["ansible-doc", "--type", kind, *[f"refit.k8s.{name}" for name in names]]
    shown = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout.lower()
    assert sorted(re.findall(r"(?m)^> .*?refit\.k8s\.(\w+)", shown)) == sorted(names)


def test_a_module_refuses_what_its_documentation_does_not_list(play):
    cases = {"must be one of": {"node": "a", "state": "gone"}, "missing required": {}, "nodes": {"node": "a", "nodes": "b"}}
    tasks = [expect("node_drain", options, f"'{message}' in result.msg") for message, options in cases.items()]
    for task in tasks:
        task["block"][0]["ignore_errors"] = True
    play(*tasks)().succeeds()


def test_a_drained_node_is_uncordoned_once_and_not_in_check_mode(play, cluster):
    cluster.add_node("a")
    back = {"node": "a", "state": "uncordoned"}
    play(
        expect("node_drain", {"node": "a"}, "result is changed"),
        {**expect("node_drain", back, "result is changed"), "check_mode": True},
        expect("node_drain", back, "result is changed"),
        expect("node_drain", back, "result is not changed"),
    )().succeeds()
    assert not cluster.node("a")["spec"].get("unschedulable")
