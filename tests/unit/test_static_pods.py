import json

import pytest
import yaml

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.static_pods import manifest
from plugins.plugin_utils.static_pods.manifest import FOLDER, Manifest
from tests.images import CASES, Image


def case(name):
    folder = CASES / "static-pods" / name
    objects = yaml.safe_load((folder / "objects.yaml").read_text()) if (folder / "objects.yaml").exists() else []
    return (folder / "pod.yaml").read_text(), {
        f"{item['kind']}/{item['metadata']['namespace']}/{item['metadata']['name']}": item for item in objects
    }


def convert(text, objects):
    return Manifest("/pod.yaml", text.encode()).edits(objects)


def files(edits):
    return {edit.path.split("/", 5)[5]: (edit.mode, edit.after) for edit in edits if edit.is_secret and "/_" not in edit.path}


def pod(volume, **spec):
    container = {"name": "c", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
    return json.dumps(
        {"kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [container], "volumes": [{"name": "v", **volume}], **spec}}
    )


SECRET = {"Secret/default/s": {"kind": "Secret", "metadata": {"name": "s"}, "data": {"key": "bWFya2Vy"}}}


def test_items_modes_and_mounts_are_kept():
    edits = convert(*case("haproxy-keepalived"))
    assert {path: mode for path, (mode, _content) in files(edits).items()} == {
        "proxy/haproxy.cfg": 0o644,
        "proxy/probe.sh": 0o644,
        "proxy/vrrp.conf": 0o644,
        "vrrp/keepalived.conf": 0o640,
        "vrrp/bin/probe.sh": 0o755,
    }
    assert files(edits)["vrrp/keepalived.conf"][1] == b"vrrp_instance api { virtual_router_id 7 }"
    assert edits[-1].path == "/pod.yaml"
    spec = yaml.safe_load(edits[-1].after)["spec"]
    assert spec["volumes"][1] == {"name": "vrrp", "hostPath": {"path": f"{FOLDER}/kube-system_api-lb/vrrp", "type": "Directory"}}
    assert [container["volumeMounts"][0]["readOnly"] for container in spec["containers"]] == [True, True]
    assert spec["containers"][0]["volumeMounts"][0]["subPath"] == "haproxy.cfg"
    assert convert(edits[-1].after.decode(), {}) == []


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "---\n" + text.rstrip() + "\n---\nkind: Ignored\n",
        lambda text: text.replace("hostNetwork: true", "'hostNetwork':\ttrue").rstrip(),
        lambda text: json.dumps(yaml.safe_load(text)),
        lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
        lambda text: yaml.safe_dump(yaml.safe_load(text), default_flow_style=False, indent=4),
    ],
)
def test_an_ordinary_file_gives_the_same_result_as_a_clean_one(saved):
    text, objects = case("haproxy-keepalived")
    clean, edits = convert(text, objects), convert(saved(text), objects)
    assert edits[:-1] == clean[:-1]
    result = edits[-1].after.decode("utf-8-sig")
    parsed = json.loads(result) if result.startswith("{") else next(yaml.safe_load_all(result.replace("\t", " ")))
    assert parsed == yaml.safe_load(clean[-1].after)
    assert result.count("\r\n") in (0, result.count("\n"))


def test_optional_sources_may_be_missing_and_others_may_not():
    text, objects = case("optional-and-missing")
    edits = convert(text, objects)
    assert files(edits) == {"rules/one.txt": (0o644, b"first")}
    assert f"{FOLDER}/default_exporter/extra" in [edit.path for edit in edits]
    with pytest.raises(Refusal, match="needs Secret/default/extra, which does not exist"):
        convert(text.replace(", optional: true", ""), objects)
    with pytest.raises(Refusal, match="needs the key two of ConfigMap/default/rules"):
        convert(text.replace("      optional: true\n", ""), objects)


def test_fs_group_is_applied_as_the_kubelet_would():
    edits = convert(pod({"secret": {"secretName": "s", "defaultMode": 0o400}}, securityContext={"fsGroup": 2500}), SECRET)
    assert [(edit.mode, edit.gid) for edit in edits[:4]] == [(0o700, None), (0o700, None), (0o2755, 2500), (0o440, 2500)]


def test_look_alikes_are_no_references():
    assert Manifest("/pod.yaml", case("clean-lookalikes")[0].encode()).references == []


@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("etcd-backup-secret-env", "secretKeyRef"),
        ("kube-vip-serviceaccount", "service account"),
        ("projected-fsgroup", "projected secret"),
        ("pull-secret", "image pull secret"),
        ("not-convertible", r"\(data\).*\(vault\).*\(token\).*\(san\)"),
    ],
)
def test_other_references_are_refused_by_name(name, named):
    with pytest.raises(Refusal, match=f"static_pods.reference_unsupported: .*{named}"):
        convert(*case(name))


@pytest.mark.parametrize("path", ["../x", "/etc/shadow", "a/../../x", "..data", "."])
def test_an_item_cannot_be_written_outside_its_folder(path):
    with pytest.raises(Refusal, match="leads out of its volume"):
        convert(pod({"secret": {"secretName": "s", "items": [{"key": "key", "path": path}]}}), SECRET)


def test_a_name_cannot_lead_out_of_the_folder():
    with pytest.raises(Refusal, match="is no valid name"):
        convert(pod({"secret": {"secretName": "s"}}).replace('"p"', '"../../etc"'), SECRET)


def test_a_mount_inside_a_converted_volume_is_refused():
    text = pod({"secret": {"secretName": "s"}}).replace('"/v"}', '"/v"}, {"name": "other", "mountPath": "/v/inner"}')
    with pytest.raises(Refusal, match="/v/inner is mounted inside"):
        convert(text, SECRET)


def test_no_diff_shows_a_secret_or_an_inline_value():
    text = pod({"secret": {"secretName": "s"}}).replace('"name": "c"', '"name": "c", "env": [{"name": "A", "value": "inline \\"pass\\""}]')
    text = text.replace('"name": "c"', '"name": "c", "livenessProbe": {"exec": {"command": ["-a", "inline\\u0026pass"]}}')
    diff = "".join(edit.diff() for edit in convert(text, SECRET))
    assert "hostPath" in diff
    assert not any(value in diff for value in ("marker", "bWFya2Vy", "inline"))


def test_two_files_for_one_pod_are_refused_and_other_files_are_skipped(tmp_path):
    folder = "/shadowing-backup/manifests"
    reading = Image(tmp_path, CASES / "static-pods").read(folder)
    manifests, skipped = manifest.load_all({path: reading.files[path] for path in reading.listings[folder]})
    assert [item.name for item in manifests] == ["dns-cache", "dns-cache", "first"]
    assert skipped == [f"{folder}/list.yaml is no Pod manifest"]
    with pytest.raises(Refusal, match=r"dns-cache.yaml and \S+dns-cache.yaml.bak"):
        manifest.refuse_duplicates(manifests)


@pytest.mark.parametrize(("label", "has_selinux"), [("kernel\0", False), ("system_u:system_r:unconfined_t:s0\0", True)])
def test_selinux_counts_only_with_a_policy(image, label, has_selinux):
    image.write("/sys/fs/selinux/enforce", "0")
    image.write("/proc/self/attr/current", label)
    assert image.read().facts["selinux"] is has_selinux
