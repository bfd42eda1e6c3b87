"""The cases in tests/cases/static-pods, and how manifests are found and read."""

import json
import os

import pytest
import yaml

from plugins.module_utils import restore, selinux
from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.migrations.static_pods.manifest import Manifest
from tests import snapshots
from tests.images import CASES, KUBELET_CONFIG, Image
from tests.leaks import leaks
from tests.static_pods import COPIES, MANIFEST, MANIFESTS, WRAPPER, Node, config_map, from_secret, mounting, pod, secret

CONFIG = "/var/lib/kubelet/config.yaml"
GATE = "PreventStaticPodAPIReferences"


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "root")


def by_path(planned):
    return {edit.path.split("/", 5)[5]: edit for edit in planned.files if edit.path.count("/") > 4}


def test_case_haproxy_keepalived(node):
    before = node.put_case("haproxy-keepalived").tree()
    assert node.state() == "ready"
    node.convert()
    assert {path: mode for path, (mode, _content) in node.copies("proxy").items()} == dict.fromkeys(
        ["haproxy.cfg", "probe.sh", "vrrp.conf"], 0o644
    )
    assert node.copies("vrrp") == {
        "keepalived.conf": (0o640, b"vrrp_instance api { virtual_router_id 7 }"),
        "bin/probe.sh": (0o755, b"#!/bin/sh\npidof haproxy\n"),
    }
    assert node.spec["volumes"][1] == {"name": "vrrp", "hostPath": {"path": f"{COPIES}/kube-system_api-lb/vrrp", "type": "Directory"}}
    mounts = [container["volumeMounts"][0] for container in node.spec["containers"]]
    assert [(mount["readOnly"], mount.get("subPath")) for mount in mounts] == [(True, "haproxy.cfg"), (True, None)]
    assert (node.state(), node.plan().edits(), os.listdir(node / MANIFESTS)) == ("done", [], ["pod.yaml"])
    restore.restore(node.host, ["static_pods"], None, check_mode=False)
    assert node.tree() == before


def test_case_optional_and_missing(node):
    text = node.put_case("optional-and-missing").text
    node.write(MANIFEST, text.replace(", optional: true", ""))
    assert "needs Secret/default/extra, which does not exist" in node.refusal()
    node.write(MANIFEST, text.replace("      optional: true\n", ""))
    assert "needs the key two of ConfigMap/default/rules" in node.refusal()
    node.write(MANIFEST, text)
    node.forbidden = ["Secret/default/extra"]
    assert node.state() == "unknown"
    with pytest.raises(Refusal, match="source_forbidden"):
        node.plan()
    node.forbidden = []
    node.convert()
    assert (node.copies("extra"), node.copies("rules")) == ({}, {"one.txt": (0o644, b"first")})
    assert (node / f"{COPIES}/default_exporter/extra").is_dir()


def test_case_projected_fsgroup(node):
    node.put_case("projected-fsgroup").write("/etc/selinux/config", "SELINUX=enforcing\nSELINUXTYPE=targeted\n")
    planned = node.plan()
    assert {
        path: (edit.mode, edit.gid, edit.label, edit.after) for path, edit in by_path(planned).items() if path.startswith("bundle")
    } == {
        "bundle": (0o2755, 2500, selinux.LABEL, None),
        "bundle/tls": (0o2755, 2500, selinux.LABEL, None),
        "bundle/tls/client.key": (0o440, 2500, selinux.LABEL, b"FAKE-KEY"),
        "bundle/ca.pem": (0o440, 2500, selinux.LABEL, b"FAKE-CA"),
    }
    assert {edit.path: edit.mode for edit in planned.files}[f"{COPIES}/kube-system_kms"] == 0o700
    assert "selinux" in node.findings()
    node.write("/usr/sbin/semanage", "")
    assert node.state() == "ready"


