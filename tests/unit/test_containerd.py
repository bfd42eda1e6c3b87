import hashlib

import pytest
import tomllib

from plugins.module_utils import containerd_release
from plugins.module_utils.errors import RefitError, Refusal
from plugins.plugin_utils.containerd import artifacts
from plugins.plugin_utils.containerd.config import Config
from tests.images import CASES

CRI = 'plugins."io.containerd.grpc.v1.cri"'
RUNC = f'version = 2\n[{CRI}.containerd.runtimes.runc]\nruntime_type = "io.containerd.runc.v2"\n'


def case(name):
    return (CASES / "containerd" / name / "config.toml").read_bytes()


def convert(content, driver="systemd", running=None):
    config = Config("config.toml", content)
    config.prepare_for_version_2(running)
    config.set_cgroup_driver(driver)
    return config.edits()


def cri_of(edits):
    return tomllib.loads(edits[0].after.decode())["plugins"]["io.containerd.grpc.v1.cri"]


@pytest.mark.parametrize("name", ["kind-style", "default-dump-edited", "kubespray-style", "gvisor-kata"])
def test_a_file_that_needs_nothing_is_untouched(name):
    assert convert(case(name)) == []


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("docker-packaged-cri-disabled", "containerd.cri_disabled"),
        ("nvidia-drop-in", "containerd.config_imports"),
        ("versionless-v1", "containerd.config_version"),
        ("versionless-with-v2-names", "containerd.config_version"),
        ("version-3-with-old-table", "containerd.config_version"),
        ("mirrors-path-auth-tls", "containerd.setting_removed: .*registry.configs.harbor.example.com.tls.ca_file"),
    ],
)
def test_what_would_be_lost_is_refused_by_name(name, refusal):
    with pytest.raises(Refusal, match=refusal):
        convert(case(name))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (RUNC.replace("runc.v2", "runc.v1"), "runtime_type = io.containerd.runc.v1"),
        (RUNC + 'runtime_root = "/run/mine"', "containerd.runtimes.runc.runtime_root"),
        (f"version = 2\n[{CRI}]\nsystemd_cgroup = true", "systemd_cgroup"),
        (f'version = 2\n[{CRI}.registry]\nconfig_path = "/a:/b"', "config_path"),
    ],
)
def test_a_removed_setting_is_named(text, named):
    with pytest.raises(Refusal, match=named):
        convert(text.encode())


