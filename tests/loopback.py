"""Certificates, HTTPS servers and proxies on loopback."""

import base64
import contextlib
import json
import select
import socket
import socketserver
import ssl
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lab import process

SERVER_NAMES = "subjectAltName=IP:127.0.0.1,DNS:api.cluster.example"
# As old installers made them.
NO_KEY_IDENTIFIERS = ("subjectKeyIdentifier=none", "authorityKeyIdentifier=none")


def certify(folder, name, *extensions, by=None):
    """Writes NAME.crt and NAME.key, and returns the first. Each is a CA, with no keyUsage."""
    words = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", folder / f"{name}.key", "-subj", f"/CN={name}"]
    if by:
        words += ["-CA", by, "-CAkey", by.with_suffix(".key")]
    process.run("openssl", "req", "-x509", *words, *[f"-addext={extension}" for extension in extensions], "-out", folder / f"{name}.crt")
    return folder / f"{name}.crt"


@contextlib.contextmanager
def running(server, certificate):
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@contextlib.contextmanager
def https(certificate, answer):
    """Yields the URL. `answer` takes a request's path, headers and body, and returns a status and a JSON value."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, value = answer(self.path, self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
            content = json.dumps(value).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_GET

        def log_message(self, *_arguments):
            pass

    with running(ThreadingHTTPServer(("127.0.0.1", 0), Handler), certificate) as port:
        yield f"https://127.0.0.1:{port}"


@contextlib.contextmanager
def proxy(login=None, certificate=None):
    """Yields the port of an HTTP and SOCKS5 proxy, and the hosts that it was asked for. Every host is 127.0.0.1 to it."""
    asked = []

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            if target := self._socks() if self.rfile.read(1) == b"\x05" else self._connect():
                asked.append(target[0])
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", target[1])) as server:
                    _relay(self.connection, server)

        def _connect(self):
            host, _colon, port = self.rfile.readline().split()[1].decode().rpartition(":")
            headers = b"".join(iter(self.rfile.readline, b"\r\n"))
            is_allowed = not login or base64.b64encode(login.encode()) in headers
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n" if is_allowed else b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return (host, int(port)) if is_allowed else None

        def _socks(self):
            self._counted()
            self.wfile.write(b"\x05\x02" if login else b"\x05\x00")
            if login:
                self.rfile.read(1)
                is_allowed = f"{self._counted()}:{self._counted()}" == login
                self.wfile.write(b"\x01\x00" if is_allowed else b"\x01\x01")
                if not is_allowed:
                    return None
            host = self._counted() if self.rfile.read(4)[3] == 3 else socket.inet_ntoa(self.rfile.read(4))
            (port,) = struct.unpack(">H", self.rfile.read(2))
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            return host, port

        def _counted(self):
            return self.rfile.read(self.rfile.read(1)[0]).decode()

    with running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler), certificate) as port:
        yield port, asked


def _relay(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            (other if source is one else one).sendall(data)
