"""A folder served over HTTP on loopback, such as a site's mirror of release files."""

import contextlib
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def serving(folder, address="127.0.0.1"):
    """Yields the URL, and the list of the paths that have been asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def log_request(self, *_details):
            asked.append(self.path)

    with ThreadingHTTPServer((address, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://{address}:{server.server_port}", asked
        finally:
            server.shutdown()