def test_case_etcd_backup_secret_env(node):
    args = node.put_case("etcd-backup-secret-env").spec["containers"][0]["args"]
    node.version = "1.34.3"
    assert "it has no command in the manifest, args expands $(KEY_ID)" in node.refusal(*WRAPPER)
    node.version = "1.35.0"
    assert (node.state(), "busybox" in node.findings()["copy_image"]) == ("ready", True)
    diff = "".join(edit.diff() for edit in node.convert().edits())
    assert node.copies("refit-env-host") == {"upload.env": (0o644, b"KEY_ID='FAKE-ID'\nKEY_SECRET='FAKE-$(KEY_ID)-$$'\n")}
    assert node.spec["containers"][0]["args"] == args
    assert node.spec["containers"][0]["env"] == [
        {"name": name, "valueFrom": {"fileKeyRef": {"volumeName": "refit-env", "path": "upload.env", "key": name}}}
        for name in ("KEY_ID", "KEY_SECRET")
    ]
    assert node.spec["initContainers"][0]["command"] == ["cp", "/refit-env-host/upload.env", "/refit-env/"]
    assert {"name": "refit-env", "emptyDir": {"medium": "Memory"}} in node.spec["volumes"]
    assert not leaks(node.text + diff + json.dumps(node.snapshot()), b"FAKE-")
    assert not leaks(str(node.tree()), b"FAKE-UNUSED")


def test_case_awkward_env_values(node):
    refusal = node.put_case("awkward-env-values").refusal()
    assert refusal.endswith("container main: CRLF holds a carriage return before a newline, QUOTE holds an apostrophe")
    node.version = "1.34.3"
    assert "a shell does not pass on a variable named dotted.name" in node.refusal(*WRAPPER)
    node.version = "1.35.0"
    del node.objects[0]["data"]["CRLF"], node.objects[0]["data"]["QUOTE"]
    node.convert()
    assert node.copies("refit-env-host")["main.env"][1] == b"LINES='FAKE\n# three\n'\ndotted.name='FAKE-four'\n"
    assert node.spec["containers"][0]["env"][0] == {"name": "EMPTY", "value": ""}


@pytest.mark.parametrize("dropped", ["", "  serviceAccount: vip-announcer\n", "  serviceAccountName: vip-announcer\n"])
def test_case_kube_vip_serviceaccount(node, dropped):
    text = node.put_case("kube-vip-serviceaccount").text
    assert node.put(text.replace(dropped, "")).state() == "ready"
    assert node.convert().pods[0]["is_new"]
    assert node.text == "".join(line for line in text.splitlines(keepends=True) if "serviceAccount" not in line)
    assert not (node / COPIES).exists()
    assert node.snapshot()["hosts"]["host-a"]["static_pods"][0]["converted"]


def test_case_pull_secret(node):
    assert node.put_case("pull-secret").refusal().startswith("static_pods.pull_secret: ")
    assert (node.state(), node.state("static_pods.pull_secret:a")) == ("blocked", "ready")
    assert not leaks("".join(edit.diff() for edit in node.convert("static_pods.pull_secret").edits()) + str(node.snapshot()), b"FAKE-")
    config = node / "/var/lib/kubelet/config.json"
    assert {name: entry["password"] for name, entry in json.loads(config.read_text())["auths"].items()} == {
        "other.example": "FAKE-TWO",
        "private.example": "FAKE-ONE",
    }
    assert (config.stat().st_mode & 0o777, "imagePullSecrets" in node.spec) == (0o600, False)


def test_case_not_convertible(node):
    refusal = node.put_case("not-convertible").refusal()
    assert refusal.endswith(
        "persistentVolumeClaim volume (data), csi volume (vault), projected serviceAccountToken (token), iscsi volume (san)"
    )
    assert node.findings()["references"].count("(") == 5
    assert "DaemonSet" in node.assess().findings[0].fix


def test_case_clean_lookalikes(node):
    assert (node.put_case("clean-lookalikes").findings(), node.state(), node.plan().edits()) == ({}, "done", [])


def test_case_shadowing_backup(node):
    Image(node / MANIFESTS, CASES / "static-pods/shadowing-backup/manifests")
    assert f"{MANIFESTS}/dns-cache.yaml and {MANIFESTS}/dns-cache.yaml.bak define the same Pod" in node.refusal()
    facts = node.snapshot()["hosts"]["host-a"]
    assert [item["name"] for item in facts["static_pods"]] == ["dns-cache", "dns-cache", "first"]
    assert facts["skipped_manifests"] == [
        f"{MANIFESTS}/list.yaml is no Pod manifest",
        f"{MANIFESTS}/two-documents has several documents, and only the first counts",
    ]
    (node / f"{MANIFESTS}/dns-cache.yaml.bak").unlink()
    assert (node.state(), node.plan().edits()) == ("done", [])


