"""The text of the edits. tests/binaries asks containerd itself what they mean."""

import shutil

import pytest
import tomllib
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.formats.containerd import hosts_files
from plugins.plugin_utils.formats.toml_text import Document, leaves
from tests.containerd_configs import CRI, PATH, RUNC, WAYS_OF_SAVING, convert, load, plan, put_case
from tests.images import CASES, Image

CONVERTIBLE = sorted(path.name for path in (CASES / "containerd").iterdir() if path.name != "docker-packaged-cri-disabled")


def data(image, path=PATH):
    return tomllib.loads((image / path).read_text())


def cri_of(image):
    return data(image)["plugins"]["io.containerd.grpc.v1.cri"]


def found(conversion):
    return {item.id.removeprefix("containerd."): item.evidence for item in conversion.findings}


@pytest.mark.parametrize("name", ["default-dump-edited", "nvidia-drop-in"])
def test_a_file_that_needs_nothing_is_untouched(image, name):
    put_case(image, name)
    assert plan(image).edits() == []


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize("name", CONVERTIBLE)
def test_the_way_of_saving_changes_no_result_and_no_comment_is_lost(tmp_path, name, version):
    results = []
    for way, saved in WAYS_OF_SAVING.items():
        if way != "plain" and name == "default-dump-edited" and version > 2:
            continue
        image = Image(tmp_path / way)
        put_case(image, name, saved)
        before = {path: path.read_bytes() for path in image.root.rglob("*.toml")}
        convert(image, version=version)
        results.append({path.relative_to(image.root): tomllib.loads(path.read_text()) for path in (image / "/etc").rglob("*.toml")})
        assert plan(image, version=version).edits() == []
        for path, content in before.items():
            after = path.read_bytes()
            assert after.count(b"\r\n") == after.count(b"\n") * (way == "crlf")
            assert [line for line in content.splitlines() if b"# " in line and line[line.index(b"# ") :] not in after] == []
    assert results == [results[0]] * len(results)


