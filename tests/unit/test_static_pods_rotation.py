"""Copies that no longer match their source."""

import json

import pytest
import yaml

from plugins.module_utils import restore
from plugins.module_utils.errors import Refusal
from tests.static_pods import COPIES, MANIFEST, MANIFESTS, WRAPPER, Node, config_map, from_secret, mounting, pod, secret

RECORD = f"{COPIES}/_records/default_p.1.json"
CREDENTIALS = "/var/lib/kubelet/config.json"


@pytest.fixture
def node(tmp_path):
    """Converted, with a Secret as a volume and as a variable, and a ConfigMap as variables."""
    manifest = mounting({"secret": {"secretName": "s", "optional": True}})
    manifest["spec"]["containers"][0].update(command=["run"], envFrom=[{"configMapRef": {"name": "m"}}], env=[from_secret("A")])
    node = Node(tmp_path / "root").put(manifest, secret(key="old", other="goes"), config_map(B="1", C="1"))
    node.version, node.at_start = "1.34.3", node.tree()
    node.convert(*WRAPPER, run="first")
    return node


def revision(node):
    return yaml.safe_load(node.text)["metadata"]["annotations"]["refit.k8s/revision"]


def test_a_rotation_is_reported_refreshed_and_undone(node):
    converted = node.tree()
    assert (node.state(), node.findings()) == ("done", {})
    node.objects[0] = secret(key="new", added="comes")
    assert (node.state(), node.findings()["stale"]) == ("ready", f"{MANIFEST}: Secret/default/s has changed")
    assert node.assess().work["host-a"].changes[0].details.new_pods == ["static/default/p-a"]

    assert [(item["is_new"], item["revision"]) for item in node.convert(run="second").pods] == [(True, "2")]
    assert node.copies("v") == {"key": (0o644, b"new"), "added": (0o644, b"comes")}
    assert node.copies("refit-env")["c/variables"][1] == b"export A=new\n"
    assert (node.state(), node.plan().edits(), (node / RECORD).exists()) == ("done", [], False)

    restore.restore(node.host, None, "second", check_mode=False)
    assert node.tree() == converted
    node.convert(run="third")
    restore.restore(node.host, None, None, check_mode=False)
    assert node.tree() == node.at_start


def test_a_run_that_is_cut_off_after_any_write_is_finished_by_the_next(node):
    node.objects[0] = secret(key="new")
    planned = node.plan()
    edits = planned.removals + planned.edits()
    for count in range(len(edits)):
        node.apply(edits[:count], "static_pods", "cut")
        node.convert(run="cut")
        assert (node.state(), node.copies("v"), revision(node) != "1") == ("done", {"key": (0o644, b"new")}, True)
        restore.restore(node.host, None, "cut", check_mode=False)


def test_a_key_that_the_pod_does_not_use_is_no_rotation(node):
    node.put(pod({"env": [from_secret("A")]}), secret(key="same", other="old")).version = "1.35.0"
    node.convert()
    node.objects = [secret(key="same", other="new")]
    assert node.state() == "done"


def test_a_secret_that_was_made_anew_with_the_same_values_restarts_nothing(node):
    node.objects[0]["metadata"]["uid"] = "another"
    assert node.state() == "ready"
    assert (node.convert().new_pods, node.state(), revision(node)) == ({}, "done", "1")


def test_the_snapshot_does_not_hold_the_key_of_a_seal(node):
    seals = []
    for uid in ("first-uid", "second-uid"):
        node.objects[0]["metadata"]["uid"] = uid
        node.convert()
        assert uid not in json.dumps(node.snapshot())
        seals.append(node.snapshot()["cluster"]["sources"]["seals"]["Secret/default/s"])
    assert seals[0] != seals[1]


@pytest.mark.parametrize("alter", [lambda path: path.unlink(), lambda path: path.write_text("x"), lambda path: path.chmod(0o600)])
def test_a_copy_that_was_altered_on_the_node_is_repaired(node, alter):
    copies = node.copies("v")
    alter(node / f"{COPIES}/default_p/v/key")
    assert node.findings()["stale"].endswith("/v/key has been altered on the node")
    node.convert()
    assert (node.copies("v"), revision(node)) == (copies, "2")


