"""A real registry beside the lab, with TLS and a password, that holds one small image."""

import base64
import gzip
import hashlib
import io
import json
import ssl
import tarfile
import urllib.request

from . import process, releases
from .layout import GATEWAY, state_dir

HOST = f"{GATEWAY}:5000"
USER, PASSWORD = "puller", "lab-registry-marker"
_BCRYPT_OF_PASSWORD = "$2b$04$MfNEJsY4uxgZNjPal2l7cOgsfYnv2uw5o9Wd7/AjpFohC09ET/VjW"


def start():
    """Returns its certificate."""
    folder = state_dir() / "registry"
    folder.mkdir()
    process.run(
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-subj", "/CN=lab registry",
        "-addext", f"subjectAltName=IP:{GATEWAY}", "-keyout", folder / "key.pem", "-out", folder / "ca.pem",
    )  # fmt: skip
    (folder / "users").write_text(f"{USER}:{_BCRYPT_OF_PASSWORD}\n")
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "images")}},
        "http": {"addr": HOST, "tls": {"certificate": str(folder / "ca.pem"), "key": str(folder / "key.pem")}},
        "auth": {"htpasswd": {"realm": "lab", "path": str(folder / "users")}},
    }
    (folder / "config.yml").write_text(json.dumps(config))
    process.start(state_dir(), "registry", releases.program("bookworm", "docker-registry"), "serve", folder / "config.yml")
    process.wait_until("the registry", lambda: _request("GET", f"https://{HOST}/v2/"), 60)
    return (folder / "ca.pem").read_text()


def push(name, busybox):
    """An image that no node has: its one layer holds its own name."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for path, content in (("bin/sh", busybox), ("name", name.encode())):
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [_digest(layer.getvalue())]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": _upload(name, json.dumps(config).encode(), "config.v1+json"),
        "layers": [_upload(name, gzip.compress(layer.getvalue()), "layer.v1.tar+gzip")],
    }
    _request("PUT", f"https://{HOST}/v2/{name}/manifests/1", json.dumps(manifest).encode(), manifest["mediaType"])


def _upload(name, content, kind):
    place = _request("POST", f"https://{HOST}/v2/{name}/blobs/uploads/")["Location"]
    _request("PUT", f"{place}&digest={_digest(content)}", content)
    return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": _digest(content), "size": len(content)}


def _digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def _request(method, url, content=None, kind="application/octet-stream"):
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=state_dir() / "registry/ca.pem"))
    headers = {"Authorization": "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(), "Content-Type": kind}
    with urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(
        urllib.request.Request(url, content, headers, method=method)
    ) as answer:
        return answer.headers
