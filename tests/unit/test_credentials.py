import pytest
import yaml

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import credentials

CERTIFICATE = {"client-certificate-data": "Y2VydA==", "client-key-data": "a2V5"}


def borrowed(server, address="192.0.2.1", user=None):
    config = {"clusters": [{"name": "c", "cluster": {"server": server}}], "users": [{"name": "admin", "user": user or CERTIFICATE}]}
    return yaml.safe_load(credentials.for_the_controller(yaml.safe_dump(config).encode(), address))


@pytest.mark.parametrize(
    ("server", "address", "expected"),
    [
        ("https://127.0.0.1:6443", "192.0.2.1", {"server": "https://192.0.2.1:6443", "tls-server-name": "kubernetes"}),
        ("https://[::1]:6443", "2001:db8::1", {"server": "https://[2001:db8::1]:6443", "tls-server-name": "kubernetes"}),
        ("https://balancer.example:8443", "192.0.2.1", {"server": "https://balancer.example:8443"}),
    ],
)
def test_only_a_loopback_server_is_replaced(server, address, expected):
    assert borrowed(server, address)["clusters"][0]["cluster"] == expected


def test_a_node_cannot_name_a_program_for_the_controller():
    plugin = {"exec": {"command": "true"}}
    assert borrowed("https://a", user={**CERTIFICATE, **plugin})["users"][0]["user"] == CERTIFICATE
    with pytest.raises(RefitError, match="not a kubeconfig with a client certificate"):
        borrowed("https://a", user=plugin)


def test_admin_conf_is_borrowed_only_where_nothing_else_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert credentials.are_absent(None, None, {"KUBECONFIG": ""})
    for named in (("/gone", None, {}), (None, "context", {}), (None, None, {"KUBECONFIG": "/gone"}), (None, None, {"K8S_AUTH_HOST": "a"})):
        assert not credentials.are_absent(*named)
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").touch()
    assert not credentials.are_absent(None, None, {})