@pytest.mark.parametrize(
    ("name", "finding", "words"),
    [
        ("default-dump-edited", "defaults_change", "2.4 always enables CDI"),
        ("gvisor-kata", "third_party_shim", "runsc uses io.containerd.runsc.v1, the handler kata-fc"),
        ("nvidia-drop-in", "settings_wake_up", "sandbox_image"),
        ("nvidia-drop-in", "drop_in_version", "99-nvidia.toml"),
        ("version-3-with-old-table", "setting_misplaced", "runc.options.SystemdCgroup"),
        ("versionless-with-v2-names", "settings_kept_off", "runc.options.SystemdCgroup"),
    ],
)
def test_what_the_operator_should_know_is_reported(image, name, finding, words):
    put_case(image, name)
    assert words in found(plan(image))[finding]


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ('disabled_plugins = ["cri"]', "containerd.cri_disabled"),
        ('imports = ["missing.toml"]', "containerd.config_imports: .* missing.toml"),
        ("version = 5", "containerd.config_version"),
        *[(f"version = {value}", "file.unreadable: .*no whole number") for value in ('"2"', "true", "2.0", "[2]")],
        (RUNC + 'options = { CriuPath = "/opt/criu" }', "containerd.setting_removed: .*runtimes.runc.options.CriuPath"),
        (f'version = 2\n[{CRI}.containerd]\nsnapshotter = "aufs"', "containerd.setting_removed: .*aufs"),
        (f'version = 2\n[{CRI}.registry.mirrors.x]\nendpoint = ["https://me:hunter2@a"]', "has a password in its address$"),
        ("version = 2\npassword = hunter2\n", "config.toml, line 2: not valid TOML$"),
        ("version = 2\n[a]\nb = 1\nb = 2\nc = 3\n", "config.toml, line 4: not valid TOML$"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(image, text, refusal):
    image.write(PATH, text)
    with pytest.raises(Refusal, match=refusal):
        plan(image)


def test_a_target_that_cannot_take_the_config_is_refused(image):
    put_case(image, "kubespray-style")
    with pytest.raises(Refusal, match="mirrors_break_target"):
        plan(image, "2.2.1")
    with pytest.raises(Refusal, match="cannot read a config of version 4"):
        plan(image, "2.1.9", 4)


def test_mirrors_and_tls_become_hosts_files_and_the_password_stays_unseen(image):
    put_case(image, "mirrors-path-auth-tls")
    diffs = "".join(edit.diff() for edit in convert(image).edits())
    mirror = {"capabilities": ["pull", "resolve"]}
    everything = {"https://all.example.com": mirror}
    tls = {"ca": "/etc/pki/example/ca.pem", "client": [["/etc/pki/example/node.pem", "/etc/pki/example/node-key.pem"]]}
    files = {path.parent.name: tomllib.loads(path.read_text()) for path in image.root.rglob("hosts.toml")}
    assert files == {
        "docker.io": {
            "server": "https://registry-1.docker.io",
            "host": {
                "https://harbor.example.com/v2/hub-proxy": {**mirror, "override_path": True, **tls},
                "http://cache.example.com:5000": mirror,
            },
        },
        "internal.example.com:5000": {"server": "http://internal.example.com:5000", "host": {}},
        "_default": {"host": everything},
        "quay.io": {"server": "https://quay.io", "host": {}},
        "harbor.example.com": {"server": "https://harbor.example.com", **tls, "host": everything},
        "lab.example.com": {"server": "https://lab.example.com", "skip_verify": True, "host": everything},
    }
    assert next(iter(files["docker.io"]["host"])).startswith("https://harbor")
    auth = {"username": "puller", "password": "placeholder-not-a-secret"}
    assert cri_of(image)["registry"] == {"config_path": "/etc/containerd/certs.d", "configs": {"harbor.example.com": {"auth": auth}}}
    assert "placeholder" not in diffs


def test_a_local_endpoint_without_a_scheme_is_plain_http():
    assert '[host."http://localhost:5000"]' in hosts_files.build({"mirrors": {"r.example": {"endpoint": ["localhost:5000"]}}})["r.example"]


def test_files_that_1x_ignored_in_certs_d_do_not_come_into_force(image):
    put_case(image, "kubespray-style")
    image.write("/etc/containerd/certs.d/quay.io/hosts.toml", 'server = "https://gone.example"')
    convert(image)
    assert cri_of(image)["registry"] == {"config_path": "/etc/containerd/refit-certs.d"}
    image.write(PATH, RUNC)
    assert "settings_wake_up" in found(plan(image)), "no folder is empty"
    shutil.rmtree(image / "/etc/containerd/refit-certs.d")
    assert "settings_wake_up" not in found(convert(image))
    assert cri_of(image)["registry"] == {"config_path": "/etc/containerd/refit-certs.d"}


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "text",
    [
        '[plugins]\n"io.containerd.grpc.v1.cri" = {registry = {configs = {r = {auth = {password = "h\\u0075nter2"}}}}}',
        f'[{CRI}]\n# password = "hunter1"\nregistry.configs.r.auth.password = """\nhunter2"""\nregistry.headers.Authorization = ["hunter3"]',
    ],
)
def test_a_password_on_an_edited_line_is_not_shown(image, text, version):
    image.write(PATH, f"version = 2\n{text}\n")
    assert "nter" not in plan(image, version=version).edits()[0].diff()
    assert "nter2" in convert(image, version=version).config.main.text


@pytest.mark.parametrize(
    "options",
    [
        "",
        "options = {}\n",
        'options = { BinaryName = "/sbin/runc" }  # mine\n',
        'options.BinaryName = "/sbin/#runc"\n',
        f"[{CRI}.containerd.runtimes.runc.options]\nsystemdCgroup = false\n",
        f"[{CRI}.containerd.runtimes.runc.options]\n'SystemdCgroup' = true\nsystemdCgroup = false\n",
        "[metrics]\naddress = ':1338'",
    ],
)
def test_the_driver_is_set_however_the_file_is_written(image, options):
    content = f"# top\n{RUNC}{options}"
    image.write(PATH, content)
    convert(image)
    after = (image / PATH).read_text()
    assert load(image).driver == "systemd"
    assert after.lower().count("systemdcgroup") == max(content.lower().count("systemdcgroup"), 1)
    assert after.startswith("# top") and after.count("#") == content.count("#") and data(image)


def test_the_driver_reaches_1x_through_a_drop_in_that_replaces_the_table(image):
    image.write(PATH, 'imports = [\n  "conf.d/*.toml", # all\n]\n' + RUNC)
    image.write("/etc/containerd/conf.d/a.toml", f"[{CRI}]\nenable_selinux = true\n")
    conversion = load(image)
    conversion.set_driver("systemd")
    assert [edit.after.count(b"SystemdCgroup = true") for edit in conversion.edits()] == [1, 1]


def test_a_dormant_driver_does_not_come_into_force_unasked(image):
    put_case(image, "versionless-with-v2-names")
    assert load(image).driver == "cgroupfs"
    convert(image, driver=None)
    assert (data(image), load(image).driver) == ({}, "cgroupfs")


