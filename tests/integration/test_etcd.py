import functools
import socket
import ssl

import pytest

from lab import control_plane, process
from lab.binaries import binary
from plugins.module_utils import etcd, grpc
from plugins.module_utils.errors import RefitError
from plugins.module_utils.host import Host
from tests.loopback import SERVER_NAMES, certify


@pytest.fixture
def first_member(tmp_path):
    """The options that reach one of three real members. They have no JSON gateway, like a member that reads a config file."""
    urls = [f"http://127.0.0.1:{port}" for port in control_plane.free_ports(6)]
    members = dict(zip("abc", zip(urls[:3], urls[3:], strict=True), strict=True))
    everyone = ",".join(f"{name}={peer}" for name, (_client, peer) in members.items())
    options = {"endpoint": urls[0], "ca_cert": None, "client_cert": None, "client_key": None, "spare": True, "timeout": 120}
    try:
        for name, (client, peer) in members.items():
            process.start(
                tmp_path, name, binary("etcd"), f"--name={name}", f"--data-dir={tmp_path / name}", f"--initial-cluster={everyone}",
                f"--listen-client-urls={client}", f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
                "--enable-grpc-gateway=false",
            )  # fmt: skip
        etcd.wait_until_healthy(Host(), options)
        yield options
    finally:
        process.stop(tmp_path)


def test_with_one_of_three_members_down_no_other_can_be_spared(first_member, tmp_path):
    process.stop(tmp_path, "c")
    etcd.wait_until_healthy(Host(), {**first_member, "spare": False})
    with pytest.raises(RefitError, match=r"etcd needs 2 of 3 members, and has 1 without this one \(c down or behind\)"):
        etcd.wait_until_healthy(Host(), {**first_member, "timeout": 5})
    process.launch(tmp_path, "c")
    etcd.wait_until_healthy(Host(), first_member)


@pytest.mark.short
def test_a_snapshot_is_private_verified_and_one_that_etcd_restores(first_member, tmp_path):
    path = tmp_path / "backups" / "snapshot.db"
    options = {**first_member, "path": str(path)}
    assert etcd.take_snapshot(Host(), options, check_mode=False)["size"] == path.stat().st_size
    assert path.stat().st_mode & 0o777 == 0o600
    process.run(binary("etcdctl"), "snapshot", "restore", path, f"--data-dir={tmp_path}/restored")
    assert not etcd.take_snapshot(Host(), options, check_mode=False)["changed"]
    path.write_bytes(path.read_bytes()[1:])
    with pytest.raises(RefitError, match="is no whole etcd snapshot"):
        etcd.take_snapshot(Host(), options, check_mode=False)


def test_a_snapshot_may_be_larger_than_the_connections_window(first_member, tmp_path, monkeypatch):
    monkeypatch.setattr(grpc, "_WINDOW", 1 << 16)
    process.run(binary("etcdctl"), f"--endpoints={first_member['endpoint']}", "put", "large", stdin="x" * (1 << 20))
    assert etcd.take_snapshot(Host(), {**first_member, "path": f"{tmp_path}/db"}, check_mode=False)["size"] > 1 << 20


@pytest.mark.parametrize("is_intermediate", [False, True])
def test_an_old_or_intermediate_ca_is_accepted_under_strict_defaults_and_another_ca_is_not(tmp_path, strict_defaults, is_intermediate):
    authority = certify(tmp_path, "ca", by=certify(tmp_path, "root") if is_intermediate else None)
    certify(tmp_path, "other")
    certify(tmp_path, "member", SERVER_NAMES, by=authority)
    client, peer = control_plane.free_ports(2)
    url = f"https://127.0.0.1:{client}"
    options = {"endpoint": url, "client_cert": str(tmp_path / "member.crt"), "client_key": str(tmp_path / "member.key"), "spare": False}
    wait = functools.partial(etcd.wait_until_healthy, Host())
    try:
        process.start(
            tmp_path, "etcd", binary("etcd"), f"--data-dir={tmp_path}/data", f"--listen-peer-urls=http://127.0.0.1:{peer}",
            f"--listen-client-urls={url}", f"--advertise-client-urls={url}", f"--cert-file={tmp_path}/member.crt", f"--key-file={tmp_path}/member.key",
            "--client-cert-auth", f"--trusted-ca-file={tmp_path}/ca.crt",
        )  # fmt: skip
        wait({**options, "ca_cert": str(tmp_path / "ca.crt"), "timeout": 120})
        assert etcd.take_snapshot(Host(), {**options, "ca_cert": str(tmp_path / "ca.crt"), "path": f"{tmp_path}/db"}, False)["size"]
        with pytest.raises(RefitError, match="certificate verify failed"):
            wait({**options, "ca_cert": str(tmp_path / "other.crt"), "timeout": 0})
        with (
            pytest.raises(ssl.SSLError, match=r"key usage|issuer certificate"),
            socket.create_connection(("127.0.0.1", client)) as connection,
        ):
            ssl.create_default_context(cafile=tmp_path / "ca.crt").wrap_socket(connection, server_hostname="127.0.0.1")
    finally:
        process.stop(tmp_path)
