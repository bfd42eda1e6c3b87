"""A stand-in for AWX's API. It has only routes that AWX has, and answers 404 to all others."""

import contextlib
import http.server
import itertools
import json
import threading
from collections import defaultdict
from urllib.parse import parse_qsl, urlsplit

# By collection, what lies below one of its items.
ROUTES = {
    **dict.fromkeys(
        ("organizations", "projects", "inventories", "credentials", "execution_environments", "workflow_approval_templates"), ()
    ),
    "schedules": (),
    "job_templates": ("survey_spec", "credentials"),
    "workflow_job_templates": ("survey_spec",),
    "workflow_job_template_nodes": ("success_nodes", "create_approval_template"),
}
UNIFIED = ("job_templates", "workflow_job_templates", "projects", "workflow_approval_templates")


class Awx:
    def __init__(self):
        self.items, self.surveys, self.links, self.unknown = {}, {}, defaultdict(list), []
        self._ids = itertools.count(1)

    def add(self, collection, **fields):
        number = next(self._ids)
        url = f"/api/v2/{collection}/{number}/"
        related = {name: f"{url}{name}/" for name in ROUTES[collection]}
        self.items[number] = {**fields, "id": number, "type": collection.removesuffix("s"), "url": url, "related": related}
        return self.items[number]

    def of(self, *collections):
        return [item for item in self.items.values() if item["url"].split("/")[3] in collections]

    def answer(self, method, address, body):
        """Returns the status and the content."""
        path, query = urlsplit(address).path, parse_qsl(urlsplit(address).query)
        collection, number, below = [*path.removeprefix("/api/v2/").strip("/").split("/"), None, None][:3]
        item = self.items.get(int(number)) if number and number.isdigit() else None
        if (method, collection, number) == ("GET", "unified_job_templates", None):
            return _page(self.of(*UNIFIED), query)
        if (method, collection) == ("POST", "schedules") and not self._takes(body):
            return 400, {"extra_data": "The template's survey does not ask for these."}
        if collection in ROUTES and not number and collection != "workflow_approval_templates":
            return _page(self.of(collection), query) if method == "GET" else (201, self.add(collection, **body))
        if item and item["url"] == path and method in ("GET", "PATCH"):
            item.update(body)
            return 200, item
        if item and path == f"{item['url']}{below}/" and below in ROUTES[collection]:
            return self._below(item, below, method, body)
        self.unknown.append(f"{method} {path}")
        return 404, {"detail": "Not found."}

    def _takes(self, schedule):
        questions = self.surveys.get(schedule["unified_job_template"], {}).get("spec", [])
        return set(schedule.get("extra_data", {})) <= {question["variable"] for question in questions}

    def _below(self, item, name, method, body):
        if name == "survey_spec":
            if method == "POST" and not body.get("spec"):
                return 400, {"error": "'spec' doesn't contain any items."}
            if method == "POST":
                self.surveys[item["id"]] = body
            return 200, self.surveys.get(item["id"], {})
        if name == "create_approval_template":
            template = self.add("workflow_approval_templates", **body)
            item["unified_job_template"], item["related"]["unified_job_template"] = template["id"], template["url"]
            return 201, template
        links = self.links[item["id"], name]
        if method == "GET":
            return _page([self.items[number] for number in links], [])
        links.remove(body["id"]) if body.get("disassociate") else links.append(body["id"])
        return 204, None


def _page(items, query):
    found = [item for item in items if all(str(item.get(key)) == value for key, value in query)]
    return 200, {"count": len(found), "next": None, "results": found}


@contextlib.contextmanager
def serving(awx):
    """Gives the address."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            status, content = awx.answer(self.command, self.path, body)
            text = b"" if content is None else json.dumps(content).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        do_GET = do_POST = do_PATCH = answer

        def log_message(self, *_arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
