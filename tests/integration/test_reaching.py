"""refit reaches the API wherever the real kubectl does, and as the same user. test_oidc.py has the rest."""

import base64
import json
import os
import socket
import sys
from datetime import datetime, timedelta, timezone
from urllib.parse import urlsplit

import pytest
import yaml

from lab import control_plane, process
from lab.binaries import binary
from plugins.plugin_utils.api import client
from plugins.plugin_utils.api.errors import ApiError, BadCredentials
from tests import loopback
from tests.integration.cluster import LOCK
from tests.kubeconfigs import write

ADMIN = "kubernetes-super-admin"
REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
EXEC = "client.authentication.k8s.io/v1"
OIDC = {"idp-issuer-url": "https://127.0.0.1:1", "client-id": "kubernetes", "id-token": "other"}
# No resolver knows it, so only a proxy gets there.
FAR_AWAY = "api.cluster.example"


@pytest.fixture(autouse=True)
def no_proxy_of_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server(kubeconfig):
    with open(kubeconfig) as file:
        return yaml.safe_load(file)["clusters"][0]["cluster"]


@pytest.fixture
def admin(kubeconfig):
    with open(kubeconfig) as file:
        return yaml.safe_load(file)["users"][0]["user"]


@pytest.fixture
def far_server(server):
    return {**server, "server": server["server"].replace("127.0.0.1", FAR_AWAY), "tls-server-name": "kubernetes"}


@pytest.fixture(scope="module")
def token(control_plane_dir):
    return control_plane.kubectl(control_plane_dir, "create", "token", "default").strip()


def user_of_refit(path, patience=0):
    with client.connect(str(path), None, patience) as api:
        return api.request("POST", REVIEWS, {"kind": "SelfSubjectReview"})["status"]["userInfo"]


def user_of_both(path):
    answer = process.run(binary("kubectl"), "auth", "whoami", "--output=json", env={**os.environ, "KUBECONFIG": str(path)})
    assert user_of_refit(path) == json.loads(answer)["status"]["userInfo"]
    return json.loads(answer)["status"]["userInfo"]


def refusal(path):
    """Returns the message. With this patience, a fault that was taken for an outage would hold the test."""
    with pytest.raises(BadCredentials) as caught:
        user_of_refit(path, patience=30)
    assert "hunter2" not in str(caught.value)
    return str(caught.value)


def test_one_process_connects_again_with_embedded_certificates(kubeconfig):
    assert [user_of_refit(kubeconfig)["username"] for _connection in range(3)] == [ADMIN] * 3


@pytest.mark.parametrize("login", [None, "me:p@ss/hunter2"])
@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("place", ["proxy-url", "HTTPS_PROXY", "https_proxy"])
def test_a_proxy_is_used(tmp_path, monkeypatch, far_server, admin, place, scheme, login):
    with loopback.proxy(login) as (port, asked):
        url = f"{scheme}://{'me:p%40ss%2Fhunter2@' if login else ''}127.0.0.1:{port}"
        if place == "proxy-url":
            far_server[place] = url
            monkeypatch.setenv("NO_PROXY", "*")
        else:
            monkeypatch.setenv(place, url)
        assert user_of_both(write(tmp_path / "config", far_server, admin))["username"] == ADMIN
    assert set(asked) == {FAR_AWAY}


def test_a_proxy_may_lack_its_scheme(tmp_path, monkeypatch, far_server, admin):
    with loopback.proxy() as (port, _asked):
        monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{port}")
        assert user_of_both(write(tmp_path / "config", far_server, admin))["username"] == ADMIN


def test_an_https_proxy_is_verified_with_the_clusters_ca(tmp_path, control_plane_dir, server, admin):
    trusted = loopback.certify(tmp_path, "trusted", loopback.SERVER_NAMES, by=control_plane_dir / "pki/ca.crt")
    with loopback.proxy(certificate=trusted) as (port, asked):
        user_of_both(write(tmp_path / "config", {**server, "proxy-url": f"https://127.0.0.1:{port}"}, admin))
    assert len(asked) >= 2
    with loopback.proxy(certificate=loopback.certify(tmp_path, "stranger", loopback.SERVER_NAMES)) as (port, asked):
        assert "do not trust" in refusal(write(tmp_path / "config", {**server, "proxy-url": f"https://127.0.0.1:{port}"}, admin))


@pytest.mark.parametrize(
    ("no_proxy", "is_direct"),
    [(FAR_AWAY, True), ("a.org, .cluster.example", True), ("*.cluster.example", True), ("*", True), ("other.example,10.0.0.0/8", False)],
)
def test_no_proxy_is_obeyed(tmp_path, monkeypatch, far_server, admin, no_proxy, is_direct):
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *rest: look_up("127.0.0.1", *rest))
    with loopback.proxy() as (port, asked):
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("NO_PROXY", no_proxy)
        assert user_of_refit(write(tmp_path / "config", far_server, admin))["username"] == ADMIN
    assert (not asked) == is_direct


