"""HTTPS to one server, with kubectl's rules for TLS and proxies. The official client's own requests and models are too slow."""

import base64
import contextlib
import os
import re
import ssl
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ...module_utils import tls
from ..model.libraries import require
from ..model.nested import Json
from .errors import ApiSilent, BadCredentials

# How long a server may be silent in a request.
SILENCE_SECONDS = 60


class Server:
    """`cluster` and `user` are as in a kubeconfig. The client writes their certificates to files, which go in `folder`."""

    def __init__(self, title: str, cluster: Json, user: Json, folder: str) -> None:
        self._urllib3, loaded = require("urllib3"), require("kubernetes.client").Configuration()
        key, user = user.get("client-key-data"), {name: value for name, value in user.items() if name != "client-key-data"}
        entries = {"cluster": cluster, "user": user, "context": {"cluster": "own", "user": "own"}}
        config = {f"{kind}s": [{"name": "own", kind: entry}] for kind, entry in entries.items()}
        require("kubernetes.config").load_kube_config_from_dict(config, "own", loaded, persist_config=False, temp_file_path=folder)
        self.authorization: str | None = loaded.api_key.get("BearerToken")
        self._title = f"{title} at {loaded.host}"
        with _as_a_pipe(base64.b64decode(key or "")) as pipe:
            context = tls.context(loaded.ssl_ca_cert, loaded.cert_file, pipe if key else loaded.key_file)
        if cluster.get("insecure-skip-tls-verify"):
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        # The client's default number of connections, since a drain and a rehearsal use threads.
        options = {"ssl_context": context, "server_hostname": loaded.tls_server_name, "maxsize": loaded.connection_pool_maxsize}
        proxy = cluster.get("proxy-url") or _proxy_from_environment(loaded.host)
        self._pool = self._through(proxy, options) if proxy else self._urllib3.PoolManager(**options)

    def request(self, method: str, url: str, headers: Any, body: str | None = None, seconds: float = SILENCE_SECONDS) -> Any:
        """Returns urllib3's response, whatever its status."""
        timeout = self._urllib3.Timeout(5, read=seconds)
        try:
            return self._pool.request(method, url, body=body, headers=headers, retries=False, timeout=timeout)
        except self._urllib3.exceptions.HTTPError as error:
            if "CERTIFICATE" in str(error):
                raise BadCredentials(f"{self._title} and these credentials do not trust each other: {error}") from None
            if re.search("Tunnel connection failed: 40[37]|SOCKS5 authentication", str(error)):
                raise BadCredentials(f"{self._title} is refused by the proxy: {error}") from None
            raise ApiSilent(f"{self._title} does not answer: {error}") from None
        except ValueError:
            # Its message would quote the header.
            raise BadCredentials(f"the credentials for {self._title} hold a character that HTTP does not allow") from None

    def _through(self, address: str, options: Json) -> Any:
        proxy = self._urllib3.util.parse_url(address if "://" in address else f"http://{address}")
        self._title += f" (through {proxy.netloc})"
        login = unquote(proxy.auth or "")
        if proxy.scheme in ("socks5", "socks5h"):
            require("socks", "PySocks")
            user, _colon, password = login.partition(":")
            # Under either name, kubectl lets the proxy look up the host.
            return require("urllib3.contrib.socks").SOCKSProxyManager(f"socks5h://{proxy.netloc}", user, password, **options)
        if proxy.scheme not in ("http", "https"):
            raise BadCredentials(f"{self._title} needs an http, https or socks5 proxy, and this one is {proxy.scheme}")
        headers = self._urllib3.make_headers(proxy_basic_auth=login or None)
        url = f"{proxy.scheme}://{proxy.netloc}"
        return self._urllib3.ProxyManager(url, proxy_headers=headers, proxy_ssl_context=options["ssl_context"], **options)


@contextlib.contextmanager
def _as_a_pipe(key: bytes) -> Iterator[str]:
    """Yields a path from which the key can be read once. OpenSSL wants a path, and a file would outlast a kill."""
    reading, writing = os.pipe()
    try:
        with open(writing, "wb", buffering=0) as pipe:
            # Any key fits. Anything longer is cut, and then refused as no key.
            os.set_blocking(writing, False)
            pipe.write(key)
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)


def _proxy_from_environment(url: str) -> str | None:
    """As in Go, loopback needs no proxy, NO_PROXY takes `*.example.org`, and ALL_PROXY means nothing."""

    def variable(name: str) -> str:
        return os.environ.get(name.upper()) or os.environ.get(name, "")

    direct = "localhost,127.0.0.0/8,::1," + variable("no_proxy").replace("*.", ".")
    return None if require("kubernetes.client.rest").should_bypass_proxies(url, direct) else variable(f"{url.partition(':')[0]}_proxy")
