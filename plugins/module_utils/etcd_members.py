"""Finds the etcd member on this node that holds the cluster, and how to reach it."""

import contextlib
import os
import re
from typing import Callable, Dict, List, NamedTuple, Optional

from . import stop_order
from .distributions import distributions
from .errors import RefitError
from .host import Host
from .runtimes import runtimes
from .texts import readable
from .units import flag

_CERTIFICATES = ("trusted-ca-file", "cert-file", "key-file")
_SETTINGS = ("advertise-client-urls", *_CERTIFICATES)
_USUAL_PORT = "2379"


class Member(NamedTuple):
    endpoint: str
    ca_cert: Optional[str]
    client_cert: Optional[str]
    client_key: Optional[str]


def on_this_node(host: Host) -> Optional[Member]:
    """Chooses among the running processes, since a second member may hold only Events. Without an API server here, the usual port decides."""
    config = distributions.detect(host).etcd_config()
    if config:
        if not host.exists(config):
            raise RefitError(f"the member's config, {config}, is missing")
        return _member(_in_file(host.text(config)), host.locate)
    members = []
    for process in _of_the_node(host, "etcd"):
        try:
            members.append(of_process(host, process))
        except OSError as error:
            # A process may end at any time.
            if host.exists(process):
                raise RefitError(f"the settings of a running etcd member cannot be read: {error}") from None
    ports = _ports_of_the_api_server(host) or [_USUAL_PORT]
    return min(members, key=lambda member: (_port(member.endpoint) not in ports, member.endpoint), default=None)


def of_process(host: Host, process: str) -> Member:
    command = host.text(f"{process}/cmdline").split("\0")
    environment = dict(word.partition("=")[::2] for word in host.text(f"{process}/environ").split("\0"))

    def setting(name: str) -> Optional[str]:
        return flag(command, "--" + name) or environment.get("ETCD_" + name.upper().replace("-", "_"))

    def as_it_sees(path: str) -> str:
        return f"{process}/{'root' if path.startswith('/') else 'cwd/'}{path}" if host.is_live else host.locate(path)

    config = setting("config-file")
    if config:
        # With a file, etcd ignores its flags and variables.
        with open(as_it_sees(config), "rb") as stream:
            settings = _in_file(readable(stream.read()))
    else:
        settings = {name: setting(name) or "" for name in _SETTINGS}
    return _member(settings, as_it_sees)


def _member(settings: Dict[str, str], located: Callable[[str], str]) -> Member:
    endpoint = (settings["advertise-client-urls"] or f"http://127.0.0.1:{_USUAL_PORT}").split(",")[0].strip()
    return Member(endpoint, *[located(settings[name]) if settings[name] else None for name in _CERTIFICATES])


def _in_file(text: str) -> Dict[str, str]:
    """Reads the few plain values that it needs, from YAML or JSON. A node has no YAML parser."""
    text = re.sub(r"(?m)(^|\s)#.*", "", text)
    section = re.search(r"""client-transport-security["']?\s*:(\s*\{[^}]*|(?:.*\n(?=[ \t\r\n]))*.*)""", text)

    def value(name: str, where: str) -> str:
        found = re.search(rf"""(?<![\w-]){name}["']?[ \t]*:[ \t]*(?:"([^"]*)"|'([^']*)'|([^\s,}}]*(?:,\w+://[^\s,}}]*)*))""", where)
        return "".join(found.groups("")) if found else ""

    return {name: value(name, (section.group(1) if section else "") if name in _CERTIFICATES else text) for name in _SETTINGS}


def _ports_of_the_api_server(host: Host) -> List[str]:
    ports: List[str] = []
    for process in _of_the_node(host, "kube-apiserver"):
        with contextlib.suppress(OSError):
            ports += map(_port, (flag(host.text(f"{process}/cmdline").split("\0"), "--etcd-servers") or "").split(","))
    return ports


def _of_the_node(host: Host, name: str) -> List[str]:
    """The cluster's own is in the node's network, and no drain evicts it. Any other is an application's."""
    found = []
    for process in host.processes(name):
        with contextlib.suppress(OSError):
            if not host.is_live or os.readlink(f"{process}/ns/net") == os.readlink("/proc/self/ns/net"):
                found.append(process)
    return [process for process in found if not _is_evicted(host, process)]


def _is_evicted(host: Host, process: str) -> bool:
    """Only a Pod from the API has a UID with dashes, so the runtime is seldom asked."""
    with contextlib.suppress(OSError, RefitError):
        group = re.search(r"pod[0-9a-f]{8}[-_][0-9a-f_-]{27}\b.*?([0-9a-f]{64})", host.text(f"{process}/cgroup"))
        if group:
            runtime = runtimes.client(host)
            own = {container.sandbox for container in runtime.containers() if container.id == group.group(1)}
            return not any(stop_order.outlasts_a_drain(sandbox) for sandbox in runtime.sandboxes() if sandbox.id in own)
    return False


def _port(url: str) -> str:
    return url.rstrip("/").rpartition(":")[2]
