import hashlib
from datetime import date
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import versions
from plugins.module_utils.containerd import daemon, package_managers, unit
from plugins.module_utils.errors import RefitError, Refusal
from plugins.plugin_utils.migrations.containerd import artifacts, checks, facts, hops
from tests.containerd_configs import PATH, put_case
from tests.snapshots import ids, of_two_nodes, put, run

STOPS = artifacts.published_stops("2.36")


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
        artifacts.verified_checksum(tarball, sums)
    sums.write_text(f"{checksum.upper()} *c.tar.gz\r\n", encoding="utf-8-sig")
    assert artifacts.verified_checksum(tarball, sums) == checksum
    for line in (f"SHA256 (c.tar.gz) = {checksum}", f"SHA256(./c.tar.gz)= {checksum}", f"SHA2-256(c.tar.gz)= {checksum}"):
        sums.write_text(f"SHA256 (other.tar.gz) = {'0' * 64}\n{line}\n")
        assert artifacts.verified_checksum(tarball, sums) == checksum
    tarball.write_bytes(b"tampered")
    with pytest.raises(RefitError, match=f"says {checksum}"):
        artifacts.verified_checksum(tarball, sums)


def test_the_unit_keeps_its_arguments(lab_node):
    lab_node.write(
        "/etc/systemd/system/containerd.service.d/10.conf", "[Service]\nExecStart=\nExecStart=/usr/bin/containerd \\\n  -c /srv/c.toml\n"
    )
    assert unit.drop_in(lab_node.host, "1024:4096", from_tarball=True).splitlines()[-1].split() == [
        "ExecStart=/usr/local/bin/containerd",
        "-c",
        "/srv/c.toml",
    ]
    assert lab_node.read().facts["containerd"]["config_path"] == "/srv/c.toml"


@pytest.mark.parametrize(
    ("name", "setting"), [("10", "ExecStart=\nExecStart=/bin/sh -c containerd"), ("zzz", "ExecStart=\nExecStart=/usr/bin/containerd")]
)
def test_a_unit_that_would_mix_versions_is_refused(lab_node, name, setting):
    lab_node.write("/usr/bin/containerd-shim-runc-v2", "")
    lab_node.write(f"/etc/systemd/system/containerd.service.d/{name}.conf", f"[Service]\n{setting}\n")
    with pytest.raises(Refusal, match=r"containerd.unit_unsupported"):
        unit.drop_in(lab_node.host, "1024:4096", from_tarball=True)


def test_dnf5_downloads_past_a_version_lock_with_its_options_after_the_command(image, monkeypatch):
    """dnf 5.4.6 takes these commands."""
    for path in ("/usr/bin/dnf", "/usr/bin/dnf5", "/new/containerd.io-2.1.9-1.x86_64.rpm"):
        image.write(path, "")
    monkeypatch.setattr(image.host, "run", mock.Mock(return_value=""))
    monkeypatch.setattr(image.host, "output", mock.Mock(return_value="containerd.io-1.6.20-1.x86_64\n"))
    package_managers.of(image.host).download("containerd.io", "2.1.9", "/new", "/old")
    assert [" ".join(call.args) for call in image.host.run.call_args_list[:2]] == [
        "dnf5 download --setopt=disable_excludes=* --resolve --destdir=/new containerd.io-2.1.9",
        "dnf5 download --setopt=disable_excludes=* --destdir=/old containerd.io-1.6.20-1.x86_64",
    ]


def test_runc_is_checked_against_its_own_line_of_a_signed_list(tmp_path):
    (tmp_path / "runc.arm64").write_bytes(b"runc")
    checksum = hashlib.sha256(b"runc").hexdigest()
    (tmp_path / "sums").write_text(f"-----BEGIN PGP SIGNED MESSAGE-----\n\n{'0' * 64}  runc.amd64\n{checksum}  runc.arm64\n")
    assert artifacts.verified_checksum(tmp_path / "runc.arm64", tmp_path / "sums") == checksum


def test_a_package_gets_only_the_limit(lab_node):
    assert unit.drop_in(lab_node.host, "1024:4096", from_tarball=False).splitlines()[1:] == ["[Service]", "LimitNOFILE=1024:4096"]


@pytest.mark.parametrize(
    ("installed", "named", "place"),
    [
        ("/usr/sbin/runc", "", "/usr/local/bin/runc"),
        ("/usr/local/sbin/runc", "", "/usr/local/sbin/runc"),
        ("/usr/bin/runc", "/usr/bin/runc", None),
    ],
)
def test_a_newer_runc_goes_where_it_is_found_first_and_no_package_has_one(image, installed, named, place):
    image.write(installed, "")
    assert daemon.runc(image.host, {"containerd": {"runtimes": {"runc": {"options": {"binaryName": named}}}}})["runc_path"] == place


@pytest.mark.parametrize(
    ("current", "target", "at_hand", "path"),
    [
        ("1.6.20", "2.3.4", None, ["1.7.36", "2.3.4"]),
        ("1.7.24", "2.3.4", None, ["2.3.4"]),
        ("1.6.20", "2.0.11", None, ["2.0.11"]),
        ("1.7.24", "2.2.7", None, ["2.0.13", "2.1.9", "2.2.7"]),
        ("1.5.9", "2.3.4", None, ["1.6.39", "1.7.36", "2.3.4"]),
        ("1.6.20", "2.1.9", ["1.7.2", "1.7.24", "2.1.9"], ["1.7.24", "2.1.9"]),
        ("2.1.9", "2.3.4", ["2.2.1", "2.3.4"], ["2.3.4"]),
    ],
)
def test_the_path(current, target, at_hand, path):
    assert hops.path(current, target, at_hand or STOPS) == path


