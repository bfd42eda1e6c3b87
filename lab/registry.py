"""A real registry beside the lab, with TLS and a password, whose certificate every node trusts."""

import base64
import gzip
import hashlib
import io
import json
import ssl
import tarfile
import urllib.request
from email.message import Message

from . import process, releases
from .layout import GATEWAY, state_dir

HOST = f"{GATEWAY}:5000"
USER, PASSWORD = "puller", "lab-registry-marker"
TRUSTED_ON_NODES = "/etc/ssl/certs/lab-registry.pem"
_BCRYPT_OF_PASSWORD = "$2b$04$MfNEJsY4uxgZNjPal2l7cOgsfYnv2uw5o9Wd7/AjpFohC09ET/VjW"


def start() -> None:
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


def certificate() -> str:
    return (state_dir() / "registry/ca.pem").read_text()


def push(name: str) -> None:
    """Adds the image NAME:1, which no node has: its one layer holds a shell and its own name."""
    busybox = releases.program("bookworm", "busybox").read_bytes()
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
    media_type = "application/vnd.oci.image.manifest.v1+json"
    manifest = {
        "schemaVersion": 2,
        "mediaType": media_type,
        "config": _upload(name, json.dumps(config).encode(), "config.v1+json"),
        "layers": [_upload(name, gzip.compress(layer.getvalue()), "layer.v1.tar+gzip")],
    }
    _request("PUT", f"https://{HOST}/v2/{name}/manifests/1", json.dumps(manifest).encode(), media_type)


def _upload(name: str, content: bytes, kind: str) -> dict[str, object]:
    place = _request("POST", f"https://{HOST}/v2/{name}/blobs/uploads/")["Location"]
    _request("PUT", f"{place}&digest={_digest(content)}", content)
    return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": _digest(content), "size": len(content)}


def _digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def _request(method: str, url: str, content: bytes | None = None, kind: str = "application/octet-stream") -> Message:
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=state_dir() / "registry/ca.pem"))
    headers = {"Authorization": "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(), "Content-Type": kind}
    with urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(
        urllib.request.Request(url, content, headers, method=method)
    ) as answer:
        headers_back: Message = answer.headers
    return headers_back
