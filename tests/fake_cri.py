"""A runtime that serves CRI on a unix socket. Its containers only take time."""

import json
import socketserver
import struct
import threading
import time
from dataclasses import dataclass, field

from plugins.module_utils import grpc


def message(fields):
    """Encodes {number: value}. A list is a repeated field, and a dict a nested message."""
    encoded = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            value = message(value) if isinstance(value, dict) else value
            encoded += bytes([number << 3 | (0 if isinstance(value, int) else 2)]) + grpc.encode(value)[1:]
    return encoded


def pairs(mapping):
    return [{1: key, 2: value} for key, value in mapping.items()]


@dataclass
class Container:
    name: str = "main"
    hook: object = None
    # How long it takes to end after the signal, and how long an exec in it takes.
    needs: float = 0
    exec_needs: float = 0
    exec_code: int = 0
    mounts: tuple = ()
    annotations: dict = field(default_factory=dict)
    is_running: bool = True
    exit_code: int = 0


@dataclass
class Call:
    method: str
    subject: str
    request: grpc.Message
    began: float
    ended: float = 0


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, path):
        super().__init__(str(path), Handler)
        self.sandboxes, self.containers, self.calls = {}, {}, []
        # How many more times each (method, subject) fails.
        self.failures = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, name, *containers, grace=30, host_network=False, address="127.0.0.1", kind="DaemonSet"):
        """Adds the Pod ns/NAME. Its sandbox has the ID NAME, and each container NAME/CONTAINER."""
        self.sandboxes[name] = {"kind": kind, "host_network": host_network, "address": "" if host_network else address}
        for container in containers or [Container()]:
            container.annotations.setdefault("io.kubernetes.pod.terminationGracePeriod", str(grace))
            if container.hook:
                container.annotations["io.kubernetes.container.preStopHandler"] = json.dumps(container.hook)
            self.containers[f"{name}/{container.name}"] = container

    def made(self, method, subject=None):
        return [call for call in self.calls if call.method == method and subject in (None, call.subject)]

    def answer(self, method, request):
        call = Call(method, request.text(1), request, time.monotonic())
        self.calls.append(call)
        if self.failures.get((method, call.subject)):
            self.failures[method, call.subject] -= 1
            return None
        fields = getattr(self, method)(call.subject, request)
        call.ended = time.monotonic()
        return message(fields or {})

    def Version(self, _subject, _request):
        return {2: "containerd", 3: "v2.1.0"}

    def ListPodSandbox(self, _subject, _request):
        items = []
        for name, pod in self.sandboxes.items():
            labels = {"pod-template-generation": "1"} if pod["kind"] == "DaemonSet" else {}
            annotations = {"kubernetes.io/config.source": "file" if pod["kind"] == "static" else "api"}
            items.append({1: name, 2: {1: name, 2: "uid", 3: "ns"}, 5: pairs(labels), 6: pairs(annotations)})
        return {1: items}

    def ListContainers(self, _subject, _request):
        return {
            1: [
                {1: key, 2: key.partition("/")[0], 3: {1: item.name}, 6: 1 if item.is_running else 2, 9: pairs(item.annotations)}
                for key, item in self.containers.items()
                if key.partition("/")[0] in self.sandboxes
            ]
        }

    def PodSandboxStatus(self, subject, _request):
        pod = self.sandboxes[subject]
        return {1: {5: {1: pod["address"]}, 6: {1: {2: {1: 2 if pod["host_network"] else 0}}}}}

    def ContainerStatus(self, subject, _request):
        container = self.containers[subject]
        return {1: {7: container.exit_code, 14: [{1: "/mnt", 2: path} for path in container.mounts]}}

    def ExecSync(self, subject, _request):
        time.sleep(self.containers[subject].exec_needs)
        return {1: "hunter2", 2: "hunter2", 3: self.containers[subject].exec_code}

    def StopContainer(self, subject, request):
        container = self.containers[subject]
        time.sleep(min(container.needs, request.number(2)))
        container.is_running = False
        if container.needs > request.number(2):
            container.exit_code = 137

    def StopPodSandbox(self, _subject, _request):
        pass

    def RemovePodSandbox(self, subject, _request):
        del self.sandboxes[subject]


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        # After the preface come the settings, a window update, the headers and the request.
        self.rfile.read(24)
        *_earlier, headers, data = [self.rfile.read(int.from_bytes(self.rfile.read(9)[:3], "big")) for _frame in range(4)]
        method = headers.partition(b"RuntimeService/")[2].partition(b"\0")[0].decode()
        answer = self.server.answer(method, grpc.Message(data[5:]))
        if answer is not None:
            payload = struct.pack(">BI", 0, len(answer)) + answer
            self.wfile.write(len(payload).to_bytes(3, "big") + struct.pack(">BBI", 0, 1, 1) + payload)
