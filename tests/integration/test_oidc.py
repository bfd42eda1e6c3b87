"""`auth-provider: oidc`, beside the real kubectl. The API and the issuer are one mock, whose refresh tokens work once."""

import base64
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest
import yaml

from lab import process
from lab.binaries import binary
from plugins.plugin_utils.api import client
from plugins.plugin_utils.api.errors import BadCredentials
from tests import kubeconfigs, loopback


def jwt(seconds_left, number=0):
    claims = json.dumps({"exp": int(time.time() + seconds_left), "jti": number}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class Issuer:
    def __init__(self):
        self.url, self.renewals, self.outages, self.rotates, self.wants_form = "", 0, 0, True, False
        self.id_token, self.refresh_token = jwt(120), "hunter2-0"
        self.during_a_renewal = lambda tokens: None
        self._lock = threading.Lock()

    def answer(self, path, headers, body):
        if path.startswith("/api"):
            return (200, {"ok": True}) if headers["Authorization"] == f"Bearer {self.id_token}" else (401, {"message": "Unauthorized"})
        if self.outages:
            self.outages -= 1
            return 503, {}
        if path == "/.well-known/openid-configuration":
            return 200, {"token_endpoint": f"{self.url}/token"}
        form = dict(parse_qsl(body))
        if self.wants_form and form.get("client_id") != "kubernetes":
            return 401, {"error": "invalid_client"}
        if not self.wants_form and headers["Authorization"] != f"Basic {base64.b64encode(b'kubernetes:s%2B').decode()}":
            return 401, {"error": "invalid_client"}
        with self._lock:
            if form["refresh_token"] != self.refresh_token:
                return 400, {"error": "invalid_grant"}
            self.renewals += 1
            self.id_token = jwt(120, self.renewals)
            tokens = {"access_token": "unused", "token_type": "Bearer", "id_token": self.id_token}
            if self.rotates:
                self.refresh_token = tokens["refresh_token"] = f"hunter2-{self.renewals}"
            self.during_a_renewal(tokens)
            return 200, tokens


@pytest.fixture
def issuer(tmp_path):
    issuer = Issuer()
    with loopback.https(loopback.certify(tmp_path, "own", loopback.SERVER_NAMES), issuer.answer) as issuer.url:
        yield issuer


@pytest.fixture
def log_in(issuer, tmp_path):
    """Writes a kubeconfig whose ID token has expired."""

    def write(**changes):
        authority = str(tmp_path / "own.crt")
        config = {"idp-issuer-url": issuer.url, "idp-certificate-authority": authority, "client-id": "kubernetes", "client-secret": "s+"}
        config.update({"id-token": jwt(-60), "refresh-token": issuer.refresh_token, **changes})
        user = {"auth-provider": {"name": "oidc", "config": {key: value for key, value in config.items() if value}}}
        return kubeconfigs.write(tmp_path / "config", {"server": issuer.url, "certificate-authority": authority}, user)

    return write


def ask(path, patience=0):
    with client.connect(str(path), None, patience) as api:
        return api.get("/api")["ok"]


def expire(path):
    config = yaml.safe_load(path.read_text())
    config["users"][0]["user"]["auth-provider"]["config"]["id-token"] = jwt(-60)
    path.write_text(yaml.safe_dump(config))


@pytest.mark.parametrize("rotates", [True, False])
@pytest.mark.parametrize("wants_form", [True, False])
def test_refit_and_kubectl_take_turns_at_renewing_one_login(issuer, log_in, rotates, wants_form):
    issuer.rotates, issuer.wants_form = rotates, wants_form
    path = log_in()
    assert ask(path) and ask(path) and issuer.renewals == 1
    expire(path)
    assert json.loads(process.run(binary("kubectl"), "--kubeconfig", path, "get", "--raw=/api"))["ok"]
    expire(path)
    assert ask(path) and issuer.renewals == 3


def test_tasks_that_start_together_spend_the_refresh_token_once(issuer, log_in):
    path = log_in()
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(ask, [path] * 8))
    assert issuer.renewals == 1


def test_a_token_that_ends_during_a_task_is_renewed(issuer, log_in):
    with client.connect(str(path := log_in()), None, 0) as api:
        api.get("/api")
        expire(path)
        issuer.id_token = None
        assert api.get("/api")["ok"] and issuer.renewals == 2


def test_only_the_two_tokens_change_in_the_file(issuer, log_in, tmp_path):
    path, old = log_in(**{"id-token": "none"}), {"id-token": "none", "refresh-token": issuer.refresh_token}
    path.write_text(f"# my clusters\n{path.read_text()}", "utf-8-sig", newline="\r\n")
    path.chmod(0o640)
    (tmp_path / "link").symlink_to(path)
    before = path.read_bytes()
    assert ask(tmp_path / "link")
    for key, new in {"id-token": issuer.id_token, "refresh-token": issuer.refresh_token}.items():
        before = before.replace(f"{key}: {old[key]}".encode(), f"{key}: {new}".encode())
    assert (path.read_bytes(), os.stat(path).st_mode & 0o777, (tmp_path / "link").is_symlink()) == (before, 0o640, True)


def test_a_new_refresh_token_is_kept_although_no_id_token_came_with_it(issuer, log_in):
    issuer.during_a_renewal = lambda tokens: tokens.pop("id_token")
    with pytest.raises(BadCredentials, match="renews no ID token"):
        ask(path := log_in())
    issuer.during_a_renewal = lambda tokens: None
    assert ask(path)


def test_an_edit_during_the_renewal_is_kept_and_so_are_the_tokens(issuer, log_in, tmp_path):
    def save_as_an_editor_does(_tokens):
        (tmp_path / "new").write_text(f"{path.read_text()}# edited\n")
        (tmp_path / "new").replace(path)

    path, issuer.during_a_renewal = log_in(), save_as_an_editor_does
    assert ask(path) and ask(path) and issuer.renewals == 1
    assert path.read_text().endswith("# edited\n")


def test_a_login_may_have_only_one_of_the_two_tokens(issuer, log_in):
    assert ask(log_in(**{"id-token": issuer.id_token, "refresh-token": None})) and issuer.renewals == 0
    assert ask(log_in(**{"id-token": None})) and issuer.renewals == 1


def test_an_outage_of_the_issuer_is_waited_out(issuer, log_in):
    issuer.outages = 1
    assert ask(log_in(), patience=30)


@pytest.mark.parametrize(
    ("changes", "cause"), [({"refresh-token": "hunter2-spent"}, "Log in again"), ({"idp-certificate-authority": None}, "do not trust")]
)
def test_a_dead_login_and_an_unverified_issuer_are_refused(issuer, log_in, changes, cause):
    before = (path := log_in(**changes)).read_bytes()
    with pytest.raises(BadCredentials, match=cause) as caught:
        ask(path, patience=30)
    assert (issuer.renewals, path.read_bytes(), "hunter2" in str(caught.value)) == (0, before, False)


def test_no_refresh_token_is_spent_that_could_not_be_replaced(issuer, log_in, monkeypatch):
    """Root may write any file, so the refusal is imitated."""
    path = log_in()
    monkeypatch.setattr(os, "access", lambda *_arguments: False)
    with pytest.raises(BadCredentials, match="has to be writable"):
        ask(path)
    assert ask(log_in(**{"id-token": issuer.id_token})) and issuer.renewals == 0
