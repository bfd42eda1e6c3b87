"""The client against a server on loopback that answers as a test tells it to."""

import http.server
import json
import sys
import threading
from unittest import mock

import pytest

from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import client

PODS = "/api/v1/pods"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        code, body, *headers = self.server.answers.pop(0)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(code)
        for name, value in [*headers, ("Content-Length", len(content))]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answers = [], []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def api(server, tmp_path):
    """Its exec plugin gives a new token each time that it runs."""
    plugin = (
        "import json, pathlib, sys; runs = pathlib.Path(sys.argv[1]); runs.write_text(runs.read_text() + 'x');"
        "print(json.dumps({'apiVersion': 'client.authentication.k8s.io/v1', 'kind': 'ExecCredential', 'status': {'token': runs.read_text()}}))"
    )
    (tmp_path / "runs").touch()
    command = {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", plugin, str(tmp_path / "runs")]}
    config = {
        "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
        "users": [{"name": "u", "user": {"exec": command}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    (tmp_path / "config").write_text(json.dumps(config))
    with client.connect(str(tmp_path / "config"), None, patience=5) as api:
        yield api


@pytest.fixture
def pauses():
    with mock.patch.object(client.time, "sleep") as sleep:
        yield lambda: [call.args[0] for call in sleep.call_args_list if call.args[0] >= 1]


def page(names, token=None):
    return 200, {"items": [{"metadata": {"namespace": "n", "name": name}} for name in names], "metadata": {"continue": token}}


def test_a_list_whose_token_has_expired_starts_again_and_yields_each_object_once(api, server):
    server.answers = [page("ab", "old"), (410, {"message": "too old"}), page("ab", "new"), page("c")]
    assert [item["metadata"]["name"] for item in api.items(PODS)] == ["a", "b", "c"]
    assert [path.partition("limit=500")[2] for path, _token in server.asked] == ["", "&continue=old", "", "&continue=new"]


def test_a_list_that_always_expires_ends_with_the_servers_message(api, server):
    server.answers = [page("a", "token"), (410, {"message": "too old"})] * 4
    with pytest.raises(RefitError, match="GET /api/v1/pods got 410: too old"):
        list(api.items(PODS))


@pytest.mark.parametrize(("header", "seconds"), [("17", 17), ("soon", 1), ("0", 1)])
def test_retry_after_is_obeyed(api, server, pauses, header, seconds):
    server.answers = [(429, {"message": "slow down"}, ("Retry-After", header)), (200, {"ok": True})]
    assert (api.get(PODS), pauses()) == ({"ok": True}, [seconds])


def test_a_retry_after_that_outlasts_the_callers_patience_is_not_cut_short(api, server, pauses):
    server.answers = [(503, {"message": "maintenance"}, ("Retry-After", 3600))]
    with pytest.raises(RefitError, match="got 503: maintenance"):
        api.get(PODS)
    assert (len(server.asked), pauses()) == (1, [])


@pytest.mark.parametrize("body", ["<html>Sign in</html>", "", "[1]", "null"])
def test_a_reply_that_is_no_json_object_gets_a_message(api, server, body):
    server.answers = [(200, body)]
    with pytest.raises(RefitError, match=r"the reply to GET /api/v1/pods is no JSON object. Is http://127.0.0.1:\d+ a proxy"):
        api.get(PODS)


def test_a_401_runs_the_exec_plugin_again(api, server):
    server.answers = [(401, {"message": "Unauthorized"}), (200, {}), (200, {})]
    api.with_patience(0).get(PODS)
    api.get(PODS)
    first, second, third = (token for _path, token in server.asked)
    assert len(first) < len(second) <= len(third)


@pytest.mark.parametrize(("code", "message"), [(401, "Unauthorized"), (403, 'User "system:anonymous" cannot list pods')])
def test_credentials_that_stay_refused_are_to_be_renewed(api, server, code, message):
    server.answers = [(code, {"message": message})] * 2
    with pytest.raises(RefitError, match=rf"does not accept these credentials .*{code}.* Renew them"):
        api.get(PODS)