def test_two_clean_files_for_one_pod_block_too(node):
    node.put(pod()).write(f"{MANIFEST}~", node.text)
    assert (node.state(), list(node.findings())) == ("blocked", ["duplicate"])


@pytest.mark.parametrize(
    "spec",
    [
        {"resourceClaims": [{"name": "gpu"}]},
        *({"volumes": [{"name": "v", kind: {}}]} for kind in "csi glusterfs persistentVolumeClaim ephemeral azureFile".split()),
        *(
            {"volumes": [{"name": "v", kind: {"secretRef": {"name": "s"}}}]}
            for kind in "cephfs cinder flexVolume iscsi rbd scaleIO storageos".split()
        ),
        *(
            {"volumes": [{"name": "v", "projected": {"sources": [{kind: {}}]}}]}
            for kind in "serviceAccountToken clusterTrustBundle podCertificate".split()
        ),
    ],
)
def test_a_reference_without_a_file_equivalent_blocks(node, spec):
    assert node.put(pod(**spec)).refusal().startswith("static_pods.reference_unsupported")


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "---\n" + text.rstrip() + "\n---\nkind: Ignored\n",
        lambda text: text.replace("hostNetwork: true", "'hostNetwork':\ttrue").replace("0640", "0o640").rstrip(),
        lambda text: json.dumps(yaml.safe_load(text)),
        lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
        lambda text: yaml.safe_dump(yaml.safe_load(text), default_flow_style=False, indent=4),
    ],
)
def test_an_ordinary_file_gives_the_same_result_as_a_clean_one(node, saved):
    clean = node.put_case("haproxy-keepalived").plan()
    node.write(MANIFEST, saved(node.text))
    planned = node.plan()
    assert [edit for edit in planned.files if "_records" not in edit.path] == [edit for edit in clean.files if "_records" not in edit.path]
    result = Manifest(MANIFEST, planned.manifests[0].after)
    assert result.pod == yaml.safe_load(clean.manifests[0].after)
    assert result.text.count("\r\n") in (0, result.text.count("\n"))


def test_comments_order_and_anchors_survive(node):
    node.put(
        "# Ours.\napiVersion: v1\nkind: Pod\nmetadata:\n  name: p\nspec:\n  containers:\n"
        "  - name: a\n    envFrom: &settings\n    - configMapRef: {name: m}  # shared\n    image: i\n"
        "  - name: b\n    envFrom: *settings\n    image: i\n"
        "  volumes:\n  - secret:  # from the vault\n      secretName: s\n    name: v\n",
        config_map(A="on"),
        secret(),
    ).convert()
    assert node.text == (
        '# Ours.\napiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  annotations:\n    refit.k8s/revision: "1"\nspec:\n  containers:\n'
        "  - name: a\n    env:\n      - name: A\n        value: 'on'  # shared\n    image: i\n"
        "  - name: b\n    env:\n      - name: A\n        value: 'on'\n    image: i\n"
        f"  volumes:\n  - # from the vault\n    hostPath:\n      path: {COPIES}/default_p/v\n      type: Directory\n    name: v\n"
    )


@pytest.mark.parametrize(
    ("config", "flags"),
    [("staticPodPath: /srv/one", ""), ("staticPodPath: ../../../srv/one", ""), ("staticPodPath: /other", "--pod-manifest-path=/srv")],
)
def test_the_kubelets_own_path_counts(node, config, flags):
    node.write("/srv/one", json.dumps(pod(serviceAccountName="a")))
    node.write(CONFIG, config)
    node.write("/etc/default/kubelet", f"KUBELET_EXTRA_ARGS={flags}")
    node.read = lambda: Image.read(node, "/var/lib/kubelet/../../../srv/one")
    assert "service account (a)" in node.findings()["references"]


