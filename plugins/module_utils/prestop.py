"""A container's preStop hook, from the annotations that the kubelet has left on it.

What a hook sends or gets may hold secrets, so a failure is told only in this file's own words.
"""

import http.client
import json
import re
import ssl
import threading
import time
from typing import Any, Dict, List, Optional, Tuple
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from . import cri
from .distributions import distributions
from .errors import RefitError
from .host import Host
from .units import flag

_HOOK = "io.kubernetes.container.preStopHandler"
_PORTS = "io.kubernetes.container.ports"
# A late hook is left running, as the kubelet leaves it, for longer than its container can last.
_OVERTIME_SECONDS = 10
_MOST_REQUESTS = 10
_MOST_BODY_BYTES = 10 << 10
_REDIRECTS = (301, 302, 303, 307, 308)
# What the versions of OpenSSL call an answer in plain HTTP.
_NOT_TLS = ("UNKNOWN_PROTOCOL", "WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")

Headers = List[Tuple[str, str]]


def run(host: Host, runtime: cri.Runtime, container: cri.Container, seconds: int) -> Optional[str]:
    """Waits that long at most for the container's hook, if it has one. Returns how it failed, to follow the words "the hook"."""
    if _HOOK not in container.annotations or not seconds:
        return None
    outcomes: List[Optional[str]] = []
    # A socket's timeout would not end an answer that trickles.
    thread = threading.Thread(target=lambda: outcomes.append(_outcome(host, runtime, container, seconds)), daemon=True)
    thread.start()
    # A sleep may take the whole grace period, and is then not late.
    thread.join(seconds + 0.25)
    return outcomes[0] if outcomes else f"did not end within {seconds} s"


def _outcome(host: Host, runtime: cri.Runtime, container: cri.Container, seconds: int) -> Optional[str]:
    try:
        hook = json.loads(container.annotations[_HOOK])
        if "exec" in hook:
            code = runtime.execute(container.id, hook["exec"]["command"], seconds + _OVERTIME_SECONDS)
            return f"exited with {code}" if code else None
        if "httpGet" in hook:
            action = hook["httpGet"]
            url = _url(action, action.get("host") or _address(host, runtime, container), _port(action["port"], container))
            headers = [(header["name"], header["value"]) for header in action.get("httpHeaders", [])]
            status = _get(url, headers, seconds + _OVERTIME_SECONDS)
            return f"got the HTTP status {status}" if status >= 400 else None
        if "sleep" in hook:
            time.sleep(min(hook["sleep"]["seconds"], seconds))
            return None
        return "is of a kind that refit cannot run"
    except RefitError:
        return "could not be run"
    except (OSError, http.client.HTTPException):
        return "got no HTTP answer"
    except (ValueError, LookupError, TypeError, AttributeError):
        return "is not valid"


def _address(host: Host, runtime: cri.Runtime, container: cri.Container) -> str:
    network = runtime.network(container.sandbox)
    if network.is_the_nodes:
        return _node_address(host)
    if not network.address:
        raise RefitError("the Pod has no address")
    return network.address


def _node_address(host: Host) -> str:
    """Returns the one that the kubelet was given, or else that of the default route."""
    given = (flag(distributions.detect(host).kubelet().words, "--node-ip") or "").partition(",")[0]
    if given not in ("", "0.0.0.0", "::"):
        return given
    # These are reserved for examples, so they take the default route. Nothing is sent.
    for elsewhere in ("203.0.113.1", "2001:db8::1"):
        source = re.search(r"\bsrc (\S+)", host.output("ip", "route", "get", elsewhere))
        if source:
            return source.group(1)
    return "127.0.0.1"


def _port(port: Any, container: cri.Container) -> int:
    named = {item.get("name"): item["containerPort"] for item in json.loads(container.annotations.get(_PORTS, "[]"))}
    return int(named.get(port, port))


def _url(action: Dict[str, Any], address: str, port: int) -> SplitResult:
    place = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    return urlsplit(str(action.get("path", "")))._replace(scheme=action.get("scheme", "HTTP").lower(), netloc=place)


def _get(url: SplitResult, headers: Headers, timeout: int) -> int:
    """Returns the last status. Like the kubelet, it follows redirects on the same host, and falls back from HTTPS to HTTP."""
    for _request_number in range(_MOST_REQUESTS):
        try:
            status, location = _request(url, headers, timeout)
        except ssl.SSLError as error:
            if error.reason not in _NOT_TLS:
                raise
            url = url._replace(scheme="http")
            headers = [(name, value) for name, value in headers if name.lower() != "authorization"]
            continue
        target = urlsplit(urljoin(url.geturl(), location))
        if status not in _REDIRECTS or not location or target.hostname != url.hostname:
            return status
        url = target
    raise http.client.HTTPException("too many redirects")


def _request(url: SplitResult, headers: Headers, timeout: int) -> Tuple[int, str]:
    """Returns the status and the Location. http.client takes no proxy from the environment."""
    connection: http.client.HTTPConnection
    if url.scheme == "https":
        # Nothing says who has signed a Pod's certificate, and the kubelet does not verify it either.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        connection = http.client.HTTPSConnection(url.netloc, timeout=timeout, context=context)
    else:
        connection = http.client.HTTPConnection(url.netloc, timeout=timeout)
    path = url.path if url.path.startswith("/") else f"/{url.path}"
    names = {name.lower() for name, _value in headers}
    usual = [(name, value) for name, value in (("User-Agent", "kube-lifecycle/refit"), ("Accept", "*/*")) if name.lower() not in names]
    try:
        target = quote(f"{path}?{url.query}" if url.query else path, safe="%/?:@!$&'()*+,;=~[]")
        connection.putrequest("GET", target, skip_host="host" in names)
        for name, value in headers + usual:
            connection.putheader(name, value.encode())
        connection.endheaders()
        with connection.getresponse() as answer:
            # A server may send its status at once, and end the body when its work is done.
            answer.read(_MOST_BODY_BYTES)
            return answer.status, answer.getheader("Location", "")
    finally:
        connection.close()
