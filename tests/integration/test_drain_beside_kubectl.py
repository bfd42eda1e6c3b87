"""refit's drain and kubectl's meet the same cluster, with its real scheduler and controllers."""

import base64
import contextlib
import http.server
import json
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import control_plane
from lab.process import LabError, wait_until
from plugins.module_utils.errors import RefitError
from plugins.plugin_utils.api import evictions
from plugins.plugin_utils.api.errors import ApiError
from plugins.plugin_utils.roll import drain
from tests.integration.cluster import ADMISSION, path_of


@pytest.fixture(autouse=True)
def nodes(cluster):
    cluster.add_node("one")
    cluster.add_node("other")


@pytest.fixture(params=["kubectl", "refit"])
def drain_one(request, cluster, control_plane_dir):
    def run(timeout):
        with cluster.kubelets(start_pods=True):
            if request.param == "kubectl":
                control_plane.kubectl(control_plane_dir, "drain", "one", "--ignore-daemonsets", f"--timeout={timeout}s")
            else:
                drain.drain(cluster.api, "one", {}, timeout, False)

    return run


@pytest.fixture
def webhook(cluster, control_plane_dir):
    """Sees each eviction. `refusals` has the status with which it refuses a Pod, by name."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
            server.asked.append(request["name"])
            status = server.refusals.get(request["name"])
            response = {"uid": request["uid"], "allowed": not status, "status": status}
            body = json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_arguments):
            pass

    def is_asked():
        with contextlib.suppress(ApiError):
            evictions.evict(cluster.api, cluster.namespace, "nobody", None)
        return server.asked

    pki, tls = control_plane_dir / "pki", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pki / "apiserver.crt", pki / "apiserver.key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket, server.asked, server.refusals = tls.wrap_socket(server.socket, server_side=True), [], {}
        threading.Thread(target=server.serve_forever).start()
        entry = {
            "name": "evictions.example.org",
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": base64.b64encode((pki / "ca.crt").read_bytes()).decode(),
            },
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods/eviction"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": cluster.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        try:
            cluster.add(f"{ADMISSION}/validatingwebhookconfigurations", {"metadata": {"name": cluster.namespace}, "webhooks": [entry]})
            wait_until("the webhook to be asked", is_asked, 60)
            server.asked.clear()
            yield server
        finally:
            server.shutdown()


def on_node(name):
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


@pytest.mark.parametrize(
    "spec", [{"tolerations": [{"operator": "Exists"}], "affinity": on_node("one")}, {"nodeName": "one"}], ids=["tolerates", "bound"]
)
def test_a_pod_that_comes_back_to_the_cordoned_node_is_evicted_once(cluster, drain_one, webhook, spec):
    first = cluster.add_deployment("operator", **spec)["metadata"]["name"]
    drain_one(timeout=20)
    assert webhook.asked == [first]
    assert wait_until("its successor", lambda: [pod["spec"].get("nodeName") for pod in cluster.api.items(cluster.pods)] == ["one"], 60)
    assert first not in cluster.pod_names()


@pytest.mark.parametrize("code", [429, 500])
def test_a_webhook_that_puts_one_pod_off_holds_up_no_other(cluster, drain_one, webhook, code):
    for name in ("a-vm", "b", "c"):
        cluster.add_pod(name, "one")
    webhook.refusals["a-vm"] = {"code": code, "message": "it is still migrating"}
    with pytest.raises((RefitError, LabError), match="it is still migrating"):
        drain_one(timeout=2)
    assert [pod["metadata"]["name"] for pod in cluster.api.items(cluster.pods) if "deletionTimestamp" not in pod["metadata"]] == ["a-vm"]
    webhook.refusals.clear()
    drain_one(timeout=60)
    assert cluster.pod_names() == []


def test_a_refusals_retry_after_is_obeyed_for_that_pod(cluster, webhook):
    cluster.add_pod("vm", "one")
    webhook.refusals["vm"] = {"code": 429, "message": "later", "details": {"retryAfterSeconds": 600}}
    with pytest.raises(RefitError, match=r"vm cannot be evicted: .*later"):
        drain.drain(cluster.api, "one", {}, 1, False)
    assert webhook.asked == ["vm"]


@pytest.mark.parametrize("selector", ["jobs", "app in (backup, export)"])
def test_nothing_is_evicted_while_an_awaited_pod_runs(cluster, webhook, selector):
    cluster.add_pod("job", "one", labels={"app": "backup"})
    cluster.add_pod("web", "one", owner="ReplicaSet")
    with ThreadPoolExecutor() as pool, cluster.kubelets():
        draining = pool.submit(drain.drain, cluster.api, "one", {}, 60, False, {selector: 120})
        wait_until("the cordon", lambda: cluster.node("one")["spec"].get("unschedulable"))
        assert webhook.asked == []
        cluster.report(f"{cluster.pods}/job", phase="Succeeded")
        assert draining.result()["evicted"] == [f"{cluster.namespace}/web"]
    assert cluster.pod_names() == ["job"]


def test_an_awaited_pod_is_evicted_when_its_time_is_up_and_a_bad_selector_cordons_nothing(cluster):
    cluster.add_pod("job", "one")
    with pytest.raises(RefitError, match="unable to parse requirement"):
        drain.drain(cluster.api, "one", {}, 60, False, {"app in": 1})
    assert not cluster.node("one")["spec"].get("unschedulable")
    with cluster.kubelets():
        assert drain.drain(cluster.api, "one", {}, 60, False, {"jobs": 1})["evicted"] == [f"{cluster.namespace}/job"]


def test_an_empty_dir_in_memory_blocks_nothing_and_a_workloads_waiver_follows_its_pod(cluster):
    """The test places the Pods itself. The scheduler may learn of a cordon only after it has placed an evicted Pod's successor."""
    cluster.add_pod("cache", "one", volumes=[{"name": "tmp", "emptyDir": {"medium": "Memory"}}])
    cluster.add_unplaced_deployment("search", schedulerName="nobody", volumes=[{"name": "index", "emptyDir": {}}])
    waivers = {f"drain.empty_dir:Deployment/{cluster.namespace}/search": "it is rebuilt"}
    evicted = []
    with cluster.kubelets(start_pods=True):
        for node in ("one", "other"):
            pod = wait_until("a Pod to place", lambda: next(cluster.api.items(cluster.pods, fieldSelector="spec.nodeName="), None), 60)
            cluster.api.request(
                "POST", f"{path_of(pod)}/binding", {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node}}
            )
            evicted += drain.drain(cluster.api, node, waivers, 60, False)["evicted"]
    assert sorted(name.split("/")[1].split("-")[0] for name in evicted) == ["cache", "search", "search"]