def test_a_refresh_keeps_what_the_operator_has_changed_since(node):
    manifest = yaml.safe_load(node.text)
    main = manifest["spec"]["containers"][0]
    main["image"], main["env"][0]["value"] = "newer", "mine"
    main["command"].append("--more")
    main["env"].append({"name": "D", "value": "$(C)"})
    node.write(MANIFEST, "# Edited.\n" + yaml.safe_dump(manifest))
    assert node.state() == "done"
    node.objects = [secret(key="new"), config_map(B="2", C="2")]
    node.convert()
    assert node.text.startswith("# Edited.\n")
    expected = [{"name": "C", "value": "2"}, {"name": "B", "value": "mine"}, {"name": "D", "value": "$(C)"}]
    assert node.spec["containers"][0] == {**main, "env": expected}
    assert node.copies("refit-env")["c/variables"][1] == b"export A=new\n"


def test_a_reference_that_is_added_later_is_converted_with_the_others(node):
    manifest = yaml.safe_load(node.text)
    manifest["spec"]["volumes"].append({"name": "w", "configMap": {"name": "m"}})
    node.put(manifest, *node.objects).convert(*WRAPPER)
    assert (set(node.copies("w")), set(node.copies("v")), node.state()) == ({"B", "C"}, {"key", "other"}, "done")


def test_a_renamed_container_blocks_a_refresh_and_nothing_else(node):
    node.write(MANIFEST, node.text.replace("name: c\n", "name: renamed\n"))
    assert node.state() == "done"
    node.objects[0] = secret(key="new")
    assert node.refusal().startswith("static_pods.manifest_edited")


def test_a_manifest_that_is_overwritten_with_its_references_gets_a_new_revision(node):
    node.put(mounting({"secret": {"secretName": "s"}}), *node.objects).convert()
    assert (revision(node), (node / f"{COPIES}/default_p/_env").exists()) == ("2", False)


def test_where_a_source_is_gone_or_forbidden_the_copies_stay(node):
    node.forbidden = ["Secret/default/s"]
    assert (node.state(), list(node.findings()), node.plan().edits()) == ("done", ["rotation_unknown"], [])
    node.forbidden, node.objects = [], node.objects[1:]
    assert (node.state(), list(node.findings()), node.plan().edits()) == ("done", ["not_tracked"], [])
    assert "which does not exist" in node.plan().warnings[0]


@pytest.mark.parametrize(("content", "cause"), [('{"format": 2}', "has format 2"), ("[", "is damaged")])
def test_a_record_that_cannot_be_read_is_named(node, content, cause):
    node.write(RECORD, content)
    assert cause in node.findings()["not_tracked"]
    with pytest.raises(Refusal, match=cause):
        node.plan()


def test_the_copies_of_a_removed_manifest_are_reported(node):
    (node / MANIFEST).unlink()
    assert node.findings() == {"copies_unused": f"{RECORD} and {COPIES}/default_p belong to no manifest"}


def login(name, password):
    return secret(name, **{".dockerconfigjson": json.dumps({"auths": {"registry.example": {"password": password}}})})


def test_a_rotated_pull_secret_replaces_its_own_login_and_no_other(tmp_path):
    node = Node(tmp_path / "root").put(pod(imagePullSecrets=[{"name": "s"}, {"name": "absent"}]), login("s", "old"), login("t", "other"))
    node.write(f"{MANIFESTS}/second.json", json.dumps(pod(name="second", imagePullSecrets=[{"name": "t"}])))
    node.write("/root/.dockercfg", '{"registry.example": {"password": "the node\'s"}}')

    def passwords():
        return {name: entry["password"] for name, entry in json.loads((node / CREDENTIALS).read_text())["auths"].items()}

    node.convert("static_pods.pull_secret")
    expected = {"registry.example": "the node's", "https://registry.example": "old", "http://registry.example": "other"}
    assert passwords() == expected
    node.objects[0] = login("s", "new")
    assert list(node.convert().new_pods) == [MANIFEST]
    assert passwords() == {**expected, "https://registry.example": "new"}