@given(st.sampled_from(["1.5.1", "1.6.1", "1.7.1"]), st.sampled_from(["2.0.1", "2.1.1", "2.2.3", "2.3.1"]))
def test_with_every_release_at_hand_each_hop_is_supported_and_goes_up(current, target):
    path = hops.path(current, target, STOPS)
    assert hops.unsupported(current, path) == []
    assert [current, *path] == sorted({current, *path}, key=versions.parse)


RUNNING = "host.containerd.running"


@pytest.mark.parametrize(
    ("changes", "severity", "finding"),
    [
        ({f"{RUNNING}.deprecations": ["cri-api-v1alpha2"]}, "blocker", "removed_feature_in_use"),
        ({f"{RUNNING}.schema_1_images": ["old.example/a:1"]}, "blocker", "schema_1_image"),
        ({f"{RUNNING}.free_bytes": 1, f"{RUNNING}.root": "/data/containerd"}, "blocker", "no_space"),
        ({f"{RUNNING}.runc": "1.0.2"}, "blocker", "runc_too_old"),
        ({f"{RUNNING}.runc": "1.1.5"}, "warning", "runc_old"),
        ({"node.runtime": "containerd://1.7.23-k3s2"}, "blocker", "embedded"),
        ({"node.kubelet": "v1.30.4+rke2r1"}, "blocker", "embedded"),
        ({"node.runtime": "docker://27.1.1"}, "info", "cri_dockerd"),
        ({"node.runtime": "cri-o://1.34.0"}, "info", "other_runtime"),
        ({"host.containerd.written_by": "Kubespray"}, "warning", "config_managed"),
        ({"host.kubelet.cgroup_driver": "systemd"}, "warning", "driver_mismatch"),
        ({f"{RUNNING}.version": "1.6.20"}, "info", "several_hops"),
        ({f"{RUNNING}.version": "2.1.9"}, "warning", "past_end_of_life"),
    ],
)
def test_a_finding_comes_with_its_cause(snapshot, changes, severity, finding, monkeypatch):
    monkeypatch.setattr(checks, "date", mock.Mock(today=lambda: date(2027, 1, 1)))
    put(snapshot, {f"{RUNNING}.deprecations": ["cri-registry-mirrors"]})
    assert f"containerd.{finding}" not in ids(run(snapshot, migrations="containerd"), severity)
    assert f"containerd.{finding}" in ids(run(put(snapshot, changes), migrations="containerd"), severity)


def test_a_folder_limits_the_path_and_supplies_runc(snapshot, tmp_path):
    put(snapshot, {f"{RUNNING}.version": "1.6.20", f"{RUNNING}.runc": "1.1.5", f"{RUNNING}.runc_path": "/usr/local/bin/runc"})
    assert ids(run(snapshot, artifact_dir=str(tmp_path))) == ["containerd.artifact_missing", "containerd.unsupported_upgrade"]
    for name in ("containerd-1.7.24-linux-amd64.tar.gz", "containerd-2.3.4-linux-amd64.tar.gz", "runc.amd64"):
        (tmp_path / name).touch()
    result = run(snapshot, artifact_dir=str(tmp_path))
    assert ids(result) == []
    assert [getattr(result.work["host-a"].changes[1].details, key) for key in ("stops", "runc_path")] == [
        ["1.7.24"],
        "/usr/local/bin/runc",
    ]


@pytest.mark.parametrize(("target", "has_abi", "is_blocked"), [("2.2.3", False, True), ("2.2.3", True, False), ("2.2.9", False, False)])
def test_a_release_that_needs_apparmor_3_is_kept_from_a_node_with_2(lab_node, target, has_abi, is_blocked):
    lab_node.write("/sys/module/apparmor/parameters/enabled", "Y\n")
    lab_node.write("/sbin/apparmor_parser", "")
    if has_abi:
        lab_node.write("/etc/apparmor.d/abi/3.0", "")
    assert ("containerd.apparmor_too_old" in ids(run(of_two_nodes(lab_node), containerd_version=target))) == is_blocked


@pytest.mark.parametrize(
    ("source", "runc", "warns"), [("package", "1.1.12", True), ("package", "1.3.3", False), ("tarball", "1.1.12", False)]
)
def test_a_package_with_its_own_runc_is_named_where_cpu_weights_change(lab_node, source, runc, warns):
    lab_node.write("/var/lib/dpkg/info/containerd.io.list", "/usr/bin/containerd\n/usr/bin/runc\n")
    result = run(put(of_two_nodes(lab_node), {f"{RUNNING}.runc": runc}), containerd_source=source)
    assert ("containerd.package_brings_runc" in ids(result, "warning")) == warns


@pytest.mark.parametrize(("case", "warns"), [("mirrors-path-auth-tls", True), ("default-dump-edited", False)])
def test_credentials_that_kubespray_would_drop_are_named(lab_node, case, warns):
    put_case(lab_node, case)
    lab_node.write("/etc/kubernetes/kubelet.env", "")
    result = run(of_two_nodes(lab_node), migrations="containerd")
    assert ("containerd.kubespray_logins" in ids(result, "warning"), ids(result)) == (warns, [])


@pytest.mark.parametrize(
    ("target", "asked", "version", "is_blocked"), [("2.3.7", None, 4, False), ("2.3.7", 2, 2, True), ("2.2.9", None, 2, False)]
)
def test_beside_nvidias_import_the_main_file_gets_a_version_that_stays_safe(lab_node, target, asked, version, is_blocked):
    put_case(lab_node, "nvidia-drop-in")
    conversion = facts.candidate(lab_node.read(), target, asked, "systemd")
    assert conversion.config.main.get("version") == version
    assert {edit.path for edit in conversion.edits()} <= {PATH}
    assert ("containerd.drop_in_version" in [item.id for item in conversion.findings]) == is_blocked