def test_a_linked_manifest_is_edited_where_it_lies_and_a_huge_file_is_skipped(node):
    node.write("/srv/pod.json", json.dumps(pod(serviceAccountName="a")))
    (node / MANIFEST).symlink_to("/srv/pod.json")
    node.write(f"{MANIFESTS}/backup.tar", b"\0" * (11 << 20))
    assert node.convert().skipped == [f"{MANIFESTS}/backup.tar is larger than the kubelet reads"]
    assert ((node / MANIFEST).is_symlink(), json.loads((node / "/srv/pod.json").read_text())) == (True, pod())


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        *((mounting({"secret": {"secretName": "s", "items": [{"key": "key", "path": path}]}}), "leads out of its volume")
          for path in ["../x", "/etc/shadow", "a/../../x", "..data", "."]),
        (mounting({"secret": {"secretName": "s"}}, name="../../etc"), "is no valid name"),
        (mounting({"secret": {"secretName": "../pods"}}), "is no valid name"),
        (mounting({"name": "..", "secret": {"secretName": "s"}}), "is no valid name"),
        (pod({"name": "../c", "env": [from_secret("A")]}), "is no valid name"),
        (mounting({"secret": {"secretName": "s", "defaultMode": 644}}), "the mode 644 is not a number from 0 to 0777"),
        (mounting({"secret": {"secretName": "s", "items": [{"key": "key"}]}}), "lacks the field 'path'"),
        (mounting({"secret": "s"}), "a value of the wrong type"),
        (mounting({"secret": {"secretName": "s", "defaultUser": 5}}), "gives its files an owner"),
        (mounting({"secret": {"secretName": "s"}}, hostUsers=False), "user namespace"),
        ({**pod(serviceAccountName="a"), "metadata": {"name": "p", "uid": "fixed"}}, "metadata.uid"),
    ],
)  # fmt: skip
def test_what_cannot_be_kept_is_refused_by_its_cause(node, manifest, cause):
    assert cause in node.put(manifest, secret(key="x")).refusal()


def test_a_key_cannot_lead_out_of_the_folder(node):
    assert "leads out of its volume" in node.put(mounting({"secret": {"secretName": "s"}}), secret(**{"../x": "x"})).refusal()


def test_mount_points_are_made_inside_a_read_only_volume(node):
    manifest = mounting({"secret": {"secretName": "s"}})
    manifest["spec"]["volumes"] += [{"name": "dir", "emptyDir": {}}, {"name": "file", "hostPath": {"path": "/etc/hosts", "type": "File"}}]
    manifest["spec"]["containers"][0]["volumeMounts"] += [
        {"name": "dir", "mountPath": "/v/a/b/"},
        {"name": "dir", "mountPath": "/v/a/b/not-ours"},
        {"name": "dir", "mountPath": "/vv"},
        {"name": "file", "mountPath": "/v/hosts"},
        {"name": "v", "mountPath": "/w", "subPath": "missing"},
        {"name": "v", "mountPath": "/w/copy", "subPath": "key"},
    ]
    found = {path: edit.after for path, edit in by_path(node.put(manifest, secret(key="x")).plan()).items() if path.startswith("v")}
    assert found == {"v": None, "v/a": None, "v/a/b": None, "v/missing": None, "v/key": b"x", "v/hosts": b"", "v/missing/copy": b""}


def test_in_a_projection_the_later_path_wins_and_downward_items_get_a_volume(node):
    item = {"path": "about/name", "fieldRef": {"fieldPath": "metadata.name"}}
    parts = [{"secret": {"name": "s"}}, {"configMap": {"name": "m"}}, {"downwardAPI": {"items": [item]}}]
    node.put(mounting({"projected": {"defaultMode": 0o440, "sources": parts}}), secret(key="first"), config_map(key="last")).convert()
    assert node.copies("v") == {"key": (0o440, b"last"), "about/name": (0o440, b"")}
    assert node.spec["volumes"][1] == {"name": "v-downward", "downwardAPI": {"items": [{**item, "mode": 0o440}]}}
    mount = {"name": "v-downward", "mountPath": "/v/about/name", "subPath": "about/name", "readOnly": True}
    assert node.spec["containers"][0]["volumeMounts"][1] == mount


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump, lambda data: yaml.safe_dump(data, default_flow_style=None)])
def test_no_diff_and_no_fact_shows_an_inline_value(node, write):
    container = {
        "command": ["run", "--password=marker"],
        "env": [{"name": "A", "value": 'marker "x"'}, from_secret("B")],
        "livenessProbe": {"exec": {"command": ["check", "marker"]}},
    }
    manifest = pod(container, volumes=[{"name": "f", "flexVolume": {"options": {"password": "marker"}}}])
    manifest["metadata"]["annotations"] = {"note": "marker"}
    node.put(write(manifest), secret(key="marker")).version = "1.34.0"
    shown = json.dumps([node.snapshot(), node.assess().diffs]) + "".join(edit.diff() for edit in node.convert(*WRAPPER).edits())
    assert "hostPath" in shown
    assert not leaks(shown + json.dumps(node.snapshot()), b"marker")


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (CONFIG, f"{KUBELET_CONFIG}featureGates:\n  {GATE}: false\n", KUBELET_CONFIG),
        (CONFIG, f"{KUBELET_CONFIG}featureGates: {{{GATE}: true, A: true}}\n", f"{KUBELET_CONFIG}featureGates: {{A: true}}\n"),
        *(
            ("/etc/default/kubelet", f"KUBELET_EXTRA_ARGS={before}\n", f"KUBELET_EXTRA_ARGS={after}\n")
            for before, after in [
                (f"--feature-gates={GATE}=false", ""),
                (f'"--feature-gates={GATE}=false"', '""'),
                (f"\"--v=2 --feature-gates '{GATE}=false' --a=marker\"", '"--v=2 --a=marker"'),
                (f"--feature-gates=A=true,{GATE}=false", "--feature-gates=A=true"),
                (f"--feature_gates={GATE}=false,A=true", "--feature_gates=A=true"),
            ]
        ),
        (
            "/etc/systemd/system/kubelet.service.d/20-own.conf",
            f'[Service]\nExecStart=\nExecStart=/usr/bin/kubelet \\\n  "--feature-gates={GATE}=false" \\\n  --config={CONFIG}\n',
            f"[Service]\nExecStart=\nExecStart=/usr/bin/kubelet \\\n   \\\n  --config={CONFIG}\n",
        ),
    ],
)
def test_the_override_is_removed_from_a_clean_node(node, path, before, after):
    node.put(pod()).write(path, before)
    assert (node.state(), list(node.findings())) == ("ready", ["gate_override"])
    assert "marker" not in node.convert().gate[0].diff()
    assert ((node / path).read_text(), node.state()) == (after, "done")