def test_of_a_file_without_a_version_only_what_was_in_force_is_converted(image):
    image.write(PATH, f'[plugins.cri]\nenable_selinux = true\n[{CRI}]\nsandbox_image = "never:1"\ncontainerd.snapshotter = "zfs"\n')
    convert(image, driver=None, running={"version": "1.7.24", "sandbox_image": "pause:3.8"})
    assert cri_of(image) == {"enable_selinux": True, "sandbox_image": "pause:3.8"}


def test_settings_that_return_with_the_values_in_use_are_no_obstacle(image):
    put_case(image, "nvidia-drop-in")
    assert "settings_wake_up" not in found(plan(image, running={"version": "1.7.24", "sandbox_image": "registry.example.com/pause:3.9"}))


def test_2_4_keeps_a_registrys_credentials(image):
    put_case(image, "mirrors-path-auth-tls")
    convert(image, target="2.4.1")
    assert cri_of(image)["registry"]["configs"]["harbor.example.com"]["auth"]["username"] == "puller"


def test_a_drop_in_of_a_higher_version_takes_the_set_along(image):
    put_case(image, "nvidia-drop-in")
    image.write("/etc/containerd/conf.d/99-nvidia.toml", "version = 3\n")
    convert(image)
    assert data(image)["plugins"]["io.containerd.cri.v1.images"] == {"pinned_images": {"sandbox": "registry.example.com/pause:3.9"}}


@pytest.mark.parametrize("content", [b"", b"# nothing yet\n", b'root = "/srv"'])
def test_no_settings_become_a_small_version_2_file(image, content):
    image.write(PATH, content)
    assert plan(image, driver="cgroupfs").edits() == []
    convert(image)
    assert data(image)["version"] == 2
    assert cri_of(image) == {
        "containerd": {"runtimes": {"runc": {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}}}
    }


def test_defaults_that_move_are_pinned(image):
    image.write(PATH, RUNC)
    convert(image, running={"version": "1.7.24", "sandbox_image": "registry.k8s.io/pause:3.8", "cni_bin_dir": "/usr/lib/cni"})
    assert (cri_of(image)["sandbox_image"], cri_of(image)["cni"]) == ("registry.k8s.io/pause:3.8", {"bin_dir": "/usr/lib/cni"})


TOML = """top = 1 # one
[a]
# two
x = "#"
y.z = [1, # three
  2]
i = { p = 1, q = { r = 2 } }
[b.c]
w = true
[b]
v = 'v'"""
TABLES = st.sampled_from([(), ("a",), ("a", "y"), ("a", "i"), ("a", "i", "q"), ("b",), ("b", "c"), ("new", "deep")])


@given(st.lists(st.tuples(st.sampled_from(["set", "remove", "move"]), TABLES, st.integers(0, 20)), max_size=5))
def test_any_edits_change_only_their_own_keys(steps):
    document = Document("file", TOML)
    expected = dict(leaves(tomllib.loads(TOML)))
    for number, (step, table, pick) in enumerate(steps):
        old, new = sorted(expected)[pick % len(expected)], (*table, f"key {number}")
        if step == "set":
            document.set(new, pick)
            expected[new] = pick
        elif step == "remove":
            document.remove(old)
            del expected[old]
        else:
            document.move(old, new)
            expected[new] = expected.pop(old)
    assert dict(leaves(tomllib.loads(document.text))) == expected
    assert "# one" in document.text and "# two" in document.text


@pytest.mark.parametrize(
    ("table", "snapshotter", "target", "pulls_locally"),
    [
        ("containerd", "native", "2.3.4", True),
        ("containerd", "zfs", "2.1.9", True),
        ("containerd.runtimes.runc", "devmapper", "2.3.4", True),
        ("containerd", "overlayfs", "2.3.4", None),
        ("containerd", "native", "2.0.7", None),
    ],
)
def test_a_snapshotter_that_the_transfer_service_cannot_unpack_for_keeps_the_old_pull_path(
    image, table, snapshotter, target, pulls_locally
):
    image.write(PATH, f'version = 2\n[{CRI}.{table}]\nsnapshotter = "{snapshotter}"\n')
    convert(image, target=target)
    assert load(image).config.get("plugins", "io.containerd.cri.v1.images", "use_local_image_pull") is pulls_locally


@pytest.mark.parametrize("name", ["kind-style", "gvisor-kata"])
def test_a_file_with_another_snapshotter_needs_only_the_old_pull_path(image, name):
    put_case(image, name)
    (edit,) = plan(image).edits()
    assert edit.after == edit.before + b'\n[plugins."io.containerd.cri.v1.images"]\n  use_local_image_pull = true\n'