def test_loopback_needs_no_proxy(monkeypatch, kubeconfig):
    with loopback.proxy() as (port, asked):
        for name in ("HTTPS_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        user_of_both(kubeconfig)
    assert not asked


@pytest.mark.parametrize(("scheme", "cause"), [("http", "refused by the proxy"), ("socks5", "refused by the proxy"), ("ftp", "is ftp")])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(tmp_path, far_server, admin, scheme, cause):
    with loopback.proxy("me:other") as (port, _asked):
        message = refusal(write(tmp_path / "config", {**far_server, "proxy-url": f"{scheme}://me:hunter2@127.0.0.1:{port}"}, admin))
    assert cause in message and f"127.0.0.1:{port}" in message


@pytest.mark.parametrize("kind", ["old", "intermediate"])
@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_a_ca_that_kubectl_takes_is_taken_and_verification_stays_on(tmp_path, strict_defaults, kind):
    extensions = loopback.NO_KEY_IDENTIFIERS if kind == "old" else ()
    authority = loopback.certify(tmp_path, "ca", by=None if kind == "old" else loopback.certify(tmp_path, "root"))
    certificate = loopback.certify(tmp_path, "api", loopback.SERVER_NAMES, *extensions, by=authority)
    answer = {"kind": "SelfSubjectReview", "apiVersion": "authentication.k8s.io/v1", "status": {"userInfo": {"username": "me"}}}
    with loopback.https(certificate, lambda *_request: (200, answer)) as url:
        cluster, user = {"server": url, "certificate-authority": "ca.crt"}, {"token": "hunter2"}
        path = write(tmp_path / "config", cluster, user)
        assert json.loads(process.run(binary("kubectl"), "--kubeconfig", path, "get", "--raw=/")) == answer
        assert user_of_refit(path) == {"username": "me"}
        stranger = str(loopback.certify(tmp_path, "stranger"))
        for wrong in ({"certificate-authority": stranger}, {"certificate-authority": None}, {"tls-server-name": "other.example"}):
            assert "do not trust" in refusal(write(path, {**cluster, **wrong}, user))
        assert user_of_refit(write(path, {"server": url, "insecure-skip-tls-verify": True}, user)) == {"username": "me"}


def test_as_is_obeyed_with_its_groups_uid_and_extra_fields(tmp_path, server, admin):
    other = {"as": "zoë", "as-uid": "7", "as-groups": ["one", "two, three"], "as-user-extra": {"example.org/scopes": ["a", "b"]}}
    path = write(tmp_path / "config", server, {**admin, **other})
    groups = ["one", "two, three", "system:authenticated"]
    assert user_of_both(path) == {"username": "zoë", "uid": "7", "groups": groups, "extra": other["as-user-extra"]}
    with pytest.raises(ApiError, match='User "zoë" cannot'), client.connect(str(path), None, 0) as api:
        api.delete(LOCK)


def plugin(folder, status, **fields):
    """Returns a user whose exec plugin is beside the kubeconfig, and notes each of its runs."""
    (folder / "answer").write_text(json.dumps({"apiVersion": EXEC, "kind": "ExecCredential", "status": status}))
    (folder / "plugin").write_text(f"#!/bin/sh\necho >> {folder}/runs\ncat {folder}/answer\n")
    (folder / "plugin").chmod(0o755)
    return {"exec": {"apiVersion": EXEC, "command": "./plugin", "interactiveMode": "Never", **fields}}


@pytest.mark.parametrize(("seconds_left", "runs"), [(None, 1), (120, 1), (-1, 5)])
def test_an_exec_plugin_runs_again_only_once_its_token_has_expired(tmp_path, server, token, seconds_left, runs):
    end = seconds_left and f"{datetime.now(timezone.utc) + timedelta(seconds=seconds_left):%Y-%m-%dT%H:%M:%SZ}"
    path = write(tmp_path / "config", server, plugin(tmp_path, {"token": token, "expirationTimestamp": end}))
    with client.connect(str(path), None, 0) as api:
        for _request in range(5):
            api.get("/api")
    assert len((tmp_path / "runs").read_text()) == runs
    assert user_of_both(path)["username"] == "system:serviceaccount:default:default"


def test_an_exec_plugin_may_give_a_certificate(tmp_path, server, admin):
    status = {f"client{part.title()}Data": base64.b64decode(admin[f"client-{part}-data"]).decode() for part in ("certificate", "key")}
    assert (
        user_of_both(write(tmp_path / "config", server, plugin(tmp_path, status, provideClusterInfo=True, env=[{"name": "EMPTY"}])))[
            "username"
        ]
        == ADMIN
    )


def test_an_exec_plugin_does_not_run_for_a_user_with_credentials_of_its_own(tmp_path, server, admin):
    assert user_of_both(write(tmp_path / "config", server, {**admin, **plugin(tmp_path, {"token": "other"})}))["username"] == ADMIN
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"command": "no-such-plugin", "installHint": "Install it from the wiki"}, "no-such-plugin has failed.*Install it from the wiki"),
        ({"command": sys.executable, "args": ["-c", "exit('your SSO session has ended')"]}, "your SSO session has ended"),
        ({"command": "echo", "args": ["hunter2"]}, "echo has failed"),
        ({"interactiveMode": "Always"}, "no terminal"),
    ],
)
def test_a_plugins_failure_is_the_cause(tmp_path, server, fields, cause):
    path = write(tmp_path / "config", server, plugin(tmp_path, {}, **fields))
    with pytest.raises(BadCredentials, match=cause):
        user_of_refit(path)
    refusal(path)