def test_the_override_goes_last_and_stays_where_manifests_also_come_from_a_url(node):
    config = f"{KUBELET_CONFIG}featureGates: {{{GATE}: false}}\n"
    node.put(mounting({"secret": {"secretName": "s"}}), secret(key="x")).write(CONFIG, config)
    assert [edit.path for edit in node.plan().edits()][-2:] == [MANIFEST, CONFIG]
    node.write(CONFIG, config + "staticPodURL: http://192.0.2.1/\n")
    assert (node.plan().gate, GATE in node.findings()["url"]) == ([], True)


@pytest.mark.parametrize(("label", "has_selinux"), [("kernel\0", False), ("system_u:system_r:unconfined_t:s0\0", True)])
def test_selinux_counts_only_with_a_policy(image, label, has_selinux):
    image.write("/sys/fs/selinux/enforce", "0")
    image.write("/proc/self/attr/current", label)
    assert image.read().facts["selinux"] is has_selinux


@pytest.mark.parametrize(
    ("gates", "version", "expected"),
    [
        ("", "1.33.0", []),
        ("", "1.34.0", ["static_pods.rollback_stops_pod"]),
        (f"{GATE}: false", "1.36.0", []),
        (f"{GATE}: false", "1.37.0", ["static_pods.rollback_gate_unknown"]),
    ],
)
def test_a_rollback_says_what_the_kubelet_will_make_of_it(node, gates, version, expected):
    node.put(pod(serviceAccountName="a")).write(CONFIG, f"{KUBELET_CONFIG}featureGates: {{{gates}}}\n")
    node.convert()
    node.version = version
    result = snapshots.run(node.snapshot(), "rollback", migrations="static_pods")
    assert ([item.id for item in result.findings], result.work["host-a"].changes[0].leaving_pods) == (expected, ("static/default/p-a",))


def test_nodes_with_a_control_plane_pod_go_one_at_a_time(node):
    def batches(labels):
        snapshot = node.put({**pod(serviceAccountName="a"), "metadata": {"name": "p", "labels": labels}}).snapshot()
        for name in "bc":
            facts = snapshot["hosts"]["host-a"]
            snapshot["hosts"][f"host-{name}"] = {**facts, "system": {**facts["system"], "boot_id": name}}
            snapshot["cluster"]["nodes"][name] = {**snapshot["cluster"]["nodes"]["a"], "uid": name, "boot_id": name}
        return snapshots.run(snapshot, migrations="static_pods", batch_size=3).batches

    assert (batches({}), batches({"tier": "control-plane"})) == ([["a"], ["b", "c"]], [["a"], ["b"], ["c"]])
