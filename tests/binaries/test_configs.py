"""containerd 1.7 says what each config meant, and 2.x what it means after the conversion."""

import os
import subprocess
from pathlib import Path

import pytest
import tomllib

from lab import releases
from plugins.plugin_utils.migrations.containerd import proof
from plugins.plugin_utils.model.nested import dig
from tests.containerd_configs import CRI, PATH, RUNC, WAYS_OF_SAVING, convert, load, plan, put_case
from tests.images import Image

OLD, NEW = releases.program("trixie", "containerd"), releases.daemon_2()
TARGET = releases.version_of(releases.tarball_2())
VERSIONS = [2, 3] + [4] * (TARGET >= "2.3")
IMAGES, RUNTIME = "io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime"
HANDLERS = f"{RUNTIME} containerd runtimes"
SYSTEMD = {f"{HANDLERS} runc options SystemdCgroup": True}
LOCAL_PULL = {f"{IMAGES} use_local_image_pull": True}
MEANINGS = {
    "aks-style-headers-no-driver": {
        **SYSTEMD,
        f"{HANDLERS} untrusted options": {"BinaryName": "/usr/bin/runc", "SystemdCgroup": True},
        f"{IMAGES} registry headers": {"X-Example-Client": ["example/nodes"]},
    },
    "default-dump-edited": {
        **SYSTEMD,
        f"{HANDLERS} default": None,
        f"{RUNTIME} enable_cdi": False,
        "io.containerd.nri.v1.nri disable": True,
    },
    "gvisor-kata": {
        f"{HANDLERS} runsc options": {"TypeUrl": "io.containerd.runsc.v1.options", "ConfigPath": "/etc/containerd/runsc.toml"},
        f"{HANDLERS} kata-fc options SystemdCgroup": None,
        f"{HANDLERS} kata-fc snapshotter": "devmapper",
        f"{HANDLERS} kata-fc sandboxer": "podsandbox",
        **LOCAL_PULL,
    },
    "kind-style": {
        f"{IMAGES} snapshotter": "fuse-overlayfs",
        **LOCAL_PULL,
        f"{RUNTIME} restrict_oom_score_adj": True,
        f"{HANDLERS} e2e options SystemdCgroup": True,
    },
    "kubespray-style": {
        f"{HANDLERS} runc options systemdCgroup": True,
        f"{IMAGES} registry config_path": "/etc/containerd/certs.d",
        f"{IMAGES} registry mirrors": None,
        f"{RUNTIME} max_container_log_line_size": -1,
        f"{RUNTIME} enable_unprivileged_ports": False,
    },
    "mirrors-path-auth-tls": {
        f"{IMAGES} registry config_path": "/etc/containerd/certs.d",
        f"{IMAGES} registry configs harbor.example.com auth password": "placeholder-not-a-secret",
    },
    "no-config-file": {**SYSTEMD, f"{IMAGES} pinned_images sandbox": "registry.k8s.io/pause:3.8"},
    "nvidia-drop-in": {
        **SYSTEMD,
        f"{RUNTIME} containerd default_runtime_name": "nvidia",
        f"{HANDLERS} nvidia options BinaryName": "/usr/bin/nvidia-container-runtime",
        f"{IMAGES} pinned_images sandbox": "registry.example.com/pause:3.9",
    },
    "snapshotter-without-runtimes": {f"{IMAGES} snapshotter": "native", f"{IMAGES} discard_unpacked_layers": True, **LOCAL_PULL},
    "versionless-v1": {
        f"{RUNTIME} containerd default_runtime_name": "default",
        f"{HANDLERS} default runtime_type": "io.containerd.runc.v2",
        f"{HANDLERS} default options": {"BinaryName": "/usr/local/sbin/runc", "SystemdCgroup": True},
        f"{IMAGES} pinned_images sandbox": "registry.example.com/pause:3.6",
        f"{IMAGES} registry config_path": "/etc/containerd/certs.d",
    },
    "versionless-with-v2-names": SYSTEMD,
}
OTHERS = {
    "old-keys": f"""version = 2
disabled_plugins = ["io.containerd.internal.v1.restart"]
grpc = {{ address = "/run/x.sock", gid = 7, tcp_address = "127.0.0.1:1" }}
debug = {{ address = "/run/d.sock", level = "debug" }}
[plugins."io.containerd.runtime.v2.task"]
sched_core = true
[plugins."io.containerd.monitor.v1.cgroups"]
no_prometheus = true
[{CRI}]
stream_server_port = "10010"
max_concurrent_downloads = 9
registry.config_path = "/a:/b"
cni.bin_dir = "/srv/cni"
[{CRI}.containerd.untrusted_workload_runtime]
runtime_type = "io.containerd.runsc.v1"
[{CRI}.containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v1"
runtime_root = "/run/mine"
""",
    "short-names": 'disabled_plugins = ["zfs"]\n[plugins]\ncri.containerd.snapshotter = "native"\nscheduler = { pause_threshold = 0.1 }\n',
}
# REFIT_MORE_CONFIGS names a folder of further files to try.
OTHERS |= {path.name: path.read_text() for path in Path(os.environ.get("REFIT_MORE_CONFIGS", "/nonexistent")).glob("*.toml")}