@pytest.mark.parametrize("other", [{"tokenFile": "absent"}, {"auth-provider": {"name": "oidc", "config": OIDC}}])
def test_a_users_own_token_counts(tmp_path, server, token, other):
    path = write(tmp_path / "config", server, {"token": token, **other})
    assert user_of_both(path)["username"] == "system:serviceaccount:default:default"


def test_of_several_files_the_first_counts_and_each_has_its_own_folder(tmp_path, server, admin, token):
    for name in ("clusters", "users"):
        (tmp_path / name).mkdir()
    (tmp_path / "clusters/ca.crt").write_bytes(base64.b64decode(server["certificate-authority-data"]))
    (tmp_path / "users/token").write_text(f"{token}\n")
    (tmp_path / "empty").touch()
    files = {
        "clusters/config": {
            "current-context": "first",
            "contexts": [{"name": "first", "context": {"cluster": "own", "user": "own"}}],
            "clusters": [{"name": "own", "cluster": {"server": server["server"], "certificate-authority": "ca.crt"}}],
        },
        "users/config": {"users": [{"user": {}}, {"name": "own", "user": {"tokenFile": "token"}}]},
    }
    for name, config in files.items():
        (tmp_path / name).write_text(yaml.safe_dump(config), "utf-8-sig", newline="\r\n")
    write(tmp_path / "last", server, admin, name="last")
    paths = os.pathsep.join(str(tmp_path / name) for name in ("absent", "empty", *files, "last"))
    assert user_of_both(paths)["username"] == "system:serviceaccount:default:default"


@pytest.mark.parametrize(
    ("cluster", "user", "cause"),
    [
        ({}, {"auth-provider": {"name": "azure", "config": {"access-token": "hunter2"}}}, "auth-provider azure"),
        ({}, {"token": "hunter2\nhunter2"}, "a character that HTTP does not allow"),
        ({}, {"tokenFile": "absent"}, "absent"),
        ({}, {"client-certificate-data": "aHVudGVyMg==", "client-key-data": "aHVudGVyMg=="}, "cannot be used"),
        ({"server": None}, {}, "lacks the field 'server'"),
        ({"proxy-url": "http://me:hunter2@[::1"}, {}, "of the wrong kind"),
    ],
)
def test_a_kubeconfig_that_cannot_be_used_is_refused_with_the_cause_and_no_secret(tmp_path, server, cluster, user, cause):
    assert cause in refusal(write(tmp_path / "config", {**server, **cluster}, user))


def test_a_broken_kubeconfig_is_named_by_its_line(tmp_path):
    (tmp_path / "config").write_text("users:\n- token: hunter2: x\n")
    assert "config, line 2" in refusal(tmp_path / "config")


@pytest.mark.short
def test_migrate_goes_through_a_proxy_as_another_user_and_refuses_unusable_credentials_before_the_lock(
    site, on_site, tmp_path, far_server, admin
):
    path = write(tmp_path / "config", far_server, plugin(tmp_path, {}, interactiveMode="Always"))
    assert "no terminal" in on_site("refit.k8s.migrate", kubeconfig=str(path)).fails().output
    assert (site.lock_holder, site.record) == (None, {})

    write(path, far_server, {**admin, "as": "system:serviceaccount:kube-system:refit-migrate"})
    with loopback.proxy("me:hunter2") as (port, asked):
        proxy = {"HTTPS_PROXY": f"socks5://me:hunter2@127.0.0.1:{port}"}
        run = on_site("refit.k8s.migrate", "-vvv", kubeconfig=str(path), migrations="static_pods", env=proxy).succeeds()
    assert site.node.observed()["static Pod"] and set(asked) == {urlsplit(far_server["server"]).hostname}
    assert "hunter2" not in run.output
