"""The runtime as the kubelet sees it. The numbers are fields of the CRI's runtime.v1 messages, or of containerd's own."""

import json
import re
from typing import Any, Dict, List, NamedTuple, Optional, Union

from . import grpc, versions
from .errors import RefitError

SOCKET = "/run/containerd/containerd.sock"
_SANDBOX_READY = 0
_CONTAINER_RUNNING = 1
_NODE_NAMESPACE = 2
_CALL_SECONDS = 120
_PULL_SECONDS = 600
_FROM_SCHEMA_1 = 'labels."io.containerd.image/converted-docker-schema1"'


class Login(NamedTuple):
    """The first fields of an AuthConfig."""

    username: str
    password: str
    auth: str


ANONYMOUS = Login("", "", "")


class Sandbox(NamedTuple):
    id: str
    # NAMESPACE/NAME
    pod: str
    labels: Dict[str, str]
    annotations: Dict[str, str]


class Container(NamedTuple):
    id: str
    sandbox: str
    name: str
    is_running: bool
    # They may hold secrets.
    annotations: Dict[str, str]


class Network(NamedTuple):
    is_the_nodes: bool
    # Empty on the node's network.
    address: str


class Runtime:
    def __init__(self, socket: str, name: str = "containerd") -> None:
        self.socket = socket
        self.name = name

    def version(self) -> Optional[str]:
        """None where no runtime of this name serves CRI."""
        try:
            answer = self._call("Version")
        except RefitError:
            return None
        return versions.plain(answer.text(3)) if answer.text(2) == self.name else None

    def cgroup_driver(self) -> Optional[str]:
        """None where the runtime is too old to say."""
        try:
            linux = self._call("RuntimeConfig").messages(1)
        except RefitError:
            return None
        return ("cgroupfs" if linux[0].number(1) else "systemd") if linux else None

    def configuration(self) -> Dict[str, Any]:
        """What the running daemon made of its files. Holds registry passwords."""
        return dict(json.loads(self._call("Status", True).mapping(2).get("config", "{}")))

    def deprecations(self) -> List[str]:
        """What `ctr deprecations list` prints. A daemon older than 1.6.27 or 1.7.12 has nothing to say."""
        answer = grpc.call(self.socket, "/containerd.services.introspection.v1.Introspection/Server", b"", timeout=60)
        return sorted(warning.text(1).rpartition("/")[2] for warning in answer.messages(4))

    def schema_1_images(self) -> List[str]:
        answer = grpc.call(
            self.socket, "/containerd.services.images.v1.Images/List", grpc.encode(_FROM_SCHEMA_1), 60, {"containerd-namespace": "k8s.io"}
        )
        return sorted(image.text(1) for image in answer.messages(1) if not image.text(1).startswith("sha256:"))

    def has_image(self, image: str) -> bool:
        return bool(self._call_images("ImageStatus", grpc.encode(image)).message(1).text(1))

    def pulled_images(self) -> List[str]:
        """Returns the images that came from a registry, as NAME@DIGEST and the smallest first."""
        images = sorted(self._call_images("ListImages").messages(1), key=lambda image: image.number(4))
        return [name for image in images for name in image.texts(3) if "/import-" not in name]

    def pause_images(self) -> List[str]:
        """Returns the images that have a pause image's name. A pinned one comes first, since the kubelet never removes it."""
        images = sorted(self._call_images("ListImages", timeout=_CALL_SECONDS).messages(1), key=lambda image: -image.number(8))
        return [name for image in images for name in image.texts(2) if re.search(r"[/-]pause(-(amd64|arm64))?:[^/]+$", name)]

    def pull(self, image: str, login: Login = ANONYMOUS, timeout: int = _PULL_SECONDS) -> None:
        # With any login, even an empty one, containerd would leave out the passwords of its own config.
        logins = [] if login == ANONYMOUS else [grpc.encode(*login)]
        self._call_images("PullImage", grpc.encode(image), *logins, timeout=timeout)

    def sandbox_process(self) -> Optional[int]:
        """Of the newest running Pod that runc has started. Older ones may have come from a daemon with other limits."""
        processes = (self._process_of(sandbox) for sandbox in self._ready_sandboxes() if sandbox.text(7) in ("", "runc"))
        return next(filter(None, processes), None)

    def process_of_pod(self, uid: str) -> Optional[int]:
        """Returns the process that holds the Pod's namespaces. CRI-O often has none, and cri-dockerd names none."""
        sandboxes = [sandbox for sandbox in self._ready_sandboxes() if sandbox.message(2).text(2) == uid]
        if not sandboxes:
            raise RefitError(f"the runtime has no running sandbox of the Pod {uid}")
        return next(filter(None, map(self._process_of, sandboxes)), None)

    def running_containers(self) -> List[Dict[str, Any]]:
        listed = [item for item in self._call("ListContainers").messages(1) if item.number(6) == _CONTAINER_RUNNING]
        statuses = [self._call("ContainerStatus", item.text(1)).message(1) for item in listed]
        return [
            {
                "id": status.text(1),
                "pod": "/".join(status.mapping(12).get(f"io.kubernetes.pod.{key}", "") for key in ("namespace", "name")),
                "image": status.message(8).text(1),
                "host_paths": [mount.text(2) for mount in status.messages(14)],
            }
            for status in statuses
        ]

    def sandboxes(self, timeout: int = _CALL_SECONDS) -> List[Sandbox]:
        return [
            Sandbox(item.text(1), f"{item.message(2).text(3)}/{item.message(2).text(1)}", item.mapping(5), item.mapping(6))
            for item in self._call("ListPodSandbox", timeout=timeout).messages(1)
        ]

    def containers(self, timeout: int = _CALL_SECONDS) -> List[Container]:
        return [
            Container(item.text(1), item.text(2), item.message(3).text(1), item.number(6) == _CONTAINER_RUNNING, item.mapping(9))
            for item in self._call("ListContainers", timeout=timeout).messages(1)
        ]

    def network(self, sandbox: str) -> Network:
        status = self._call("PodSandboxStatus", sandbox).message(1)
        return Network(status.message(6, 1, 2).number(1) == _NODE_NAMESPACE, status.message(5).text(1))

    def host_paths(self, container: str) -> List[str]:
        return [mount.text(2) for mount in self._call("ContainerStatus", container).message(1).messages(14)]

    def exit_code(self, container: str) -> int:
        return self._call("ContainerStatus", container).message(1).number(7)

    def execute(self, container: str, command: List[str], seconds: int) -> int:
        """Runs a command in the container, and returns only its exit code."""
        return self._call("ExecSync", container, command, seconds, timeout=seconds + _CALL_SECONDS).number(3)

    def stop_container(self, container: str, seconds: int) -> None:
        """Signals the container, and kills it if it still runs after that time."""
        self._call("StopContainer", container, seconds, timeout=seconds + _CALL_SECONDS)

    def remove_sandbox(self, sandbox: str) -> None:
        self._call("StopPodSandbox", sandbox)
        self._call("RemovePodSandbox", sandbox)

    def _ready_sandboxes(self) -> List[grpc.Message]:
        """The newest first."""
        sandboxes = [item for item in self._call("ListPodSandbox").messages(1) if item.number(3) == _SANDBOX_READY]
        return sorted(sandboxes, key=lambda item: -item.number(4))

    def _process_of(self, sandbox: grpc.Message) -> Optional[int]:
        pid = json.loads(self._call("PodSandboxStatus", sandbox.text(1), True).mapping(2).get("info", "{}")).get("pid")
        return int(pid) if pid else None

    def _call(self, method: str, *fields: Union[int, str, List[str]], timeout: int = _CALL_SECONDS) -> grpc.Message:
        return grpc.call(self.socket, f"/runtime.v1.RuntimeService/{method}", grpc.encode(*fields), timeout)

    def _call_images(self, method: str, *fields: bytes, timeout: int = _PULL_SECONDS) -> grpc.Message:
        return grpc.call(self.socket, f"/runtime.v1.ImageService/{method}", grpc.encode(*fields), timeout)
