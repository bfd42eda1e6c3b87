"""Whether an image on the node has /bin/sh, from the layers in containerd's content store. Nothing is run or mounted."""

import json
import os
import posixpath
import tarfile
from typing import List, Optional

from . import grpc
from .errors import RefitError

_MAX_MANIFEST_BYTES = 64 << 10
_SHELLS = ("/bin/sh", "/usr/bin/sh")
# A layer deletes a path with a file of such a name.
_WHITEOUTS = ("/bin/.wh.sh", "/usr/bin/.wh.sh", "/.wh.bin", "/usr/.wh.bin")


def has_shell(socket_path: str, image: str) -> Optional[bool]:
    """None where the image is not on the node, its layers were discarded, or the runtime is not containerd."""
    try:
        status = grpc.call(socket_path, "/runtime.v1.ImageService/ImageStatus", grpc.encode(grpc.encode(image)), timeout=60)
        filesystem = grpc.call(socket_path, "/runtime.v1.ImageService/ImageFsInfo", b"", timeout=60).message(1, 2).text(1)
    except RefitError:
        return None
    return in_store(posixpath.join(posixpath.dirname(filesystem), "io.containerd.content.v1.content/blobs"), status.message(1).text(1))


def in_store(blobs: str, image_id: str) -> Optional[bool]:
    try:
        layers = _layers(blobs, image_id)
        if not layers:
            return None
        for layer in reversed(layers):
            with tarfile.open(os.path.join(blobs, *layer.split(":")), "r|*") as archive:
                is_deleted = False
                for member in archive:
                    path = posixpath.normpath("/" + member.name.lstrip("/"))
                    if path in _SHELLS:
                        return True
                    is_deleted = is_deleted or path in _WHITEOUTS
            if is_deleted:
                break
    except (OSError, EOFError, tarfile.TarError):
        return None
    return False


def _layers(blobs: str, image_id: str) -> List[str]:
    """An image's ID is the digest of its config, which its manifest names."""
    for entry in list(os.scandir(os.path.join(blobs, "sha256"))):
        if entry.stat().st_size <= _MAX_MANIFEST_BYTES:
            with open(entry.path, "rb") as blob:
                try:
                    manifest = json.loads(blob.read())
                    if manifest["config"]["digest"] == image_id:
                        return [layer["digest"] for layer in manifest["layers"]]
                except (ValueError, KeyError, TypeError):
                    continue
    return []