@pytest.fixture
def image(tmp_path):
    return Image(tmp_path / "root")


def dump(binary, path=None):
    arguments = ["--config", path, "config", "dump"] if path and path.exists() else ["config", "default"]
    return subprocess.run([binary, *arguments], capture_output=True, text=True, check=True).stdout


def meaning(image, names):
    plugins = tomllib.loads(dump(NEW, image / PATH))["plugins"]
    return {name: dig(plugins, *name.split()) for name in names}


def losses(image, conversion, tmp_path):
    for index, text in enumerate(proof.candidate_files(conversion)):
        (tmp_path / f"{index}.toml").write_text(text)
    return proof.losses(conversion, {"old": dump(OLD, image / PATH), "old_defaults": dump(OLD), "new": dump(NEW, tmp_path / "0.toml")})


def running(image):
    """As CRI would report it."""
    plugins = tomllib.loads(dump(OLD, image / PATH))["plugins"]
    cri = plugins["io.containerd.grpc.v1.cri"]
    return {"version": "1.7.24", "sandbox_image": cri["sandbox_image"], "cni_bin_dir": cri["cni"]["bin_dir"]}


@pytest.mark.parametrize(("version", "way"), [(version, "plain") for version in VERSIONS] + [(2, way) for way in ("crlf", "bom", "quotes")])
@pytest.mark.parametrize("name", MEANINGS)
def test_a_case_loses_nothing_and_means_what_it_should(image, tmp_path, name, version, way):
    put_case(image, name, WAYS_OF_SAVING[way])
    conversion = plan(image, TARGET, version, running=running(image))
    assert losses(image, conversion, tmp_path) == []
    image.apply(conversion.edits())
    assert meaning(image, MEANINGS[name]) == MEANINGS[name]
    if version == 2:
        assert tomllib.loads(dump(OLD, image / PATH))["version"] == 2


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", [name for name in OTHERS if '["cri"]' not in OTHERS[name]])
def test_another_file_loses_nothing(image, tmp_path, name, version):
    image.write(PATH, OTHERS[name])
    assert losses(image, plan(image, TARGET, version, running=running(image)), tmp_path) == []


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("snapshotter-without-runtimes", 'containerd.snapshotter was "native" and would be "overlayfs"'),
        ("mirrors-path-auth-tls", 'registry.configs."harbor.example.com".tls.ca_file was "/etc/pki/example/ca.pem" and would be gone'),
        ("no-config-file", 'sandbox_image was "registry.k8s.io/pause:3.8" and would be'),
    ],
)
def test_the_proof_names_what_an_unconverted_file_would_lose(image, tmp_path, name, lost):
    put_case(image, name)
    assert [text for text in losses(image, load(image), tmp_path) if text.startswith(lost)]


def test_several_hosts_folders_keep_the_pull_path_that_reads_them(image):
    image.write(PATH, f'{RUNC}[{CRI}.registry]\nconfig_path = "/a:/b"\n')
    convert(image, target=TARGET)
    expected = {f"{IMAGES} use_local_image_pull": True, f"{IMAGES} registry config_path": "/a:/b"}
    assert meaning(image, expected) == expected


def test_a_misplaced_table_is_put_where_every_2x_reads_it(image):
    put_case(image, "version-3-with-old-table")
    assert subprocess.run([OLD, "--config", image / PATH, "config", "dump"], capture_output=True, check=False).returncode
    conversion = load(image)
    conversion.set_driver("systemd")
    image.apply(conversion.edits())
    assert meaning(image, SYSTEMD) == SYSTEMD
    assert "io.containerd.grpc.v1.cri" not in tomllib.loads((image / PATH).read_text())["plugins"]


def test_the_packaged_file_does_turn_cri_off(image):
    put_case(image, "docker-packaged-cri-disabled")
    assert [name.rpartition(".")[2] for name in tomllib.loads(dump(NEW, image / PATH))["disabled_plugins"]] == ["cri"]