def test_every_runc_handler_and_no_other_gets_the_driver():
    handlers = cri_of(convert(case("gvisor-kata"), "cgroupfs"))["containerd"]["runtimes"]
    assert {name: handler.get("options", {}).get("SystemdCgroup") for name, handler in handlers.items() if "runc" in name} == {
        "runc": False
    }
    assert not any("SystemdCgroup" in handler.get("options", {}) for name, handler in handlers.items() if name != "runc")
    handlers = cri_of(convert(case("aks-style-headers-no-driver")))["containerd"]["runtimes"]
    assert [handler["options"]["SystemdCgroup"] for handler in handlers.values()] == [True, True]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "options = {}\n",
        'options = { BinaryName = "/sbin/runc" }  # mine\n',
        'options.BinaryName = "/sbin/runc"\n',
        f"[{CRI}.containerd.runtimes.runc.options]\nsystemdCgroup = false\n",
        f"[{CRI}.containerd.runtimes.runc.options]\n'SystemdCgroup' = true\nsystemdCgroup = false\n",
        "[metrics]\naddress = ':1338'",
    ],
)
@pytest.mark.parametrize("saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode(), lambda text: text.encode("utf-8-sig")])
def test_the_driver_is_set_however_the_file_is_written(options, saved):
    content = saved(f"# top\n{RUNC}{options}")
    (edit,) = convert(content)
    assert Config("config.toml", edit.after).cgroup_driver == "systemd"
    assert edit.after.lower().count(b"systemdcgroup") == max(content.lower().count(b"systemdcgroup"), 1)
    assert edit.after.startswith(b"# top") and edit.after.count(b"#") == content.count(b"#")
    assert edit.after.count(b"\r\n") == (edit.after.count(b"\n") if b"\r" in content else 0)
    assert convert(edit.after) == []


def test_a_byte_order_mark_is_removed_since_2x_rejects_it():
    assert convert(b"\xef\xbb\xbf" + case("kind-style"))[0].after == case("kind-style")


@pytest.mark.parametrize("content", [None, b"", b"# nothing yet\n"])
def test_no_settings_become_a_small_version_2_file(content):
    edits = convert(content)
    assert tomllib.loads(edits[0].after.decode())["version"] == 2
    assert cri_of(edits) == {
        "containerd": {"runtimes": {"runc": {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}}}
    }
    assert convert(content, "cgroupfs") == []


def test_the_snapshotter_is_kept_by_declaring_runc():
    assert cri_of(convert(case("snapshotter-without-runtimes"), "cgroupfs"))["containerd"] == {
        "snapshotter": "native",
        "discard_unpacked_layers": True,
        "runtimes": {"runc": {"runtime_type": "io.containerd.runc.v2"}},
    }


def test_defaults_that_move_are_pinned():
    running = {"version": "1.7.24", "sandbox_image": "registry.k8s.io/pause:3.8", "cni_bin_dir": "/usr/lib/cni"}
    cri = cri_of(convert(RUNC.encode(), "cgroupfs", running))
    assert (cri["sandbox_image"], cri["cni"]) == ("registry.k8s.io/pause:3.8", {"bin_dir": "/usr/lib/cni"})


def test_a_version_3_file_gets_the_driver_in_its_own_table():
    plugins = tomllib.loads(convert(b"version = 3\n")[0].after.decode())["plugins"]
    assert plugins["io.containerd.cri.v1.runtime"]["containerd"]["runtimes"]["runc"]["options"] == {"SystemdCgroup": True}


def test_a_password_on_the_edited_line_is_not_shown():
    text = 'version = 2\n[plugins]\n"io.containerd.grpc.v1.cri" = {registry = {configs = {r = {auth = {password = "hunter\\"2"}}}}}\n'
    assert "hunter" not in convert(text.encode())[0].diff()
    assert "hunter" not in str(Config("config.toml", text.encode()).without_secrets())


def test_broken_toml_gets_the_file_and_line_and_no_content():
    with pytest.raises(Refusal, match=r"config.toml, line 2: not valid TOML$"):
        convert(b"version = 2\npassword = hunter2\n")


@pytest.mark.parametrize(
    ("version", "machine", "glibc", "name"),
    [
        ("2.3.4", "x86_64", "2.36", "containerd-2.3.4-linux-amd64.tar.gz"),
        ("2.3.4", "aarch64", "2.31", "containerd-static-2.3.4-linux-arm64.tar.gz"),
        ("2.0.11", "x86_64", "2.31", "containerd-2.0.11-linux-amd64.tar.gz"),
        ("2.3.4", "x86_64", "", "containerd-static-2.3.4-linux-amd64.tar.gz"),
    ],
)
def test_the_tarball_suits_the_node(version, machine, glibc, name):
    assert artifacts.tarball_name(version, machine, glibc) == name


def test_a_tarball_needs_a_checksum_that_matches(tmp_path):
    tarball, sums, checksum = tmp_path / "c.tar.gz", tmp_path / "c.tar.gz.sha256sum", hashlib.sha256(b"release").hexdigest()
    tarball.write_bytes(b"release")
    with pytest.raises(RefitError, match=r"sha256sum is missing"):
        artifacts.verified_checksum(tarball)
    sums.write_text(f"{checksum.upper()} *c.tar.gz\r\n", encoding="utf-8-sig")
    assert artifacts.verified_checksum(tarball) == checksum
    tarball.write_bytes(b"tampered")
    with pytest.raises(RefitError, match=f"says {checksum}"):
        artifacts.verified_checksum(tarball)


def test_the_unit_keeps_its_arguments(lab_node):
    lab_node.write(
        "/etc/systemd/system/containerd.service.d/10.conf", "[Service]\nExecStart=\nExecStart=/usr/bin/containerd \\\n  -c /srv/c.toml\n"
    )
    assert containerd_release.unit_drop_in(lab_node.host).splitlines()[-1].split() == [
        "ExecStart=/usr/local/bin/containerd",
        "-c",
        "/srv/c.toml",
    ]
    assert lab_node.read().facts["containerd"]["config_path"] == "/srv/c.toml"


@pytest.mark.parametrize("setting", ["ExecStart=\nExecStart=/bin/sh -c containerd", "Environment=PATH=/usr/bin:/usr/local/bin"])
def test_a_unit_that_would_mix_versions_is_refused(lab_node, setting):
    lab_node.write("/usr/bin/containerd-shim-runc-v2", "")
    lab_node.write("/etc/systemd/system/containerd.service.d/10.conf", f"[Service]\n{setting}\n")
    with pytest.raises(Refusal, match=r"containerd.unit_unsupported"):
        containerd_release.unit_drop_in(lab_node.host)
