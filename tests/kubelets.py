"""A mock of the API server's proxy to the kubelets. The real one refuses a kubelet on loopback."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import kubeconfigs, loopback

REVIEW = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
# Pages that never end: one sends nothing, and one a byte at a time.
SILENT, TRICKLING = object(), object()
WITH_A_SECRET = {"containers": [{"name": "main"}], "volumes": [{"name": "credentials", "secret": {"secretName": "agent"}}]}


def pod(name, spec, source="file"):
    return {"metadata": {"name": name, "namespace": "kube-system", "annotations": {"kubernetes.io/config.source": source}}, "spec": spec}


def pages(cgroup=1, pods=(), **config):
    """Each is a status and a text. The settings are the defaults of a kubelet up to 1.34."""
    defaults = {"cgroupDriver": "cgroupfs", "failCgroupV1": False, "failSwapOn": True, "cpuManagerPolicy": "none"}
    metrics = f"# TYPE kubelet_cgroup_version gauge\nkubelet_cgroup_version {cgroup}\nkubelet_running_pods {len(pods)}\n"
    return {
        "configz": (200, json.dumps({"kubeletconfig": {**defaults, **config}})),
        "pods": (200, json.dumps({"kind": "PodList", "items": list(pods) or None})),
        "metrics": (200, metrics),
    }


def allowing(is_allowed=True):
    """An API that only answers whether the kubelets may be asked."""
    return lambda _method, path, _body, _accept: (201, json.dumps({"status": {"allowed": is_allowed}})) if path == REVIEW else (404, "{}")


def relaying(api):
    """Passes the requests on to a real API server, with that client's credentials."""

    def relay(method, path, body, accept):
        answer = api.connection.send(method, path, json.loads(body) if body else None, accept)
        return answer.status, answer.data.decode()

    return relay


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_arguments):
        """A client that gives up is no fault."""


@contextlib.contextmanager
def serving(folder, pages_of, others):
    """Yields a kubeconfig, and the Node and the page of each request to a kubelet. `others` answers the rest of the API."""
    asked, ended = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if match := re.fullmatch("/api/v1/nodes/([^/]+)/proxy/(.*)", self.path):
                asked.append(match.groups())
                answer = pages_of[match[1]][match[2]]
            else:
                answer = others(self.command, self.path, body, self.headers["Accept"])
            if answer is SILENT:
                ended.wait()
            elif answer is TRICKLING:
                self._begin(200, 1 << 30)
                while not ended.wait(0.05):
                    self.wfile.write(b" ")
            else:
                self._begin(answer[0], len(content := answer[1].encode()))
                self.wfile.write(content)

        do_POST = do_GET

        def _begin(self, status, length):
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()

        def log_message(self, *_arguments):
            pass

    certificate = loopback.certify(folder, "proxy", loopback.SERVER_NAMES)
    with loopback.running(_Server(("127.0.0.1", 0), Handler), certificate) as port:
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(certificate)}
        try:
            yield str(kubeconfigs.write(folder / "proxy.conf", cluster, {"token": "any"})), asked
        finally:
            ended.set()
