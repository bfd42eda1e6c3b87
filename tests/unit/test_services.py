"""Stopping a node's Pods as the kubelet would, against a runtime on a socket."""

import contextlib
import http.server
import itertools
import json
import socket
import ssl
import subprocess
import threading
import time
from unittest import mock

import pytest

from plugins.module_utils import cri, etcd_members, services, shutdown
from plugins.module_utils.errors import RefitError
from plugins.module_utils.probes import system
from plugins.module_utils.proxy import own_installation
from tests import fake_cri
from tests.fake_cri import Container

EXEC = {"exec": {"command": ["sh", "-c", "flush --password hunter2", ""]}}
CRITICAL = 2000001000


@pytest.fixture
def runtime(image, monkeypatch, tmp_path_factory):
    path = tmp_path_factory.mktemp("cri") / "s"
    monkeypatch.setattr(image.host, "run", mock.Mock(return_value=""))
    monkeypatch.setattr(services.runtimes, "client", lambda _host: cri.Runtime(str(path)))
    with fake_cri.Server(path) as server:
        yield server
        server.shutdown()


@pytest.fixture
def web():
    """Returns a function that starts a server on loopback."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append((self.path, self.headers))
            self.send_response({"/broken": 500, "/moved": 302, "/away": 302}.get(self.path, 200))
            self.send_header("Location", f"http://localhost:{self.server.server_port}/there" if self.path == "/away" else "/there")
            self.end_headers()
            with contextlib.suppress(OSError):
                for _part in range(15 if self.path == "/trickle" else 0):
                    self.wfile.write(b"hunter2")
                    time.sleep(0.2)

        def log_message(self, *_arguments):
            pass

    def start(address="127.0.0.1", context=None):
        server = stack.enter_context(http.server.ThreadingHTTPServer((address, 0), Handler))
        server.requests = []
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)
        return server

    with contextlib.ExitStack() as stack:
        yield start


def stop(image, undoing=False, sidecars=(), **priorities):
    pods = {f"ns/{name}": {"priority": priority, "sidecars": list(sidecars)} for name, priority in priorities.items()}
    return services.stop(image.host, None, {}, undoing=undoing, reboot=False, pods=pods)


@pytest.mark.parametrize(
    ("kind", "uid", "is_the_clusters"),
    [
        ("static", "5f" * 16, True),
        ("DaemonSet", "3ac4672b_3846_41a9_938c_2921844b19aa", True),
        ("StatefulSet", "3ac4672b_3846_41a9_938c_2921844b19aa", False),
        ("StatefulSet", "3ac4672b-3846-41a9-938c-2921844b19aa", False),
    ],
)
def test_an_etcd_that_a_drain_evicts_is_not_the_clusters_although_it_is_on_the_nodes_network(
    image, runtime, monkeypatch, kind, uid, is_the_clusters
):
    runtime.add("store", host_network=True, kind=kind)
    monkeypatch.setattr(runtime, "ListContainers", lambda *_request: {1: {1: "c" * 64, 2: "store", 6: 1}})
    image.write("/proc/7/comm", "etcd")
    image.write("/proc/7/cgroup", f"0::/kubepods.slice/kubepods-pod{uid}.slice/cri-containerd-{'c' * 64}.scope\n")
    assert bool(etcd_members.on_this_node(image.host)) == is_the_clusters


def seconds_given(runtime, container):
    return [call.request.number(2) for call in runtime.made("StopContainer", container)]


def assert_order(runtime, *groups):
    """Each group of Pods is removed before a container of the next is signalled."""
    assert not runtime.sandboxes
    for earlier, later in itertools.pairwise(groups):
        removed = max(runtime.made("RemovePodSandbox", pod)[-1].ended for pod in earlier.split())
        assert removed <= min(call.began for call in runtime.made("StopContainer") if call.subject.split("/")[0] in later.split()), later


def get(server, path="/quit", **more):
    return {"httpGet": {"path": path, "port": server.server_port, **more}}


def test_a_daemon_gets_its_hook_and_then_its_own_grace_period(image, runtime):
    runtime.add("disk", Container(hook=EXEC, exec_needs=0.1), grace=300)
    assert stop(image) == {"changed": True, "reboot_required": False, "notes": []}
    (hook,), (signal,) = runtime.made("ExecSync"), runtime.made("StopContainer")
    assert hook.request.texts(2) == EXEC["exec"]["command"] and hook.ended <= signal.began
    assert seconds_given(runtime, "disk/main") == [300] and not runtime.sandboxes


def test_each_call_outlasts_the_grace_period(image, runtime):
    runtime.add("disk", Container(hook=EXEC), grace=3000)
    with mock.patch.object(cri.grpc, "call", wraps=cri.grpc.call) as call:
        stop(image)
    timeouts = {made.args[1].rpartition("/")[2]: made.args[3] for made in call.call_args_list}
    assert min(timeouts["ExecSync"], timeouts["StopContainer"]) > 3000


@pytest.mark.parametrize(
    ("grace", "deletion", "given"), [(300, "7", 7), (0, None, 2), (-5, None, 2), ("x", None, 30), (2**62, None, 604800)]
)
def test_the_grace_period_comes_from_the_annotations(image, runtime, grace, deletion, given):
    runtime.add(
        "pod", Container(hook=EXEC, annotations={"io.kubernetes.pod.deletionGracePeriod": deletion} if deletion else {}), grace=grace
    )
    assert stop(image)["notes"] == []
    assert seconds_given(runtime, "pod/main") == [given]
    assert bool(runtime.made("ExecSync")) == (given > 2)


def test_a_hooks_time_counts_and_a_late_hook_is_left_behind(image, runtime, web):
    runtime.add("sleeps", Container(hook={"sleep": {"seconds": 1}}), grace=10)
    runtime.add("sleeps-it-all", Container(hook={"sleep": {"seconds": 1}}), grace=1)
    runtime.add("hangs", Container(hook=EXEC, exec_needs=3), grace=1)
    runtime.add("trickles", Container(hook=get(web(), "/trickle")), grace=1)
    assert stop(image)["notes"] == [
        f"The Pod ns/{pod} did not stop cleanly: the preStop hook of its container main did not end within 1 s."
        for pod in ("hangs", "trickles")
    ]
    assert [seconds_given(runtime, f"{pod}/main") for pod in ("sleeps", "sleeps-it-all", "hangs", "trickles")] == [[9], [2], [2], [2]]


def test_a_pod_gets_one_note_for_its_failed_hooks_and_killed_containers(image, runtime):
    runtime.add("disk", Container("a", hook=EXEC, exec_code=3), Container("b", needs=99), Container("c"), grace=2)
    runtime.add("just-in-time", Container(needs=2), grace=2)
    runtime.add("kills-itself", Container(exit_code=137))
    assert stop(image)["notes"] == [
        "The Pod ns/disk did not stop cleanly: the preStop hook of its container a exited with 3; "
        "its container b was killed at the end of its grace period of 2 s."
    ]


def test_no_hook_fails_the_stop_or_shows_what_it_holds(image, runtime, web):
    server = web()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hooks = {
            "could not be run": [EXEC],
            "got the HTTP status 500": [get(server, "/broken")],
            "got no HTTP answer": [get(server, "/hunter2", port=closed.getsockname()[1])],
            "is of a kind that refit cannot run": [{"tcpSocket": {"port": 1}}],
            "is not valid": [
                get(server, port="hunter2"),
                get(server, httpHeaders=[{"name": "A", "value": "hunter2\nB: c"}]),
                {"exec": 1},
                7,
            ],
        }
        cases = [(hook, words) for words in hooks for hook in hooks[words]]
        for number, (hook, _words) in enumerate(cases):
            runtime.add(f"p{number}", Container(hook=hook))
        runtime.failures["ExecSync", "p0/main"] = 1
        notes = stop(image)["notes"]
    assert [note.partition("container main ")[2] for note in notes] == [f"{words}." for _hook, words in cases]
    assert not runtime.sandboxes


def test_an_http_hook_goes_straight_to_the_pods_named_port(image, runtime, web, monkeypatch):
    server, proxy = web("127.0.0.2"), web()
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
    monkeypatch.setenv("no_proxy", "")
    headers = [{"name": name, "value": value} for name, value in [("Host", "app"), ("X-A", "1"), ("X-A", "2")]]
    ports = {"io.kubernetes.container.ports": json.dumps([{"containerPort": 1}, {"name": "admin", "containerPort": server.server_port}])}
    runtime.add(
        "pod", Container(hook=get(server, "shut down?a=%2F", port="admin", httpHeaders=headers), annotations=ports), address="127.0.0.2"
    )
    assert stop(image)["notes"] == []
    ((path, sent),) = server.requests
    assert (path, sent.get_all("Host"), sent.get_all("X-A"), proxy.requests) == ("/shut%20down?a=%2F", ["app"], ["1", "2"], [])


@pytest.mark.parametrize("source", ["hook", "flag", "route", "nothing"])
def test_a_hook_on_the_nodes_network_goes_to_the_nodes_address(image, runtime, web, source):
    server = web("127.0.0.1" if source == "nothing" else "127.0.0.3")
    if source == "flag":
        image.write("/etc/systemd/system/kubelet.service", "[Service]\nExecStart=/usr/bin/kubelet --node-ip=127.0.0.3,::1\n")
    if source == "route":
        image.host.run.side_effect = lambda *words, **_options: "dev eth0 src 127.0.0.3 uid 0" if words[0] == "ip" else ""
    runtime.add("pod", Container(hook=get(server, host="127.0.0.3" if source == "hook" else "")), host_network=True)
    assert stop(image)["notes"] == [] and len(server.requests) == 1


@pytest.mark.parametrize(("path", "asked"), [("/moved", ["/moved", "/there"]), ("/away", ["/away"])])
def test_a_redirect_is_followed_only_on_the_same_host(image, runtime, web, path, asked):
    server = web()
    runtime.add("pod", Container(hook=get(server, path)))
    assert stop(image)["notes"] == [] and [path for path, _headers in server.requests] == asked


def test_https_takes_any_certificate_and_falls_back_without_the_login(image, runtime, web, tmp_path):
    pem = tmp_path / "pem"
    words = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pod -keyout {pem}.key -out {pem}"
    subprocess.run(words.split(), check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, f"{pem}.key")
    secure, plain = web(context=context), web()
    for name, server in {"secure": secure, "plain": plain}.items():
        runtime.add(name, Container(hook=get(server, scheme="HTTPS", httpHeaders=[{"name": "authorization", "value": "hunter2"}])), grace=3)
    assert stop(image)["notes"] == []
    assert [headers["Authorization"] for _path, headers in secure.requests + plain.requests] == ["hunter2", None]


def test_pods_of_one_priority_stop_at_once_and_the_lowest_first(image, runtime):
    many = [f"p{number}" for number in range(40)]
    runtime.add("high")
    runtime.add("low", host_network=True)
    for name in many:
        runtime.add(name, Container(needs=1))
    stop(image, high=1000, low=-1, p0=0)
    assert_order(runtime, "low", " ".join(many), "high")
    stops = [call for call in runtime.made("StopContainer") if call.subject.startswith("p")]
    assert max(call.began for call in stops) < min(call.ended for call in stops)


@pytest.mark.parametrize("priorities", [{}, {"logs": CRITICAL, "csi": 0, "cni": 0, "proxy": 0, "api": 0, "etcd": 0}])
def test_storage_the_network_and_the_control_plane_go_last_whatever_their_priority(image, runtime, priorities):
    runtime.add("etcd", Container("etcd"), host_network=True, kind="static")
    runtime.add("api", Container("kube-apiserver"), host_network=True, kind="static")
    runtime.add("cni", Container("install", mounts=["/opt/cni/bin"], is_running=False), Container(), host_network=True)
    runtime.add("proxy", Container("kube-proxy"), host_network=True)
    runtime.add("csi", Container(mounts=["/data/kubelet/plugins_registry/"]))
    runtime.add("static-with-address", kind="static")
    runtime.add("logs", Container(mounts=["/etc/cni/net.d"]))
    runtime.add("exporter", Container(mounts=["/"]), host_network=True)
    stop(image, **priorities)
    assert_order(runtime, "logs exporter static-with-address", "csi", "cni proxy", "api", "etcd")
    assert not runtime.made("StopContainer", "cni/install")


def test_sidecars_run_their_hooks_at_once_and_stop_last_in_reverse(image, runtime):
    runtime.add("pod", Container("first", hook=EXEC), Container("second", needs=0.1), Container("a", needs=1.1), Container("b"), grace=10)
    stop(image, pod=0, sidecars=["first", "gone", "second"])
    a, second, first = (runtime.made("StopContainer", f"pod/{name}")[0] for name in ("a", "second", "first"))
    assert runtime.made("ExecSync")[0].ended < a.ended <= second.began and second.ended <= first.began
    assert seconds_given(runtime, "pod/first") == [9]


def test_sidecars_wait_no_longer_than_the_pods_grace_period(image, runtime):
    runtime.add("pod", Container("first"), Container("second", needs=1.5), Container(needs=1.5), grace=1)
    stop(image, pod=0, sidecars=["first", "second"])
    assert runtime.made("StopContainer", "pod/first")[0].began < runtime.made("StopContainer", "pod/main")[0].ended
    assert seconds_given(runtime, "pod/first") == [2]


def test_a_pod_that_ends_between_two_calls_does_not_fail_the_node(image, runtime):
    runtime.add("pod")
    runtime.failures["PodSandboxStatus", "pod"] = 1
    assert stop(image) == {"changed": True, "reboot_required": False, "notes": []} and not runtime.sandboxes


def test_another_try_runs_no_hook_again_and_keeps_the_order(image, runtime):
    runtime.add("pod", Container(hook=EXEC, exec_code=1), Container("sidecar"))
    runtime.add("proxy", Container("kube-proxy"), host_network=True)
    runtime.failures["StopContainer", "pod/main"] = 1
    assert len(stop(image, pod=0, sidecars=["sidecar"])["notes"]) == len(runtime.made("ExecSync")) == 1
    assert [call.subject for call in runtime.made("StopContainer")] == ["pod/main", "pod/main", "pod/sidecar", "proxy/kube-proxy"]


def test_grace_periods_do_not_use_up_the_time_for_retries_but_failures_do(image, runtime, monkeypatch):
    monkeypatch.setattr(shutdown, "_RETRY_SECONDS", 0.9)
    runtime.add("slow", Container(needs=1))
    runtime.failures["StopPodSandbox", "slow"] = 1
    stop(image)
    runtime.add("stuck", grace=3000)
    runtime.failures["StopPodSandbox", "stuck"] = 99
    with pytest.raises(RefitError, match="StopPodSandbox"):
        stop(image)


def test_a_daemon_that_serves_nothing_is_not_waited_for(image, runtime):
    runtime.failures.update({("ListPodSandbox", ""): 99, ("Version", ""): 99})
    stop(image, undoing=True)
    assert len(runtime.made("ListPodSandbox")) == 1


def test_a_static_kube_proxy_gets_the_same_care_and_no_other_pod_stops(image, runtime, monkeypatch):
    runtime.add("other")
    runtime.add("proxy", Container("kube-proxy", hook=EXEC, exec_code=1), grace=77, host_network=True, kind="static")
    monkeypatch.setattr(own_installation, "_container_ids", lambda _host: ["proxy/kube-proxy"])
    monkeypatch.setattr(own_installation.status, "mode", lambda _port: "ipvs")
    monkeypatch.setattr(own_installation.cleanup, "clean_up", lambda *_arguments: {"changed": True})
    assert "ns/proxy" in own_installation.stop(image.host, "static_pod", "nftables", 0, [], 0)["notes"][0]
    assert (seconds_given(runtime, "proxy/kube-proxy"), list(runtime.sandboxes)) == ([77], ["other"])


def test_the_reading_bounds_the_stop_in_two_calls(image, runtime, monkeypatch):
    runtime.add("disk", Container("a"), Container("b"), grace=300)
    runtime.add("api", grace=30, kind="static")
    runtime.add("web", grace=60, kind="ReplicaSet")
    runtime.add("db", grace=600, kind="StatefulSet")
    runtime.add("done", Container(is_running=False), grace=9000)
    assert system.probe(image.host)["stop_seconds"] == 0
    monkeypatch.setattr(image.host, "is_live", True)
    assert (system.probe(image.host)["stop_seconds"], len(runtime.calls)) == (302 + 32 + 602, 2)
    runtime.failures["ListContainers", ""] = 1
    assert system.probe(image.host)["stop_seconds"] == 0
