"""Services whose Pods answer with their own name and the client's address, over TCP and UDP."""

import functools
import json
import socket

from . import cluster
from .layout import BUSYBOX_IMAGE, Machine
from .process import wait_until
from .scenario import MACHINES

PORTS = {"echo": 30100, "sticky": 30101, "local": 30102}
HEALTH_PORT = 30103
_LOCAL = {"type": "LoadBalancer", "externalTrafficPolicy": "Local", "healthCheckNodePort": HEALTH_PORT}
# BusyBox has no UDP server, so the Pods run the node's Python.
_SERVER = """
import socket, socketserver as servers, threading
def answer(handler): return f"{socket.gethostname()} {handler.client_address[0]}\\n".encode()
class Tcp(servers.StreamRequestHandler):
    def handle(self):
        for _line in self.rfile: self.wfile.write(answer(self))
class Udp(servers.DatagramRequestHandler):
    def handle(self): self.wfile.write(answer(self))
threading.Thread(target=servers.UDPServer(("", 53), Udp).serve_forever).start()
servers.ThreadingTCPServer(("", 53), Tcp).serve_forever()
"""


def start() -> None:
    """A DaemonSet, so that each node keeps its Pod through a drain."""
    container = {
        "name": "echo",
        "image": BUSYBOX_IMAGE,
        "command": ["chroot", "/host", "python3", "-c", _SERVER],
        "volumeMounts": [{"name": "host", "mountPath": "/host", "readOnly": True}],
    }
    pod = {"containers": [container], "volumes": [{"name": "host", "hostPath": {"path": "/"}}], "terminationGracePeriodSeconds": 1}
    labels = {"app": "echo"}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    items = [{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "echo"}, "spec": spec}]
    for name, extra in (("echo", {}), ("sticky", {"sessionAffinity": "ClientIP"}), ("local", _LOCAL)):
        ports = [{"name": protocol.lower(), "protocol": protocol, "port": 53, "nodePort": PORTS[name]} for protocol in ("TCP", "UDP")]
        spec = {"type": "NodePort", "selector": labels, "ports": ports, **extra}
        items.append({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
    cluster.kubectl("create", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    for machine in MACHINES:
        wait_until(f"the echo Pod of {machine.node}", functools.partial(call, machine, "local"))


def pod_on(machine: Machine) -> str:
    (pod,) = cluster.get("pods", "--selector=app=echo", f"--field-selector=spec.nodeName={machine.node}")["items"]
    return str(pod["metadata"]["name"])


def connect(machine: Machine, service: str, kind: int = socket.SOCK_STREAM) -> socket.socket:
    link = socket.socket(socket.AF_INET, kind)
    link.settimeout(10)
    link.connect((machine.address, PORTS[service]))
    return link


def ask(link: socket.socket) -> list[str]:
    link.send(b"\n")
    return link.recv(200).decode().split()


def call(machine: Machine, service: str, kind: int = socket.SOCK_STREAM) -> list[str]:
    """The Pod's name, and the client's address as it saw it."""
    with connect(machine, service, kind) as link:
        return ask(link)
